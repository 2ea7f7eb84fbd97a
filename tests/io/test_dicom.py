"""However a DICOM file stores a scan, it is read in the modality's units."""

from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid
from pydicom.encaps import encapsulate

from nanni_port.errors import InputError
from nanni_port.io.dataset import read_samples
from nanni_port.io.decoders.decode import decode_image
from nanni_port.io.files import File
from nanni_port.io.options import ReadOptions

STORED = np.random.default_rng(0).integers(0, 4096, (2, 16, 24), np.uint16)
COLOUR = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)
EXAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"


def item(**tags):
    dataset = pydicom.Dataset()
    dataset.update(tags)
    return dataset


def rescaling(slope, intercept):
    tags = item(RescaleSlope=slope, RescaleIntercept=intercept)
    return item(PixelValueTransformationSequence=[tags])


def write(path, pixels, kind="MONOCHROME2", compressed=None, **tags):
    scan = item(SOPClassUID=uid.CTImageStorage)
    scan.set_pixel_data(pixels, kind, min(12, 8 * pixels.itemsize))
    scan.update(tags)
    if compressed:
        scan.file_meta.TransferSyntaxUID, frame = compressed
        scan.PixelData = encapsulate([frame])
    scan.save_as(path, enforce_file_format=True)
    return path


def read(path, **options):
    return decode_image(File(path.name, str(path)), ReadOptions(**options))


@given(slope=st.sampled_from([0.5, 1, 2]), intercept=st.integers(-2048, 100))
@settings(derandomize=True, max_examples=20, deadline=None)
def test_classic_and_enhanced_files_have_the_same_units(tmp_path_factory, slope, intercept):
    path = tmp_path_factory.mktemp("scans") / "a.dcm"
    expected = STORED[1].astype(float) * slope + intercept
    write(path, STORED[1], RescaleSlope=slope, RescaleIntercept=intercept)
    assert_array_equal(read(path), expected)
    write(path, STORED[1], SharedFunctionalGroupsSequence=[rescaling(slope, intercept)])
    assert_array_equal(read(path), expected)
    groups = [rescaling(3, 7), rescaling(slope, intercept)]
    write(path, STORED, PerFrameFunctionalGroupsSequence=groups)
    assert_array_equal(read(path, slices="2"), expected)


def test_empty_rescale_tags_change_nothing(tmp_path):
    path = write(tmp_path / "a.dcm", STORED[0], RescaleSlope=None, RescaleIntercept=None)
    assert_array_equal(read(path), STORED[0], strict=True)


@pytest.mark.parametrize("kind", ["MONOCHROME1", "MONOCHROME2"])
def test_a_modality_table_comes_before_the_inversion(tmp_path, kind):
    values = (np.arange(4096) ** 2 // 256).astype("<u2")
    table = item(ModalityLUTType="US")
    table.add_new("LUTDescriptor", "US", [4096, 0, 16])
    table.add_new("LUTData", "OW", values.tobytes())
    path = write(tmp_path / "a.dcm", STORED[0], kind, ModalityLUTSequence=[table])
    assert_array_equal(read(path), (~values if kind == "MONOCHROME1" else values)[STORED[0]])


@pytest.mark.parametrize(("pixels", "kind"), [(STORED[0], "MONOCHROME2"), (COLOUR, "RGB")])
def test_lossless_compression_changes_nothing(tmp_path, pixels, kind):
    depth = min(12, 8 * pixels.itemsize)
    for compressed in (
        (uid.JPEGLosslessSV1, imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=depth)),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode(pixels)),
    ):
        path = write(tmp_path / "a.dcm", pixels, kind, compressed)
        assert_array_equal(read(path), pixels, strict=True)


def test_twelve_bit_jpeg(tmp_path):
    frame = imagecodecs.jpeg8_encode(STORED[0], level=100, bitspersample=12)
    path = write(tmp_path / "a.dcm", STORED[0], compressed=(uid.JPEGExtended12Bit, frame))
    assert_allclose(read(path), STORED[0], atol=2)


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("MR_small_jpeg_ls_lossless.dcm", "MR_small.dcm"),
        ("SC_rgb_jpeg_gdcm.dcm", "SC_rgb_rle.dcm"),
    ],
)
def test_files_that_other_programs_compressed(name, plain):
    assert_array_equal(read(EXAMPLES / name), read(EXAMPLES / plain))


def test_a_report_is_named_as_holding_no_image():
    with pytest.raises(InputError, match="is a DICOM file with no image"):
        read(EXAMPLES / "reportsi.dcm")


def test_siemens_suffix(tmp_path):
    write(tmp_path / "1.IMA", STORED[0])
    assert len(read_samples([tmp_path], ReadOptions()).images) == 1
