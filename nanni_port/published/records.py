"""The result files of a reproduction that has no folds or jobs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from nanni_port.engine.provenance import versions
from nanni_port.io.mat import write_mat
from nanni_port.store.earlier import Writer, publish
from nanni_port.store.files import FORMAT
from nanni_port.store.run_folder import RESULTS, SCORES, write_json


def answer_variables(answers: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> dict[str, Any]:
    """Every single answer of every method, as variables of ``scores.mat``.

    Parameters
    ----------
    answers : dict
        For each method, the true and the predicted classes: from 0, with −1 for a tie.

    Returns
    -------
    dict
        ``methods`` names the methods. ``answers`` has a row for each answer: its method, the true
        class and the predicted one, all from 1, with 0 for a tie.
    """
    rows = [
        np.column_stack([np.full(len(true), method), true, predicted]) + 1
        for method, (true, predicted) in enumerate(answers.values())
    ]
    return {"methods": np.array(list(answers)), "answers": np.vstack(rows).astype(np.uint16)}


def write_results(
    folder: Path,
    summary: dict[str, Any],
    variables: dict[str, Any],
    others: Mapping[str, Writer] | None = None,
) -> str | None:
    """Write a run's files together, keeping different earlier ones.

    Parameters
    ----------
    folder : Path
        A run folder, held by `claimed`.
    summary, variables : dict
        For ``results.json``, which gains the libraries' versions, and for ``scores.mat``.
    others : dict, optional
        For each further file's name, a function that writes it.

    Returns
    -------
    str or None
        The line that says where earlier results are kept, if there were any.
    """
    summary = summary | {"format": FORMAT, "versions": versions()}
    writers: dict[str, Writer] = {
        RESULTS: lambda path: write_json(path, summary),
        SCORES: lambda path: write_mat(path, variables),
    }
    return publish(folder, {**writers, **(others or {})})
