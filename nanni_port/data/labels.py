"""Class labels: their types, order and codes, and the messages that list problems."""

import re
from collections import defaultdict
from collections.abc import Iterable
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from nanni_port.errors import InputError

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_DIGITS = re.compile(r"(\d+)")
_MOST_LINES = 20


def natural_key(name: str) -> tuple[Any, ...]:
    """A sort key that reads digits as numbers and minds case only to break a tie.

    >>> sorted(["b", "10", "A10", "2", "a9", "-1"], key=natural_key)
    ['-1', '2', '10', 'a9', 'A10', 'b']
    """
    if _NUMBER.fullmatch(name):
        return ["", float(name), ""], name
    pieces = _DIGITS.split(name.casefold())
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], name


def encode(labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The classes in natural order, and each label's position among them.

    >>> classes, codes = encode(["10", "2", "10"])
    >>> classes.tolist(), codes.tolist()
    (['2', '10'], [1, 0, 1])
    """
    classes, codes = np.unique(np.ravel(labels), return_inverse=True)
    if not all(isinstance(name, str) for name in classes):
        return classes, codes
    order = sorted(range(len(classes)), key=lambda i: natural_key(classes[i]))
    return classes[order], np.argsort(order)[codes]


def class_problems(labels: ArrayLike, least: int = 2, reason: str = "training") -> list[str]:
    """A line for a lone class, and for each class with fewer samples than ``reason`` needs."""
    classes, codes = encode(labels)
    problems = [
        f"class '{name}' has {count} sample{'s' * (count != 1)}; {reason} needs at least {least}"
        for name, count in zip(classes, np.bincount(codes).tolist(), strict=True)
        if count < least
    ]
    if len(classes) == 1:
        problems.append(f"there is only one class, '{classes[0]}'; at least two are needed")
    return problems


def check_class_sizes(labels: ArrayLike, least: int = 2, reason: str = "training") -> None:
    """Refuse labels that have any of the `class_problems`, naming them all."""
    refuse("These classes cannot be learned", class_problems(labels, least, reason))


def spelling_problems(what: str, values: Iterable[str]) -> list[str]:
    """A line for values such as ``Cat`` and ``cat``, or ``1`` and ``1.0``, which may be one.

    Single letters differ by case, as the classes of an alphabet do.
    """
    spellings = defaultdict(list)
    for value in dict.fromkeys(values):
        plain = normalize("NFKC", value).casefold()
        plain = " ".join(plain.replace("_", " ").removesuffix(".").split())
        plain = re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", plain)
        spellings[value if len(value) == 1 and value.isalpha() else plain].append(f"'{value}'")
    return [
        f"the {what}s {' and '.join(twins)} look like one: spell them alike, or further apart"
        for twins in spellings.values()
        if len(twins) > 1
    ]


def problem_list(heading: str, problems: Iterable[str]) -> str:
    """``heading`` above the first 20 problems and a count of the rest; empty if there are none."""
    lines = list(map(one_line, problems))
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES:,} more"]
    return "\n  ".join([f"{heading}:", *lines]) if lines else ""


def refuse(heading: str, problems: Iterable[str]) -> None:
    """Raise one `InputError` with the `problem_list`, if there is any problem."""
    if message := problem_list(heading, problems):
        raise InputError(message)


def some(names: Iterable[Any], most: int = 5) -> str:
    """The first few names on one line, and a count of the rest.

    >>> some("abcd", 2)
    'a, b and 2 more'
    """
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return one_line(", ".join(map(str, every[:most]))) + rest


def one_line(text: str) -> str:
    """``text`` with its line breaks spelled out, so that a name cannot start a line of its own."""
    return text.replace("\n", "\\n")


def as_targets(labels: Any, count: int) -> np.ndarray:
    """Check an estimator's ``y``.

    Parameters
    ----------
    labels : list, row or column
        All text, all bytes or all numbers, with none missing.
    count : int
        The number of images.

    Returns
    -------
    array of shape (count,)
        In NumPy's own type for those labels, even if they came as objects.
    """
    values = np.asarray(labels, dtype=None if hasattr(labels, "dtype") else object)
    if values.size != count or max(values.shape, default=0) != count:
        raise InputError(f"There are {count} images, but the labels have shape {values.shape}.")
    values = values.ravel()
    if missing := [i for i, label in enumerate(values) if _is_missing(label)]:
        raise InputError(f"Labels are missing at positions {some(missing)}.")
    if values.dtype.kind not in "OT":
        return values
    examples = {_type_name(label): label for label in values}
    if len(examples) > 1:
        kinds = " and ".join(f"{kind} ({label!r})" for kind, label in examples.items())
        raise InputError(f"The labels mix {kinds}. Give them all one type.")
    return np.array(values.tolist()) if examples.keys() <= {"text", "bytes", "numbers"} else values


def codes_among(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each label's position in ``classes``, or ``len(classes)`` if it is not among them.

    A number matches the text that spells it, since folders and manifests have only text. Any other
    text against numbers is an `InputError`.

    >>> codes_among(np.array(["2", "10"]), np.array([10.0, 2.0, 3.0])).tolist()
    [1, 0, 2]
    """
    known, given = (
        [item.decode(errors="replace") if isinstance(item, bytes) else item for item in values]
        for values in (np.ravel(classes).tolist(), np.ravel(labels).tolist())
    )
    if given and _type_name(known[0]) != _type_name(given[0]):
        mismatch = InputError(
            f"The labels are {_type_name(given[0])} ({some(dict.fromkeys(given))}), but the "
            f"model's classes are {_type_name(known[0])} ({some(known)})."
        )
        if {_type_name(known[0]), _type_name(given[0])} == {"text", "numbers"}:
            known, given = ([_number(item) for item in values] for values in (known, given))
        else:  # a model file holds dates and the like as text
            known, given = ([str(item) for item in values] for values in (classes, labels))
        if len(set(known)) < len(known) or set(known).isdisjoint(given):
            raise mismatch
    position = {name: i for i, name in enumerate(known)}
    return np.array([position.get(label, len(known)) for label in given], np.intp)


def _number(label: Any) -> Any:
    if isinstance(label, str) and re.fullmatch(rf"{_NUMBER.pattern}([eE][-+]\d+)?", label):
        return int(label) if label.lstrip("+-").isdigit() else float(label)
    return label


def _type_name(label: Any) -> str:
    if isinstance(label, Real | np.bool_):
        return "numbers"
    if isinstance(label, str | bytes):
        return "text" if isinstance(label, str) else "bytes"
    return type(label).__name__


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas' NA is neither true nor false
        return True
    except ValueError:
        raise InputError("Each label must be one name or number, not an array.") from None
