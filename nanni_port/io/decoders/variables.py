"""The variables of a MAT or NumPy file, and the image in one that holds a single sample."""

import math
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
from numpy.lib.format import read_array

from nanni_port.data.labels import some
from nanni_port.errors import InputError
from nanni_port.io.decoders.planes import check_size
from nanni_port.io.files import File
from nanni_port.io.mat import flatten, read_mat
from nanni_port.io.options import ReadOptions

IMAGE_WORDS = {"datas", "data", "images", "image", "imgs", "img", "im", "x", "fea", "files"}

_MAT_HEADER, _COMPRESSED, _CELL = 128, 15, 1  # bytes; miCOMPRESSED; mxCELL_CLASS


def is_numeric(value: Any) -> bool:
    """Whether a variable is an array of real numbers or booleans."""
    return isinstance(value, np.ndarray) and value.dtype.kind in "buif"


def is_image(value: Any) -> bool:
    """Whether a variable has rows and columns of numbers."""
    return is_numeric(value) and sum(side > 1 for side in value.shape) > 1


def read_one_image(file: File, options: ReadOptions) -> np.ndarray:
    """The image in a MAT or NumPy file that holds a single sample."""
    variables = read_variables(file, options)
    names = [name for name, value in variables.items() if is_image(value)]
    if options.images_variable:
        names = [name for name in names if name == options.images_variable]
    names = [n for n in names if n.rpartition(".")[2].lower() in IMAGE_WORDS] or names
    if len(names) != 1:
        raise InputError(
            f"holds {some(variables) or 'nothing'}, and not one image: "
            "name its variable with --images-variable, or give --exclude"
        )
    image = variables[names[0]]
    if image.ndim == 3 and image.shape[0] < image.shape[2] > 4 >= image.shape[0]:
        image = np.moveaxis(image, 0, 2)  # C×H×W
    check_size(image.shape[0], image.shape[1], options)
    return image


def read_variables(file: File, options: ReadOptions) -> dict[str, Any]:
    """Structs are opened into ``s.field``, and a struct array into a cell for each field."""
    if file.suffix != ".mat":
        with file.open() as stream:
            return _read_numpy(file.name, stream, options)
    if file.archive:
        with TemporaryDirectory() as folder:  # mat-io reads only from disk
            (copy := Path(folder, "sample.mat")).write_bytes(file.read())
            return read_variables(File(file.name, str(copy)), options)
    _check_declared(file, options)
    opened: dict[str, Any] = {}
    for name, value in flatten(read_mat(file.location, options)).items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            opened |= {f"{name}.{key}": [item.get(key) for item in value] for key in value[0]}
        else:
            opened[name] = value
    return opened


def _read_numpy(name: str, stream: IO[bytes], options: ReadOptions) -> dict[str, Any]:
    try:
        loaded = np.load(stream, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"images": loaded}
        options.check_unpacked(name, sum(member.file_size for member in loaded.zip.infolist()))
        variables = {}
        for member in (each for each in loaded.zip.namelist() if each.endswith(".npy")):
            with loaded.zip.open(member) as data:
                variables[member.removesuffix(".npy")] = read_array(data, allow_pickle=False)
                data.read()  # zipfile checks the CRC at the end, which NumPy may stop short of
        return variables
    except (InputError, MemoryError):
        raise
    except Exception as error:  # NumPy, zipfile and zlib each report damage in their own ways
        raise InputError(
            f"{name} is damaged, or holds Python objects, which are never loaded ({error})"
        ) from None


def _check_declared(file: File, options: ReadOptions) -> None:
    """Apply the limits to what cells and structs hold, from the headers alone."""
    import h5py

    sizes: list[int] = []

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            sizes.append(item.nbytes)
            if name.startswith("#refs#") and item.ndim in (2, 3) and item.dtype.kind in "buif":
                try:
                    check_size(item.shape[-1], item.shape[-2], options, any_side=True)
                except InputError as error:
                    raise InputError(f"An array in {file.name} {error}.") from None

    with suppress(OSError, struct.error, zlib.error):  # read_mat reports damage
        if h5py.is_hdf5(file.location):
            with h5py.File(file.location) as content:
                content.visititems(visit)
        else:
            with file.open() as stream:
                sizes = _sizes_before_v73(file.name, stream)
    options.check_unpacked(file.name, sum(sizes))


def _sizes_before_v73(name: str, stream: IO[bytes]) -> list[int]:
    """Each variable's unpacked bytes, which its first tag gives."""
    order = {b"IM": "<", b"MI": ">"}.get(stream.read(_MAT_HEADER)[-2:])
    sizes = []
    while order and (tag := stream.read(8)):
        kind, stored = struct.unpack(f"{order}2I", tag)
        following, start = stream.tell() + stored, stream.read(min(stored, 1024))
        start = zlib.decompressobj().decompress(start, 64) if kind == _COMPRESSED else tag + start
        _, size, _, _, flags, _, _, _, *sides = struct.unpack_from(f"{order}10I", start)
        if flags & 0xFF == _CELL and 8 * math.prod(sides) > size:  # each element has a tag
            raise InputError(f"{name} is damaged: a cell of {sides[0]:,}×{sides[1]:,} is missing.")
        sizes.append(size)
        stream.seek(following)
    return sizes
