"""MATLAB's default random stream: one seed gives MATLAB's numbers, draw for draw.

>>> Stream(0).rand(1, 3).round(4)
array([[0.8147, 0.9058, 0.127 ]])
>>> Stream(0).randperm(6)
array([[6, 3, 5, 1, 2, 4]])
"""

import copy
import secrets
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from nanni_port.compat.options import choice
from nanni_port.compat.twister import (
    BLOCK,
    CURSOR,
    fill_normal,
    fill_uniform,
    pick_distinct,
    temper,
)
from nanni_port.errors import InputError, one_of, whole_number

_START_UP_SEED = 5489

_FLOATS = ("double", "single")
_INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32")
_LAST_SINGLE = np.nextafter(np.float32(1), np.float32(0))

Seed = int | str | Mapping[str, Any]
Size = Any  # a length, a sequence of lengths, or the name of a class


class Settings(dict):
    """What `rng` returns: MATLAB's struct with the fields ``Type``, ``Seed`` and ``State``."""

    def __repr__(self) -> str:
        return f"{{'Type': {self['Type']!r}, 'Seed': {self['Seed']}, 'State': <625×1 uint32>}}"


class Stream:
    """A random stream of one's own, as ``RandStream('mt19937ar', 'Seed', seed)``.

    Pass it as ``stream=`` to any function that draws, and the default stream is left alone. Its
    methods take the arguments of the functions `rand`, `randn`, `randi` and `randperm`.

    Parameters
    ----------
    seed : int, str or dict
        Anything that `rng` takes.

    Attributes
    ----------
    state : array of uint32
        All that the next draws depend on.
    """

    def __init__(self, seed: Seed = 0) -> None:
        self.seed(seed)

    def seed(self, seed: Seed) -> None:
        """Start again from ``seed``, which is anything that `rng` takes."""
        if isinstance(seed, Mapping):
            self._restore(seed)
            return
        if isinstance(seed, str):
            is_shuffled = choice("seed", seed, ["default", "shuffle"]) == "shuffle"
            seed = secrets.randbits(32) if is_shuffled else 0
        number = whole_number("The seed", seed, least=0)
        if number >= 2**32:
            raise InputError(f"The seed must be below 2^32; got {number}.")
        self._seed, self.state = number, np.zeros(CURSOR + 1, np.uint32)
        twister = np.random.RandomState(number or _START_UP_SEED).get_state(legacy=False)
        self.state[:BLOCK] = twister["state"]["key"]
        self.state[CURSOR] = CURSOR

    def settings(self) -> Settings:
        """A copy of the state: the twister's 624 words, then how many of them are used."""
        words = np.append(self.state[:BLOCK], self.state[CURSOR] - BLOCK).astype(np.uint32)
        return Settings(Type="twister", Seed=self._seed, State=words[:, np.newaxis])

    def _restore(self, settings: Mapping[str, Any]) -> None:
        one_of("generator", settings.get("Type"), ["twister"])
        words = np.ravel(settings.get("State", []))
        if len(words) != BLOCK + 1 or words[-1] not in range(0, BLOCK + 1, 2):
            raise InputError("State must be the 625 numbers that rng() returned.")
        self._seed = whole_number("Seed", settings.get("Seed", 0), least=0)
        self.state = np.zeros(CURSOR + 1, np.uint32)
        self.state[:BLOCK] = words[:-1]
        temper(self.state)
        self.state[CURSOR] = BLOCK + words[-1]

    def rand(self, *size: Size) -> Any:
        """Uniform numbers between 0 and 1."""
        shape, dtype = _shape_and_class(size, _FLOATS, np.float64)
        values = np.empty(shape, order="F")
        fill_uniform(self.state, values.ravel("F"))
        if dtype == np.float32:  # rounding must not reach 1
            return np.minimum(values.astype(dtype), _LAST_SINGLE)[()]
        return values[()]

    def randn(self, *size: Size, dtype: DTypeLike = np.float64, scale: float = 1.0) -> Any:
        """``scale * randn(size)``, computed in double and stored as ``dtype``."""
        values = np.empty(*_shape_and_class(size, _FLOATS, dtype), order="F")
        fill_normal(self.state, values.ravel("F"), float(scale))
        return values[()]

    def randi(self, n: ArrayLike, *size: Size) -> Any:
        """Whole numbers from 1 to ``n``, or between the two ends of ``n = [low, high]``."""
        shape, dtype = _shape_and_class(size, _FLOATS + _INTEGERS, np.int64)
        ends = np.ravel(n)
        low = whole_number("randi's lower limit", ends[0], -(2**53)) if len(ends) == 2 else 1
        high = whole_number("randi's upper limit", ends[1] if len(ends) == 2 else n, low)
        if dtype.kind != "f" and not np.iinfo(dtype).min <= low <= high <= np.iinfo(dtype).max:
            raise InputError(f"{dtype} cannot hold the numbers from {low} to {high}.")
        return (np.floor(self.rand(*shape) * (high - low + 1)).astype(np.int64) + low).astype(dtype)

    def randperm(self, n: int, k: int | None = None) -> np.ndarray:
        """A row of ``k`` different numbers from 1 to ``n``; without ``k``, all of them."""
        n = whole_number("n", n, least=0)
        if k is None:
            return np.argsort(self.rand(1, n), kind="stable") + 1
        k = whole_number("k", k, least=0)
        if k > n:
            raise InputError(f"randperm cannot pick {k} different numbers out of {n}.")
        picked = np.zeros((1, k), np.int64)
        pick_distinct(self.state, n, picked[0], np.zeros(n, np.int64))
        return picked


def _shape_and_class(
    size: tuple[Size, ...], classes: tuple[str, ...], default: DTypeLike
) -> tuple[tuple[int, ...], np.dtype]:
    """Read the lengths, and a class after them: its name, or ``"like"`` and an array."""
    dtype = np.dtype(default)
    if len(size) >= 2 and isinstance(size[-2], str) and size[-2] == "like":
        name = np.asarray(size[-1]).dtype.name
        size = (*size[:-2], {"float64": "double", "float32": "single"}.get(name, name))
    if size and isinstance(size[-1], str):
        one_of("class", size[-1], classes)
        size, dtype = size[:-1], np.dtype(size[-1])
    lengths = tuple(whole_number("A size", n, least=0) for part in size for n in np.ravel(part))
    return lengths * 2 if len(lengths) == 1 else lengths, dtype


_default = Stream()


def current(stream: Stream | None = None) -> Stream:
    """``stream``, or the default one that ``rng`` seeds."""
    return _default if stream is None else stream


def dropout_seed(stream: Stream | None) -> int:
    """A seed that follows the stream without moving it: MATLAB's GPU has a generator of its own."""
    return int(copy.deepcopy(current(stream)).rand() * 2**31)


def rng(
    seed: Seed | None = None, generator: str = "twister", *, stream: Stream | None = None
) -> Settings:
    """Seed the random stream, or save and restore its state.

    Parameters
    ----------
    seed : int, "default", "shuffle" or dict, optional
        A whole number below 2³² gives MATLAB's draws for that seed. ``"default"`` is 0.
        ``"shuffle"`` picks a new seed. A dict that `rng` returned goes back to that state.
        Without a seed nothing changes.
    generator : "twister"
        MATLAB's other generators are not supported.
    stream : Stream, optional
        Act on this stream, and not on the default one.

    Returns
    -------
    dict
        The settings before this call: ``Type``, ``Seed`` and ``State`` of shape (625, 1).

    Examples
    --------
    >>> saved = rng()
    >>> first = rand()
    >>> _ = rng(saved)
    >>> bool(rand() == first)
    True
    """
    one_of("generator", generator, ["twister"])
    before = current(stream).settings()
    if seed is not None:
        current(stream).seed(seed)
    return before


def rand(*size: Size, stream: Stream | None = None) -> Any:
    """Uniform random numbers between 0 and 1.

    Parameters
    ----------
    *size : int or sequence of int
        None gives a scalar, ``n`` gives n×n, and several give that shape, filled column by
        column. A last ``"single"``, ``"double"`` or ``"like", array`` sets the class.
    stream : Stream, optional
        Draw from this stream, and not from the default one.

    Returns
    -------
    float or array
        Singles are the doubles that the same draws give, rounded.
    """
    return current(stream).rand(*size)


def randn(*size: Size, stream: Stream | None = None) -> Any:
    """Standard normal random numbers.

    Parameters
    ----------
    *size : int or sequence of int
        None gives a scalar, ``n`` gives n×n, and several give that shape, filled column by
        column. A last ``"single"``, ``"double"`` or ``"like", array`` sets the class.
    stream : Stream, optional
        Draw from this stream, and not from the default one.

    Returns
    -------
    float or array
        Singles are the doubles that the same draws give, rounded.
    """
    return current(stream).randn(*size)


def randi(n: ArrayLike, *size: Size, stream: Stream | None = None) -> Any:
    """Uniform random whole numbers.

    Parameters
    ----------
    n : int or [low, high]
        The largest number, or both ends. The smallest is 1 unless given.
    *size : int or sequence of int
        None gives a scalar, ``n`` gives n×n, and several give that shape, filled column by
        column. A last name such as ``"uint8"``, or ``"like", array``, sets the class.
    stream : Stream, optional
        Draw from this stream, and not from the default one.

    Returns
    -------
    int or array
        Of int64 unless a class is given, so that it can index an array.
    """
    return current(stream).randi(n, *size)


def randperm(n: int, k: int | None = None, *, stream: Stream | None = None) -> np.ndarray:
    """Different whole numbers from 1 to ``n``, in random order.

    Parameters
    ----------
    n : int
        The largest number.
    k : int, optional
        How many to pick; by default all.
    stream : Stream, optional
        Draw from this stream, and not from the default one.

    Returns
    -------
    array of int, shape (1, k)
        Subtract 1 to index a NumPy array with it.
    """
    return current(stream).randperm(n, k)
