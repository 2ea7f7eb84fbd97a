"""The files in a folder or a zip, in one order on every system."""

import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import IO, Any
from unicodedata import normalize

from nanni_port.data.labels import natural_key, refuse, some
from nanni_port.errors import InputError
from nanni_port.io.options import DEFAULTS, ReadOptions
from nanni_port.io.text import decoded
from nanni_port.store.run_folder import MARKER, SCORES


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


IMAGES = _suffixes(
    "png jpg jpeg jpe jfif bmp tif tiff btf tf8 lsm webp gif pbm pgm ppm pnm jp2 j2k avif tga pcx "
    "dcm dicom ima"
)
SOUNDS = _suffixes("wav wave flac ogg oga opus mp3 aif aiff aifc au caf w64")
ARRAYS = _suffixes("mat npy npz")  # one image each, when they lie in a class folder
# Plainly samples, so they are refused: passing over them would shrink a class unnoticed.
UNSUPPORTED = _suffixes(
    "m4a aac wma amr wv ape mp4 mov avi mkv webm 3gp 3gpp 3g2 heic heif jxl dng cr2 cr3 nef "
    "arw orf raf psd exr czi nd2 lif oib oir vsi ims svs ndpi mrxs scn nii nii.gz "
    "nrrd mha mhd mrc dm3 dm4 fits"
)
SAMPLES = IMAGES | SOUNDS | ARRAYS | UNSUPPORTED

_CLUTTER = re.compile(
    r"\..*|~\$.*|__MACOSX|__pycache__|\$RECYCLE\.BIN|System Volume Information|@eaDir|lost\+found"
    r"|(eh)?thumbs\.db|desktop\.ini|Icon\r|.*:Zone\.Identifier",
    re.IGNORECASE | re.DOTALL,
)
_COVER_ART = re.compile(
    r"(folder|cover|front|back|album|artwork|albumart.*)\.(jpe?g|png)", re.IGNORECASE
)
_NO_SUFFIX = re.compile(r"(?!DICOMDIR$)([^.]*|.*\.\d+)")  # as scanners name their files
_DICOM_MARK = slice(128, 132)
_DEEPEST = 100  # folders within folders
_UTF8_FLAG = 0x800
_SMALL_MEMBER = 64 << 20


class Archive:
    """A zip that is opened once by each process that reads from it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def zip(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive, (self.path,)

    def open(self, member: str) -> IO[bytes]:
        # Seeking back in a member unpacks it again; only a large one is worth that.
        if self.zip.getinfo(member).file_size > _SMALL_MEMBER:
            return self.zip.open(member)
        return BytesIO(self.zip.read(member))


def suffix_of(name: str) -> str:
    """In lower case, with its dot."""
    name = name.lower()
    return ".nii.gz" if name.endswith(".nii.gz") else name[name.rfind(".") :]


def is_dicom(stream: IO[bytes]) -> bool:
    """Whether a stream, which is left at its start, has DICOM's mark."""
    start = stream.read(_DICOM_MARK.stop)
    stream.seek(0)
    return start[_DICOM_MARK] == b"DICM"


@dataclass(frozen=True)
class File:
    """A file under the ``name`` that users see; ``location`` is its path, on disk or in a zip.

    With a ``span``, it is that part of a recording, from a start to an end in seconds.
    """

    name: str
    location: str
    archive: Archive | None = None
    span: tuple[float, float] | None = None
    is_missing: bool = False  # a manifest lists it, and it was not found

    @property
    def suffix(self) -> str:
        """In lower case, with its dot."""
        return suffix_of(self.location)

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def stem(self) -> str:
        """The whole name without its suffix."""
        return self.name[: self.name.rfind(".")] if "." in self.base_name else self.name

    def open(self) -> IO[bytes]:
        return self.archive.open(self.location) if self.archive else Path(self.location).open("rb")

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()


@dataclass(frozen=True, eq=False)
class Loaded:
    """A sample that is in memory already, under a ``name`` for messages.

    ``content`` is an array, a PIL image, or a sound's samples with their rate. ``source`` is the
    array, MAT or NumPy file that holds it, if any. One that ``is_ready`` is in a model's
    format already.
    """

    name: str
    content: Any
    source: str = ""
    is_ready: bool = False


Sample = File | Loaded


@dataclass
class Listing:
    """Everything in a folder or a zip but known clutter, named by its path with ``/``."""

    samples: list[File] = field(default_factory=list)  # in natural order
    others: list[File] = field(default_factory=list)  # notes, and files of unknown kinds
    folders: set[str] = field(default_factory=set)
    excluded: list[str] = field(default_factory=list)  # by --exclude
    remarks: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        """Lines for the user that name what is not used."""
        left_out = {
            "Not images or sounds, so not used": [file.name for file in self.others],
            "Left out by --exclude": self.excluded,
        }
        return [f"{why}: {some(names)}" for why, names in left_out.items() if names] + self.remarks


def scan(path: str | Path, options: ReadOptions = DEFAULTS) -> Listing:
    """List a folder, with all below it, or a zip. With ``options.root``, that folder in it."""
    path, listing = Path(path).absolute(), Listing()
    try:
        if path.is_dir():
            root = Path(options.root or path)
            entries = list(walk(path / root if (path / root).is_dir() else root.absolute()))
        else:
            entries = _members(path, options, listing.remarks)
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is not a zip file, or it is cut short ({error}).") from error
    except UnicodeDecodeError:
        raise InputError(f"{path} marks its names as UTF-8, and they are not. Unpack it.") from None
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error

    entries = _without_run_folders(entries)
    entries.sort(key=lambda file: [natural_key(part) for part in file.name.split("/")])
    has_sounds = any(file.suffix in SOUNDS for file in entries)
    broken = []
    for file in entries:
        if options.excludes(file.name) or options.excludes(file.name.rstrip("/")):
            listing.excluded += [] if file.name.endswith("/") else [file.name]
            continue
        listing.folders.add(file.folder)
        if file.name.endswith("/") or (has_sounds and _COVER_ART.fullmatch(file.base_name)):
            continue
        if file.suffix in SAMPLES:
            listing.samples.append(file)
        elif not file.archive and not Path(file.location).exists():
            broken.append(file.name)
        elif _is_bare_dicom(file):
            listing.samples.append(file)
        else:
            listing.others.append(file)
    refuse(f"These links in {path} lead nowhere. Mend them, or give --exclude", broken)
    _set_aside_array_files(listing)
    return listing


def list_files(
    path: str | Path, options: ReadOptions = DEFAULTS, *, samples_only: bool = True
) -> list[File]:
    """The samples that `scan` finds, and unless ``samples_only`` the other files after them."""
    listing = scan(path, options)
    return listing.samples + ([] if samples_only else listing.others)


def walk(root: Path, *, strict: bool = True) -> Iterator[File]:
    """The files below a folder, and the folders too, whose names end in ``/``. Links are followed.

    Unless ``strict``, folders that cannot be read or lie too deep are passed over.
    """
    pending: list[tuple[Path, str, frozenset[Path]]] = [(root, "", frozenset())]
    while pending:
        folder, prefix, ancestors = pending.pop()
        if len(ancestors) > _DEEPEST and strict:
            raise InputError(f"{root} has folders more than {_DEEPEST} deep, in {prefix[:40]}…")
        real = folder.resolve()
        if real in ancestors or len(ancestors) > _DEEPEST:  # a link that leads back up
            continue
        if prefix:
            yield File(prefix, str(folder))
        with suppress(*() if strict else (OSError,)):
            for entry in list(os.scandir(folder)):
                if _CLUTTER.fullmatch(entry.name):
                    continue
                name = prefix + _composed(os.fsencode(entry.name).decode(errors="backslashreplace"))
                if entry.is_dir():
                    pending.append((Path(entry.path), f"{name}/", ancestors | {real}))
                else:
                    yield File(name, entry.path)


def _is_bare_dicom(file: File) -> bool:
    if not _NO_SUFFIX.fullmatch(file.base_name) or not (
        file.archive or Path(file.location).is_file()
    ):
        return False
    with suppress(OSError, RuntimeError, zipfile.BadZipFile), file.open() as stream:
        return is_dicom(stream)
    return False


def _without_run_folders(entries: list[File]) -> list[File]:
    """An ``--out`` inside the data is no class, unless the user's samples lie in it."""
    for run in [f"{file.folder}/" for file in entries if file.base_name == MARKER]:
        inside = (file for file in entries if file.name.startswith(run))
        if not any(file.suffix in SAMPLES and file.base_name != SCORES for file in inside):
            entries = [file for file in entries if not file.name.startswith(run)]
        entries = [file for file in entries if file.name != run + SCORES]
    return entries


def _set_aside_array_files(listing: Listing) -> None:
    """An array file is no sample if it annotates an image, or stands alone among images."""
    arrays = [file for file in listing.samples if file.suffix in ARRAYS]
    if not 0 < len(arrays) < len(listing.samples):
        return
    media = [file for file in listing.samples if file.suffix not in ARRAYS]
    stems, folders = {file.stem for file in media}, {file.folder for file in media}
    per_folder = Counter(file.folder for file in arrays)

    def is_sample(file: File) -> bool:
        if file.folder in folders:
            annotated = {file.stem, re.sub(r"[-_. ][a-zA-Z]+$", "", file.stem)}
            return per_folder[file.folder] > 1 and stems.isdisjoint(annotated)
        return file.folder not in above

    above = {parent for folder in folders for parent in parents(folder)}
    aside = dict.fromkeys(file for file in arrays if not is_sample(file))
    listing.samples = [file for file in listing.samples if file not in aside]
    listing.others += aside


def parents(name: str) -> list[str]:
    """The folders that hold a path, from the top one, ``""``, down.

    >>> parents("a/b/c.png")
    ['', 'a', 'a/b']
    """
    parts = name.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts))]


def _members(path: Path, options: ReadOptions, remarks: list[str]) -> list[File]:
    archive = Archive(path)
    members = archive.zip.infolist()
    options.check_unpacked(path, sum(member.file_size for member in members))
    names = {member.filename: member.orig_filename for member in members}
    # Without the flag, a name is in its writer's code page, or on macOS in UTF-8.
    if unflagged := [member for member in members if not member.flag_bits & _UTF8_FLAG]:
        raw = "\n".join(member.orig_filename.replace("\n", " ") for member in unflagged)
        text, notes = decoded(raw.encode("cp437"), path.name, options.encoding)
        names |= zip((member.filename for member in unflagged), text.split("\n"), strict=False)
        remarks += notes
    files, root = [], f"{Path(options.root or '').as_posix()}/".removeprefix("./")
    for location, name in names.items():
        name = _composed(name).replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        if len(parts) > _DEEPEST:
            raise InputError(f"{path} has folders more than {_DEEPEST} deep, in {name[:40]}…")
        if parts and not any(map(_CLUTTER.fullmatch, parts)):
            files.append(File("/".join(parts) + "/" * name.endswith("/"), location, archive))
    inside = (file for file in files if file.name.startswith(root) and file.name != root)
    return [replace(file, name=file.name.removeprefix(root)) for file in inside]


def _composed(name: str) -> str:
    """``é`` as one character, where macOS stores two."""
    return normalize("NFC", name)


def captured(pattern: str, files: Iterable[Sample]) -> list[str]:
    """What a regular expression captures in each path, or nothing where it does not match."""
    matches = map(re.compile(pattern).search, (file.name.replace("\\", "/") for file in files))
    return ["/".join(filter(None, m.groups() or [m[0]])) if m else "" for m in matches]
