"""Models of earlier formats, as the current one, with the same scores."""

import numpy as np

from nanni_port.io.sample_format import SampleFormat
from nanni_port.model.classifiers.svm import Svm
from nanni_port.model.fusion import weighted_sum
from nanni_port.model.members.base import Notes
from nanni_port.model.seen import Seen
from nanni_port.store.weights import Arrays, prefixed, under

_DESCRIPTOR, _DESCRIPTOR_WEIGHT = "HASC descriptor", 0.4
_SHARED_DEFAULTS = {
    "seed": 0,
    "precision": "float32",
    "cnns": [],
    "cnn_input": "raw",
    "epochs": 20,
    "augment_cnns": False,
    "places365": None,
}
_PRESETS = {
    "paper": ([f"NN{i}" for i in range(1, 7)], [15, 30, 45, 60], "hasc", 3000, 180),
    "quick": (["Small80", "Small104", "Small144"], [15], "raw", 500, 48),
}
_PRESET_OPTIONS = ("networks", "k", "input", "iterations", "batch_size")


def upgrade_model(arrays: Arrays, meta: Notes, format: int) -> tuple[Arrays, Notes]:
    """A model file's content, which was stored in that ``format``."""
    upgrade = {1: _from_format_1, 2: _from_format_2}.get(format)
    return upgrade(arrays, meta) if upgrade else (arrays, meta)


def _from_format_2(arrays: Arrays, meta: Notes) -> tuple[Arrays, Notes]:
    arrays = {name.replace("familiarity/", "novelty/"): array for name, array in arrays.items()}
    if (prints := arrays.pop("fingerprints", None)) is not None:
        arrays |= prefixed("seen", Seen.of(prints, np.ones(len(prints), bool), None)._asdict())
    for notes in (each for each in meta["members"] if each["type"] == "frozen"):
        notes |= {"side": 224, "taps": (5, 8, 11) if "DINO" in notes["network"] else (1, 2, 3)}
    if fusion := meta["fusion"]:
        fusion["temperature"] = (sharpness := fusion.pop("sharpness")) and 1 / sharpness
    return arrays, meta


def _from_format_1(arrays: Arrays, meta: Notes) -> tuple[Arrays, Notes]:
    """Its pictures are dropped."""
    upgraded: Arrays = {}
    recipe, members, scores = meta["recipe"], [], []
    for number, notes in enumerate(meta["members"]):
        own = under(str(number), arrays)
        scores.append(own["history/scores"])
        own, notes = _upgrade_member(own, notes, recipe)
        upgraded |= prefixed(str(number), own)
        members.append(notes)
    types = [notes["type"] for notes in members]
    descriptor = _DESCRIPTOR_WEIGHT * types.count("siamese") or 1.0
    weights = [descriptor if each == "descriptor" else 1.0 for each in types]
    fusion = weighted_sum(weights, [each == "cnn" for each in types], scores)
    usual = dict(zip(_PRESET_OPTIONS, _PRESETS[recipe["preset"]], strict=True)) | _SHARED_DEFAULTS
    samples = SampleFormat.from_format_1(meta["channels"], meta["gain"], meta["spectrogram"])
    return upgraded, {
        "settings": recipe,
        "overrides": {name: recipe[name] for name in usual if recipe[name] != usual[name]},
        "classes": meta["classes"],
        "class_type": None,
        "samples": len(scores[0]),
        "sample_format": samples.to_json(),
        "members": members,
        "fusion": fusion.to_json(),
    }


def _upgrade_member(arrays: Arrays, notes: Notes, recipe: Notes) -> tuple[Arrays, Notes]:
    network, view, k = notes["member"]
    kept = {name: array for name, array in arrays.items() if not name.startswith("history/")}
    kept["losses"] = arrays.get("history/losses", np.empty(0))
    if svm := under("svm", arrays):
        kept |= Svm(**svm).to_arrays()
    notes = {"seeds": notes["seeds"], "fault": notes["fault"]}
    if network == _DESCRIPTOR:
        return kept, notes | {"type": "descriptor", "name": network}
    notes |= {"network": network, "input": view, "precision": recipe["precision"]}
    if k is None:
        sizes = {"classes": arrays["history/scores"].shape[1], "side": 224}
        return kept, notes | sizes | {"type": "cnn", "name": f"{network} {view}"}
    kept["span"] = np.empty(0)
    if normalised := "network/symmetries" in arrays:
        kept["network/gain"] = np.ones((), arrays["network/mean"].dtype)
    name = f"{network} {view} k={k}"
    return kept, notes | {
        "type": "siamese",
        "name": name,
        "custom": False,
        "normalised": normalised,
    }
