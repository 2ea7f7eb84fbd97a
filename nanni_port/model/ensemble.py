"""A fitted ensemble: what ``nanni train`` saves, and what the estimators hold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from nanni_port.data.copies import seen_before
from nanni_port.data.spool import gather
from nanni_port.engine.devices import resolve_device
from nanni_port.errors import InputError
from nanni_port.io.images import AnyImages, FileImages
from nanni_port.io.sample_format import SampleFormat
from nanni_port.model.families import groups_by
from nanni_port.model.fusion import Fusion
from nanni_port.model.members.base import FittedMember, Loading, Notes, convergence_warning
from nanni_port.model.migrations import upgrade_model
from nanni_port.model.novelty import Novelty
from nanni_port.model.options import own_code
from nanni_port.model.seen import Seen, group_hashes
from nanni_port.model.views import Part, Pixels, Views
from nanni_port.store.files import load_arrays, reading_content, save_arrays, stored_format
from nanni_port.store.weights import Arrays, prefixed, under

KIND = "model"
_IMAGES_AT_ONCE = 1024

Skip = Callable[[int, str], None] | None  # see `SampleFormat.stream`


class Prediction(NamedTuple):
    """What a model says of some samples."""

    scores: np.ndarray  # samples × classes
    unfamiliarity: np.ndarray  # above 1 if unlike the training set; NaN if the model cannot tell
    probabilities: np.ndarray  # samples × classes; NaN if the model has no calibration


@dataclass
class Ensemble:
    settings: dict[str, Any]  # of its recipe
    overrides: dict[str, Any]
    classes: np.ndarray  # in natural order, as are the columns of all scores
    samples: int  # that it was trained on
    sample_format: SampleFormat
    members: list[FittedMember]
    fusion: Fusion | None  # None for a space with no classifier
    novelty: Novelty | None  # None in models of format 1, as is `seen`
    seen: Seen | None
    data_key: str | None  # a digest of its training set, if it is known
    group_rule: str | None  # by which its groups followed from the files; see `Families`

    @property
    def warnings(self) -> list[str]:
        return list(filter(None, (convergence_warning(f.name, f.notes) for f in self.members)))

    @property
    def feature_names(self) -> list[str]:
        """Of the columns of `spaces`."""
        return [f"{f.name} #{n}" for f in self.members for n in range(1, len(f.prototypes) + 1)]

    def predict(self, images: AnyImages, skip: Skip = None) -> Prediction:
        """Memory does not grow with the images, beyond the result."""
        none = np.empty((0, len(self.classes)))
        pieces = [Prediction(none, np.empty(0), none)]
        pieces += (self.predict_part(part)[0] for part in self.parts(images, skip))
        return Prediction(*map(np.concatenate, zip(*pieces, strict=True)))

    def predict_part(self, part: Part) -> tuple[Prediction, list[np.ndarray]]:
        """The prediction for one of `parts`, and each member's scores."""
        if self.fusion is None:
            raise InputError("This model is a dissimilarity space with no classifier.")
        scores, novelties = [], []
        for fitted in self.members:
            features = fitted.features(part)
            scores.append(fitted.scores(features))
            novelties.append(fitted.novelty(features))
        far = (
            self.novelty(part.textures(), novelties) if self.novelty else np.full(len(part), np.nan)
        )
        fused = self.fusion(scores)
        return Prediction(fused, far, self.fusion.probabilities(fused, far)), scores

    def check_calibrated(self) -> None:
        """Say why the model gives no probabilities, if it does not."""
        if not (self.fusion and self.fusion.temperature):
            cause = (
                "it was trained by release 0.1.0. Train it again"
                if self.novelty is None
                else "no training sample could be held out. The classes have too few distinct "
                "samples or groups"
            )
            raise InputError(f"This model has no calibration, and so no probabilities: {cause}.")

    def spaces(self, images: AnyImages, skip: Skip = None) -> np.ndarray:
        """Samples × prototypes, member after member."""
        members: list[Any] = [fitted for fitted in self.members if len(fitted.prototypes)]
        if not members:
            raise InputError("This model has no Siamese network, and so no dissimilarity space.")
        space, filled = np.empty((len(images), len(self.feature_names))), 0
        for part in self.parts(images, skip):
            space[filled : filled + len(part)] = np.hstack(
                [f.space.transform(part) for f in members]
            )
            filled += len(part)
        return space[:filled]

    def parts(self, images: AnyImages, skip: Skip = None) -> Iterator[Part]:
        """The images in chunks, read as the training set was."""
        for pixels in self.sample_format.stream(images, _IMAGES_AT_ONCE, skip):
            yield Part(Views(pixels))

    def pixels_of(self, images: AnyImages) -> Pixels:
        """All the images, read as the training set was."""
        return gather(self.sample_format.stream(images, _IMAGES_AT_ONCE), len(images))

    def groups_of(self, images: FileImages) -> np.ndarray | None:
        """The groups of new samples, by the rule that gave those of the training set."""
        if not self.group_rule or images.options.ignores("group"):
            return None
        return groups_by(self.group_rule, images.files)

    def seen_by_networks(self, pixels: Pixels, groups: np.ndarray | None) -> np.ndarray:
        """Which samples its networks trained on, or trained on the group of."""
        assert self.seen
        fingerprints, _, known = (each[self.seen.by_networks] for each in self.seen)
        is_known = np.isin(group_hashes(groups, len(pixels)), known[known != 0])
        return is_known | seen_before(pixels, fingerprints)

    def save(self, path: str | Path) -> None:
        arrays: Arrays = {}
        members = []
        for number, fitted in enumerate(self.members):
            own, notes = fitted.state()
            arrays |= prefixed(str(number), own)
            members.append(notes)
        for name, part in (("novelty", self.novelty), ("seen", self.seen)):
            arrays |= prefixed(name, part._asdict()) if part else {}
        names, class_type = _classes_as_json(self.classes)
        meta = {
            "settings": self.settings,
            "overrides": self.overrides,
            "classes": names,
            "class_type": class_type,
            "samples": self.samples,
            "data_sha256": self.data_key,
            "group_rule": self.group_rule,
            "sample_format": self.sample_format.to_json(),
            "members": members,
            "fusion": self.fusion and self.fusion.to_json(),
        }
        save_arrays(path, KIND, arrays, meta)

    @classmethod
    def load(
        cls,
        path: str | Path,
        device: str = "auto",
        networks: Any = None,
        members: Any = None,
        *,
        checked: bool = True,
    ) -> Self:
        """``networks`` and ``members`` supply the user's own code, as it was given for training.

        If ``checked``, that code must still compute what it did then.
        """
        code, place = own_code(networks, members), resolve_device(device)
        arrays, meta = read_model(path)
        with reading_content(path):
            sample_format = SampleFormat.from_json(meta["sample_format"])
            loading = Loading(sample_format.channels, place, code)
            model = cls(
                meta["settings"],
                meta["overrides"],
                np.array(meta["classes"], meta["class_type"]),
                meta["samples"],
                sample_format,
                [
                    FittedMember.restore(under(str(number), arrays), notes, loading)
                    for number, notes in enumerate(meta["members"])
                ],
                meta["fusion"] and Fusion.from_json(meta["fusion"]),
                Novelty(**stored) if (stored := under("novelty", arrays)) else None,
                Seen(**stored) if (stored := under("seen", arrays)) else None,
                meta.get("data_sha256"),
                meta.get("group_rule"),
            )
            model._check_agreement()
        for fitted, notes in zip(model.members, meta["members"], strict=True):
            drifts = fitted.drift().values() if checked and notes.get("custom") else ()
            if not all(gap <= bound for gap, bound in drifts):
                raise InputError(
                    f"{fitted.name} no longer computes what it did when {path} was trained. "
                    "Supply the code as it was then, or train again."
                )
        return model

    def _check_agreement(self) -> None:
        """Raise ValueError unless its parts fit one another."""
        if self.fusion:
            numbers = [*self.fusion.weights, self.fusion.offset, self.fusion.temperature or 1]
            widths = {len(f.classifier.intercepts) for f in self.members if f.classifier}
            if (
                not (np.isfinite(numbers).all() and numbers[-1] > 0 and self.members)
                or len(self.fusion.weights) != len(self.members)
                or widths - {len(self.classes)}
            ):
                raise ValueError("its classes, members and fusion do not agree")


def read_model(path: str | Path) -> tuple[Arrays, Notes]:
    """A model file's content, in the current format."""
    arrays, meta = load_arrays(path, KIND)
    with reading_content(path):
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("it holds NaN or infinite numbers")
        return upgrade_model(arrays, meta, stored_format(path, KIND))


def _classes_as_json(classes: np.ndarray) -> tuple[list[Any], str | None]:
    """The values, and the NumPy type to read them as, if JSON's own types lose it."""
    values = np.array(classes.tolist()) if classes.dtype == object else classes
    if values.dtype.kind in "biuf":
        return values.tolist(), values.dtype.name
    return values.astype(str).tolist(), values.dtype.str if values.dtype.kind in "SM" else None
