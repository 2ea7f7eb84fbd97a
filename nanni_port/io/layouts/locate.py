"""The file that a manifest's row means, when its path is not quite the one on disk."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from nanni_port.data.labels import some
from nanni_port.io.files import SAMPLES, File, walk
from nanni_port.io.layouts.doubts import Doubt, Way, escaped
from nanni_port.io.options import ReadOptions

_ABSOLUTE = re.compile(r"/|\w+:/")  # a path from another machine, or a URL
_LABEL_STUDIO = re.compile(r".*/data/(?:local-files/\?d=|upload/(?:\d+/)?([0-9a-f]{8}-)?)(.+)")


class Locator:
    """Finds listed files below a folder on disk, or among the ``files`` of a folder or a zip."""

    def __init__(
        self, folder: Path, options: ReadOptions, files: Sequence[File] | None = None
    ) -> None:
        self.folder, self.options, self._files = folder, options, files
        self._in_place = False  # whether some file was where its path says
        self._moved: dict[str, str] = {}  # names to the longer paths that they were found under

    def find(
        self, name: str, hints: Sequence[str] = (), beside: str = "", title: str = ""
    ) -> File | None:
        """The file that ``name`` means; None if it is excluded. It is marked if it is missing.

        The name may lack its suffix, its leading zeros or its first folders, differ in case or in
        how accents are stored, or be an absolute path from another machine. Among several matches,
        one in the folder ``beside`` wins, and then one in a folder that is named in ``hints``, such
        as the row's label, or in the manifest's ``title``.
        Otherwise it is a `Doubt`.
        """
        path = name.replace("\\", "/")
        if self.options.excludes(path):
            return None
        location = os.path.normpath(self.folder / path)
        if self._files is None and os.path.isfile(location):  # noqa: PTH113 (takes any name)
            self._in_place = True
            return File(name, location)
        if served := _LABEL_STUDIO.fullmatch(unquote(path)):
            uploaded = (served[1] or "") + served[2]
            path = uploaded if self._matches(uploaded) else served[2]
        whole = normalize("NFC", posixpath.normpath(posixpath.join(beside, path)))
        every = self._matches(whole) or self._matches(path)
        matches = [file for file in every if not self.options.excludes(file.name)]
        if not matches:
            return None if every else File(name, location, is_missing=True)
        for is_better in (
            lambda file: whole in (file.name, file.stem),
            *(lambda file, hint=hint: hint in file.folder.split("/") for hint in hints),
            lambda file: file.folder.rpartition("/")[2] in title and file.folder,
            lambda file: whole.rpartition("/")[2] in (file.base_name, file.stem.rpartition("/")[2]),
        ):
            matches = list(filter(is_better, matches)) or matches
        if len(matches) > 1:
            folders = sorted({file.folder for file in matches}, key=lambda each: -self._sizes[each])
            ways: list[Way] = [{"root": str(self.folder / each)} for each in folders[:2]]
            if len(suffixes := sorted({Path(file.name).suffix for file in matches})) > 1:
                ways = [{"exclude_pattern": f"{escaped(each)}$"} for each in suffixes[::-1]]
            raise Doubt(f"{name} could be any of {some((f.name for f in matches), 3)}", ways)
        if self._files is not None:
            return matches[0]
        if matches[0].name.count("/") > whole.count("/"):
            self._moved[name] = matches[0].name
        else:
            self._in_place = True
        return replace(matches[0], name=name)

    def problems(self) -> list[str]:
        """Where other paths are right as given, a namesake in a subfolder may be another file."""
        moved = self._moved.items() if self._in_place else ()
        return [f"{name} is missing. If it is {found}, give that path" for name, found in moved]

    def _matches(self, path: str) -> list[File]:
        wanted = _comparable(posixpath.normpath(path))
        if not _ABSOLUTE.match(path):
            return self._by_ending.get(re.sub(r"^(\.\./)+", "", wanted), [])
        return [  # the longest ending that is a whole path below the folder
            file
            for ending in _endings(wanted)
            for file in self._by_ending.get(ending, [])
            if ending in (_comparable(file.name), _comparable(file.stem))
        ][:1]

    @cached_property
    def _samples(self) -> Sequence[File]:
        if self._files is not None:
            return self._files
        found = (file for file in walk(self.folder, strict=False) if file.suffix in SAMPLES)
        return sorted(found, key=lambda file: file.name)

    @cached_property
    def _sizes(self) -> Counter[str]:
        return Counter(file.folder for file in self._samples)

    @cached_property
    def _by_ending(self) -> dict[str, list[File]]:
        """Every sample, under each ending of its path, with and without its suffix."""
        index = defaultdict(list)
        for file in self._samples:
            for name in {file.name, file.stem}:
                for ending in _endings(_comparable(name)):
                    index[ending].append(file)
        return index


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _comparable(path: str) -> str:
    """Spreadsheets drop the leading zeros of a name that is a number."""
    return re.sub(r"(^|/)0+(?=\d+(\.\w+)?$)", r"\1", normalize("NFC", path).casefold())
