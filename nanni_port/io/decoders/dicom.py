"""DICOM files in their modality's own units, such as Hounsfield's.

This module is also a decoding plugin of pydicom's, for the JPEG forms that Pillow lacks.
"""

import zlib
from io import BytesIO
from typing import IO, Any

import imagecodecs
import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import apply_color_lut, apply_modality_lut, get_decoder
from pydicom.pixels.decoders.base import DecodeRunner
from pydicom.pixels.utils import get_expected_length

from nanni_port.errors import InputError
from nanni_port.io.decoders.planes import check_size, check_slices, one_slice
from nanni_port.io.options import ReadOptions

_MOST_TAG_BYTES = 16 << 20
_SYNTAXES = (
    uid.JPEGExtended12Bit,
    uid.JPEGLossless,
    uid.JPEGLosslessSV1,
    *uid.JPEGLSTransferSyntaxes,
)


def read_dicom(stream: IO[bytes], options: ReadOptions) -> np.ndarray:
    """A DICOM file as H×W×C, white high and padding masked. Frames need ``options.slices``."""
    _check_deflated(stream, options)
    scan = dcmread(stream)
    count = _checked_frames(scan, options)
    stored = scan.pixel_array.reshape(count, scan.Rows, scan.Columns, -1)
    if scan.PhotometricInterpretation == "PALETTE COLOR":
        return one_slice(apply_color_lut(stored[..., 0], scan), options)
    frames, highest = stored, -1 if scan.PixelRepresentation else 2**scan.BitsStored - 1
    if tables := scan.get("ModalityLUTSequence"):
        frames, highest = apply_modality_lut(frames, scan), 2 ** tables[0].LUTDescriptor[2] - 1
    if scan.PhotometricInterpretation == "MONOCHROME1":  # white is lowest
        frames = highest - frames
    if not tables:
        frames = np.stack([apply_modality_lut(frames[n], _rescale(scan, n)) for n in range(count)])
    if isinstance(padding := scan.get("PixelPaddingValue"), int):
        ends = np.array([padding, scan.get("PixelPaddingRangeLimit") or padding])
        low, high = np.sort(ends.astype(stored.dtype))  # some writers give -2000 as 63536
        if not (is_padding := (low <= stored) & (stored <= high)).all():
            frames = np.ma.array(frames, mask=is_padding)
    return one_slice(frames, options)


def _checked_frames(scan: Dataset, options: ReadOptions) -> int:
    if "Rows" not in scan:
        raise InputError("is a DICOM file with no image in it")
    count = int(scan.get("NumberOfFrames") or 1)
    check_slices(count, options)
    check_size(scan.Rows, scan.Columns, options, count)
    return count


def _check_deflated(stream: Any, options: ReadOptions) -> None:
    """pydicom inflates a whole file before it reads a tag, so the limits are applied first."""
    read_preamble(stream, False)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        start = BytesIO(inflater.decompress(stream.read(), _MOST_TAG_BYTES))
        tags = read_dataset(start, False, True, stop_when=lambda tag, *_: tag.group >= 0x7FE0)
        _checked_frames(tags, options)
        left = get_expected_length(tags)
        while piece := inflater.decompress(inflater.unconsumed_tail, _MOST_TAG_BYTES):
            if (left := left - len(piece)) < 0:
                raise InputError("unpacks to far more than the image that its header describes")
    stream.seek(0)


def _rescale(scan: Dataset, frame: int) -> Dataset:
    """A frame's slope and intercept, if they change it. An enhanced file has them in a group."""
    groups = [
        *scan.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1],
        *scan.get("SharedFunctionalGroupsSequence", []),
    ]
    items = (item for group in groups for item in group.get("PixelValueTransformationSequence", []))
    tags, line = next(items, scan), Dataset()
    slope, intercept = tags.get("RescaleSlope") or 1, tags.get("RescaleIntercept") or 0
    if (slope, intercept) != (1, 0):
        line.RescaleSlope, line.RescaleIntercept = slope, intercept
    return line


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
