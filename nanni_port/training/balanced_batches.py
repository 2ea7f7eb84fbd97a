"""The quick preset's training: a loss over all the pairs of a class-balanced batch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint as recomputed

from nanni_port.compat.random import Stream
from nanni_port.engine.adam import Adam
from nanni_port.engine.devices import arithmetic, autocast, memory_budget, place, resident, seeded
from nanni_port.engine.head import weighted_distance
from nanni_port.engine.network import Network
from nanni_port.engine.projection import as_input, calibrate, describe, images_within
from nanni_port.engine.training import train
from nanni_port.errors import InputError
from nanni_port.networks.normalised import Normalised
from nanni_port.networks.registry import Architecture
from nanni_port.toolbox.predict_siamese import FcParams
from nanni_port.toolbox.separate_classes_idx import class_members
from nanni_port.training.augmentation import augment
from nanni_port.training.muon import RATE, Muon, trapezoid
from nanni_port.training.objective import Attempt, Examples, Learned, Objective
from nanni_port.training.prototypes import PICTURED_CLASSES, PICTURES, Prototypes
from nanni_port.training.symmetries import find_symmetries

_SHARPNESS = 15.0
# The stored head is softer than the loss, so that its scores stay off the sigmoid's flat ends.
_HEAD_SHARPNESS = 5.0
_EVEN_ODDS = 0.15  # the distance that scores one half
_LEAST_PER_CLASS = 4  # in a batch; with many classes, a batch holds some of them
_SAMPLE = 256  # images that the statistics of pixels and of batch norm come from


def neighbour_loss(distances: Tensor, same: Tensor) -> Tensor:
    """The cross-entropy of picking an image's classmates out of the batch by their nearness."""
    itself = torch.eye(len(same), dtype=torch.bool, device=same.device)
    classmates = same & ~itself
    picks = (-_SHARPNESS * distances).masked_fill(itself, -math.inf).log_softmax(1)
    count = classmates.sum(1)
    # A perfect network still has to guess which classmate is meant: that much is taken off.
    return (-picks.masked_fill(~classmates, 0).sum(1) / count - count.log()).mean()


@dataclass(frozen=True, kw_only=True)
class BalancedBatches(Objective):
    """Augmented batches with equally many images of each class, and prototypes among embeddings.

    The loss uses all pairs in a batch, so each of its ``batch_size`` images costs one pass. The
    other parameters are `Objective`'s.

    Parameters
    ----------
    loss : callable
        From two (batch, batch) tensors to a scalar: the head's distances, which start near 0.25,
        and whether each pair is of one class.
    """

    iterations: int = 1000
    batch_size: int = 48
    revision: int = 2
    loss: Callable[[Tensor, Tensor], Tensor] = neighbour_loss

    def learn(
        self, network: Architecture, examples: Examples, prototypes: Prototypes, attempt: Attempt
    ) -> Learned:
        images, codes = examples.images, examples.codes
        with seeded(attempt.seed):
            twin = Normalised(network.for_channels(images.shape[1], Stream(attempt.seed)))
        place(twin, attempt.device, attempt.precision)
        weights = nn.Parameter(twin.mean.new_ones(twin.features))
        with arithmetic(attempt.precision):
            losses, chance = self._train(twin, weights, examples, attempt)
        if twin.precision == "auto":  # so that a model scores alike on every machine
            twin.precision = "float32"
        described = describe(twin, images)
        embeddings = described[:, : twin.features]
        centres, nearest = prototypes.among_embeddings(embeddings, codes, Stream(attempt.seed))
        pictures = [images[rows[:PICTURES]] for rows in nearest[:PICTURED_CLASSES]]
        return Learned(twin, _soft_head(weights), centres, losses, chance, pictures, described)

    def resolved(self, network: Callable[[], Network]) -> Self:
        return replace(self, learning_rate=self.learning_rate or network().learning_rate)

    def check(self, network: Network, device: torch.device) -> None:
        """A batch may pass in chunks, but its pixels and its pairs must fit whole."""
        batch, budget = self.batch_size, memory_budget(device)
        # Four bytes a number, and about four copies of each between augmentation and gradients.
        whole = 4 * 4 * batch * (math.prod(network.input_shape) + batch * network.features)
        if self.iterations and whole > budget:
            raise InputError(
                f"A batch of {batch} images needs {whole / 2**30:.2g} GB for its pixels and pairs, "
                f"and {budget / 2**30:.2g} GB is allowed. Lower --batch-size, or raise "
                "NANNI_MEMORY_GB."
            )

    def _train(
        self, twin: Normalised, weights: nn.Parameter, examples: Examples, attempt: Attempt
    ) -> tuple[list[float], float | None]:
        """The loss of each iteration, and that of a network that tells nothing apart."""
        seed, device, members = attempt.seed, attempt.device, class_members(examples.codes)
        classes = min(len(members), max(2, self.batch_size // _LEAST_PER_CLASS))
        each = max(2, round(self.batch_size / classes))
        chunks = _chunks(twin, classes * each)

        pixels, random = resident(examples.images, device), np.random.default_rng([seed, 0])
        sample = as_input(twin, pixels[random.permutation(len(examples.codes))[:_SAMPLE]])
        spread = sample.std((0, 2, 3))[:, None, None]
        orientations = find_symmetries(examples.images, [random.permutation(m) for m in members])
        with seeded(seed, device):
            twin.adapt(sample, orientations)
        slots = torch.arange(classes * each, device=device) // each
        same, sides = slots[:, None] == slots, twin.body.sides or twin.input_shape[1:2]
        side = twin.body.crop or sides[0]

        def backward(iteration: int) -> Tensor:
            random = np.random.default_rng([seed, iteration])
            chosen = random.choice(len(members), classes, replace=False)
            rows = np.concatenate([_draw(members[c], each, random) for c in chosen])
            images, scale = as_input(twin, pixels[rows]), iteration % len(sides)
            x, places = augment(images, side, side / sides[scale], orientations, spread, random)
            with seeded(seed + iteration, device), autocast(twin.precision, device):
                x = functional.dropout(x, twin.body.dropout)
                f = twin.norm(_features(twin, x, places, scale, chunks).to(x.dtype)).sigmoid()
            loss = self.loss(weighted_distance(f[:, None], f, weights / twin.features), same)
            loss.backward()
            return loss.detach()

        model = nn.ModuleList([twin, nn.ParameterList([weights])])
        optimiser = self._optimiser(model, twin)
        losses = train(model, optimiser, backward, self.iterations, checkpoint=attempt.checkpoint)
        with seeded(seed, device):
            calibrate(twin, sample)
        is_known = self.loss is neighbour_loss
        return losses, math.log((len(same) - 1) / (each - 1)) if is_known else None

    def _optimiser(self, model: nn.Module, twin: Normalised) -> Muon:
        schedule = trapezoid(1.0, min(20, self.iterations / 5), self.iterations)
        body, free = twin.body, [p for p in model.parameters() if p.requires_grad]
        matrices = [(p, len(p)) for p in free if body.learns_by_muon and p.ndim > 1 and p.any()]
        rest = [p for p in free if all(p is not weight for weight, _ in matrices)]
        rate = self.learning_rate or body.learning_rate
        adam = Adam(rest, lambda i: rate * schedule(i), self.grad_decay, self.grad_decay_sq)
        muon_rate = RATE * rate / body.learning_rate
        return Muon(matrices, lambda i: muon_rate * schedule(i), [adam])


def _draw(rows: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    return np.resize(random.choice(rows, min(count, len(rows)), replace=False), count)


def _chunks(twin: Normalised, batch: int) -> int:
    """Into how many passes a batch is split."""
    budget = memory_budget(twin.mean.device)
    share = ((twin.body.crop or twin.input_shape[1]) / twin.input_shape[1]) ** 2
    return min(math.ceil(batch * share / images_within(twin, budget)), batch // 2)


def _features(twin: Normalised, crops: Tensor, places: Tensor, scale: int, chunks: int) -> Tensor:
    """With several chunks, each passes again for its gradient, so only one is held at a time."""
    if chunks == 1:
        return twin.of_crops(crops, places, scale)
    # Every chunk holds every class, since batch norm sees one chunk at a time.
    order = torch.cat([torch.arange(first, len(crops), chunks) for first in range(chunks)])
    parts = [
        recomputed(twin.of_crops, crops[i::chunks], places[i::chunks], scale, use_reentrant=False)
        for i in range(chunks)
    ]
    return torch.cat(parts)[order.argsort()]


def _soft_head(weights: Tensor) -> FcParams:
    scaled = weights.numpy(force=True)[np.newaxis] * (-_HEAD_SHARPNESS / len(weights))
    return {"FcWeights": scaled, "FcBias": np.full((1, 1), _HEAD_SHARPNESS * _EVEN_ODDS)}
