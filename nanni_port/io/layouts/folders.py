"""Class folders, and the folders for parts and folds that may lie above or below them."""

import re
from collections import defaultdict
from itertools import combinations, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nanni_port.data.labels import natural_key, refuse, some, spelling_problems
from nanni_port.errors import InputError
from nanni_port.io.files import ARRAYS, File, Listing, parents
from nanni_port.io.layouts.names import TRAIN, VALIDATION, is_fold, is_plain_part, role_of
from nanni_port.io.layouts.parts import Found, Split, train_and_test

_NOT_A_CLASS = re.compile(
    r"(doc|documentation|note|readme|licen[cs]e|meta|metadata|annotation|label|code|script|src|log"
    r"|result|output|model|checkpoint|imageset|split|list)s?",
    re.IGNORECASE,
)
_UNLABELLED = re.compile(r"unknown|unlabell?ed|images?|imgs?|data", re.IGNORECASE)
_TO_PREDICT = re.compile(r"(?<![a-z])(pred|infer|unlabel)", re.IGNORECASE)
_NOTES = (".md", ".txt", ".rst", ".pdf", ".doc", ".docx", ".rtf", ".html")
_MOST_NOTES = 3  # a folder with more text files may be a class of them


class _Sample(NamedTuple):
    file: File
    label: str
    part: str  # such as "train", "Fold1" or "fold1/test"; empty if the set has none


def read_folders(path: Path, listing: Listing) -> Found:
    """Label each file by its class folder, and give it its part or fold."""
    tree = _Tree(listing)
    samples = tree.samples_below(tree.unwrapped(""), "")
    if not samples:
        lists = [file.name for file in listing.others if file.suffix in (".csv", ".tsv", ".xlsx")]
        raise InputError(
            f"{path} has no class folders. Put each class in a folder of its own, take labels from "
            "the files' names with --label-pattern, or give a manifest that lists them"
            + (f", such as {path / lists[0]}." if lists else ".")
        )
    refuse(
        f"These files of {path} are in no class folder. Move them, leave them out with --exclude, "
        "or give --label-pattern",
        tree.strays,
    )
    labels = [sample.label for sample in samples]
    refuse(f"The class folders of {path} cannot be used", tree.class_problems(labels))
    found = Found([sample.file for sample in samples], {"label": labels}, notes=tree.notes())
    if any(parts := [sample.part for sample in samples]):
        found.columns["fold"], found.splits = parts, _splits_within_folds(parts)
    return found


class _Tree:
    """The folders that hold samples. Whatever it leaves out, it records."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.files: dict[str, list[File]] = defaultdict(list)  # at any depth below each folder
        self.children: dict[str, dict[str, str]] = defaultdict(dict)  # their names to their paths
        for file in listing.samples:
            above = parents(file.name)
            for folder in above:
                self.files[folder].append(file)
            for parent, child in pairwise(above):
                self.children[parent][child.rpartition("/")[2]] = child
        self.strays: list[str] = []
        self.class_levels: set[str] = set()  # the folders whose children are classes
        self.left_out: list[str] = []
        self.remarks: list[str] = []

    def loose(self, folder: str) -> list[File]:
        return [file for file in self.files[folder] if file.folder == folder]

    def unwrapped(self, folder: str, classes: frozenset[str] = frozenset()) -> str:
        """Pass the folders that only wrap others, but none that is one of ``classes``."""
        while len(children := self._sample_folders(folder)) == 1 and not self._strays(folder):
            ((name, child),) = children.items()
            if name in classes or not self.children[child]:
                break
            self._leave_out_arrays(folder)
            folder = child
        return folder

    def samples_below(self, folder: str, part: str) -> list[_Sample]:
        children = self._sample_folders(folder)
        self.strays += self._strays(folder)
        self._leave_out_arrays(folder)
        if "/" not in part and role_of(part) is None and self._are_parts(children):
            return self._by_part(children, part)
        self.class_levels.add(folder)
        inner = [set(self.children[child]) for child in children.values()]
        if not part and len(children) > 1 and self._parts_lie_inside(children):
            if all(self._parts_share_folders(child) for child in children.values()):
                self.class_levels.remove(folder)  # these are folds, as in 1/train/cat
                return [s for name, at in children.items() for s in self.samples_below(at, name)]
            return [
                _Sample(file, label, name)
                for label, child in children.items()
                for name, below in self.children[child].items()
                for file in self.files[below]
            ]
        if len(inner) > 1 and len(shared := set.intersection(*inner)) > 1:
            self.remarks.append(
                f"Every class has the folders {some(sorted(shared, key=natural_key))}. "
                "If those are the classes, give --label-pattern '([^/]+)/[^/]+$'"
            )
        return [
            _Sample(file, label, part)
            for label, child in children.items()
            for file in self.files[child]
        ]

    def class_problems(self, labels: list[str]) -> list[str]:
        """Classes that would vanish, and classes that may be one."""
        problems, classes = spelling_problems("label", labels), set(labels)
        for folder in self._without_samples():
            parent, _, name = folder.rpartition("/")
            if parent not in self.class_levels or _NOT_A_CLASS.fullmatch(name):
                continue
            inside = [file for file in self.listing.others if file.name.startswith(f"{folder}/")]
            if any(other.startswith(f"{folder}/") for other in self.listing.excluded):
                continue
            may_lack = name in classes and TRAIN not in map(role_of, parent.split("/"))
            if not inside and not may_lack:
                problems.append(f"{folder}/ is empty: fill it, remove it, or give --exclude")
            elif len(inside) > _MOST_NOTES or any(file.suffix not in _NOTES for file in inside):
                names = some((file.base_name for file in inside), 3)
                problems.append(
                    f"{folder}/ holds no image or sound that can be read, only {names}: "
                    "convert them, or give --exclude"
                )
        return problems

    def notes(self) -> list[str]:
        empty = [f"{folder}/" for folder in self._without_samples()]
        notes = [f"Folders without samples: {some(empty)}"] if empty else []
        return [*notes, *(f"Left out: {each}" for each in self.left_out), *self.remarks]

    def _without_samples(self) -> list[str]:
        """The topmost folders that hold no sample."""
        every = {each for folder in self.listing.folders for each in [*parents(folder), folder]}
        empty = {folder for folder in every if not self.files.get(folder)}
        return sorted((f for f in empty if f.rpartition("/")[0] not in empty), key=natural_key)

    def _sample_folders(self, folder: str) -> dict[str, str]:
        """A folder's children, less those such as ``annotations`` that hold only array files."""
        return {
            name: child
            for name, child in self.children[folder].items()
            if not _NOT_A_CLASS.fullmatch(name)
            or any(file.suffix not in ARRAYS for file in self.files[child])
        }

    def _strays(self, folder: str) -> list[str]:
        return [file.name for file in self.loose(folder) if file.suffix not in ARRAYS]

    def _leave_out_arrays(self, folder: str) -> None:
        kept = self._sample_folders(folder)
        names = [file.name for file in self.loose(folder) if file.suffix in ARRAYS]
        names += [f"{child}/" for name, child in self.children[folder].items() if name not in kept]
        if names:
            self.left_out.append(f"{some(names)}, in no class")

    def _are_parts(self, children: dict[str, str]) -> bool:
        """Parts have names such as ``train``, but so may a class: parts hold the same classes."""
        if len(children) < 2:
            return False
        if all(is_fold(name) or is_plain_part(name) for name in children):
            return True
        roles = [role_of(name) for name in children]
        if all(roles) and len(set(roles)) > 1:
            return True
        inner = {name: set(self.children[self.unwrapped(at)]) for name, at in children.items()}
        named = [name for name in children if role_of(name) or is_fold(name)]
        if any(inner[first] & inner[second] for first, second in combinations(named, 2)):
            return True
        if not (with_classes := [name for name in named if len(inner[name]) > 1]):
            return False
        rest = [name for name in children if name != with_classes[0]]
        if any(role_of(name) or _TO_PREDICT.search(name) for name in rest) and len(rest) <= 2:
            return role_of(with_classes[0]) == TRAIN
        if len(rest) <= 2 and all(inner[name] & inner[with_classes[0]] for name in rest):
            raise InputError(
                f"The folders {some(children)} could be the parts of the set, or its classes. For "
                "parts, call them train and test. For classes, give "
                "--label-pattern '([^/]+)/[^/]+/[^/]+$'."
            )
        return False

    def _parts_lie_inside(self, children: dict[str, str]) -> bool:
        """As in ``cats/train`` and ``cats/test``."""
        names = {name for child in children.values() for name in self.children[child]}
        are_parts = len(names) > 1 and all(is_plain_part(name) or is_fold(name) for name in names)
        return are_parts and not any(self.loose(child) for child in children.values())

    def _parts_share_folders(self, folder: str) -> bool:
        inner = [set(self.children[part]) for part in self.children[folder].values()]
        return len(inner) > 1 and len(set.intersection(*inner)) > 1

    def _by_part(self, children: dict[str, str], fold: str) -> list[_Sample]:
        train = train_and_test(list(children))[0]
        classes = frozenset(
            c for name in train for c in self.children[self.unwrapped(children[name])]
        )
        roots = {name: self.unwrapped(child, classes) for name, child in children.items()}
        labelled = [name for name, root in roots.items() if self._has_classes(root, classes)]
        train, test = train_and_test(labelled)
        samples = []
        for name, root in roots.items():
            if train:
                is_used = name in train + test or (name in labelled and role_of(name) == VALIDATION)
            else:
                is_used = is_fold(name) or role_of(name) is not None
            if is_used:
                samples += self.samples_below(root, f"{fold}/{name}" if fold else name)
            else:
                why = "neither the training nor the test part" if name in labelled else "unlabelled"
                self.left_out.append(f"{children[name]}/ ({len(self.files[root]):,} files), {why}")
        return samples

    def _has_classes(self, folder: str, classes: frozenset[str]) -> bool:
        """Whether a part is labelled. ``test/*.png`` and ``test/unknown/*.png`` are not."""
        names = list(self._sample_folders(folder))
        if len(names) == 1 and names[0] not in classes:
            wraps = _UNLABELLED.fullmatch(names[0]) or names[0] == folder.rpartition("/")[2]
            return not (wraps or role_of(names[0]))
        return bool(names)


def _splits_within_folds(parts: list[str]) -> list[Split]:
    """A split for each fold that has its own parts, such as ``fold1/train`` and ``fold1/test``."""
    folds: dict[str, list[str]] = defaultdict(list)
    for part in dict.fromkeys(parts):
        fold, _, name = part.rpartition("/")
        folds[fold].append(name)
    if set(folds) == {""}:
        return []
    splits = []
    for fold, names in folds.items():
        train, test = ([f"{fold}/{name}" for name in each] for each in train_and_test(names))
        if not (fold and train and test):
            raise InputError(
                f"{fold or names[0]}/ needs a training and a test folder, like the rest."
            )
        splits.append((np.flatnonzero(np.isin(parts, train)), np.flatnonzero(np.isin(parts, test))))
    return splits
