"""A pytest plugin that pins results: the fixture ``pin``, and the option ``--update-pins``.

A pin is a MAT file, so that MATLAB can read one, and write one to hold the port to.
"""

import hashlib
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

__all__ = ["Pin"]

_OUTPUTS = ("predict", "decision_function", "transform")
_MOST_LINES = 10


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--update-pins", action="store_true", help="Write nanni_port's pins anew.")


@pytest.fixture
def pin(request: pytest.FixtureRequest, tmp_path: Path) -> "Pin":
    """Call it with a result. See `nanni_port.testing.Pin`."""
    test = request.node.nodeid.partition("::")[2]
    # Two tests must not share a file, whatever their names hold and wherever case does not count.
    name = test if re.fullmatch(r"[a-z0-9_]{1,80}", test) else _file_name(test)
    folder = request.path.parent / "pins" / request.path.stem
    return Pin(folder, name, tmp_path, request.config.getoption("--update-pins"))


@dataclass
class Pin:
    """The fixture ``pin``. Each call compares one result with ``pins/FILE/TEST.mat``."""

    folder: Path
    name: str
    scratch: Path
    update: bool
    calls: int = 0

    def __call__(
        self,
        result: Any,
        X: Any = None,
        *,
        against: str | Path | None = None,
        atol: float = 1e-9,
        rtol: float = 0.0,
    ) -> None:
        """Fail the test unless ``result`` is as pinned.

        Parameters
        ----------
        result : array, dict, fitted estimator or Path
            An array, or anything else that ``save`` takes, is the variable ``result``. A dict has
            a variable for each key. A Path is a MAT file or a run folder.
        X : images, optional
            For an estimator, whose labels, scores and space on them are pinned.
        against : str or Path, optional
            A MAT file, such as one that MATLAB wrote, in place of the pin. It is never updated,
            and may hold other variables too.
        atol, rtol : float
            A value may differ from the pinned one by ``atol + rtol * abs(pinned)``.
        """
        __tracebackhide__ = True
        from nanni_port.experiment.compare import Tolerance, compare_variables, read_results
        from nanni_port.io.mat_workspace import save
        from nanni_port.store.run_folder import SCORES

        self.calls += 1
        path = self.folder / f"{self.name}{f'-{self.calls}' * (self.calls > 1)}.mat"
        if not isinstance(result, Path):
            variables, result = _variables(result, X), self.scratch / "result.mat"
            save(result, variables)
        elif result.is_dir():
            result = result / SCORES
        now, found = read_results(result), []
        if (reference := Path(against or path)).exists() or against:
            only = ",".join(now) if against else None
            rows = compare_variables(now, read_results(reference), Tolerance(atol, rtol), only)
            found = [row for row in rows if not row.agrees]
        if self.update and not against and (found or not path.exists()):
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(result, path)
        elif not reference.exists():
            pytest.fail(f"There is no pin {path}. Run pytest --update-pins, and commit it.")
        elif found:
            lines = [f"  {row.name}: {_described(row)}" for row in found[:_MOST_LINES]]
            advice = [] if against else ["If that is meant, run pytest --update-pins."]
            pytest.fail("\n".join([f"The result differs from {reference}:", *lines, *advice]))


def _variables(result: Any, X: Any) -> dict[str, Any]:
    if hasattr(result, "fit"):
        if X is None:
            raise TypeError("Give an estimator the images to be pinned on: pin(estimator, X).")
        return {name: getattr(result, name)(X) for name in _OUTPUTS if hasattr(result, name)}
    if hasattr(result, "_asdict"):
        return result._asdict()
    return dict(result) if isinstance(result, Mapping) else {"result": result}


def _described(row: Any) -> str:
    size = "" if row.error is None else f"by up to {row.error:.3g}, at {row.place}"
    return "; ".join(filter(None, [size, row.note]))


def _file_name(test: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9]+", "_", test).strip("_")[:60]
    return f"{plain}-{hashlib.sha256(test.encode()).hexdigest()[:8]}"
