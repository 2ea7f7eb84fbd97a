"""LibSVM's solver for two classes, step for step, with the same bits on every processor.

It is sequential minimal optimisation with second-order choice of pairs and shrinking (Fan, Chen and
Lin, 2005; Chang and Lin, 2011). Builds of LibSVM itself fuse products and sums on some processors.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nanni_port.engine import portable
from nanni_port.engine.jit import jit

_LEAST_CURVATURE = 1e-12
_MOST_STEPS = 10_000_000
_CACHED = 1 << 26  # kernel values, if there are more than that
_BLOCK = 1 << 22  # kernel values computed at a time
_OPTIMAL = -2
_UNFINISHED = _NONE = -1


class Kernel:
    """A kernel matrix, whose rows are computed as they are needed and kept in single precision.

    ``rows(indices)`` computes some. If it is small, or ``whole`` is asked for, all are computed at
    once, and then threads may share it.
    """

    def __init__(
        self, rows: Callable[[np.ndarray], np.ndarray], diagonal: np.ndarray, whole: bool = False
    ) -> None:
        count, self._rows, self.diagonal = len(diagonal), rows, np.array(diagonal, np.float64)
        kept = count if whole else min(count, max(4, _CACHED // count))
        self.cache = np.empty((kept, count), np.float32)
        self.slots, self._owners = np.full(count, _NONE), np.full(len(self.cache), _NONE)
        self._oldest = 0
        if len(self.cache) == count:
            for block in self._blocks(np.arange(count)):
                self.cache[block], self.slots[block] = rows(block), block

    def fetch(self, row: int) -> None:
        """Compute a row, in place of the one that has been kept longest."""
        slot, self._oldest = self._oldest, (self._oldest + 1) % len(self.cache)
        if self._owners[slot] != _NONE:
            self.slots[self._owners[slot]] = _NONE
        self.cache[slot] = self._rows(np.array([row]))[0]
        self.slots[row], self._owners[slot] = slot, row

    def subtract(self, total: np.ndarray, rows: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """``total``, less each of ``rows`` in turn times its entry of ``factors``."""
        total, is_whole = total.copy(), len(self.cache) == len(total)
        for block in self._blocks(rows):
            values = self.cache[block] if is_whole else self._rows(block).astype(np.float32)
            for row, factor in zip(values, factors[block], strict=True):
                total -= factor * row  # in double
        return total

    def _blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        step = max(1, _BLOCK // len(self.diagonal))
        return [rows[start : start + step] for start in range(0, len(rows), step)]


class _State(NamedTuple):
    """A coefficient is the sample's sign times LibSVM's alpha, from ``low`` to ``high``."""

    coefficients: np.ndarray
    low: np.ndarray
    high: np.ndarray
    slopes: np.ndarray  # how fast the objective falls as each coefficient rises
    fixed: np.ndarray  # the part of the slopes that is due to the coefficients at their C
    sides: np.ndarray  # the two samples of a step are from one side


def solve_c(
    kernel: Kernel,
    is_positive: np.ndarray,
    costs: tuple[float, float],
    tolerance: float = 1e-3,
    shrinking: bool = True,
) -> tuple[np.ndarray, float]:
    """C-SVC, with a C for the positive class and one for the other.

    Returns
    -------
    coefficients : array of shape (n,)
    rho : float
        The decision value is Σ coefficients · kernel − rho.
    """
    signs, count = np.where(is_positive, 1.0, -1.0), len(is_positive)
    bounds = np.where(is_positive, 0.0, -costs[1]), np.where(is_positive, float(costs[0]), 0.0)
    state = _State(
        np.zeros(count), *bounds, signs.copy(), np.zeros(count), np.zeros(count, np.uint8)
    )
    _minimise(kernel, state, signs, is_positive, tolerance, shrinking)
    return state.coefficients, -_level(state, 0)


def solve_nu(
    kernel: Kernel, is_positive: np.ndarray, nu: float, tolerance: float, shrinking: bool
) -> tuple[np.ndarray, float]:
    """ν-SVC. The result is as for `solve_c`."""
    count, sides = len(is_positive), (~is_positive).astype(np.uint8)
    rank = np.where(is_positive, is_positive.cumsum(), sides.cumsum(dtype=int)) - 1
    start = np.where(is_positive, 1, -1) * np.clip(nu * count / 2 - rank, 0, 1)
    order = _positives_first(is_positive)
    slopes, fixed = (
        kernel.subtract(np.zeros(count), order[wanted[order]], start)
        for wanted in (start != 0, abs(start) == 1)
    )
    state = _State(start, -1.0 * sides, 1.0 - sides, slopes, fixed, sides)
    _minimise(kernel, state, np.zeros(count), is_positive, tolerance, shrinking)
    positive, negative = _level(state, 0), _level(state, 1)
    margin = np.float64(negative - positive) / 2
    return state.coefficients / margin, -(positive + negative) / 2 / margin


def _minimise(
    kernel: Kernel,
    state: _State,
    linear: np.ndarray,
    is_positive: np.ndarray,
    tolerance: float,
    shrinking: bool,
) -> None:
    """``linear`` is the slopes at coefficients of 0. The first ``active`` of ``order`` move."""
    order, active = _positives_first(is_positive), len(linear)
    period, has_widened = min(active, 1000), False

    def reaches_optimum(steps: int) -> bool:
        while True:
            matrix = kernel.cache, kernel.slots, kernel.diagonal
            steps, outcome = _descend(steps, order[:active], state, *matrix, tolerance)
            if outcome < 0:
                return outcome == _OPTIMAL
            kernel.fetch(outcome)

    def widen() -> int:
        if len(idle := order[active:]):
            free = order[_is_free(state)[order]]
            slopes = kernel.subtract(linear + state.fixed, free, state.coefficients)
            state.slopes[idle] = slopes[idle]
        return len(order)

    for _ in range(max(_MOST_STEPS, 100 * active) // period):
        if reaches_optimum(period):
            active = widen()
            if reaches_optimum(1):
                return
        if shrinking:
            highest, lowest, _ = _extremes(order[:active], state)
            if not has_widened and (highest - lowest).max() <= 10 * tolerance:
                active, has_widened = widen(), True
            active = _shrink(order[:active], state, highest, lowest)
    widen()
    warnings.warn("The SVM has not converged. Scale the features, or lower C.", stacklevel=4)


def _positives_first(is_positive: np.ndarray) -> np.ndarray:
    """LibSVM's order of the samples, which breaks its ties."""
    return np.argsort(~is_positive, kind="stable").astype(np.uint32)  # numba checks no signs then


def _is_free(state: _State) -> np.ndarray:
    return (state.low < state.coefficients) & (state.coefficients < state.high)


def _level(state: _State, side: int) -> float:
    """The slope that a side's free coefficients share at the optimum."""
    if len(slopes := state.slopes[_is_free(state) & (state.sides == side)]):
        return float(portable.sums(slopes)) / len(slopes)
    highest, lowest, _ = _extremes(np.arange(len(state.sides), dtype=np.uint32), state)
    return (highest[side] + lowest[side]) / 2


@jit
def _extremes(active: np.ndarray, s: _State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By side: the highest slope that can rise, the lowest that can fall, and which can rise."""
    highest, lowest, best = np.full(2, -np.inf), np.full(2, np.inf), np.full(2, _NONE)
    for t in active:
        side, slope = s.sides[t], s.slopes[t]
        if (slope >= highest[side]) & (s.coefficients[t] < s.high[t]):
            highest[side], best[side] = slope, int(t)
        if (slope < lowest[side]) & (s.coefficients[t] > s.low[t]):
            lowest[side] = slope
    return highest, lowest, best


@jit
def _shrink(active: np.ndarray, s: _State, highest: np.ndarray, lowest: np.ndarray) -> int:
    """Swap the samples that press on a bound with the last ones, and count those that are left."""
    count = len(active)
    for i in range(len(active)):
        if i < count and _presses(active[i], s, highest, lowest):
            count -= 1
            while count > i and _presses(active[count], s, highest, lowest):
                count -= 1
            active[i], active[count] = active[count], active[i]
    return count


@jit
def _presses(t: int, s: _State, highest: np.ndarray, lowest: np.ndarray) -> bool:
    if s.coefficients[t] >= s.high[t]:
        return s.slopes[t] > highest[s.sides[t]]
    return s.coefficients[t] <= s.low[t] and s.slopes[t] < lowest[s.sides[t]]


@jit(error_model="numpy")
def _descend(
    steps: int,
    active: np.ndarray,
    s: _State,
    cache: np.ndarray,
    slots: np.ndarray,
    diagonal: np.ndarray,
    tolerance: float,
) -> tuple[int, int]:
    """The steps left, and why it stopped: `_OPTIMAL`, `_UNFINISHED`, or a row that it lacks."""
    c, slopes = s.coefficients, s.slopes
    for left in range(steps, 0, -1):
        highest, lowest, rising = _extremes(active, s)
        if max(highest[0] - lowest[0], highest[1] - lowest[1]) < tolerance:
            return left, _OPTIMAL
        for i in rising:
            if i != _NONE and slots[i] == _NONE:
                return left, i

        j, step = _partner(active, s, highest, rising, cache, slots, diagonal)
        if j == _NONE:
            return left, _OPTIMAL
        if slots[j] == _NONE:
            return left, j

        i = rising[s.sides[j]]
        first, second, total = c[i] + step, c[j] - step, c[i] + c[j]
        if first > s.high[i]:
            first, second = s.high[i], total - s.high[i]
        if second < s.low[j]:
            first, second = total - s.low[j], s.low[j]
        rise, fall = first - c[i], second - c[j]
        row_i, row_j = cache[slots[i]], cache[slots[j]]
        for t in active:
            slopes[t] -= row_i[t] * rise + row_j[t] * fall
        _assign(s, i, first, row_i)
        _assign(s, j, second, row_j)
    return 0, _UNFINISHED


@jit
def _assign(s: _State, i: int, coefficient: float, row: np.ndarray) -> None:
    cost = s.low[i] + s.high[i]  # with its sign
    change = cost * (int(abs(coefficient) >= abs(cost)) - int(abs(s.coefficients[i]) >= abs(cost)))
    s.coefficients[i] = coefficient
    if change:
        for t in range(len(row)):
            s.fixed[t] -= change * row[t]


@jit(error_model="numpy", _nrt=False)
def _partner(
    active: np.ndarray,
    s: _State,
    highest: np.ndarray,
    rising: np.ndarray,
    cache: np.ndarray,
    slots: np.ndarray,
    diagonal: np.ndarray,
) -> tuple[int, float]:
    """The sample whose fall gains most as its side's ``rising`` one rises, and the best step."""
    best, most, step = _NONE, 0.0, 0.0
    first = rising[0] if rising[0] != _NONE else rising[1]  # a side with none has no gaps above 0
    second = rising[1] if rising[1] != _NONE else first
    rows, own = (cache[slots[first]], cache[slots[second]]), (diagonal[first], diagonal[second])
    for t in active:
        side = s.sides[t]
        gap = highest[side] - s.slopes[t]
        if side:
            curvature = own[1] + diagonal[t] - 2.0 * rows[1][t]
        else:
            curvature = own[0] + diagonal[t] - 2.0 * rows[0][t]
        curvature = curvature if curvature > 0 else _LEAST_CURVATURE
        # One test that is seldom true spares most samples a division and a mispredicted branch.
        if (gap > 0) & (s.coefficients[t] > s.low[t]) & (gap * gap >= 0.999 * most * curvature):
            gain = gap * gap / curvature
            if gain >= most:
                best, most, step = int(t), gain, gap / curvature
    return best, step
