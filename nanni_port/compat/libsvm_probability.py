"""What LibSVM's ``-b 1`` and ``-v`` need: its shuffles, Platt's sigmoid, and pairwise coupling.

The sigmoid is fitted as in Lin, Lin and Weng (2007), and the pairs are coupled by the second
method of Wu, Lin and Weng (2004). Both stop where LibSVM stops.
"""

from collections import deque

import numpy as np

from nanni_port.engine import portable

_LEAST = 1e-7  # of a pair's probability


class Shuffler:
    """Shuffles by glibc's ``rand`` after ``srand(1)``, as ``svmtrain`` does on Linux."""

    def __init__(self) -> None:
        start = [pow(16807, n, 2**31 - 1) for n in range(31)]
        self._last = deque(start + start[:3], maxlen=31)
        for _ in range(310):
            self._rand()

    def _rand(self) -> int:
        self._last.append((self._last[0] + self._last[-3]) % 2**32)
        return self._last[-1] >> 1

    def shuffled(self, items: np.ndarray) -> np.ndarray:
        order = items.tolist()
        for i in range(len(order)):
            j = i + self._rand() % (len(order) - i)
            order[i], order[j] = order[j], order[i]
        return np.array(order, int)

    def folds(self, groups: list[np.ndarray], count: int) -> list[np.ndarray]:
        """Each fold takes an equal share of every group."""
        groups = [self.shuffled(group) for group in groups]
        return [
            np.concatenate([g[i * len(g) // count : (i + 1) * len(g) // count] for g in groups])
            for i in range(count)
        ]


def fit_sigmoid(decision: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """A and B, such that 1 / (1 + exp(A·decision + B)) is the first class's probability."""
    first, second = int(is_first.sum()), int((~is_first).sum())
    targets = np.where(is_first, (first + 1) / (first + 2), 1 / (second + 2))
    terms = np.stack([decision, np.ones(len(decision))])

    def loss(point: np.ndarray) -> float:
        z = point[0] * decision + point[1]
        soft = portable.log(1 + portable.exp(-np.abs(z)))
        return float(portable.sums((targets - (z < 0)) * z + soft))

    point = np.array([0, portable.scalar_log((second + 1) / (first + 1))])
    for _ in range(100):
        p = portable.sigmoid(-(point[0] * decision + point[1]))
        slope = portable.dots(terms, targets - p)
        if np.abs(slope).max() < 1e-5:
            break
        (a, b), (_, d) = portable.dots(terms[:, None], terms * (p * (1 - p))) + 1e-12 * np.eye(2)
        newton = np.array([b * slope[1] - d * slope[0], b * slope[0] - a * slope[1]]) / (
            a * d - b * b
        )
        now, gain = loss(point), 1e-4 * float(portable.dots(slope, newton))
        steps = (0.5**n for n in range(34))
        if not (step := next((s for s in steps if loss(point + s * newton) < now + s * gain), 0)):
            break
        point = point + step * newton
    return point


def probabilities(decision: np.ndarray, a: np.ndarray, b: np.ndarray, classes: int) -> np.ndarray:
    """Of each class, from the decision values and the sigmoid of each pair of classes."""
    wins = portable.sigmoid(-(decision * a + b)).clip(_LEAST, 1 - _LEAST)
    if classes == 2:
        return np.hstack([wins, 1 - wins])
    first, second = np.triu_indices(classes, 1)
    r = np.zeros((len(decision), classes, classes))
    r[:, first, second], r[:, second, first] = wins, 1 - wins
    against = r.transpose(0, 2, 1)
    q = -r * against + np.eye(classes) * portable.dots(against, against)[:, None]
    p = np.full(r.shape[:2], 1 / classes)
    for _ in range(max(100, classes)):
        qp = portable.dots(q, p[:, None])
        total = portable.dots(p, qp)
        if not (is_open := np.abs(qp - total[:, None]).max(axis=1) >= 0.005 / classes).any():
            break
        for t in range(classes):
            change = is_open * (total - qp[:, t]) / q[:, t, t]
            p[:, t] += change
            total = (total + change * (change * q[:, t, t] + 2 * qp[:, t])) / np.square(1 + change)
            qp = (qp + change[:, None] * q[:, t]) / (1 + change[:, None])
            p /= 1 + change[:, None]
    return p
