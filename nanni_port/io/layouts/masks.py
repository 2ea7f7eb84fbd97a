"""Segmentation masks that lie among the images, and would be trained on as samples."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from nanni_port.data.labels import some
from nanni_port.io.decoders.decode import decode_image, decode_some
from nanni_port.io.files import IMAGES, File
from nanni_port.io.layouts.doubts import Doubt
from nanni_port.io.options import ReadOptions

_MASK = re.compile(
    r"(?i)(?<![a-z])(mask|seg|segmentation|gt|ground[-_ ]?truth|label|annotation)s?(?![a-z])"
)
_IMAGE = re.compile(r"(?i)(?<![a-z])(image|img|raw|original)s?(?![a-z])")
_MOST_LEVELS = 8  # that fill a mask
_LOOKED_AT = 8


def check_no_masks(path: object, files: Sequence[File], options: ReadOptions) -> None:
    """Refuse a set whose images have masks beside them, naming the pattern to exclude."""
    images = [file for file in files if file.suffix in IMAGES]
    masks, pattern = _by_name(images, options) or _by_content(images, options) or ([], "")
    if masks:
        raise Doubt(
            f"{path} holds {len(masks):,} files that look like masks of its other images: "
            f"{some((mask.name for mask in masks), 3)}. Leave them out with --exclude '{pattern}', "
            "or list the samples in a manifest.",
            [{"exclude_pattern": pattern}],
        )


def _by_name(images: list[File], options: ReadOptions) -> tuple[list[File], str] | None:
    """Files whose path is another's, but for a word such as ``mask``, added or for ``image``."""
    named = [(file, words[-1]) for file in images if (words := list(_MASK.finditer(file.stem)))]
    owners = defaultdict(list)
    for file in images if named else []:
        owners[_key(file.stem)].append(file)
    masks, patterns = [], {}
    for file, word in named:
        without = file.stem[: word.start()] + re.sub(r"^[-_ ]\d\d?$", "", file.stem[word.end() :])
        keys = (
            file.stem[: word.start()] + file.stem[word.end() :],
            without,
            _MASK.sub("", without),
        )
        partners = [owner for stem in keys for owner in owners.get(_key(stem), [])]
        if word.start() < len(file.folder):  # face_mask/1.png beside face/1.png is a class
            partners = [
                owner
                for owner in partners
                if _IMAGE.search(owner.folder) or file.folder.startswith(f"{owner.folder}/")
            ]
        if partners:
            masks.append(file)
            before, after = file.stem[word.start() - 1 : word.start()], file.stem[word.end() :][:1]
            patterns[
                re.escape(before * (not before.isdigit()) + word[0]) + "/" * (after == "/")
            ] = 1
    looks = [
        _has_flat_regions(each) for each in decode_some(decode_image, masks, options, _LOOKED_AT)
    ]
    return (masks, "|".join(patterns)) if any(looks) else None


def _has_flat_regions(pixels: np.ndarray) -> bool:
    """Whether a few levels fill most of an image, as in a mask, even one saved as JPEG."""
    counts = np.sort(np.histogram(pixels, bins=64)[0])
    return bool(counts[-_MOST_LEVELS:].sum() >= 0.8 * pixels.size)


def _is_mask(pixels: np.ndarray) -> bool:
    """Whether an image has a few levels, or even regions with soft edges between them."""
    low, high = float(pixels.min()), float(pixels.max())
    at_ends = np.abs(pixels - (low + high) / 2) >= 0.45 * (high - low)
    is_even = (pixels[:, 1:] == pixels[:, :-1]).sum() >= 0.85 * pixels.size
    return bool(is_even or at_ends.mean() >= 0.7 or len(np.unique(pixels)) <= _MOST_LEVELS)


def _key(stem: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", _IMAGE.sub("", stem)))


def _by_content(images: list[File], options: ReadOptions) -> tuple[list[File], str] | None:
    """Files named as another with a common ending, which have a few levels where it has many."""
    first_with_stem: dict[str, File] = {}
    for file in images:
        first_with_stem.setdefault(file.stem, file)
    pairs = defaultdict(list)
    for file in images:
        for stem in dict.fromkeys([file.stem, re.sub(r"[-_. ]?[a-zA-Z]+\d?$", "", file.stem)]):
            if (owner := first_with_stem.get(stem, file)) is not file:
                pairs[file.name[len(stem) :]].append((file, owner))

    def share_of_masks(files: list[File]) -> float:
        decoded = decode_some(decode_image, files, options, _LOOKED_AT)
        return sum(map(_is_mask, decoded)) / min(len(files), _LOOKED_AT)

    for ending, found in pairs.items():
        if len(found) >= len(images) / 10:
            longer, shorter = ([pair[side] for pair in found] for side in (0, 1))
            more = share_of_masks(longer) - share_of_masks(shorter)
            if more > 0.5:
                return longer, f"{re.escape(ending)}$"
            if ending == longer[0].suffix and more < -0.5:
                return shorter, f"{re.escape(shorter[0].suffix)}$"
    return None
