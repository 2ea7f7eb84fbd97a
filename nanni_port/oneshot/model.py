"""The Siamese capsule network: its layers, its scores and its file."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from nanni_port.engine.devices import arithmetic, resolve_device, seeded
from nanni_port.engine.network import Network
from nanni_port.engine.projection import outputs
from nanni_port.io.images import AnyImages
from nanni_port.networks.capsule import FEATURES, SIDE, CapsuleTwin
from nanni_port.networks.orientations import oriented
from nanni_port.oneshot.ink import as_drawings
from nanni_port.store.files import load_arrays, save_arrays
from nanni_port.store.weights import restore, state_of

KIND = "one-shot model"
SHIPPED = Path(__file__).with_name("omniglot.safetensors")

_PAIRS_AT_ONCE = 512
# Files of formats 1 and 2 name only their preset. This is what each name meant.
_EARLIER = {
    "quick": {"redrawn": True, "orientations": (0, 3, 5, 6)},
    "paper": {"redrawn": False, "orientations": (0,)},
}


class PairHead(nn.Module):
    """The vector difference layer and four dense layers: the logit that two embeddings match.

    It takes two tensors of shape (..., 320) that broadcast, and returns one of shape (...).
    """

    def __init__(self) -> None:
        super().__init__()
        self.dense = nn.ModuleList(
            [nn.Linear(FEATURES, 1024), nn.Linear(1024, 256), nn.Linear(256, 32), nn.Linear(32, 1)]
        )

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        x = self.dense[0]((first - second).abs())
        for layer in self.dense[1:]:
            x = layer(x.relu_())
        return x.squeeze(-1)


class OneShotModel(Network):
    """A `CapsuleTwin` that embeds a drawing, and a `PairHead` that compares two embeddings.

    Parameters
    ----------
    redrawn : bool
        Whether every drawing is first redrawn with one pen at one size.
    orientations : tuple of int
        The turns and reflections of a drawing over which its scores are averaged.
    seed : int
        Of the first weights.

    Attributes
    ----------
    settings : dict
        How it was trained. Predictions do not depend on it.
    characters : list of str
        The classes that it was trained on.
    """

    def __init__(
        self, redrawn: bool = False, orientations: tuple[int, ...] = (0,), seed: int = 0
    ) -> None:
        super().__init__((1, SIDE, SIDE), len(orientations) * FEATURES)
        self.redrawn, self.orientations = redrawn, tuple(orientations)
        self.activations_per_pixel = len(orientations) * CapsuleTwin.activations_per_pixel
        self.settings: dict[str, Any] = {}
        self.characters: list[str] = []
        with seeded(seed):
            self.twin, self.head = CapsuleTwin(), PairHead()

    def save(self, path: str | Path) -> None:
        """Write the model to ``path``, its matrices in half precision: about 5 MB."""
        arrays = {
            name: array.astype(np.float16) if array.ndim > 1 else array
            for name, array in state_of(self).items()
        }
        inputs = {"redrawn": self.redrawn, "orientations": self.orientations}
        meta = {"inputs": inputs, "settings": self.settings, "characters": self.characters}
        save_arrays(path, KIND, arrays, meta)

    @classmethod
    def load(cls, path: str | Path | None = None, device: str = "auto") -> Self:
        """Read a model file.

        Parameters
        ----------
        path : path, optional
            By default the shipped model, trained on Omniglot's background alphabets.
        device : str
            ``"auto"``, ``"cpu"``, ``"cuda"``, ``"cuda:N"`` or ``"mps"``.
        """
        arrays, meta = load_arrays(path or SHIPPED, KIND)
        model = cls(**meta.get("inputs") or _EARLIER[meta["settings"]["preset"]])
        model.settings, model.characters = meta["settings"], meta["characters"]
        restore(model, arrays)
        return model.to(resolve_device(device), torch.float32)

    def drawings(self, images: AnyImages) -> np.ndarray:
        """Images of any size as this model takes them: uint8 of shape (n, 1, 105, 105)."""
        return as_drawings(images, self.redrawn)

    def forward(self, drawings: Tensor) -> Tensor:
        views = torch.stack([oriented(drawings, each) for each in self.orientations], 1)
        return self.twin(views.flatten(0, 1)).reshape(len(drawings), -1)

    def embed(self, drawings: np.ndarray) -> Tensor:
        """The embeddings of n `drawings` in each orientation: (n, orientations, 320)."""
        return outputs(self, drawings).unflatten(1, (-1, FEATURES))

    @torch.no_grad()
    def logits(
        self, queries: Tensor, references: Tensor, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """The log odds that ``queries[rows]`` and ``references[columns]`` show one character.

        Parameters
        ----------
        queries, references : Tensor of shape (n, orientations, 320)
            From `embed`.
        rows, columns : int arrays that broadcast together

        Returns
        -------
        array of their broadcast shape
            The mean over the orientations.
        """
        rows, columns = np.broadcast_arrays(rows, columns)
        result = np.empty(rows.shape)
        with arithmetic("float32"):
            for start in range(0, rows.size, _PAIRS_AT_ONCE):
                at = slice(start, start + _PAIRS_AT_ONCE)
                views = self.head(queries[rows.flat[at]], references[columns.flat[at]])
                result.flat[at] = views.mean(1).cpu().numpy()
        return result
