"""A small data set that needs no download: patches of three of scikit-image's photographs."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from nanni_port.errors import InputError
from nanni_port.io.dataset import Dataset
from nanni_port.io.images import FileImages, Loaded
from nanni_port.store.files import scratch_folder

_SIDE, _STEP = 80, 36
_BOUNDARY = 320  # training patches lie left of this column, and test patches right of it


def demo_patches() -> Dataset:
    images, labels, is_test = [], [], []
    for name in ("brick", "grass", "gravel"):
        photograph = getattr(data, name)()
        corners = range(0, len(photograph) - _SIDE + 1, _STEP)
        for top in corners:
            for left in (x for x in corners if not _BOUNDARY - _SIDE < x < _BOUNDARY):
                patch = photograph[top : top + _SIDE, left : left + _SIDE]
                images.append(Loaded(f"{name} {top} {left}", patch))
                labels.append(name)
                is_test.append(left >= _BOUNDARY)
    split = np.flatnonzero(np.logical_not(is_test)), np.flatnonzero(is_test)
    return Dataset(FileImages(images), np.array(labels), splits=[split])


def write_patches(folder: Path) -> int:
    """As ``train/CLASS/N.png`` and ``test/CLASS/N.png`` in a new folder. Gives their number."""
    if folder.exists():
        raise InputError(f"{folder} exists, and is left as it is. Name a new folder.")
    patches = demo_patches()
    assert patches.splits
    with scratch_folder(folder) as draft:
        for part, rows in zip(("train", "test"), patches.splits[0], strict=True):
            for row in rows:
                path = draft / part / patches.labels[row] / f"{row + 1}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(patches.images[row]).save(path)
        draft.rename(folder)
    return len(patches)
