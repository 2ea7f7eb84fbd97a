"""The best preset's pretrained networks, and where their weights come from."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from nanni_port.engine.devices import seeded
from nanni_port.engine.network import Network
from nanni_port.errors import InputError, import_extra
from nanni_port.networks.pooling import STATISTICS_PER_MAP, map_statistics
from nanni_port.networks.pretrained import check_channels, scaled_for

_HUB_FILE = "model.safetensors"


class Source(NamedTuple):
    """A timm model. All are under the Apache 2.0 licence."""

    model: str
    side: int
    stages: tuple[int, ...]  # whose statistics are read
    commit: str  # of its repository on Hugging Face
    sha256: str  # of its file of weights

    @property
    def file_name(self) -> str:
        """In a user's folder of weights."""
        return f"{self.model}.safetensors"

    @property
    def url(self) -> str:
        return f"https://huggingface.co/timm/{self.model}/resolve/{self.commit}/{_HUB_FILE}"


# A model stores its networks by name, so a name's weights never change.
SOURCES = {
    "ConvNeXt-Atto": Source(
        "convnext_atto.d2_in1k",
        144,
        (1, 2, 3),
        "435c0a8d02d5b872e90c8cde36887465982cb399",
        "0f70bc49f1896c8c15af857d2d1d418abfaf097a62b4e29a35e6e65b752f5953",
    ),
    "ConvNeXt-Tiny": Source(
        "convnext_tiny.fb_in22k",
        144,
        (0, 1, 2),
        "342f2588bb2ea79d793d0712c9be16ec6ae0149a",
        "2b40f8d53b566a8c08c0c75f93ff5ac6fa33bd213afb27ee40766af7ffe5943b",
    ),
    "DINOv2-Small": Source(
        "vit_small_patch14_dinov2.lvd142m",
        140,
        (2, 5, 8),
        "4610ca143709d58a633b6397a74412c2c3842454",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    ),
}


class Backbone(Network):
    """One of `SOURCES`, with its weights from a `weights_file`, or with none.

    ``layout`` may give another ``side`` and other ``stages``.
    """

    activations_per_pixel = 200
    takes_bfloat16 = True

    def __init__(self, name: str, channels: int, weights: Path | None, **layout: Any) -> None:
        check_channels(name, channels)
        source = SOURCES[name]._replace(**layout)
        self.is_transformer = "vit" in source.model
        with seeded(0):
            body = import_extra("timm", "cnn").create_model(
                source.model,
                pretrained=weights is not None,
                pretrained_cfg_overlay={"file": weights and str(weights)},
                num_classes=0,
                **{"img_size": source.side} if self.is_transformer else {},
            )
        super().__init__((channels, source.side, source.side), body.num_features)
        self.name, self.body, self.stages = name, body, source.stages
        self.widths = [body.feature_info[stage]["num_chs"] for stage in self.stages]
        self.statistics = STATISTICS_PER_MAP * sum(self.widths)

    def forward(self, images: Tensor) -> Tensor:
        return self.body(scaled_for(self.body.pretrained_cfg, images))

    def describe(self, images: Tensor) -> Tensor:
        last, maps = self.body.forward_intermediates(
            scaled_for(self.body.pretrained_cfg, images), self.stages, norm=self.is_transformer
        )
        return torch.cat([self.body.forward_head(last), map_statistics(maps)], 1)


class Trunk(Backbone):
    """A backbone up to the last stage that is read. Its output is its statistics."""

    def __init__(self, name: str, channels: int, weights: Path | None, **layout: Any) -> None:
        super().__init__(name, channels, weights, **layout)
        self.body.prune_intermediate_layers(self.stages, prune_norm=False, prune_head=False)

    def forward(self, images: Tensor) -> Tensor:
        x, options = scaled_for(self.body.pretrained_cfg, images), {"intermediates_only": True}
        return map_statistics(
            self.body.forward_intermediates(x, self.stages, norm=self.is_transformer, **options)
        )


class PretrainedTwin(Backbone):
    """ConvNeXt-Atto, to be fine-tuned. Its first stage, which finds edges, stays as it is."""

    NAME = "ConvNeXt-Atto"
    crop = 128
    learning_rate = 4e-4
    views = 4

    def __init__(self, channels: int, weights: Path | None) -> None:
        super().__init__(self.NAME, channels, weights)
        self.body.stem.requires_grad_(False)
        self.body.stages[0].requires_grad_(False)


def weights_file(name: str, folder: str | None) -> Path:
    """The weights of one of `SOURCES`: in the user's ``folder``, or else from Hugging Face.

    A download is kept in Hugging Face's cache, and needs no connection after that.
    """
    source = SOURCES[name]
    path = Path(folder, source.file_name) if folder else _cached(source)
    if path and _is_intact(path, source):
        return path
    if not (folder and path):
        path = _downloaded(source, replace_cached=path is not None)
    if not path.is_file():
        raise InputError(f"There is no {path}. {_what_to_fetch()}")
    if not _is_intact(path, source):
        raise InputError(
            f"{path} is not the weights of {name}, or is cut short. {_what_to_fetch()}"
        )
    return path


def _is_intact(path: Path, source: Source) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == source.sha256


def _cached(source: Source) -> Path | None:
    hub = import_extra("huggingface_hub", "cnn")
    found = hub.try_to_load_from_cache(f"timm/{source.model}", _HUB_FILE, revision=source.commit)
    return Path(found) if isinstance(found, str) else None


def _downloaded(source: Source, replace_cached: bool) -> Path:
    hub = import_extra("huggingface_hub", "cnn")
    options = {"revision": source.commit, "force_download": replace_cached}
    try:
        return Path(hub.hf_hub_download(f"timm/{source.model}", _HUB_FILE, **options))
    except Exception as error:  # the hub and its HTTP client have exceptions of every type
        cause = f"Cannot download {source.model} ({type(error).__name__})."
        raise InputError(f"{cause} {_what_to_fetch()}") from error


def _what_to_fetch() -> str:
    files = "".join(f"\n  {each.url}\n    as {each.file_name}" for each in SOURCES.values())
    return (
        f"Save these files in one folder, and give it as --weights DIR (weights= in Python):{files}"
    )
