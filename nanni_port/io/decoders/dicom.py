"""DICOM files in their modality's own units, such as Hounsfield's.

This module is also a decoding plugin of pydicom's, for the JPEG forms that Pillow lacks.
"""

from typing import IO

import imagecodecs
import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

from nanni_port.errors import InputError
from nanni_port.io.decoders.planes import check_size, check_slices, one_slice
from nanni_port.io.options import ReadOptions

_SYNTAXES = (
    uid.JPEGExtended12Bit,
    uid.JPEGLossless,
    uid.JPEGLosslessSV1,
    *uid.JPEGLSTransferSyntaxes,
)


def read_dicom(stream: IO[bytes], options: ReadOptions) -> np.ndarray:
    """A DICOM file as H×W×C, with white high. Several frames need ``options.slices``."""
    scan = dcmread(stream)
    if "Rows" not in scan:
        raise InputError("is a DICOM file with no image in it")
    count = int(scan.get("NumberOfFrames") or 1)
    check_slices(count, options)
    check_size(scan.Rows, scan.Columns, options, count)
    frames = scan.pixel_array.reshape(count, scan.Rows, scan.Columns, -1)
    if scan.PhotometricInterpretation == "PALETTE COLOR":
        return one_slice(apply_color_lut(frames[..., 0], scan), options)
    highest = -1 if scan.PixelRepresentation else 2**scan.BitsStored - 1
    if tables := scan.get("ModalityLUTSequence"):
        frames, highest = apply_modality_lut(frames, scan), 2 ** tables[0].LUTDescriptor[2] - 1
    if scan.PhotometricInterpretation == "MONOCHROME1":  # white is lowest
        frames = highest - frames
    lines = np.array([_rescale(scan, frame) for frame in range(count)])
    if not tables and (lines != (1, 0)).any():
        slopes, intercepts = lines.T.reshape(2, count, 1, 1, 1)
        frames = frames * slopes + intercepts
    return one_slice(frames, options)


def _rescale(scan: Dataset, frame: int) -> tuple[float, float]:
    """A frame's slope and intercept. An enhanced file has them in a functional group."""
    groups = [
        *scan.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1],
        *scan.get("SharedFunctionalGroupsSequence", []),
    ]
    items = (item for group in groups for item in group.get("PixelValueTransformationSequence", []))
    tags = next(items, scan)
    return float(tags.get("RescaleSlope") or 1), float(tags.get("RescaleIntercept") or 0)


def is_available(syntax: str) -> bool:
    """What pydicom asks of a plugin."""
    return syntax in _SYNTAXES


def _decode_frame(encoded: bytes, runner: DecodeRunner) -> bytearray:
    if runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        samples = imagecodecs.jpegls_decode(encoded)
    else:  # the same space in and out: pydicom converts the colours, by the file's tags
        space = "RGB" if runner.samples_per_pixel == 3 else "GRAYSCALE"
        samples = imagecodecs.jpeg8_decode(encoded, colorspace=space, outcolorspace=space)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * samples.itemsize)
    return bytearray(samples.tobytes())


for _syntax in _SYNTAXES:
    get_decoder(_syntax).add_plugin("nanni_port", (__name__, _decode_frame.__name__))
