"""Figures that real MATLAB printed, in MathWorks' pages and in other people's reports."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import load_iris

from nanni_port import matlab
from nanni_port.compat.linkage import Hierarchical
from nanni_port.compat.pdist import Pairwise
from nanni_port.conformance import bounds
from nanni_port.conformance.comparison import Row, compare
from nanni_port.conformance.recordings import COMMITTED, read
from nanni_port.conformance.setting import Setting

_TEN_DECIMALS = "rng(42); randn(1)"
_KMEANS_RUNS = 5  # that evalclusters makes for each k

Call = tuple[str, list[int]]


def seed_and_calls(code: str) -> tuple[int, list[Call]]:
    """
    >>> seed_and_calls("rng(3); r = randperm(8,4)")
    (3, [('randperm', [8, 4])])
    """
    seed = re.search(r"(?:rng\(|'Seed',|'twister',)(\d+)", code)
    calls = re.findall(r"(rand|randn|randperm)\((?:s,)?([\d,]+)\)", code)
    return int(seed[1]) if seed else 0, [
        (name, [*map(int, args.split(","))]) for name, args in calls
    ]


def draws_bound(figure: dict[str, Any]) -> bounds.Bound:
    if figure["matlab"] == _TEN_DECIMALS:
        return bounds.printed(10)
    known = {"rand": bounds.printed(15), "randn": bounds.NORMAL_DRAW, "randperm": bounds.EXACT}
    return known[figure["topic"]]


def draws(setting: Setting) -> Iterator[Row]:
    source, figures = read(COMMITTED, "printed.json")
    for figure in (figure for figure in figures if figure["topic"].startswith("rand")):
        name, code = figure["topic"], figure["matlab"]
        seed, calls = seed_and_calls(code)
        matlab.rng(seed)
        drawn = np.hstack([np.ravel(getattr(matlab, call)(*args), "F") for call, args in calls])
        yield compare(name, code, source, drawn, np.hstack(figure["values"]), draws_bound(figure))
        if used := figure.get("rand_draws_consumed"):
            following = matlab.rand()
            matlab.rng(seed)
            expected = matlab.rand(1, used + 1)[0, -1]
            yield compare(
                "rng", f"{code} takes {used} draws", source, following, expected, bounds.EXACT
            )


def restored_state(setting: Setting) -> Iterator[Row]:
    source, figures = read(COMMITTED, "printed.json")
    (figure,) = (figure for figure in figures if figure["topic"] == "rng")
    matlab.rng("default")
    saved = matlab.rng()
    matlab.rand(1, 5)
    matlab.rng("shuffle")
    matlab.rng(saved)
    outputs = {"size": saved["State"].shape, "xold": matlab.rand(1, 5)}
    expected = {name: np.array(value) for name, value in figure["values"].items()}
    yield compare("rng", "a saved state", source, outputs, expected, bounds.printed(4))


def resized(setting: Setting, topic: str = "imresize") -> Iterator[Row]:
    source, figures = read(COMMITTED, "printed.json")
    for figure in (figure for figure in figures if figure["topic"] == topic):
        for call in figure["calls"]:
            image, expected = (np.array(x, figure["class"]) for x in (figure["A"], call["values"]))
            ours, label = (
                matlab.imresize(image, *call["args"]),
                f"{figure['class']}: {call['args']}",
            )
            bound = bounds.printed(figure["decimals"]) if "decimals" in figure else bounds.EXACT
            yield compare("imresize", label, source, ours, expected, bound)


def clusterings(setting: Setting) -> Iterator[Row]:
    source, figures = read(COMMITTED, "printed.json")
    values = {figure["topic"]: figure.get("values") for figure in figures}
    iris = load_iris()

    def scatter(k: int) -> float:
        return float(matlab.kmeans(iris.data, k, nargout=3)[2].sum())

    matlab.rng(0)
    k = np.arange(1, 11)
    within = np.array([min(scatter(each) for _ in range(_KMEANS_RUNS)) for each in k.tolist()])
    criteria = ((within[0] - within) / within * (len(iris.data) - k))[1:] / (k[1:] - 1)
    printed = np.array(values["kmeans"][1:])
    yield compare(
        "kmeans", "50 runs in a row on iris", source, criteria, printed, bounds.printed(4)
    )

    given = values["kmeans from given starts"]
    points, starts = (np.reshape(given[name], (-1, 1)) for name in ("x", "starts"))
    idx, centres = matlab.kmeans(points, 3, "Start", starts)
    ours = [centres, np.bincount(np.ravel(idx).astype(int))[1:]]
    expected = [np.array(given[name]) for name in ("centres", "sizes")]
    yield compare("kmeans", "an empty cluster", source, ours, expected, bounds.printed(3))

    matlab.rng(0)
    x = np.vstack([matlab.randn(100, 2) * 0.75 + 1, matlab.randn(100, 2) * 0.55 - 1])
    options = ["Distance", "cityblock"]
    (medoids,) = matlab.clustering(x.T[:, None, None], np.ones(200), 2, "k-medoids", options)
    total = np.abs(x[:, :, None] - medoids[:, 0, 0]).sum(axis=1).min(axis=1).sum()
    best = values["kmedoids"]["best"]
    yield compare("clustering", "k-medoids: the best sum", source, total, best, bounds.printed(3))

    for count, table in values["linkage"].items():
        idx = Hierarchical().assign(Pairwise(iris.data), int(count))
        counts = np.histogram2d(idx, iris.target, [range(int(count) + 1), range(4)])[0]
        label = f"hierarchical: iris in {count}"
        yield compare("clustering", label, source, counts, np.array(table), bounds.EXACT)
