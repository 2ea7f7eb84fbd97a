"""A fitted ensemble: what ``nanni train`` saves, and what the estimators hold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from nanni_port.engine.devices import resolve_device
from nanni_port.errors import InputError
from nanni_port.io.images import AnyImages
from nanni_port.io.sample_format import SampleFormat
from nanni_port.model.cnn import FittedCnn
from nanni_port.model.descriptor import FittedDescriptor
from nanni_port.model.familiarity import Familiarity
from nanni_port.model.fitted_siamese import FittedSiamese
from nanni_port.model.format1 import upgrade_model
from nanni_port.model.frozen import FittedFrozen
from nanni_port.model.fusion import Fusion
from nanni_port.model.member import Fitted, Loading, Notes, convergence_warning
from nanni_port.model.options import architectures
from nanni_port.model.views import Part, Views
from nanni_port.store.files import load_arrays, save_arrays, stored_format
from nanni_port.store.weights import Arrays, prefixed, under

KIND = "model"
_IMAGES_AT_ONCE = 1024
_TYPES: dict[str, type[Fitted]] = {
    each.type_name: each for each in (FittedSiamese, FittedDescriptor, FittedFrozen, FittedCnn)
}

Skip = Callable[[int, str], None] | None  # see `SampleFormat.stream`


class Prediction(NamedTuple):
    """What a model says of some samples."""

    scores: np.ndarray  # samples × classes
    unfamiliarity: np.ndarray  # above 1 if unlike the training set; NaN if the model cannot tell


@dataclass
class Ensemble:
    settings: dict[str, Any]  # of its recipe
    overrides: dict[str, Any]
    classes: np.ndarray  # in natural order, as are the columns of all scores
    samples: int  # that it was trained on
    sample_format: SampleFormat
    members: list[Fitted]
    fusion: Fusion | None  # None for a space with no classifier
    # Models of format 1 have neither of these.
    familiarity: Familiarity | None
    fingerprints: np.ndarray | None  # of its training samples, so that a test can leave them out

    @property
    def warnings(self) -> list[str]:
        return list(filter(None, (convergence_warning(f.name, f.notes) for f in self.members)))

    @property
    def feature_names(self) -> list[str]:
        """Of the columns of `spaces`."""
        return [f"{f.name} #{n}" for f in self.members for n in range(1, len(f.prototypes) + 1)]

    def predict(self, images: AnyImages, skip: Skip = None) -> Prediction:
        """Memory does not grow with the images, beyond the result."""
        pieces = [Prediction(np.empty((0, len(self.classes))), np.empty(0))]
        pieces += (self.predict_part(part)[0] for part in self.parts(images, skip))
        return Prediction(*map(np.concatenate, zip(*pieces, strict=True)))

    def predict_part(self, part: Part) -> tuple[Prediction, list[np.ndarray]]:
        """The prediction for one of `parts`, and each member's scores."""
        if self.fusion is None:
            raise InputError("This model is a dissimilarity space with no classifier.")
        scores, remoteness = [], []
        for fitted in self.members:
            features = fitted.features(part)
            scores.append(fitted.scores(features))
            remoteness.append(fitted.remoteness(features))
        unfamiliarity = np.full(len(part), np.nan)
        if self.familiarity:
            unfamiliarity = self.familiarity(part.statistics(), remoteness)
        return Prediction(self.fusion(scores), unfamiliarity), scores

    def calibrated_fusion(self) -> Fusion:
        """The fusion, or an error that says why the model gives no probabilities."""
        if self.fusion and self.fusion.sharpness is not None:
            return self.fusion
        cause = (
            "it was trained by release 0.1.0. Train it again"
            if self.familiarity is None
            else "no training sample could be held out. The classes have too few distinct samples"
        )
        raise InputError(f"This model has no calibration, and so no probabilities: {cause}.")

    def spaces(self, images: AnyImages, skip: Skip = None) -> np.ndarray:
        """Samples × prototypes, member after member."""
        members = [fitted for fitted in self.members if len(fitted.prototypes)]
        if not members:
            raise InputError("This model has no Siamese network, and so no dissimilarity space.")
        space, filled = np.empty((len(images), len(self.feature_names))), 0
        for part in self.parts(images, skip):
            each = [f.features(part)[:, : len(f.prototypes)] for f in members]
            space[filled : filled + len(part)] = np.hstack(each)
            filled += len(part)
        return space[:filled]

    def save(self, path: str | Path) -> None:
        arrays: Arrays = {}
        members = []
        for number, fitted in enumerate(self.members):
            own, notes = fitted.state()
            arrays |= prefixed(str(number), own)
            members.append(notes)
        if self.familiarity:
            arrays |= prefixed("familiarity", self.familiarity._asdict())
        if self.fingerprints is not None:
            arrays["fingerprints"] = self.fingerprints
        names, class_type = _classes_as_json(self.classes)
        meta = {
            "settings": self.settings,
            "overrides": self.overrides,
            "classes": names,
            "class_type": class_type,
            "samples": self.samples,
            "sample_format": self.sample_format.to_json(),
            "members": members,
            "fusion": self.fusion and self.fusion.to_json(),
        }
        save_arrays(path, KIND, arrays, meta)

    @classmethod
    def load(cls, path: str | Path, device: str = "auto", networks: Any = None) -> Self:
        """``networks`` supplies the user's own modules, as they were given for training."""
        arrays, meta = read_model(path)
        sample_format = SampleFormat.from_json(meta["sample_format"])
        modules = {each.name: each for each in architectures(() if networks is None else networks)}
        loading = Loading(sample_format.channels, resolve_device(device), modules)
        return cls(
            meta["settings"],
            meta["overrides"],
            np.array(meta["classes"], meta["class_type"]),
            meta["samples"],
            sample_format,
            [
                restore_member(under(str(number), arrays), notes, loading)
                for number, notes in enumerate(meta["members"])
            ],
            meta["fusion"] and Fusion.from_json(meta["fusion"]),
            Familiarity(**stored) if (stored := under("familiarity", arrays)) else None,
            arrays.get("fingerprints"),
        )

    def parts(self, images: AnyImages, skip: Skip = None) -> Iterator[Part]:
        """The images in chunks, read as the training set was."""
        for pixels in self.sample_format.stream(images, _IMAGES_AT_ONCE, skip):
            yield Part(Views(pixels))


def read_model(path: str | Path) -> tuple[Arrays, Notes]:
    """A model file's content, in the current format."""
    content = load_arrays(path, KIND)
    return upgrade_model(*content) if stored_format(path, KIND) == 1 else content


def restore_member(arrays: Arrays, notes: Notes, loading: Loading) -> Fitted:
    return _TYPES[notes["type"]].from_state(arrays, notes, loading)


def _classes_as_json(classes: np.ndarray) -> tuple[list[Any], str | None]:
    """The values, and the NumPy type to read them as, if JSON's own types lose it."""
    values = np.array(classes.tolist()) if classes.dtype == object else classes
    if values.dtype.kind in "biuf":
        return values.tolist(), values.dtype.name
    return values.astype(str).tolist(), values.dtype.str if values.dtype.kind in "SM" else None
