"""The labels of a folder or a zip: from its class folders, its manifests, or its files' names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from nanni_port.data.labels import some
from nanni_port.errors import InputError
from nanni_port.io.files import IMAGES, File, Listing, scan
from nanni_port.io.layouts.doubts import Doubt, Way, escaped
from nanni_port.io.layouts.folders import read_folders
from nanni_port.io.layouts.locate import Locator
from nanni_port.io.layouts.manifest import COLUMNS, read_manifest
from nanni_port.io.layouts.masks import check_no_masks
from nanni_port.io.layouts.names import TRAIN, is_fold, role_of
from nanni_port.io.layouts.sheets import TEXT, WORKBOOKS
from nanni_port.io.layouts.table import Table
from nanni_port.io.options import ReadOptions

_NOT_LABELS = re.compile(r"(?i)submission|predict|readme|licen[cs]e|requirements")
_MOST_MISSES = 20  # text files that list no samples, after which no more are opened
_LEAST_AGREEMENT = 0.8
_SEPARATOR, _FIELD = "[-_. ]+", "[^-_. /]+"
_OWN_FOLDER = "([^/]+)/[^/]+$"
_NAME_PATTERNS = [  # the first letters of a file's name, its first three fields, and its last
    r"(?:^|/)([A-Za-z]+)[^/]*$",
    *(rf"(?:^|/){(_FIELD + _SEPARATOR) * n}({_FIELD})[-_. ][^/]*$" for n in range(3)),
    rf"[-_. ]({_FIELD})\.\w+$",
]


def read_listing(path: Path, options: ReadOptions) -> Table:
    """The labelled samples in a folder or a zip."""
    listing = scan(path, options)
    table = Table(listing.samples)
    if listing.samples:
        check_no_masks(path, listing.samples, options)
        if not options.label_pattern:
            table = _labelled(path, listing, options)
        elif parts := _parts_in_paths(listing.samples, options.label_pattern):
            table.columns["fold"] = parts
    table.notes += listing.notes()
    return table


def _ways_by_name(files: Sequence[File]) -> Iterator[Way]:
    """Patterns that take a few classes from the files' names."""
    for pattern in _NAME_PATTERNS:
        counts = Counter(match[1] for f in files if (match := re.search(pattern, f.name)))
        if (
            pattern == _NAME_PATTERNS[-1]
            and len(counts) ** 2 > len(files)
            and all(map(str.isdigit, counts))
        ):
            continue  # they count the samples
        if len(counts) > 1 and sum(n for n in counts.values() if n >= 5) > 0.9 * len(files):
            yield {"label_pattern": pattern}


def _labelled(path: Path, listing: Listing, options: ReadOptions) -> Table:
    """Class folders, unless a manifest says otherwise; without them, the manifests."""
    doubt = None
    try:
        table = read_folders(path, listing, options)
    except Doubt as error:
        table, doubt = Table([]), error
    has_classes = len(set(table.columns.get("label", []))) > 1
    manifests, helps = _manifests(path, listing, options, with_text=not has_classes)
    if has_classes:
        for file, listed in manifests.items():
            if _disagree(table, listed):
                raise Doubt(
                    f"{file.name} labels the files of {path} otherwise than their folders do.",
                    [*_giving(path, file, listing), {"exclude_pattern": f"^{escaped(file.name)}$"}],
                )
        _check_not_numbered_sources(path, table)
        return table
    if joined := _joined(manifests, listing):
        return joined
    # A small table beside a large one is seldom the set's own.
    sizes = {file: len(file.read()) for file in helps}
    large = [file for file in helps if sizes[file] > max(sizes.values()) / 4]
    ways = [
        way | more
        for file in sorted(large, key=lambda file: -sizes[file])[:3]
        for way in _giving(path, file, listing)
        for more in helps[file]
    ]
    if doubt:
        raise Doubt(str(doubt), [*ways, *doubt.ways], "" if ways else doubt.otherwise)
    ways += _ways_by_name(listing.samples)
    if table.files:  # one class is enough to test a model on
        table.ways = ways
        return table
    raise Doubt(
        f"{path} has no class folders. Put each class in a folder of its own, take labels from the "
        "files' names with --label-pattern, or give a manifest that lists them.",
        ways,
    )


def _check_not_numbered_sources(path: Path, table: Table) -> None:
    """In ``07/3_07_12.wav`` the folder may be a speaker, as the name opens with another number."""
    labels, firsts = table.columns["label"], Counter[str]()
    for file, label in zip(table.files, labels, strict=True):
        first, *others = re.split(_SEPARATOR, file.name.rpartition("/")[2])
        if not label.isdigit() or label not in others:
            return
        firsts[first] += 1
    is_own = all(
        f.name.rpartition("/")[2].startswith(n) for f, n in zip(table.files, labels, strict=True)
    )
    if not is_own and len(firsts) > 1 and min(firsts.values()) >= 2 * len(set(labels)):
        raise Doubt(
            f"The folders of {path} are numbers that may be speakers or patients, and the names of "
            f"the files open with {some(firsts)}, which may be the classes.",
            [{"label_pattern": _NAME_PATTERNS[1], "group_pattern": _OWN_FOLDER}],
            f"Only if the folders are the classes, give --label-pattern '{_OWN_FOLDER}'",
        )


def _manifests(
    path: Path, listing: Listing, options: ReadOptions, with_text: bool
) -> tuple[dict[File, Table], dict[File, list[Way]]]:
    """The tables that label a listing's samples, and for each that may, the ways to read it."""
    locator = Locator(path, options, listing.samples)
    annotated = {file.stem for file in listing.samples if file.suffix in IMAGES}
    found, misses = {}, 0
    ways: dict[File, list[Way]] = {}
    for file in sorted(_tables(listing), key=lambda file: file.suffix == ".txt"):
        if (file.suffix == ".txt" and not with_text) or file.stem in annotated:
            continue
        try:
            table = read_manifest(file, options, COLUMNS, locator)
            missing = sum(isinstance(each, File) and each.is_missing for each in table.files)
            if missing < len(table.files) / 2:
                found[file], ways[file] = table, [{}]
                continue
        except Doubt as doubt:
            ways[file] = doubt.ways[:2] or [{}]
        except InputError:
            pass
        if (misses := misses + 1) == _MOST_MISSES:
            break
    return found, ways


def _tables(listing: Listing) -> list[File]:
    tables = (file for file in listing.others if file.suffix in TEXT + WORKBOOKS)
    return [file for file in tables if not _NOT_LABELS.search(file.base_name)]


def _giving(path: Path, manifest: File, listing: Listing) -> list[Way]:
    """The way to read one manifest of a folder or a zip."""
    if path.is_dir():
        root = Path(manifest.location).parents[manifest.name.count("/")]
        root = path if root == path.absolute() else root
        return [{"path": root / manifest.name, "root": str(root) if manifest.folder else None}]
    others = [escaped(file.name) for file in _tables(listing) if file != manifest]
    return [{"exclude_pattern": f"^({'|'.join(others)})$"} if others else {}]


def _joined(manifests: dict[File, Table], listing: Listing) -> Table | None:
    """The manifests as one table, if no two list one file and they are the set's own."""
    listed = [{each.name for each in table.files} for table in manifests.values()]
    every = set().union(*listed)
    parts = [_part_in(file.stem.split("/")) for file in manifests]
    has_spans = all(getattr(table.files[0], "span", None) for table in manifests.values())
    if not every or len(every) < sum(map(len, listed)) or any(parts) != all(parts):
        return None
    if len(every) < len(listing.samples) / 2 and not (has_spans or all(parts)):
        return None
    whole = Table.joined(list(zip(parts, manifests.values(), strict=True)))
    whole.is_listed = True
    whole.notes.insert(0, f"Labels are from {some(file.name for file in manifests)}")
    if unlisted := [file.name for file in listing.samples if file.name not in every]:
        whole.notes.append(f"Left out, as no manifest lists them: {some(unlisted)}")
    listing.others = [file for file in listing.others if file not in manifests]
    return whole


def _disagree(folders: Table, manifest: Table) -> bool:
    """Whether a manifest lists most files, and its labels cut across their folders' classes."""
    classes = dict(zip((f.name for f in folders.files), folders.columns["label"], strict=True))
    rows = zip(manifest.files, manifest.columns["label"], strict=True)
    pairs = Counter((classes[file.name], label) for file, label in rows if file.name in classes)
    commonest = {folder: count for (folder, _), count in reversed(pairs.most_common())}
    return (
        pairs.total() > len(classes) / 2
        and sum(commonest.values()) < _LEAST_AGREEMENT * pairs.total()
    )


def _parts_in_paths(files: Sequence[File], label_pattern: str) -> list[str]:
    """Each file's part and fold, if nearly all have one among the folders that are no label."""
    search, parts = re.compile(label_pattern).search, []
    for file in files:
        label = match.groups() if (match := search(file.name)) else ()
        parts.append(_part_in([name for name in file.folder.split("/") if name not in label]))
    roles = {role_of(part.rpartition("/")[2]) or part for part in set(parts)}
    if len(roles - {""}) < 2 or not any(role == TRAIN or is_fold(role) for role in roles):
        return []
    if all(parts):
        return parts
    others = [part or "other" for part in parts]  # which a training and a test part leave out
    return others if TRAIN in roles and parts.count("") < len(parts) / 5 else []


def _part_in(names: list[str]) -> str:
    """The last fold and the last part among the names in a path, as in ``fold1/train``."""
    return "/".join([*list(filter(is_fold, names))[-1:], *list(filter(role_of, names))[-1:]])
