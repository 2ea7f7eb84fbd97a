"""Networks that other people trained, from timm's or torchvision's hub."""

from typing import Any

from torch import Tensor, nn

from nanni_port.engine.devices import channels_last
from nanni_port.engine.network import Network
from nanni_port.errors import InputError, import_extra

TORCHVISION_GOOGLENET = "torchvision's GoogLeNet"
_IMAGENET = {
    "input_size": (3, 224, 224),
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
}


class Pretrained(Network):
    """A library's model, at its own input size and with its own scaling of the pixels.

    Parameters
    ----------
    name : str
        A name that timm knows, or `TORCHVISION_GOOGLENET`.
    channels : 1 or 3
    classes : int
        The outputs of a new last layer; 0 for no such layer, which gives the pooled features.
    download : bool
        Whether to get the pretrained weights.
    side : int, optional
        In place of the model's own input size.
    """

    activations_per_pixel = 600
    learning_rate = 1e-4

    def __init__(
        self, name: str, channels: int, classes: int, download: bool, side: int | None = None
    ) -> None:
        check_channels(name, channels)
        body = _library_model(name, classes, download)
        self.settings = getattr(body, "pretrained_cfg", _IMAGENET)
        side = side or self.settings["input_size"][-1]
        super().__init__((channels, side, side), classes or body.head_hidden_size)
        self.body = body

    def new_layers(self) -> nn.Module:
        """The layers that give the classes. A distilled model has two."""
        head = self.body.get_classifier() if hasattr(self.body, "get_classifier") else self.body.fc
        return nn.ModuleList(head if isinstance(head, tuple) else [head])

    def forward(self, images: Tensor) -> Tensor:
        return self.body(scaled_for(self.settings, images))


def scaled_for(settings: dict[str, Any], images: Tensor) -> Tensor:
    """Pixels from 0 to 255, as a model with timm's ``settings`` takes them. Grey becomes colour."""
    mean, std = (images.new_tensor(settings[k])[:, None, None] for k in ("mean", "std"))
    return channels_last((images / 255 - mean) / std)


def check_channels(name: str, channels: int) -> None:
    if channels not in (1, 3):
        raise InputError(f"{name} takes 1 or 3 channels, not {channels}.")


def is_timm_model(name: str) -> bool:
    return import_extra("timm", "cnn").is_model(name)


def _library_model(name: str, classes: int, download: bool) -> Any:
    is_timm = name != TORCHVISION_GOOGLENET
    library = import_extra("timm" if is_timm else "torchvision.models", "cnn")
    if is_timm and not library.is_model(name):  # timm would take "hub:name" as a place to load from
        raise InputError(f"Cannot get the pretrained CNN {name}: timm has no such model.")
    try:
        if is_timm:
            return library.create_model(name, download, num_classes=classes)
        untrained = {"aux_logits": False, "transform_input": True, "init_weights": False}
        model = library.googlenet(**{"weights": "IMAGENET1K_V1"} if download else untrained)
    except Exception as error:  # hubs and their HTTP clients have exceptions of every type
        raise InputError(f"Cannot get the pretrained CNN {name}: {error}") from error
    model.fc = nn.Linear(model.fc.in_features, classes)
    return model
