"""Statistics of a network's feature maps, for an SVM to read."""

from collections.abc import Iterable
from math import ceil, floor

import torch
from torch import Tensor

_BANDS = 4
STATISTICS_PER_MAP = 1 + _BANDS


def map_statistics(stages: Iterable[Tensor]) -> Tensor:
    """For each N×C×H×W stage: each map's deviation, and its mean in four horizontal bands.

    The bands keep what a plain mean forgets: pitch in a spectrogram, and layout in a picture.
    """
    statistics = []
    for stage in stages:
        maps = stage.to(torch.promote_types(stage.dtype, torch.float32))
        rows = maps.permute(0, 2, 3, 1).mean(2).transpose(1, 2)
        squares = (maps - rows.mean(2)[..., None, None]).square_()
        deviation = squares.permute(0, 2, 3, 1).flatten(1, 2).mean(1).sqrt()
        statistics += [deviation, _band_means(rows).flatten(1)]
    return torch.cat(statistics, 1)


def _band_means(rows: Tensor) -> Tensor:
    """``adaptive_avg_pool1d``, which Apple's GPU takes only on lengths that the bands divide."""
    height = rows.shape[2] / _BANDS
    bands = (rows[..., floor(n * height) : ceil((n + 1) * height)] for n in range(_BANDS))
    return torch.stack([band.mean(2) for band in bands], 2)
