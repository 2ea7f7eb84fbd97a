"""MATLAB's ``imread``: the values that a file stores, with no conversion."""

from pathlib import Path
from typing import Any

import numpy as np

from nanni_port.compat.deep_samples import deep_samples
from nanni_port.compat.options import first_outputs
from nanni_port.errors import InputError


def imread(filename: str | Path, *, nargout: int = 1) -> Any:
    """Read an image's stored values, as MATLAB's ``[A, map, transparency] = imread(filename)``.

    As in MATLAB, nothing is scaled, turned upright or laid over white. To get images as a viewer
    shows them, use `nanni_port.io.dataset.read_dataset`.

    Parameters
    ----------
    filename : str or path
        A PNG, JPEG, BMP, TIFF or other file that Pillow reads. Only its first frame is read.
    nargout : int
        How many outputs to return, from 1 to 3.

    Returns
    -------
    A : array of shape (H, W) or (H, W, C)
        uint8, uint16, bool for a 1-bit file, or a TIFF's own class. Of an indexed image, the
        indices, from 0.
    map : array of shape (colours, 3)
        An indexed image's colours, from 0 to 1; otherwise empty. Only with ``nargout`` 2 or 3.
    transparency : array of shape (H, W)
        The alpha channel, or empty. A TIFF keeps it in ``A``. Only with ``nargout`` 3.
    """
    from PIL import Image

    colours = alpha = np.empty((0, 0))
    try:
        with Path(filename).open("rb") as file:
            start = file.read(2)
        if start in (b"II", b"MM"):
            pixels, colours = _read_tiff(filename)
            return first_outputs("imread", (pixels, colours, alpha), nargout)
        with Path(filename).open("rb") as file, Image.open(filename) as image:
            deep = deep_samples(image, file)
            pixels = np.array(image) if deep is None else deep
            if image.mode == "1":  # Pillow stores true as 255
                pixels = pixels.view(np.uint8) > 0
            elif image.mode == "I":  # a 16-bit PGM
                pixels = pixels.astype(np.uint16)
            elif image.mode == "P":
                colours = np.reshape(image.getpalette() or [], (-1, 3)) / 255
            elif image.mode != "CMYK" and pixels.ndim == 3 and pixels.shape[2] in (2, 4):
                is_grey = pixels.shape[2] == 2
                pixels, alpha = pixels[..., 0] if is_grey else pixels[..., :3], pixels[..., -1]
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, IndexError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {filename} as an image: {reason}.") from None
    return first_outputs("imread", (pixels, colours, alpha), nargout)


def _read_tiff(filename: str | Path) -> tuple[np.ndarray, np.ndarray]:
    from tifffile import PHOTOMETRIC, TiffFile

    with TiffFile(filename) as tiff:
        page: Any = tiff.pages.first
        pixels, colormap = page.asarray(), page.colormap
    if pixels.dtype == bool and page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels = ~pixels  # MATLAB makes white true
    pixels = np.moveaxis(pixels, 0, -1) if page.axes[0] == "S" else pixels
    return pixels, np.empty((0, 0)) if colormap is None else colormap.T / 65535
