"""A manifest: a table with a row for each sample, as typed or as another program saves it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from nanni_port.data.groups import merged_groups
from nanni_port.data.labels import problem_list, some, spelling_problems
from nanni_port.errors import InputError
from nanni_port.io.files import SOUNDS, Archive, File, Sample
from nanni_port.io.layouts.array_files import read_array_file
from nanni_port.io.layouts.doubts import Doubt, Way
from nanni_port.io.layouts.locate import Locator
from nanni_port.io.layouts.names import check_named_column, columns_for, is_plain_part, role_of
from nanni_port.io.layouts.parts import RANKED_PART, one_fold_column, splits_from_ranks
from nanni_port.io.layouts.sheets import Row, names_sample, read_sheet
from nanni_port.io.layouts.spans import check_spans, recording_of, span_of
from nanni_port.io.layouts.table import Table
from nanni_port.io.options import ReadOptions

COLUMNS = ("label", "fold", "group")

_OUTCOME = re.compile(
    r"(?i)label|class|categ|diagnos|finding|emotion|breed|grade|type|^dx$|result|status|_test$"
)
_INSIDE = re.compile(r"(?is)(.+?\.(?:zip|mat|npz|npy)):(.+)")  # as in set.mat:images(3)


def read_manifest(
    file: File, options: ReadOptions, columns: Sequence[str], locator: Locator | None = None
) -> Table:
    """The files in the manifest's order, and those of ``columns`` that it has.

    A manifest that was found in a folder or a zip comes with the ``locator`` of that.
    """
    return _Manifest(file, options, columns, locator).table()


class _Manifest:
    """A sheet, and the positions of the columns that are used."""

    def __init__(
        self, file: File, options: ReadOptions, columns: Sequence[str], locator: Locator | None
    ) -> None:
        self.file, self.options, self.columns = file, options, columns
        self.header, self.rows, self.notes = read_sheet(file, options)
        self.beside = file.folder if locator else ""
        self.locator = locator or Locator(
            Path(options.root or Path(file.location).parent).absolute(), options
        )
        self.containers: dict[tuple[str, str], dict[str, Sample]] = {}
        self.places: dict[str, list[int]] = {}
        spans = () if options.whole else ("start", "end", "offset")
        for column in ("path", *columns, *spans):
            self.places[column] = self._place(column)
        if not (self.places.get("start") and self.places.get("end")):
            self.places |= {column: [] for column in spans}
        if "fold" in columns and not options.fold_column:
            self.places["splits"] = self._where(RANKED_PART.fullmatch, blank=True)
        if self.places.get("label") == []:
            self.places["classes"] = self._one_hot()

    def table(self) -> Table:
        header, places = self.header, self.places
        files, rows = self._samples()
        table = Table(files, notes=self.notes)

        def values(at: int) -> list[str]:
            return [normalize("NFC", cells[at]) for _, cells in rows]

        if "label" in places:
            table.columns["label"] = [normalize("NFC", self._labels(c)[0]) for _, c in rows]
        if places.get("fold") and rows:
            try:
                name, folds = one_fold_column({header[at]: values(at) for at in places["fold"]})
            except Doubt as doubt:
                raise Doubt(f"{self.file.name}: {doubt}.", doubt.ways) from None
            table.columns["fold"] = folds
            self.notes.append(f"Folds or parts are from the column {name}")
        if groups := places.get("group"):
            table.columns["group"] = merged_groups(*map(values, groups)).tolist()
            self.notes.append(
                f"Groups are from the column {' and '.join(header[g] for g in groups)}"
            )
        table.splits = [splits_from_ranks(values(at)) for at in places.get("splits", [])]
        self._refuse(
            [
                problem
                for column in ("fold", "group")
                for at in places.get(column, [])
                for problem in spelling_problems(column, filter(None, values(at)))
            ]
        )
        unused = [header[at] for at in self._free() if header[at] and self._distinct(at) != {""}]
        if self.columns and unused:
            self.notes.append(f"Columns not used: {some(unused, 20)}")
        return table

    def _free(self) -> list[int]:
        taken = {at for each in self.places.values() for at in each}
        return [at for at in range(len(self.header)) if at not in taken]

    def _distinct(self, at: int) -> set[str]:
        return {cells[at] for _, cells in self.rows}

    def _where(self, fits: Callable[[str], object], blank: bool = False) -> list[int]:
        """The unused columns whose cells all fit. With ``blank``, some may be empty."""
        return [
            at
            for at in self._free()
            if any(cells[at] for _, cells in self.rows)
            and all(fits(c[at]) or (blank and not c[at]) for _, c in self.rows)
        ]

    def _place(self, column: str) -> list[int]:
        """The position of a column; for folds and groups, of every such column."""
        header, options, free = self.header, self.options, self._free()
        try:
            check_named_column(column, header, options)
        except InputError as error:
            raise InputError(f"{self.file.name}: {error}.") from None
        found = [at for at in columns_for(column, header, options) if at in free]
        if found and (count := [n.lower() for n in header].count(header[found[0]].lower())) > 1:
            raise InputError(
                f"{self.file.name}: {count} columns are named '{header[found[0]]}'. Keep one."
            )
        if column == "path" and not options.path_column:  # whole names are better than numbers
            named = self._where(names_sample, blank=True)
            if not found and len(named) > 1:
                raise Doubt(
                    f"{self.file.name} has several columns of files. Name one with --path-column.",
                    ({"path_column": header[at]} for at in named),
                )
            return ([at for at in found if at in named] or found or named)[:1]
        if column == "fold" and not options.fold_column:  # train and test, whatever the heading
            parts = self._where(is_plain_part, blank=True)
            found += [at for at in parts if at not in found and len(self._distinct(at) - {""}) > 1]
            roles = self._where(role_of, blank=True)  # a part may also be a leg or an arm
            found += [at for at in roles if at not in found and header[at].lower() == "part"]
        if column in ("fold", "group"):  # a column that was left blank says nothing
            return [at for at in found if self._distinct(at) != {""}]
        return found[:1]

    def _one_hot(self) -> list[int]:
        """Columns of 0 and 1, one for each class. Without them, there are no labels."""
        flags = self._where(("0", "1", "0.0", "1.0").__contains__)
        single = sum(sum(float(cells[at]) for at in flags) == 1 for _, cells in self.rows)
        if len(flags) > 1 and single > 0.75 * len(self.rows):
            return flags
        counts = {self.header[at]: len(self._distinct(at)) for at in self._free()}
        likely = [name for name, count in counts.items() if 1 < count <= len(self.rows) / 2]
        raise Doubt(
            f"{self.file.name} has no 'label' column. Name one of "
            f"{some(filter(None, self.header), 20)} with --label-column, or give --label-pattern.",
            ({"label_column": name} for name in list(filter(_OUTCOME.search, likely)) or likely),
        )

    def _labels(self, cells: list[str]) -> list[str]:
        named = [cells[at] for at in self.places["label"] if cells[at]]
        return named or [
            self.header[at] for at in self.places.get("classes", []) if float(cells[at])
        ]

    def _samples(self) -> tuple[list[Sample], list[Row]]:
        """The samples, and their rows. Those that are left out are named in the notes."""
        header, places = self.header, self.places
        files, rows, excluded, unlabelled, problems = [], [], [], [], []
        ways: list[Way] = []
        seen: dict[object, Row] = {}
        hints = [at for each in ("label", "fold") for at in columns_for(each, header, self.options)]
        recording = None if places["path"] else recording_of(self.file, self.locator, self.beside)
        for line, cells in self.rows:
            name = recording or cells[places["path"][0]]
            labels = self._labels(cells) if "label" in places else [""]
            lacking = ["path"] * (not name)
            if places.get("fold") and not any(cells[at] for at in places["fold"]):
                lacking.append("fold")
            lacking += ["group" for at in places.get("group", []) if not cells[at]][:1]
            try:
                if self.options.excludes(name.replace("\\", "/")):
                    excluded.append(name)
                elif any(cells[len(header) :]):
                    raise InputError("has more cells than the header: is a comma unquoted?")
                elif not labels:
                    unlabelled.append(f"{name} (line {line})")
                elif lacking:
                    raise InputError(f"has no {' and no '.join(lacking)}")
                elif len(labels) > 1:
                    raise InputError(f"has {len(labels)} classes: {some(labels)}")
                elif (file := self._sample(name, [cells[at] for at in hints], cells)) is None:
                    excluded.append(name)
                else:
                    key = (file.location, file.span) if isinstance(file, File) else file.name
                    first, same = seen.setdefault(key, (line, labels))
                    if first == line or not self.columns:
                        files.append(file)
                        rows.append((line, cells))
                    elif not (isinstance(file, File) and file.span and same == labels):
                        raise InputError(f"repeats {name} from line {first}")  # Raven's views do
            except Doubt as doubt:
                problems.append(f"line {line}: {doubt}")
                ways = ways or doubt.ways
            except InputError as error:
                problems.append(f"line {line} {error}")
        self._refuse(problems + self.locator.problems(), ways)
        check_spans(self.file.name, files)
        for why, names in (("by --exclude", excluded), ("as unlabelled", unlabelled)):
            if names:
                self.notes.append(f"Left out {why}: {some(names)}")
        return files, rows

    def _sample(self, name: str, hints: list[str], cells: list[str]) -> Sample | None:
        file: Sample | None
        if inside := _INSIDE.fullmatch(name):
            file = self._inside(name, inside[1], inside[2])
        else:
            hints += self.beside.split("/")
            file = self.locator.find(name, hints, self.beside, Path(self.file.name).stem)
        if isinstance(file, File) and file.suffix in SOUNDS and self.places.get("start"):
            times = [cells[at] for each in ("start", "end", "offset") for at in self.places[each]]
            return replace(file, span=span_of(*times))
        return file

    def _inside(self, name: str, container: str, member: str) -> Sample:
        """A member of a zip, or an image in a MAT or NumPy file."""
        path, is_zip = self.locator.folder / container, container.lower().endswith(".zip")
        key = container, "" if is_zip else re.split(r"[({\[]", member)[0]
        if key not in self.containers:
            self.containers[key] = {}  # so that a file that cannot be read is tried once
            if not path.is_file():
                raise InputError(f"names {path}, which does not exist")
            if is_zip:
                archive = Archive(path)
                self.containers[key] = {n: File(n, n, archive) for n in archive.zip.namelist()}
            else:
                options = replace(self.options, images_variable=key[1])
                files = read_array_file(path, options, labelled=False).files
                self.containers[key] = {f.name.removeprefix(f"{path}:"): f for f in files}
        if member not in self.containers[key]:
            raise InputError(f"names {member}, which is not in {container}")
        return replace(self.containers[key][member], name=name)

    def _refuse(self, problems: list[str], ways: Sequence[Way] = ()) -> None:
        if problems:
            raise Doubt(problem_list(f"{self.file.name} cannot be used", problems), ways)
