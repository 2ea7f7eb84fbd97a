"""The file that a manifest's row means, when its path is not quite the one on disk."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from nanni_port.data.labels import some
from nanni_port.errors import InputError
from nanni_port.io.files import SAMPLES, File, walk

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


class Locator:
    """Finds listed files below one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._in_place = False  # whether some file was where its path says
        self._moved: dict[str, str] = {}  # names to the longer paths that they were found under

    def find(self, name: str, hints: tuple[str, ...] = ()) -> File:
        """The file that ``name`` means. A missing one is reported when it is read.

        The name may lack its suffix or its first folders, differ in case or in how accents are
        stored, or be an absolute path from another machine. Among several matches, one in a folder
        that is named in ``hints``, such as the row's label, wins. Otherwise it is an `InputError`.
        """
        path = name.replace("\\", "/")
        location = os.path.normpath(self.folder / path)
        if os.path.isfile(location):  # noqa: PTH113 (Path.is_file raises for too long a name)
            self._in_place = True
            return File(name, location)
        wanted = _comparable(os.path.normpath(path).replace(os.sep, "/"))
        matches = self._by_ending.get(wanted, [])
        if _ABSOLUTE.match(path):  # the longest ending that is a whole path below the folder
            matches = [
                file
                for ending in _endings(wanted)
                for file in self._by_ending.get(ending, [])
                if ending in (_comparable(file.name), _comparable(file.stem))
            ][:1]
        exact = normalize("NFC", path)
        matches = [file for file in matches if exact in (file.name, file.stem)] or matches
        for hint in hints:
            matches = [file for file in matches if hint in file.folder.split("/")] or matches
        if len(matches) > 1:
            raise InputError(f"{name} could be any of {some((file.name for file in matches), 3)}")
        if matches and matches[0].name.count("/") > wanted.count("/"):
            self._moved[name] = matches[0].name
        elif matches:
            self._in_place = True
        return File(name, matches[0].location if matches else location)

    def problems(self) -> list[str]:
        """Where other paths are right as given, a namesake in a subfolder may be another file."""
        moved = self._moved.items() if self._in_place else ()
        return [f"{name} is missing. If it is {found}, give that path" for name, found in moved]

    @cached_property
    def _by_ending(self) -> dict[str, list[File]]:
        """Every sample below the folder, under each ending of its path, with and without suffix."""
        index = defaultdict(list)
        for file in walk(self.folder, strict=False):
            if file.suffix in SAMPLES:
                for name in (file.name, file.stem):
                    for ending in _endings(_comparable(name)):
                        index[ending].append(file)
        return index


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _comparable(path: str) -> str:
    return normalize("NFC", path).casefold()
