"""Training objectives, augmentation and optimisers."""

from nanni_port.engine.pairs import Pairs
from nanni_port.training.balanced_batches import BalancedBatches
from nanni_port.training.objective import Objective
from nanni_port.training.prototypes import Prototypes
from nanni_port.training.random_pairs import RandomPairs

__all__ = ["BalancedBatches", "Objective", "Pairs", "Prototypes", "RandomPairs"]
