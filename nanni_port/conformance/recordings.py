"""Recordings, read only after their hashes have been checked against the manifest."""

import hashlib
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

COMMITTED = Path(__file__).parent / "data"
EVIDENCE = {
    "matlab": "real MATLAB",
    "binaries": "the authors' binaries",
    "octave": "the authors' code under Octave",
    "stand-ins": "the authors' code with stand-ins",
    "libsvm": "LibSVM itself",
    "script": "our own script under Octave",
    "replayed": "the port, as a MATLAB file confirms",
    "formula": "MathWorks' documented formula",
    "port": "the port itself",
}


class RecordingError(Exception):
    """A recording is missing, or is not the one that the manifest describes."""


class NotAvailableError(Exception):
    """A case cannot run here. That is no failure, but the report names it."""


@dataclass(frozen=True)
class Source:
    """An entry of the manifest: where a reference's numbers came from."""

    file: str
    sha256: str
    commit: str
    engine: str
    evidence: str
    note: str
    left_out: tuple[str, ...] = ()  # the parts that the recorder could not make, and why


def manifest(folder: Path) -> dict[str, Source]:
    """The entries of a folder's manifest, by file name."""
    path = folder / "manifest.json"
    try:
        return {
            entry["file"]: Source(**entry | {"left_out": tuple(entry.get("left_out", ()))})
            for entry in json.loads(_content(path))
        }
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise RecordingError(f"{path} is not a manifest of recordings ({error}).") from None


def enter_in_manifest(path: Path, engine: str, evidence: str, note: str) -> None:
    """Vouch for a recording that none of the authors' code made, in place of any earlier entry."""
    sha256, listing = hashlib.sha256(path.read_bytes()).hexdigest(), path.with_name("manifest.json")
    entry = {"commit": "none", "engine": engine, "evidence": evidence, "file": path.name}
    entries = [each for each in json.loads(listing.read_bytes()) if each["file"] != path.name]
    entries.append(entry | {"note": note, "sha256": sha256})
    lines = (json.dumps(each, separators=(",", ":")) for each in entries)
    listing.write_text("[\n" + ",\n".join(lines) + "\n]\n", newline="\n")


def read(folder: Path, file: str) -> tuple[Source, Any]:
    """A recording's entry and its content: cells as lists, structs as dicts.

    A user's folder may lack a recording. One that its manifest vouches for must be there.
    """
    source = manifest(folder).get(file)
    if source is None or not source.sha256:
        lacking = RecordingError if folder == COMMITTED else NotAvailableError
        raise lacking(f"{file} was not recorded")
    content = _content(folder / file)
    if hashlib.sha256(content).hexdigest() != source.sha256:
        raise RecordingError(f"{folder / file} has been altered: its hash is not the manifest's.")
    return source, json.loads(content) if file.endswith(".json") else variables(content)


def variables(content: bytes) -> dict[str, Any]:
    """The variables of a MAT file. SciPy reads it, so that no code under test is involved."""
    stored = loadmat(io.BytesIO(content), mat_dtype=True)
    return {name: _native(value) for name, value in stored.items() if not name.startswith("__")}


def _content(path: Path) -> bytes:
    if not path.is_file():
        raise RecordingError(f"{path} is missing.")
    return path.read_bytes()


def _native(value: np.ndarray) -> Any:
    if value.dtype.names:
        return {name: _native(value[name].item()) for name in value.dtype.names}
    if value.dtype == object:
        return [_native(item) for item in value.ravel("F")]
    if value.dtype.kind == "U":
        return "".join(value)
    return value[0, 0] if value.shape == (1, 1) else value
