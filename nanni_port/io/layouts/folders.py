"""Class folders, and the folders for parts and folds that may lie above or below them."""

import re
from collections import Counter, defaultdict
from itertools import combinations, pairwise
from pathlib import Path
from typing import NamedTuple

from nanni_port.data.labels import natural_key, problem_list, some
from nanni_port.io.files import ARRAYS, File, Listing, parents
from nanni_port.io.layouts.doubts import Doubt, Way, escaped, excluding
from nanni_port.io.layouts.names import (
    TRAIN,
    VALIDATION,
    is_batch,
    is_fold,
    is_plain_part,
    is_unlabelled,
    role_of,
    words,
)
from nanni_port.io.layouts.parts import train_and_test
from nanni_port.io.layouts.table import Table
from nanni_port.io.options import ReadOptions

# Folders that hold what belongs with a set. They are classes only if they hold its kind of sample.
_ASIDE = re.compile(
    r"(doc|documentation|note|readme|licen[cs]e|meta|metadata|annotation|label|code|script|src|log"
    r"|result|output|model|checkpoint|weight|imageset|split|list)s?",
    re.IGNORECASE,
)
# A name that consists of these words says what a folder is, and not what its samples show.
_GENERIC = re.compile(
    r"(data|dataset|database|db|image|img|picture|pic|photo|audio|sound|wav|recording|file|raw|all"
    r"|example|sample|demo|asset|static|media|doc|fig|figure|plot|screenshot|readme|result|output"
    r"|resource|upload|preview|part|set|\d+)s?"
)
_DERIVED = re.compile(
    r"(?i)(?<![a-z])(aug|rotat|flip|crop|resiz|(pre)?process|segment|output|orig)[a-z]*"
)
_TO_PREDICT = re.compile(r"(?<![a-z])(pred|infer|unlabel)", re.IGNORECASE)
_NOTES_AND_CODE = re.compile(
    r"(?i)makefile|dockerfile|licen[cs]e|readme|.*\.(md|rst|docx?|pptx?|rtf|html|tex|bib|pyc?|ipynb"
    r"|m|mlx|r|jl|lua|sh|bat|c|cc|cpp|h|hpp|cu|java|js|ts|css|ya?ml|toml|cfg|ini|log|pt|pth|ckpt)"
)
_DOCUMENTS = (".txt", ".pdf", ".csv", ".json", ".xml")
_MOST_DOCUMENTS = 3  # a folder with more may be a class of them


class _Sample(NamedTuple):
    file: File
    label: str
    part: str  # such as "train", "Fold1" or "fold1/test"; empty if the set has none


def read_folders(path: Path, listing: Listing, options: ReadOptions) -> Table:
    """Label each file by its class folder, and give it its part or fold. There may be none."""
    tree = _Tree(path, listing, options)
    samples = tree.samples_below(tree.unwrapped(""), "")
    labels = [sample.label for sample in samples]
    if len(set(labels)) < 2 and all(map(is_generic, set(labels))):
        return Table([])
    files = [sample.file for sample in samples]
    tree.check_nothing_is_lost(labels, [file.name for file in files])
    table = Table(files, {"label": labels}, notes=tree.notes())
    if any(parts := [sample.part for sample in samples]):
        table.columns["fold"] = parts
    return table


def is_generic(name: str) -> bool:
    """Whether a folder's name is one such as ``Dataset``, ``sample_images`` or ``images_2``."""
    named = [word for word in words(name) if not word.isdigit()]
    return bool(named) and all(map(_GENERIC.fullmatch, named))


class _Tree:
    """The folders that hold samples. Whatever it leaves out, it records."""

    def __init__(self, path: Path, listing: Listing, options: ReadOptions) -> None:
        self.path, self.listing, self.options = path, listing, options
        self.files: dict[str, list[File]] = defaultdict(list)  # at any depth below each folder
        self.children: dict[str, dict[str, str]] = defaultdict(dict)  # their names to their paths
        for file in listing.samples:
            above = parents(file.name)
            for folder in above:
                self.files[folder].append(file)
            for parent, child in pairwise(above):
                self.children[parent][child.rpartition("/")[2]] = child
        self.strays: list[str] = []  # too many loose files to pass over
        self.class_levels: set[str] = set()  # the folders whose children are classes
        self.left_out: list[str] = []

    def loose(self, folder: str) -> list[File]:
        return [file for file in self.files[folder] if file.folder == folder]

    def unwrapped(
        self, folder: str, classes: frozenset[str] = frozenset(), quietly: bool = False
    ) -> str:
        """Pass the folders that only wrap others, but none that is one of ``classes``."""
        while len(children := self._sample_folders(folder)) == 1 and not self._strays(folder):
            ((name, child),) = children.items()
            if name in classes or not self.children[child]:
                break
            if not quietly:
                self._leave_out_loose(folder)
            folder = child
        return folder

    def samples_below(self, folder: str, part: str) -> list[_Sample]:
        children = self._sample_folders(folder)
        self.strays += self._strays(folder)
        self._leave_out_loose(folder)
        if "/" not in part and role_of(part) is None and self._are_parts(children):
            return self._by_part(children, part)
        self.class_levels.add(folder)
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
        self._check_are_classes(folder, children, part)
        return [
            _Sample(file, label, part)
            for label, child in children.items()
            for file in self.files[child]
        ]

    def check_nothing_is_lost(self, labels: list[str], kept: list[str]) -> None:
        """Refuse many files in no class, and a class that would vanish."""
        problems = {name: f"{name} is in no class folder" for name in self.strays}
        for folder in self._without_samples():
            parent, _, name = folder.rpartition("/")
            if parent not in self.class_levels or _ASIDE.fullmatch(name) or is_generic(name):
                continue
            if any(other.startswith(f"{folder}/") for other in self.listing.excluded):
                continue
            inside = [file for file in self.listing.others if file.name.startswith(f"{folder}/")]
            unknown = [file for file in inside if not _NOTES_AND_CODE.fullmatch(file.base_name)]
            is_aside = len(unknown) <= _MOST_DOCUMENTS and all(
                f.suffix in _DOCUMENTS for f in unknown
            )
            may_lack = name in labels and TRAIN not in map(role_of, parent.split("/"))
            if not inside and not may_lack:
                problems[f"{folder}/"] = f"{folder}/ is empty"
            elif not is_aside and len(unknown) > len(inside) / 2:
                names = some((file.base_name for file in unknown), 3)
                problems[f"{folder}/"] = f"{folder}/ holds nothing that can be read, only {names}"
        if problems:
            heading = f"Mend these in {self.path}, or leave them out with --exclude"
            loose = [{"exclude_pattern": _loose_pattern(self.strays)}] if self.strays else []
            raise Doubt(
                problem_list(heading, problems.values()), excluding(problems, kept) or loose
            )

    def notes(self) -> list[str]:
        empty = [f"{folder}/" for folder in self._without_samples()]
        notes = [f"Folders without samples: {some(empty)}"] if empty else []
        return [*notes, *(f"Left out: {each}" for each in dict.fromkeys(self.left_out))]

    def _check_are_classes(self, folder: str, children: dict[str, str], part: str) -> None:
        """A folder of folders of samples is seldom a class, and nor is one named ``Examples``."""
        children = {
            name: child
            for name, child in children.items()
            if name not in self.options.exclude_classes and not is_unlabelled(name)
        }
        if len(children) < 2:
            return
        inner = {name: self._subsets(child) for name, child in children.items()}
        nested = [name for name in children if inner[name]]
        generic = [name for name in children if is_generic(name)]
        if len(generic) == len(children) and all(
            re.fullmatch(r"(?i)sample.?\d+", n) for n in generic
        ):
            generic = []
        counts = Counter(name for names in inner.values() for name in names)
        shared = sorted((name for name, count in counts.items() if count > 1), key=natural_key)
        are_numbered = sum(bool(re.search(r"\d", name)) for name in counts) >= 0.8 * len(counts)
        depth = "[^/]+/" * (len(parents(folder)) if folder else 0)
        ways = self._ways(children, generic or nested, nested, part)
        if len(shared) > 1 and len(shared) >= len(counts) / 2 and len(nested) > len(children) / 2:
            why = (
                f"hold the same folders ({some(shared, 3)}), so they could be the parts of the "
                "set, or its classes"
            )
            if not generic and all(
                self.unwrapped(at, quietly=True) == at for at in children.values()
            ):
                ways = [*ways[:1], {"label_pattern": f"^{depth}[^/]+/([^/]+)/"}]
        elif generic:
            why = "may be no class, by name"
        elif len(nested) == len(children) and not (are_numbered or self._has_code(children)):
            why = "hold folders of samples, which may be the classes"
            ways = ways if shared else [{"label_pattern": "([^/]+)/[^/]+$"}]
        elif nested and not part and (len(nested) < len(children) or self._has_code(children)):
            why = "may be a whole set, with its classes"
        else:
            return
        doubtful = some(f"{children[name]}/" for name in generic or nested)
        insist = (
            f"Only if {some(children, 3)} are the classes, give --label-pattern '^{depth}([^/]+)/'"
        )
        is_unlikely = set(generic) & set(nested) or (generic and nested and len(children) == 2)
        raise Doubt(
            f"The classes of {self.path} are in doubt: {doubtful} {why}.",
            ways,
            "" if is_unlikely else insist,
        )

    def _ways(
        self, children: dict[str, str], doubtful: list[str], nested: list[str], part: str
    ) -> list[Way]:
        """All children but the doubtful, if those are few; or else the largest sets among them."""
        # What was made from a set, such as its augmented copy, counts for little.
        sizes = {
            n: self._size(at) / (100 if _DERIVED.search(n) else 1) for n, at in children.items()
        }
        rest = [f"{child}/" for name, child in children.items() if name not in doubtful]
        share = sum(sizes[name] for name in doubtful) / sum(sizes.values())
        if len(rest) > 1 and share < (0.25 if nested else 0.5):
            return excluding((f"{children[name]}/" for name in doubtful), rest)
        sets = sorted({*doubtful, *nested}, key=lambda name: (-sizes[name], name))[:2]
        return [
            self._alone(children[n]) for n in sets if not part and sizes[n] > sizes[sets[0]] / 4
        ]

    def _alone(self, folder: str) -> Way:
        root = Path(self.options.root or "", folder)
        return (
            {"path": self.path / root, "root": None}
            if self.path.is_dir()
            else {"root": root.as_posix()}
        )

    def _size(self, folder: str) -> int:
        return len(self.files[folder])

    def _subsets(self, folder: str) -> list[str]:
        """The subfolders that could be classes, if they hold nearly all of a folder's samples."""
        root = self.unwrapped(folder, quietly=True)
        names = [name for name, child in self.children[root].items() if len(self.files[child]) > 1]
        is_set = (
            len(names) > 1
            and not self._strays(root)
            and not all(is_batch(name) or _DERIVED.fullmatch(name) for name in names)
        )
        return names if is_set else []

    def _has_code(self, children: dict[str, str]) -> bool:
        folders = tuple(f"{child}/" for child in children.values())
        others = (file for file in self.listing.others if file.name.startswith(folders))
        return any(file.suffix in (".py", ".ipynb", ".m", ".js", ".html") for file in others)

    def _without_samples(self) -> list[str]:
        """The topmost folders that hold no sample."""
        every = {each for folder in self.listing.folders for each in [*parents(folder), folder]}
        empty = {folder for folder in every if not self.files.get(folder)}
        return sorted((f for f in empty if f.rpartition("/")[0] not in empty), key=natural_key)

    def _sample_folders(self, folder: str) -> dict[str, str]:
        """A folder's children, less those such as ``annotations`` with arrays among images."""
        return {
            name: child
            for name, child in self.children[folder].items()
            if not (_ASIDE.fullmatch(name) and self._are_arrays(child) and not self._are_arrays(""))
        }

    def _are_arrays(self, folder: str) -> bool:
        return all(file.suffix in ARRAYS for file in self.files[folder])

    def _strays(self, folder: str) -> list[str]:
        """The loose files, unless they are few beside a subfolder's, as a README's pictures are."""
        loose = [file.name for file in self.loose(folder) if file.suffix not in ARRAYS]
        largest = max((len(self.files[c]) for c in self.children[folder].values()), default=0)
        return loose if len(loose) > largest / 2 else []

    def _leave_out_loose(self, folder: str) -> None:
        kept = self._sample_folders(folder)
        names = [file.name for file in self.loose(folder)]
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
        inner = {
            name: set(self.children[self.unwrapped(at, quietly=True)])
            for name, at in children.items()
        }
        named = [name for name in children if role_of(name) or is_fold(name)]
        if any(inner[first] & inner[second] for first, second in combinations(named, 2)):
            return True
        if not (with_classes := [name for name in named if len(inner[name]) > 1]):
            return False
        rest = [name for name in children if name != with_classes[0]]
        is_paired = any(role_of(name) or _TO_PREDICT.search(name) for name in rest)
        return is_paired and len(rest) <= 2 and role_of(with_classes[0]) == TRAIN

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
        test = [name for name in test if role_of(name) or classes & set(self.children[roots[name]])]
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
            wraps = is_generic(names[0]) or names[0].lower() in (
                "unknown",
                Path(folder).name.lower(),
            )
            return not (wraps or is_unlabelled(names[0]) or role_of(names[0]))
        return bool(names)


def _loose_pattern(names: list[str]) -> str:
    """Matches the files that lie directly in these files' folders."""
    folders = dict.fromkeys(escaped(name[: name.rfind("/") + 1]) for name in names)
    return f"^({'|'.join(folders)})[^/]+$".replace("()", "")
