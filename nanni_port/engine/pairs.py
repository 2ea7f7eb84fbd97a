"""A batch of pairs through a Siamese network, in chunks that fit in memory."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn

from nanni_port.engine.backends import backend_for
from nanni_port.engine.devices import autocast, memory_budget, to_device
from nanni_port.engine.head import paired, sigmoid
from nanni_port.engine.network import Network
from nanni_port.engine.projection import Images, as_input, images_within

# The chunks decide the order of the sums. A portable network keeps to the memory budget by itself.
_PORTABLE_CHUNK_BYTES = 2 << 30
_SAMPLED = 17  # one pixel in so many tells most images apart


class Pairs(NamedTuple):
    """The pairs of a training batch, as a loss sees them.

    Attributes
    ----------
    first, second : Tensor of shape (n, features)
        The embeddings of each pair's two images.
    classes : Tensor of shape (2, n)
        The classes of those images.
    score : callable
        The head: from two (n, features) tensors, the probability that each row shows one class.
    """

    first: Tensor
    second: Tensor
    classes: Tensor
    score: Callable[[Tensor, Tensor], Tensor]

    @property
    def same(self) -> Tensor:
        """Whether each pair is of one class."""
        return self.classes[0] == self.classes[1]


def pair_scores(
    network: Network, weights: Tensor, bias: Tensor, images: Images, pairs: np.ndarray, seed: int
) -> Iterator[tuple[np.ndarray, Tensor]]:
    """Yield (rows of ``pairs``, their scores) as in training. See `pair_embeddings`."""
    for rows, f1, f2 in pair_embeddings(network, images, pairs, seed):
        yield rows, paired(f1, f2, weights.flatten().to(f1.dtype), bias.flatten().to(f1.dtype))


def add_loss_gradients(
    loss: Callable[[Pairs], Tensor],
    network: Network,
    weights: Tensor,
    bias: Tensor,
    images: Images,
    classes: np.ndarray,
    pairs: np.ndarray,
    seed: int,
) -> float:
    """Add the gradients of ``loss``, averaged over the chunks, to ``.grad``; return that mean."""

    def score(a: Tensor, b: Tensor) -> Tensor:
        return paired(a, b, weights.flatten().to(a.dtype), bias.flatten().to(a.dtype))

    total = 0.0
    for rows, f1, f2 in pair_embeddings(network, images, pairs, seed):
        own = torch.from_numpy(classes[pairs[rows].T]).to(f1.device)
        share = loss(Pairs(f1, f2, own, score)) * len(rows) / len(pairs)
        share.backward()
        total += share.item()
    return total


def pair_embeddings(
    network: Network, images: Images, pairs: np.ndarray, seed: int
) -> Iterator[tuple[np.ndarray, Tensor, Tensor]]:
    """Yield rows of ``pairs`` and the embeddings of both their sides, until all have passed.

    ``pairs`` is (n, 2), indexing ``images``. An image passes through the network once in a chunk
    however many pairs it is in, unless dropout or batch norm makes each pass different.
    ``seed`` decides the dropout, which does not depend on the chunks.
    """
    weights = next(network.parameters())
    device = weights.device
    budget = _PORTABLE_CHUNK_BYTES if network.is_portable else memory_budget(device)
    limit = max(2, images_within(network, budget))
    shared = network.is_deterministic
    if network.dropout:
        kept = backend_for(weights).dropout_mask((2, len(pairs), *images.shape[1:]), seed, device)

    def embed(indices: np.ndarray, mask: Tensor | None = None) -> Tensor:
        x = as_input(network, images[indices])
        if mask is not None:
            x = x * mask / (1 - network.dropout)
        with autocast(network.precision, device):
            return sigmoid(network(x).to(x.dtype))

    for rows in _chunks(pairs if shared else np.arange(pairs.size).reshape(-1, 2), limit):
        if shared:
            distinct, position = np.unique(pairs[rows].T, return_inverse=True)
            f1, f2 = gather(embed(distinct), position.ravel()).chunk(2)
        elif network.dropout:
            f1, f2 = embed(
                pairs[rows].T.ravel(), kept[:, to_device(rows, device)].flatten(0, 1)
            ).chunk(2)
        else:  # batch norm sees each side by itself
            f1, f2 = (embed(pairs[rows, side]) for side in (0, 1))
        yield rows, f1, f2


class DistinctImages:
    """Numbers the images that it is shown. Those that are equal in single precision share one."""

    def __init__(self) -> None:
        self._images: list[np.ndarray] = []
        self._numbers: dict[bytes, list[int]] = defaultdict(list)  # by a sample of the pixels

    def add(self, *batches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The images that are new, in single precision, and the number of every image."""
        new = np.empty((sum(map(len, batches)), *batches[0].shape[1:]), np.float32)
        known, numbers = len(self._images), []
        for given in itertools.chain(*batches):
            image = new[len(self._images) - known]
            image[...] = given
            alike = self._numbers[image.reshape(-1)[::_SAMPLED].tobytes()]
            number = next((n for n in alike if np.array_equal(self._images[n], image)), None)
            if number is None:
                alike.append(number := len(self._images))
                self._images.append(image)
            numbers.append(number)
        return new[: len(self._images) - known], np.array(numbers)


def gather(rows: Tensor, position: np.ndarray) -> Tensor:
    """``rows[position]``, by the one gather whose gradient is always summed in one order."""
    return nn.functional.embedding(to_device(position, rows.device), rows)


def _chunks(pairs: np.ndarray, limit: int) -> Iterator[np.ndarray]:
    """Split the pairs into runs of up to ``limit`` distinct images; linked pairs stay close."""
    distinct, nodes = np.unique(pairs, return_inverse=True)
    graph = coo_array((np.ones(len(pairs)), tuple(nodes.T)), shape=(len(distinct),) * 2)
    component = connected_components(graph, directed=False)[1]
    rows: list[int] = []
    seen: set[int] = set()
    for row in np.argsort(component[nodes[:, 0]], kind="stable"):
        if len(seen) + len(set(nodes[row]) - seen) > limit:
            yield np.array(rows)
            rows, seen = [], set()
        rows.append(row)
        seen.update(nodes[row])
    yield np.array(rows)
