"""The toolbox's training, by the mirrored functions."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from nanni_port.compat.random import Stream
from nanni_port.engine.network import Network
from nanni_port.engine.pairs import Pairs
from nanni_port.engine.projection import as_input, calibrate
from nanni_port.networks.registry import Architecture
from nanni_port.toolbox import train_siamese
from nanni_port.toolbox.stacks import as_batch
from nanni_port.toolbox.tests_siamese_dissimilarity import train_and_cluster
from nanni_port.training.objective import Attempt, Examples, Learned, Objective
from nanni_port.training.prototypes import PICTURED_CLASSES, PICTURES, Prototypes

_SAMPLE = 256  # images that the statistics of batch norm come from


@dataclass(frozen=True, kw_only=True)
class RandomPairs(Objective):
    """Binary cross-entropy on random pairs, with prototypes among the images.

    It takes the steps of MATLAB's driver after ``rng(seed)``. A batch is ``batch_size`` pairs. The
    other parameters are `Objective`'s.

    Parameters
    ----------
    loss : callable, optional
        From `Pairs` to a scalar, in place of the cross-entropy. A batch that does not fit in
        memory comes in several chunks, whose losses are averaged.
    """

    iterations: int = train_siamese.ITERATIONS
    batch_size: int = train_siamese.BATCH_SIZE
    learning_rate: float | None = train_siamese.LEARNING_RATE
    loss: Callable[[Pairs], Tensor] | None = None

    def learn(
        self, network: Architecture, examples: Examples, prototypes: Prototypes, attempt: Attempt
    ) -> Learned:
        images, codes = examples.images, examples.codes

        def update_statistics(dlnet: Network) -> None:
            if not (dlnet.is_deterministic or dlnet.dropout or dlnet.keeps_statistics):
                sample = np.random.default_rng(attempt.seed).permutation(len(images))[:_SAMPLE]
                calibrate(dlnet, as_input(dlnet, images[sample]))

        dlnet, head, centroids, f2_prec = train_and_cluster(
            images,
            codes + 1,
            *prototypes.among_images(images, codes, examples.clusterers),
            Stream(attempt.seed),
            update_statistics,
            iterations=self.iterations,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate or train_siamese.LEARNING_RATE,
            grad_decay=self.grad_decay,
            grad_decay_sq=self.grad_decay_sq,
            execution_environment=attempt.device,
            metodo=network,
            precision=attempt.precision,
            checkpoint=attempt.checkpoint,
            torch_seed=attempt.seed,
            loss=self.loss,
        )
        shown = centroids[:PICTURED_CLASSES]
        pictures = [as_batch(cell)[:PICTURES].astype(np.float32) for cell in shown]
        if self.loss:  # torch's operators sum by the processor
            dlnet.arithmetic = None
        chance = None if self.loss else math.log(2)
        return Learned(dlnet, head, np.hstack(f2_prec), dlnet.losses, chance, pictures)

    def images_per_iteration(self, network: Network, count: int) -> float:
        drawn = 2 * self.batch_size
        if not network.is_deterministic:
            return drawn
        return count * (1 - math.exp(-drawn / count))  # an image that is drawn twice passes once

    def least_per_class(self, prototypes: Prototypes) -> int:
        return 2 if prototypes.unsupervised else max(2, prototypes.k)
