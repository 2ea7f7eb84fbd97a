"""How a run read its data, so that it can be read again."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from nanni_port.io.options import ReadOptions, SpectrogramOptions


@dataclass(frozen=True)
class Source:
    """The ``source`` of ``results.json``.

    Attributes
    ----------
    data, model : list of str
        The path as it was typed, and as seen from the run folder. The demo has no data, and only
        ``nanni test`` has a model.
    options : ReadOptions
    folds : int
        How many to draw, if the data has none.
    published : str or None
        The set that ``nanni reproduce`` was given.
    """

    data: list[str] = field(default_factory=list)
    model: list[str] = field(default_factory=list)
    options: ReadOptions = field(default_factory=ReadOptions)
    folds: int = 5
    published: str | None = None

    @classmethod
    def of(
        cls, data: Path, run: Path, options: ReadOptions, model: Path | None = None, **others: Any
    ) -> Self:
        return cls(_places(data, run), _places(model, run) if model else [], options, **others)

    def to_json(self) -> dict[str, Any]:
        """Only the options that are not the defaults."""
        usual = asdict(ReadOptions())
        own = {name: value for name, value in asdict(self.options).items() if value != usual[name]}
        return asdict(self) | {"options": own}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        own: dict[str, Any] = {
            n: tuple(v) if isinstance(v, list) else v for n, v in stored["options"].items()
        }
        own["spectrogram"] = SpectrogramOptions(**own.get("spectrogram", {}))
        fields: dict[str, Any] = stored | {"options": ReadOptions(**own)}
        return cls(**fields)


def located(places: list[str], run: Path) -> Path | None:
    """Where one of a `Source`'s paths is now, if anywhere."""
    paths = [run / each for each in places[1:]] + [Path(each) for each in places[:1]]
    return next((path for path in paths if path.exists()), None)


def _places(path: Path, run: Path) -> list[str]:
    with suppress(ValueError):  # on Windows, they may lie on different drives
        return [str(path), Path(os.path.relpath(path.resolve(), run.resolve())).as_posix()]
    return [str(path)]
