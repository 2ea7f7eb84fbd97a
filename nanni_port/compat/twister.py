"""The compiled generator behind `Stream`: the Mersenne Twister, and MATLAB's uses of its words.

NumPy has the same twister, but not MATLAB's ziggurat for ``randn`` nor its ``randperm``, and both
take a varying number of words from the same stream.
"""

import math
from decimal import Context, Decimal

import numpy as np

from nanni_port.engine.jit import jit
from nanni_port.engine.portable import scalar_exp, scalar_log

# A state is one uint32 array: the twister's key, the block of words made from it, and a cursor.
BLOCK = 624
CURSOR = 2 * BLOCK

# Counting references to the state would take as long as drawing from it.
_compiled = jit(_nrt=False)

_LAYERS = 256
_TAIL = 3.6541528853610088
_BEYOND_TAIL = 0.00032339576466332173  # the area under exp(−x²/2) from there on


def _ziggurat() -> tuple[np.ndarray, np.ndarray]:
    """Right edges of layers of equal area under the normal curve from its peak down, and heights.

    `decimal` rounds its exponentials and logarithms correctly, and so alike on every system.
    """
    exact = Context(prec=25)

    def height(x: float) -> float:
        return float(exact.exp(Decimal(-x * x / 2)))

    area = _TAIL * height(_TAIL) + _BEYOND_TAIL
    edges = [area / height(_TAIL), _TAIL]
    heights = [height(edge) for edge in edges]
    while len(edges) < _LAYERS:
        edges.append(math.sqrt(-2 * float(exact.ln(Decimal(area / edges[-1] + heights[-1])))))
        heights.append(height(edges[-1]))
    return np.array([0.0, *reversed(edges)]), np.array([1.0, *reversed(heights)])


_EDGES, _HEIGHTS = _ziggurat()


@_compiled
def _next_block(state: np.ndarray) -> None:
    """Twist the key and temper it. No loop wraps around, so each one vectorises."""
    for i in range(227):
        state[i] = _twist(state[i], state[i + 1], state[i + 397])
    for i in range(396):
        state[i + 227] = _twist(state[i + 227], state[i + 228], state[i])
    state[623] = _twist(state[623], state[0], state[396])
    temper(state)


@_compiled
def temper(state: np.ndarray) -> None:
    """Make the key's block of output words, and put the cursor at its start."""
    for i in range(BLOCK):
        word = state[i]
        word = np.uint32(word ^ (word >> 11))
        word = np.uint32(word ^ ((word << 7) & 0x9D2C5680))
        word = np.uint32(word ^ ((word << 15) & 0xEFC60000))
        state[BLOCK + i] = word ^ (word >> 18)
    state[CURSOR] = BLOCK


@_compiled
def _twist(word: int, following: int, distant: int) -> int:
    joined = (word & 0x80000000) | (following & 0x7FFFFFFF)
    return distant ^ (joined >> 1) ^ (-(joined & 1) & 0x9908B0DF)


@_compiled
def _next_words(state: np.ndarray) -> tuple[int, int]:
    """Every draw takes two words, so a pair never straddles two blocks."""
    if state[CURSOR] == CURSOR:
        _next_block(state)
    cursor = state[CURSOR]
    state[CURSOR] = cursor + 2
    return state[cursor], state[cursor + 1]


@_compiled
def uniform(state: np.ndarray) -> float:
    """One ``rand``, for compiled callers."""
    high, low = _next_words(state)
    return ((high >> 5) * 2**26 + (low >> 6)) * 2.0**-53


@_compiled
def fill_uniform(state: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = uniform(state)


@_compiled
def fill_normal(state: np.ndarray, values: np.ndarray, scale: float) -> None:
    filled = 0
    while filled < len(values):
        high, low = _next_words(state)
        layer = (low >> 24) + 1
        x = (((high >> 3) * 2**24 + (low & 0xFFFFFF)) * 2.0**-52 - 1) * _EDGES[layer]
        if abs(x) > _EDGES[layer - 1]:
            if layer == _LAYERS:
                x = math.copysign(_from_tail(state), x)
            else:
                floor, ceiling = _HEIGHTS[layer], _HEIGHTS[layer - 1]
                if floor + uniform(state) * (ceiling - floor) >= scalar_exp(-0.5 * x * x):
                    continue
        values[filled] = scale * x
        filled += 1


@_compiled
def _from_tail(state: np.ndarray) -> float:
    while True:
        overshoot = scalar_log(uniform(state)) / _TAIL
        if -2 * scalar_log(uniform(state)) > overshoot * overshoot:
            return _TAIL - overshoot


@_compiled
def pick_distinct(state: np.ndarray, n: int, picked: np.ndarray, moved: np.ndarray) -> None:
    """Fill ``picked`` as ``randperm(n, len(picked))``, for compiled callers.

    MATLAB chooses among three methods, which take different numbers of draws. ``moved`` is
    scratch: at least ``n`` zeros, and zeros again on return.
    """
    k = len(picked)
    if k == 1 or 4 * k < n:
        # Draw from a shrinking pool, whose last number fills each hole.
        for m in range(k):
            last = n - m - 1
            slot = int(uniform(state) * (n - m))
            picked[m] = moved[slot] or slot + 1
            moved[slot] = moved[last] or last + 1
        for m in range(k):
            moved[picked[m] - 1] = 0
        return

    # Take numbers in rising order, and shuffle each one in.
    number = 0
    for m in range(k):
        if k < n:
            target = uniform(state)
            chance = (k - m) / (n - number)
            while target > chance:
                number += 1
                chance += (1 - chance) * ((k - m) / (n - number))
        number += 1
        place = 0 if k == n and m == 0 else int(uniform(state) * (m + 1))
        picked[m] = picked[place]
        picked[place] = number
