"""Find the groups that nobody named: patients, recordings, or the crops of one picture.

Each field of the paths is a candidate. It is a family if a nearest neighbour on cheap features does
worse when it may not come from the sample's own group than when that group is drawn at random.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial.distance import cdist

from nanni_port.data.groups import numbered
from nanni_port.io.files import File, Sample, captured, is_dicom
from nanni_port.io.sample_format import ImageFacts, Reading
from nanni_port.model.texture import texture_statistics

PATIENT_ID = "PatientID"
_FIELD, _GAP, _BASE = r"[^-_. ()/]+", r"[-_. ()]+", r"(?:^|/)"
_MOST_FIELDS, _MOST_SAMPLES, _RUN = 6, 1500, 25
_SHUFFLES, _DEVIATIONS = 5, 3.5
_LEAST_DROP, _LEAST_PURITY_GAIN = 0.05, 0.04
_TELLING = 0.8  # of the way from chance to perfect, for a property that tells the class by itself


class Families(NamedTuple):
    """``rule`` is a pattern or `PATIENT_ID`, and ``groups`` what it gives."""

    rule: str | None = None
    groups: np.ndarray | None = None
    notes: tuple[str, ...] = ()


def find_families(reading: Reading, codes: np.ndarray, given: np.ndarray | None) -> Families:
    """What the files show, unless groups are ``given``; with a note on each of the `shortcuts`."""
    pattern = reading.samples.options.group_pattern
    found = _in_files(reading, codes) if given is None else Families(pattern, given)
    return found._replace(notes=(*found.notes, *shortcuts(reading, codes)))


def _in_files(reading: Reading, codes: np.ndarray) -> Families:
    """The families that give the label away, or a note on those that only cross the classes."""
    files = reading.samples.files
    if reading.samples.options.ignores("group") or not isinstance(files[0], File):
        return Families()
    if _can_split(patients := groups_by(PATIENT_ID, files), codes):
        return _kept_whole(PATIENT_ID, patients, f"DICOM's {PATIENT_ID} names")
    candidates = ((rule, groups_by(rule, files)) for rule in _patterns()[::-1])
    found = dict({numbered(g).tobytes(): (rule, g) for rule, g in candidates}.values())
    if not (found := {r: g for r, g in found.items() if 1 < len(set(g)) <= 0.9 * len(g)}):
        return Families()
    rows = _sample(files)
    trial = _Trial(_distances(reading.pixels, rows), codes[rows])
    for crossing in [groups for groups in found.values() if trial.cross_classes(groups[rows])]:
        found = {r: g for r, g in found.items() if not _is_split_by_class(crossing, g, codes)}
    leaks = sorted(((trial.drop(g[rows]), rule) for rule, g in found.items()), reverse=True)
    notes: list[str] = []
    for drop, rule in (leak for leak in leaks if leak[0]):
        groups = found[rule]
        if not (_tells_class(groups, codes) or trial.cross_classes(groups[rows])):
            rule = rule.replace(_BASE, "([^/]+)/", 1)  # each class numbers its own
            groups = groups_by(rule, files)
        if _tells_class(groups, codes) and _can_split(groups, codes):
            return _kept_whole(rule, groups, f"The paths show, by --group-pattern '{rule}',")
        notes = notes or [
            f"The paths show {len(set(groups)):,} groups that are not kept whole, as they cross "
            f"the classes or are too few. On unseen ones a simple classifier loses {100 * drop:.0f}"
            f" points. To score on those, give --group-pattern '{rule}'."
        ]
    return Families(notes=tuple(notes))


def groups_by(rule: str, files: Sequence[Sample]) -> np.ndarray:
    """Each sample's group. One that the ``rule`` says nothing of is alone, under its own name."""
    if rule == PATIENT_ID:
        return np.array([_patient(file) or f"?{file.name}" for file in files])
    names = zip(captured(rule, files), files, strict=True)
    return np.array([name or f"?{file.name}" for name, file in names])


def shortcuts(reading: Reading, codes: np.ndarray) -> list[str]:
    """A line for each property of the files that tells the class by itself."""
    files, is_image = reading.samples.files, isinstance(reading.facts[0], ImageFacts)
    properties = {
        "file type": [getattr(file, "suffix", "") for file in files],
        "size" if is_image else "sample rate": [
            str(each.size[:2] if isinstance(each, ImageFacts) else each.rate)
            for each in reading.facts
        ],
    }
    lines, sizes = [], np.bincount(codes)
    for name, values in properties.items():
        numbers = numbered(np.array(values))
        shares = coo_array((1 / sizes[codes], (numbers, codes))).toarray()
        shares = shares[np.bincount(numbers) >= 3]  # a rare value only names its own samples
        balanced, chance = shares.max(axis=1, initial=0).sum() / len(sizes), 1 / len(sizes)
        if balanced - chance >= _TELLING * (1 - chance):
            lines.append(
                f"The samples' {name} alone tells the class, {balanced:.0%} of the time. A model "
                "may learn that, and fail where it does not hold."
            )
    return lines


class _Trial(NamedTuple):
    """Nearest neighbours among some of the samples."""

    distances: np.ndarray
    codes: np.ndarray

    def drop(self, groups: np.ndarray) -> float:
        """The accuracy that is lost by leaving each sample's group out; 0 if it may be chance."""
        groups, random = numbered(groups), np.random.default_rng(0)
        shuffled = [self._right(self._within_classes(groups, random)) for _ in range(_SHUFFLES)]
        losses = np.mean(shuffled, axis=0) - self._right(groups)
        error = losses.std() / np.sqrt(len(losses))
        return float(losses.mean()) * (losses.mean() > max(_LEAST_DROP, _DEVIATIONS * error))

    def cross_classes(self, groups: np.ndarray) -> bool:
        """Whether a group looks like itself in other classes, as one speaker does."""
        is_other = self.codes[:, np.newaxis] != self.codes
        nearest = np.where(is_other, self.distances, np.inf).argmin(axis=1)
        cells, rows = np.unique(np.c_[self.codes, numbered(groups)], axis=0, return_inverse=True)
        (classes, names), random = cells.T, np.random.default_rng(0)

        def matches(names: np.ndarray) -> int:
            return np.sum(names[rows[nearest]] == names[rows])

        # By chance: with the names dealt out afresh in each class.
        orders = (np.lexsort([random.random(len(names)), classes]) for _ in range(100))
        return matches(names) > max(matches(names[order]) for order in orders)

    def _right(self, groups: np.ndarray) -> np.ndarray:
        distances = np.where(groups[:, np.newaxis] == groups, np.inf, self.distances)
        return self.codes[distances.argmin(axis=1)] == self.codes

    def _within_classes(self, groups: np.ndarray, random: np.random.Generator) -> np.ndarray:
        shuffled, order = np.empty_like(groups), self.codes.argsort(kind="stable")
        shuffled[order] = groups[np.lexsort([random.random(len(groups)), self.codes])]
        return shuffled


def _patterns() -> list[str]:
    """For each folder and each field of a file's name, and for each start of that name."""

    def of(n: int) -> Iterator[str]:
        fields = f"(?:{_FIELD}{_GAP}){{{n}}}" if n else ""
        yield rf"{_BASE}{fields}({_FIELD}){_GAP}[^/]*$"
        yield rf"{_BASE}([^/]+)/{'[^/]+/' * n}[^/]+$"
        yield rf"{_BASE}({fields}{_FIELD}){_GAP}[^/]*$"
        yield rf"{_BASE}([^/]+)(?:{_GAP}{_FIELD}){{{n + 2}}}$"
        yield rf"{_BASE}((?:[^\d/]*\d++){{{n + 1}}})[^/]*$"

    return [pattern for n in range(_MOST_FIELDS) for pattern in of(n)]


def _sample(files: Sequence[Sample]) -> np.ndarray:
    """Runs of neighbouring names, so that a sample's family comes with it."""
    order = np.argsort([file.name for file in files], kind="stable")
    runs = np.random.default_rng(0).permutation(len(order) // _RUN + 1)[: _MOST_SAMPLES // _RUN]
    return np.sort(order[np.isin(np.arange(len(order)) // _RUN, runs)])


def _distances(pixels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """By texture and colour, and by the brightness of 14 bands: pitch, in a spectrogram."""
    chunks = (pixels[at] for at in np.array_split(rows, len(rows) // 128 + 1))
    x = np.vstack(
        [
            np.c_[texture_statistics(each), each[:, 0].reshape(len(each), 14, -1).mean(axis=2)]
            for each in chunks
        ]
    )
    x /= x.std(axis=0) + 1e-3
    return cdist(x, x, "sqeuclidean").astype(np.float32)


def _tells_class(groups: np.ndarray, codes: np.ndarray) -> bool:
    """Whether a group's commonest class is commoner than it would be with the labels shuffled."""

    def purity(labels: np.ndarray) -> float:
        counts = coo_array((np.ones(len(labels)), (numbers, labels))).tocsr()
        return counts.max(axis=1).sum() / len(labels)

    numbers, random = numbered(groups), np.random.default_rng(0)
    by_chance = np.mean([purity(random.permutation(codes)) for _ in range(_SHUFFLES)])
    return bool(purity(codes) > by_chance + _LEAST_PURITY_GAIN)


def _is_split_by_class(whole: np.ndarray, parts: np.ndarray, codes: np.ndarray) -> bool:
    """As when names start with their class, which makes one speaker a group in each class."""

    def count(*columns: np.ndarray) -> int:
        return len(np.unique(np.column_stack([numbered(each) for each in columns]), axis=0))

    is_finer = count(whole) < count(parts) == count(whole, parts, codes)
    return is_finer and count(parts) <= 1.25 * count(whole, codes)


def _can_split(groups: np.ndarray, codes: np.ndarray) -> bool:
    """Whether some group has several samples, and every class has at least two groups."""
    numbers = numbered(groups)
    classes = np.unique(np.c_[codes, numbers], axis=0)[:, 0]
    return bool(numbers.max() + 1 < len(groups) and np.bincount(classes).min() >= 2)


def _kept_whole(rule: str, groups: np.ndarray, source: str) -> Families:
    note = (
        f"{source} {len(set(groups)):,} groups, such as '{groups[0]}', which would give the label "
        "away. No drawn fold parts them. --group-pattern none turns this off."
    )
    return Families(rule, groups, (note,))


def _patient(file: Sample) -> str | None:
    if not isinstance(file, File):
        return None
    with file.open() as stream:
        if not is_dicom(stream):
            return None
        from pydicom import dcmread

        return dcmread(stream, stop_before_pixels=True, specific_tags=[PATIENT_ID]).get(PATIENT_ID)
