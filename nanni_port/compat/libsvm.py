"""``svmtrain`` and ``svmpredict``, as in LibSVM's MATLAB interface.

A model is LibSVM's struct of plain arrays, so `save` and `load` carry it between MATLAB and Python.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from nanni_port.compat.arrays import as_finite, size_text
from nanni_port.compat.libsvm_probability import Shuffler, fit_sigmoid, probabilities
from nanni_port.compat.smo import Kernel, solve_c, solve_nu
from nanni_port.engine import portable
from nanni_port.engine.threads import spread
from nanni_port.errors import InputError, one_of, whole_number

Model = dict[str, Any]
Flags = dict[str, float]

_KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")  # -t 0 to 4
_TRAIN_FLAGS = {"-s": 0, "-t": 2, "-d": 3, "-g": 0, "-r": 0, "-c": 1, "-n": 0.5}
_SOLVER_FLAGS = {"-m": 100, "-e": 1e-3, "-h": 1, "-b": 0, "-p": 0.1, "-v": math.nan}
_FIELDS = ("Parameters", "Label", "nSV", "sv_coef", "SVs", "rho")
_ROWS = 1024  # scored at a time
_PROBABILITY_FOLDS = 5


def svmtrain(labels: ArrayLike, x: ArrayLike, options: str = "") -> Any:
    """Train a support vector classifier, as LibSVM's ``svmtrain``.

    Parameters
    ----------
    labels : array of shape (n,) or (n, 1)
        Whole numbers, of at least two classes.
    x : array of shape (n, features)
        Dense or sparse. With ``-t 4``, the serial numbers 1 to n and then the kernel matrix.
    options : str
        LibSVM's flags, such as ``"-t 2 -g 0.1 -c 1000"``: ``-s`` (0 or 1), ``-t``, ``-d``,
        ``-g``, ``-r``, ``-c``, ``-n``, ``-wi``, ``-e``, ``-h``, ``-b``, ``-v`` and ``-q``. ``-m``
        and ``-p`` do nothing. Regression is not supported. ``-b 1`` and ``-v`` shuffle as LibSVM
        does on Linux, the same way in every call.

    Returns
    -------
    dict
        LibSVM's struct: ``Parameters``, ``nr_class``, ``totalSV``, ``rho``, ``Label``,
        ``sv_indices``, ``ProbA``, ``ProbB``, ``nSV``, ``sv_coef`` and ``SVs``. ``Label`` has the
        classes in the order they first appear, except that +1 comes before −1. With ``-v n`` there
        is no model: it prints the accuracy of n-fold cross-validation, and returns it in per cent.

    Examples
    --------
    >>> model = svmtrain([-1, -1, 1, 1], [[0.0], [1.0], [3.0], [4.0]], "-t 0")
    >>> predicted, accuracy, decision = svmpredict([-1, 1], [[0.0], [5.0]], model)
    Accuracy = 100% (2/2) (classification)
    >>> decision.round(3).ravel().tolist()
    [-2.0, 3.0]
    """
    y, rows = _labelled_rows(labels, x)
    flags, weights = _read_flags("svmtrain", options, _TRAIN_FLAGS | _SOLVER_FLAGS)
    one_of("value of -s", flags["-s"], [0, 1])
    one_of("value of -t", flags["-t"], range(len(_KERNELS)))
    if np.any(y % 1):
        raise InputError("The labels must be whole numbers.")
    order, codes = _classes(y)
    if len(order) < 2:
        raise InputError(f"svmtrain needs at least two classes, but every label is {y[0]:g}.")
    kernel, gamma = _KERNELS[int(flags["-t"])], flags["-g"] or 1 / rows.shape[1]
    if kernel == "precomputed" and not np.array_equal(rows[:, 0], np.arange(1, rows.shape[1])):
        raise InputError("With -t 4, x must be the column 1 to n beside the n×n kernel matrix.")

    degree, sizes = whole_number("-d", flags["-d"], least=0), np.sort(np.bincount(codes))
    costs = [flags["-c"] * weights.get(label, 1.0) for label in order]
    # As in LibSVM, the smallest class must hold its half of nu's share of any pair.
    is_feasible = 0 < flags["-n"] * (sizes[0] + sizes[-1]) / 2 <= sizes[0]
    for is_met, rule in (
        (gamma > 0 and flags["-e"] > 0, "-g and -e must be above 0"),
        (flags["-s"] or min(costs) > 0, "-c and -wi must be above 0"),
        (is_feasible or not flags["-s"], "-n must be above 0, and small enough for every class"),
    ):
        if not is_met:
            raise InputError(f"svmtrain cannot use the options {options!r}: {rule}.")

    flags |= {"-d": degree, "-g": gamma}
    shuffler, cost_of = Shuffler(), dict(zip(order, costs, strict=True))
    if math.isnan(flags["-v"]):
        return _trained(y, rows, flags, cost_of, shuffler)
    count = min(whole_number("-v", flags["-v"], least=2), len(y))
    classes = [np.flatnonzero(codes == code) for code in range(len(order))]
    right = 0
    for kept, held in _splits(
        shuffler.folds(classes if count < len(y) else [np.arange(len(y))], count)
    ):
        model = _trained(y[kept], rows[kept], flags, cost_of, shuffler)
        right += np.sum(_predicted(rows[held], model, bool(flags["-b"]))[0] == y[held])
    print(f"Cross Validation Accuracy = {100 * right / len(y):g}%")
    return float(100 * right / len(y))


def _splits(folds: list[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows outside and inside each fold."""
    for i, held in enumerate(folds):
        yield np.concatenate(folds[:i] + folds[i + 1 :]), held


def _sigmoid_of(
    is_first: np.ndarray, rows: np.ndarray, flags: Flags, costs: Sequence[float], shuffler: Shuffler
) -> np.ndarray:
    """A and B of one pair of classes, from decision values that are cross-validated."""
    y, decision = np.where(is_first, 1.0, -1.0), np.zeros(len(rows))
    cost_of = {1.0: costs[0], -1.0: costs[1]}
    for kept, held in _splits(shuffler.folds([np.arange(len(rows))], _PROBABILITY_FOLDS)):
        if len(set(y[kept])) < 2:
            decision[held] = y[kept[0]]
        elif len(held):
            model = _trained(y[kept], rows[kept], flags | {"-b": 0}, cost_of, shuffler)
            decision[held] = _decisions(rows[held], model)[:, 0]
    return fit_sigmoid(decision, is_first)


def _trained(
    y: np.ndarray, rows: np.ndarray, flags: Flags, cost_of: dict[float, float], shuffler: Shuffler
) -> Model:
    order, codes = _classes(y)
    costs = [cost_of[label] for label in order]
    parameters = _column([flags[name] for name in ("-s", "-t", "-d", "-g", "-r")])
    members = [np.flatnonzero(codes == code) for code in range(len(order))]
    pairs = list(itertools.combinations(range(len(order)), 2))
    coefficients, rho = np.zeros((len(y), len(order) - 1)), np.zeros(len(pairs))

    def solve(start: int, stop: int) -> None:
        for pair, (i, j) in enumerate(pairs[start:stop], start):
            both = np.concatenate([members[i], members[j]])
            problem = _kernel_among(rows[both], parameters), codes[both] == i
            solver = flags["-e"], bool(flags["-h"])
            if flags["-s"]:
                found, rho[pair] = solve_nu(*problem, flags["-n"], *solver)
            else:
                found, rho[pair] = solve_c(*problem, (costs[i], costs[j]), *solver)
            coefficients[both, np.where(codes[both] == i, j - 1, i)] = found

    spread(solve, len(pairs))
    if not (np.isfinite(coefficients).all() and np.isfinite(rho).all()):
        raise InputError("svmtrain finds no finite solution with these options.")
    sigmoids = [
        _sigmoid_of(codes[both] == i, rows[both], flags, (costs[i], costs[j]), shuffler)
        for i, j in (pairs if flags["-b"] else [])
        for both in [np.concatenate([members[i], members[j]])]
    ]
    a, b = map(_column, np.transpose(sigmoids)) if sigmoids else np.empty((2, 0, 0))
    support = np.concatenate([each[coefficients[each].any(axis=1)] for each in members])
    return {
        "Parameters": parameters,
        "nr_class": len(order),
        "totalSV": len(support),
        "rho": _column(rho),
        "Label": _column(order),
        "sv_indices": _column(support + 1),
        "ProbA": a,
        "ProbB": b,
        "nSV": _column(np.bincount(codes[support], minlength=len(order))),
        "sv_coef": coefficients[support],
        "SVs": sparse.csc_array(rows[support, :1] if flags["-t"] == 4 else rows[support]),
    }


def svmpredict(
    labels: ArrayLike, x: ArrayLike, model: Model, options: str = ""
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Classify with a trained model, as LibSVM's ``svmpredict``, and print the accuracy.

    Parameters
    ----------
    labels : array of shape (m,) or (m, 1)
        The true classes, for the accuracy alone. If they are unknown, any numbers will do.
    x : array of shape (m, features)
        With ``-t 4``, any first column and then the kernel with each training sample.
    model : dict
        From `svmtrain`, or LibSVM's struct from `load`.
    options : str
        ``-q`` prints nothing. ``-b 1`` gives probabilities, if the model was trained with it.

    Returns
    -------
    predicted : array of shape (m, 1)
        The class that wins most pairs; on a tie, the first in ``model["Label"]``.
    accuracy : array of shape (3, 1)
        The per cent correct, the mean squared error, and the squared correlation.
    decision : array of shape (m, c·(c − 1)/2)
        A column for each pair (1, 2), (1, 3), … (2, 3), … of the c classes in ``model["Label"]``.
        A positive value favours the first of the pair. With ``-b 1`` it is (m, c), the probability
        of each class in that order, and the likeliest class is predicted.
    """
    y, rows = _labelled_rows(labels, x)
    flags, _ = _read_flags("svmpredict", options, {"-b": 0})
    if not isinstance(model, Mapping) or not set(_FIELDS) <= set(model):
        raise InputError("The model must be what svmtrain returned.")
    one_of("SVM type of the model", np.ravel(model["Parameters"])[0], [0, 1])
    if flags["-b"] and not np.size(model.get("ProbA", [])):
        raise InputError("The model has no probabilities. Train it with -b 1.")
    predicted, decision = _predicted(rows, model, bool(flags["-b"]))
    right = int(np.sum(predicted == y))
    if "-q" not in options.split():
        print(f"Accuracy = {100 * right / len(y):g}% ({right}/{len(y)}) (classification)")
    variances = np.var(predicted) * np.var(y)
    correlation = (
        np.mean((predicted - predicted.mean()) * y) ** 2 / variances if variances else np.nan
    )
    accuracy = [100 * right / len(y), np.mean((predicted - y) ** 2), correlation]
    return _column(predicted), _column(accuracy), decision


def _predicted(rows: np.ndarray, model: Model, by_chance: bool) -> tuple[np.ndarray, np.ndarray]:
    """The labels; and the decision values, or if ``by_chance`` the probabilities."""
    if len(order := np.ravel(model["Label"])) == 1 or not len(rows):  # as a fold may leave it
        return np.full(len(rows), order[0]), np.empty((len(rows), 0))
    decision = _decisions(rows, model)
    if by_chance:
        sigmoids = np.ravel(model["ProbA"]), np.ravel(model["ProbB"]), len(order)
        pieces = np.split(decision, range(_ROWS, len(rows), _ROWS))
        chances = np.concatenate([probabilities(piece, *sigmoids) for piece in pieces])
        return order[chances.argmax(axis=1)], chances
    winners = np.where(decision > 0, *np.triu_indices(len(order), 1))
    return order[[np.bincount(votes).argmax() for votes in winners]], decision


def _decisions(rows: np.ndarray, model: Model) -> np.ndarray:
    order, ends = np.ravel(model["Label"]), np.cumsum(model["nSV"]).astype(int)
    members = [slice(start, stop) for start, stop in itertools.pairwise([0, *ends])]
    first, second = np.triu_indices(len(order), 1)

    # Against class j, the vectors of class i have their coefficients in column j, less 1 if j > i.
    coefficients = np.zeros((ends[-1], len(first)))
    for pair, (i, j) in enumerate(zip(first, second, strict=True)):
        coefficients[members[i], pair] = model["sv_coef"][members[i], j - 1]
        coefficients[members[j], pair] = model["sv_coef"][members[j], i]
    vectors, pieces = _dense(model["SVs"]), np.split(rows, range(_ROWS, len(rows), _ROWS))
    sums = [
        portable.product(_kernel(piece, vectors, model["Parameters"]), coefficients)
        for piece in pieces
    ]
    return np.concatenate(sums) - np.ravel(model["rho"])


def _labelled_rows(labels: ArrayLike, x: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    y = as_finite(labels, "The labels").astype(np.float64)
    rows = np.atleast_2d(as_finite(_dense(x), "x")).astype(np.float64, copy=False)
    if rows.ndim != 2 or y.size != len(rows) or y.size != max(y.shape, default=1):
        raise InputError(
            "x must have a row for each label; "
            f"got size {size_text(rows.shape)}, and labels of size {size_text(y.shape)}."
        )
    return y.ravel(), rows


def _read_flags(
    routine: str, options: str, defaults: Mapping[str, float]
) -> tuple[dict[str, float], dict[float, float]]:
    """The value of every flag, and the weight that ``-wi`` gives each label i."""
    if not isinstance(options, str):
        raise InputError(f'The options of {routine} must be text, such as "-q"; got {options!r}.')
    flags, weights = dict(defaults), dict[float, float]()
    words = [word for word in options.split() if word != "-q"]
    for flag, value in itertools.zip_longest(words[::2], words[1::2], fillvalue=""):
        is_weight = flag.startswith("-w") and "-c" in defaults
        if not is_weight:
            one_of(f"{routine} option", flag, [*defaults, "-q"])
        try:
            if is_weight:
                weights[float(flag[2:])] = weights.get(float(flag[2:]), 1.0) * float(value)
            else:
                flags[flag] = float(value)
        except ValueError:
            raise InputError(f"{routine} needs a number after {flag}; got {value!r}.") from None
    one_of("value of -b", flags["-b"], [0, 1])
    return flags, weights


def _classes(y: np.ndarray) -> tuple[list[float], np.ndarray]:
    """The labels in LibSVM's order, and each sample's position in it."""
    order = list(dict.fromkeys(y.tolist()))
    if order == [-1, 1]:
        order.reverse()
    return order, (y[:, np.newaxis] == order).argmax(axis=1)


def _kernel(rows: np.ndarray, vectors: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    _, number, _, gamma, _ = np.ravel(parameters)
    kernel = _KERNELS[int(number)]
    # A model saved by MATLAB leaves out trailing features that are zero in all its vectors.
    needed = int(vectors.max()) + 1 if kernel == "precomputed" else vectors.shape[1]
    if rows.shape[1] < needed:
        raise InputError(f"The model needs {needed} columns of x; got {rows.shape[1]}.")
    if kernel == "precomputed":
        return rows[:, vectors[:, 0].astype(int)]
    if rows.shape[1] > needed:
        vectors = np.pad(vectors, [(0, 0), (0, rows.shape[1] - needed)])
    if kernel == "rbf":
        return portable.exp(-gamma * portable.distances(rows, vectors))
    return _of_products(portable.product(vectors, rows.T).T, parameters)


def _of_products(products: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    _, number, degree, gamma, offset = np.ravel(parameters)
    if (kernel := _KERNELS[int(number)]) == "linear":
        return products
    scaled = gamma * products + offset
    if kernel == "poly":
        return np.broadcast_to(portable.power(scaled, int(degree)), scaled.shape)
    return 2 * portable.sigmoid(2 * scaled) - 1  # tanh


def _kernel_among(rows: np.ndarray, parameters: np.ndarray) -> Kernel:
    """The kernel of ``rows`` with themselves."""
    kernel, vectors = _KERNELS[int(parameters[1, 0])], rows
    if kernel == "precomputed":
        vectors, diagonal = rows[:, :1], rows[np.arange(len(rows)), rows[:, 0].astype(int)]
    elif kernel == "rbf":  # zeros up to a whole cache line spare each row a padded copy of them all
        rows = vectors = np.pad(rows, [(0, 0), (0, -rows.shape[1] % 8)])
        diagonal = np.ones(len(rows))
    else:
        diagonal = _of_products(portable.dots(rows, rows), parameters)
    return Kernel(lambda some: _kernel(rows[some], vectors, parameters), diagonal)


def _dense(matrix: Any) -> Any:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _column(values: ArrayLike) -> np.ndarray:
    return np.array(values, np.float64).reshape(-1, 1)
