"""A saved model's results on labelled samples."""

from dataclasses import asdict

import numpy as np

from nanni_port.data.copies import seen_before
from nanni_port.data.labels import codes_among, some
from nanni_port.errors import InputError
from nanni_port.experiment.methods import ENSEMBLE
from nanni_port.experiment.results import Results
from nanni_port.experiment.splits import unseen_rows
from nanni_port.io.dataset import Dataset
from nanni_port.model.ensemble import Ensemble


def results_of_model(model: Ensemble, data: Dataset) -> Results:
    """The samples are read in chunks, and copies of the model's training samples are left out."""
    codes = _codes(model, data)
    pieces, seen = [], []
    for part in model.parts(data.images):
        prediction, of_members = model.predict_part(part)
        pieces.append([*prediction, *of_members])
        if model.fingerprints is not None:
            seen.append(seen_before(part.pixels, model.fingerprints))
    if seen:
        rows, notes = unseen_rows(data.names, np.concatenate(seen))
    else:
        rows = np.arange(len(data))
        notes = ["This model is too old to know its training samples: some may be among these."]

    fused, unfamiliarity, *members = (
        np.concatenate(each)[rows] for each in zip(*pieces, strict=True)
    )
    assert model.fusion
    scores = {fitted.name: each for fitted, each in zip(model.members, members, strict=True)}
    return Results(
        classes=model.classes,
        names=data.names,
        pictures=lambda at: np.concatenate([p.pixels for p in model.parts(data.images.take(at))]),
        samples=rows,
        folds=np.ones(len(rows), int),
        codes=codes[rows],
        scores=scores | {ENSEMBLE: fused},
        headline=ENSEMBLE,
        probabilities=model.fusion.probabilities(fused),
        unfamiliarity=unfamiliarity,
        losses=[(fitted.name, fitted.losses) for fitted in model.members],
        facts={
            "preset": model.settings["preset"],
            "overrides": model.overrides,
            "protocol": f"a saved model, trained on {model.samples} other samples",
            "n_left_out": len(data) - len(rows),
            "notes": notes,
            "warnings": model.warnings,
            "settings": model.settings,
            "spectrogram": asdict(model.sample_format.spectrogram),
            "jobs": [],
        },
    )


def _codes(model: Ensemble, data: Dataset) -> np.ndarray:
    try:
        codes = codes_among(model.classes, data.labels)
    except InputError:  # text against numbers, so that none matches
        codes = np.full(len(data), len(model.classes))
    if len(unknown := np.unique(data.labels[codes == len(model.classes)])):
        raise InputError(
            f"The model lacks these classes: {_quoted(unknown)}. It has {_quoted(model.classes)}. "
            "Rename them, or leave them out with --exclude."
        )
    return codes


def _quoted(classes: np.ndarray) -> str:
    return some([f"'{name}'" for name in classes], most=20)
