"""A saved model's results on labelled samples."""

from dataclasses import asdict, replace

import numpy as np

from nanni_port.data.copies import seen_before
from nanni_port.data.labels import codes_among, some
from nanni_port.errors import InputError
from nanni_port.experiment.methods import ENSEMBLE
from nanni_port.experiment.results import Results, pixel_digests
from nanni_port.experiment.splits import unseen_rows
from nanni_port.io.dataset import Dataset
from nanni_port.model.ensemble import Ensemble
from nanni_port.model.seen import Seen, group_hashes


def results_of_model(model: Ensemble, data: Dataset) -> Results:
    """The samples are read in chunks, and copies of the model's training samples are left out."""
    codes = _codes(model, data)
    if data.groups is None:
        data = replace(data, groups=model.groups_of(data.images))
    pieces, seen, digests = [], [], []
    for part in model.parts(data.images):
        prediction, of_members = model.predict_part(part)
        pieces.append([*prediction, *of_members])
        digests.append(pixel_digests(part.images()))
        if model.seen:
            seen.append(seen_before(part.images()[:], model.seen.fingerprints))
    if model.seen:
        rows, notes = unseen_rows(data.names, np.concatenate(seen))
        rows, more = _of_new_groups(model.seen, data, rows)
        notes += more
    else:
        rows = np.arange(len(data))
        notes = ["This model is too old to know its training samples: some may be among these."]

    fused, unfamiliarity, probabilities, *members = (
        np.concatenate(each)[rows] for each in zip(*pieces, strict=True)
    )
    scores = {fitted.name: each for fitted, each in zip(model.members, members, strict=True)}
    groups = np.arange(len(data)) if data.groups is None else data.groups
    return Results(
        classes=model.classes,
        names=data.names,
        labels=codes,
        groups=data.groups,
        merged_groups=np.unique(groups, return_inverse=True)[1],
        splits=[(rows[:0], rows)],
        pictures=lambda at: model.pixels_of(data.images.take(at))[:],
        pixel_digests=np.concatenate(digests),
        samples=rows,
        folds=np.ones(len(rows), int),
        scores=scores | {ENSEMBLE: fused},
        members=scores,
        headline=ENSEMBLE,
        probabilities=probabilities,
        unfamiliarity=unfamiliarity,
        losses=[(fitted.name, fitted.losses) for fitted in model.members],
        facts={
            "preset": model.settings["preset"],
            "overrides": model.overrides,
            "protocol": f"a saved model, trained on {model.samples} other samples",
            "n_left_out": len(data) - len(rows),
            "notes": notes,
            "findings": [],
            "warnings": model.warnings,
            "settings": model.settings,
            "spectrogram": asdict(model.sample_format.spectrogram),
            "jobs": [],
        },
    )


def _of_new_groups(seen: Seen, data: Dataset, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Those of ``rows`` whose group the model never saw, and a note if that leaves any out."""
    if data.groups is None:
        return rows, []
    if not seen.groups.any():
        return rows, ["The model's training samples had no groups: it may have seen these groups."]
    is_known = np.isin(group_hashes(data.groups, len(data)), seen.groups)[rows]
    if not is_known.any():
        return rows, []
    names = _quoted(np.unique(data.groups[rows[is_known]]))
    if is_known.all():
        raise InputError(
            f"The model was trained on all of these groups ({names}), so a score would say little "
            "about unseen ones. If other groups merely have the same names, give --group-pattern "
            "none."
        )
    note = f"Left out of the score are {is_known.sum():,} samples of training groups: {names}."
    return rows[~is_known], [note]


def _codes(model: Ensemble, data: Dataset) -> np.ndarray:
    try:
        codes = codes_among(model.classes, data.labels)
    except InputError:  # text against numbers, so that none matches
        codes = np.full(len(data), len(model.classes))
    if len(unknown := np.unique(data.labels[codes == len(model.classes)])):
        raise InputError(
            f"The model lacks these classes: {_quoted(unknown)}. It has {_quoted(model.classes)}. "
            "Rename them, or leave them out with --exclude-class NAME."
        )
    return codes


def _quoted(classes: np.ndarray) -> str:
    return some([f"'{name}'" for name in classes], most=20)
