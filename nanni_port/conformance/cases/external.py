"""Other people's files that real MATLAB wrote. They may not be copied, so a folder is named.

Take each from its GitHub repository, and give it the name that the suite reports as missing. That
MATLAB made the BMP and PNG pairs is inferred.

imresize/
    sanghyun-son/bicubic_pytorch, twtygqyy/pytorch-vdsr
rgb2gray/, spectrogram/
    cszn/FFDNet, JuliaDSP/DSP.jl
training/adam_2022.mat
    JulianSchmidt96/NeuralNetworkForImageClassification at 399accc: net.mat
training/cnn_2024.mat, cnn_2024_images.zip
    Suryavenuneelam/captcha-recognition at 579be8c: net.mat, and SplitLabeledImage/0 to 2 as a zip
training/narrow_normal_2024.mat
    nguyendung149/cell-free at 453159c: Model/DDNN_BoquaRobustScaler/MR_PF_DDNN.mat
training/custom_loop_2023.mat
    yeheon0623/AquaPINN at ab7c45b: results_lower_observations(90)_200epochs_25000CP.mat
networks/releases/, for the tests only
    HarkiratG/Neural-Net-Face-Recognition, giants19/number_generation_using_VAE_with_MATLAB,
    pac48/latent-control-idea, nguyendung149/cell-free, rogon666/CNN_to_SNN, Fuma28/speech_commands,
    KantikaAscendas/Workshop-EmbeddedAI-with-MBD
networks/ and matfiles/, for the tests only
    teoshibin/COMP3007_CV_Face_Recognition, Chandrachapa/CNN_for_hand_digit_recognition,
    RohitashvaSjhala/Benchmarking-EdgeAI-platforms-using-Arduino-Nano-33-BLE, foreverallama/matio,
    Ephec-AIR/ocr

The tests also look for Omniglot, and samples of RPE and CAT, under data/.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat

from nanni_port import matlab
from nanni_port.compat.spectrogram import spectrogram
from nanni_port.conformance import bounds
from nanni_port.conformance.comparison import Row, compare
from nanni_port.conformance.recordings import NotAvailableError, RecordingError, Source
from nanni_port.conformance.setting import Setting

_RESIZED = (
    *(
        f"down_down_{name}aa"
        for name in ("", "no", "small_", "small_no", "irregular_", "irregular_no")
    ),
    *(f"down_down_{name}_aa" for name in ("x2", "x3", "x4", "x5", "butterfly_irregular")),
    *(f"up_up_{name}aa" for name in ("irregular_", "irregular_no", "topleft_no", "bottomright_no")),
)


def found(setting: Setting, name: str) -> Path:
    if setting.external is None:
        raise NotAvailableError("needs files that real MATLAB wrote: name them with --external")
    if not (path := setting.external / "matlab_outputs" / name).is_file():
        raise RecordingError(f"{path} is missing.")
    return path


def source_at(repository: str, note: str = "") -> Source:
    return Source(f"a file of GitHub's {repository}", "", "none", "MATLAB", "matlab", note)


def _picture(setting: Setting, name: str) -> np.ndarray:
    return np.asarray(Image.open(found(setting, name)))


def resized_doubles(setting: Setting) -> Iterator[Row]:
    source, folder = source_at("sanghyun-son/bicubic_pytorch"), "imresize/bicubic_pytorch"
    corner = np.zeros((4, 4))
    corner[0, 0], corner[1, 0], corner[0, 1], corner[0, 3] = 100, 10, 1, 100
    inputs = {
        "small": np.arange(16.0).reshape(4, 4),
        "x3": np.arange(225.0).reshape(15, 15),
        "x5": np.arange(225.0).reshape(15, 15),
        "topleft": corner,
        "bottomright": corner[::-1, ::-1],
        "butterfly": _picture(setting, f"{folder}/butterfly.png") / 255,
    }
    for name in _RESIZED:
        reference = loadmat(found(setting, f"{folder}/{name}.mat"))[name]
        image = inputs.get(name.split("_")[2], np.arange(64.0).reshape(8, 8))
        ours = matlab.imresize(
            image, reference.shape[:2], "Antialiasing", not name.endswith("noaa")
        )
        yield compare("imresize", name, source, ours, reference, bounds.DOUBLE)

    source = source_at("twtygqyy/pytorch-vdsr")
    stored = loadmat(found(setting, "imresize/vdsr/butterfly_GT_x4.mat"))
    for before, after, scale in (("im_gt_y", "im_l_y", 1 / 4), ("im_l_y", "im_b_y", 4)):
        ours = matlab.imresize(stored[before], scale)
        yield compare("imresize", after, source, ours, stored[after], bounds.DOUBLE)


def integer_images(setting: Setting) -> Iterator[Row]:
    inferred = "That MATLAB made the pictures is inferred."
    source = source_at("twtygqyy/pytorch-vdsr (BMP)", inferred)
    image = _picture(setting, "imresize/vdsr/butterfly_GT.bmp")
    for scale in (2, 3, 4):
        side = len(image) // scale * scale
        ours = matlab.imresize(matlab.imresize(image[:side, :side], 1 / scale), scale)
        reference = _picture(setting, f"imresize/vdsr/butterfly_GT_scale_{scale}.bmp")
        yield compare(
            "imresize", f"uint8, down and up by {scale}", source, ours, reference, bounds.EXACT
        )

    colour, grey = (
        _picture(setting, f"rgb2gray/{name}.png") for name in ("102061_rgb", "test003_gray")
    )
    source = source_at("cszn/FFDNet", inferred)
    yield compare("rgb2gray", "uint8", source, matlab.rgb2gray(colour), grey, bounds.EXACT)


def spectrograms(setting: Setting) -> Iterator[Row]:
    x, *printed = (np.loadtxt(found(setting, f"spectrogram/spectrogram_{n}.txt")) for n in "xftp")
    ours = spectrogram(x, np.ones(256), 128, 256, 10)[1:]
    yield compare(
        "spectrogram", "f, t and p", source_at("JuliaDSP/DSP.jl"), ours, printed, bounds.DOUBLE
    )
