"""The dissimilarity space as a scikit-learn classifier, and as a transformer."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from nanni_port.data.labels import as_targets
from nanni_port.engine.devices import resolve_device
from nanni_port.errors import InputError
from nanni_port.io.images import AnyImages, as_images
from nanni_port.model.ensemble import Ensemble
from nanni_port.model.estimator_base import ImageEstimator, ScoringClassifier
from nanni_port.model.executor import check_members, execute
from nanni_port.model.fitting import Fit
from nanni_port.model.members import FittedMember
from nanni_port.model.presets import PRESETS, Preset
from nanni_port.model.recipe import make_recipe
from nanni_port.progress import listening, log_lines
from nanni_port.store.stages import Store
from nanni_port.training import Objective


class Assessment(NamedTuple):
    """All that a classifier says of N images. Columns are in the order of ``classes_``.

    Attributes
    ----------
    labels : array of shape (N,)
    probabilities, scores : arrays of shape (N, classes)
        The probabilities are NaN if the model has no calibration.
    unfamiliar : bool array of shape (N,)
    unfamiliarity : array of shape (N,)
    """

    labels: np.ndarray
    probabilities: np.ndarray
    scores: np.ndarray
    unfamiliar: np.ndarray
    unfamiliarity: np.ndarray


class _Dissimilarity(TransformerMixin, ImageEstimator):
    ensemble_: Ensemble
    _space_only = False

    def __init__(
        self,
        preset: str | Preset = "quick",
        networks: Any = None,
        k: int | Sequence[int] | None = None,
        input: str | None = None,
        iterations: int | None = None,
        batch_size: int | None = None,
        random_state: Any = 0,
        device: str = "auto",
        precision: str | None = None,
        *,
        objective: Objective | None = None,
        learning_rate: float | None = None,
        grad_decay: float | None = None,
        grad_decay_sq: float | None = None,
        clustering: Any = "k-means",
        clustering_options: Any = None,
        unsupervised: bool = False,
        svm_c: float | None = None,
        svm_gamma: float | None = None,
        cnns: str | Sequence[str] | None = None,
        cnn_input: str = "raw",
        epochs: int = 20,
        augment_cnns: bool = False,
        weights: str | Path | None = None,
        members: Any = None,
        fusion: str | None = None,
        class_weight: str | None = None,
        sensitivity: Any = None,
        verbose: bool = False,
    ) -> None:
        self.preset = preset
        self.networks = networks
        self.k = k
        self.input = input
        self.iterations = iterations
        self.batch_size = batch_size
        self.random_state = random_state
        self.device = device
        self.precision = precision
        self.objective = objective
        self.learning_rate = learning_rate
        self.grad_decay = grad_decay
        self.grad_decay_sq = grad_decay_sq
        self.clustering = clustering
        self.clustering_options = clustering_options
        self.unsupervised = unsupervised
        self.svm_c = svm_c
        self.svm_gamma = svm_gamma
        self.cnns = cnns
        self.cnn_input = cnn_input
        self.epochs = epochs
        self.augment_cnns = augment_cnns
        self.weights = weights
        self.members = members
        self.fusion = fusion
        self.class_weight = class_weight
        self.sensitivity = sensitivity
        self.verbose = verbose

    def fit(self, X: AnyImages, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train every member.

        Parameters
        ----------
        X : array of shape (N, H, W) or (N, H, W, C), or a list of N images of any sizes
        y : array of shape (N,)
            Labels of any one type.
        groups : array of shape (N,), optional
            Such as patients. The samples that calibrate the model are held out by whole groups.
        """
        options = self.get_params(deep=False)
        seed, device = options.pop("random_state"), resolve_device(options.pop("device"))
        shown = listening(log_lines(print)) if options.pop("verbose") else nullcontext()
        if options["clustering"] == "k-means" and not options["unsupervised"]:
            del options["clustering"], options["unsupervised"]  # a member may have its own
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        recipe, images = make_recipe(seed=seed, **options), as_images(X)
        labels = as_targets(y, len(images))
        apart = None if groups is None else as_targets(groups, len(images))
        with shown:
            fit = Fit.prepare(images, labels, apart, recipe, self._space_only)
            check_members([job.member for job in fit.jobs], fit.workload(device))
            outcomes = execute(fit.jobs, Store(), self.device, in_process=True)
            self._adopt(fit.ensemble(outcomes, device))
        for message in self.ensemble_.warnings:
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def transform(self, X: AnyImages) -> np.ndarray:
        """The dissimilarity space: each image's score with each prototype.

        Returns
        -------
        array of shape (N, prototypes)
            Member after member, then class after class. A score near 1 means *same class*.
        """
        check_is_fitted(self)
        return self.ensemble_.spaces(as_images(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns of `transform`, such as ``NN3 hasc k=15 #7``."""
        check_is_fitted(self)
        return np.array(self.ensemble_.feature_names, object)

    def save(self, path: str | Path) -> None:
        """Write one file that `load` and the commands read. It holds no code and no names."""
        check_is_fitted(self)
        self.ensemble_.save(path)

    @classmethod
    def load(
        cls, path: str | Path, device: str = "auto", networks: Any = None, members: Any = None
    ) -> Self:
        """Read what `save` or ``nanni train`` wrote. This never runs code from the file.

        Parameters
        ----------
        path : str or Path
        device : str
        networks, members : optional
            For a model with code of your own: as they were at ``fit``. Code that no longer computes
            what it did then is refused.
        """
        ensemble = Ensemble.load(path, device, networks, members)
        settings = ensemble.settings
        preset = settings["preset"] if settings["preset"] in PRESETS else "quick"
        estimator = cls(preset, random_state=settings["seed"], device=device, members=members)
        known = set(estimator.get_params()) - {"objective", "members"}
        estimator.set_params(**{n: v for n, v in ensemble.overrides.items() if n in known})
        if networks is not None:
            estimator.set_params(networks=networks)
        estimator._adopt(ensemble)
        return estimator

    def _adopt(self, ensemble: Ensemble) -> None:
        self.ensemble_, self.classes_ = ensemble, np.sort(ensemble.classes)
        self.members_: list[FittedMember] = ensemble.members
        self.prototypes_ = {
            fitted.name: fitted.prototypes for fitted in ensemble.members if fitted.prototypes.size
        }
        self.feature_names_ = self.get_feature_names_out()

    @property
    def weights_(self) -> np.ndarray | None:
        """Each member's weight in the sum of scores. Assign to it to change them."""
        return self.ensemble_.fusion and self.ensemble_.fusion.weights

    @weights_.setter
    def weights_(self, weights: ArrayLike) -> None:
        new, fusion = np.array(weights, float), self.ensemble_.fusion
        if not (fusion and new.shape == fusion.weights.shape and 0 < new.sum() < np.inf):
            raise InputError(f"Give a weight for each of the {len(self.members_)} members.")
        # So that the probabilities do not depend on the weights' scale.
        temperature = fusion.temperature and fusion.temperature * new.sum() / fusion.weights.sum()
        self.ensemble_.fusion = fusion._replace(weights=new, temperature=temperature)


class DissimilarityClassifier(ScoringClassifier, _Dissimilarity):
    """Siamese dissimilarity spaces, each with a classifier, fused into one classifier.

    X is (N, H, W), (N, H, W, C) or a list of images of any sizes. The training set decides the
    scale of the pixels, once. For every parameter, None keeps the preset's setting.

    Parameters
    ----------
    preset : "quick", "best", "paper" or a Preset
    networks : a network or a list of them, optional
        A name (``NN1`` to ``NN8``, ``F_NN4``, ``F_NN6``, ``F_NN8``, ``NN5-table``, ``NN6-table``,
        ``NN8-table``, ``ResNet50``, ``Capsule``, ``MultiScale``, ``ConvNeXt-Atto``, ``Small80``,
        ``Small104``, ``Small144``, ``none``), a layer string, a timm model's name, or a torch
        module or its class.
    k : int or list of int, optional
        Prototypes for each class. Every value has a network of its own.
    input : "hasc", "raw" or "both", optional
    iterations, batch_size : int, optional
        A batch is pairs under ``paper``, and images under the other presets.
    random_state : int, RandomState or None
    device : "auto", "cpu", "cuda", "cuda:N" or "mps"
    precision : "float32", "float64", "tf32", "bfloat16" or "auto", optional
    objective : nanni_port.training.Objective, optional
        How the twins learn, such as ``BalancedBatches(loss=my_loss)``.
    learning_rate, grad_decay, grad_decay_sq : float, optional
        Adam's rate, and its decays of the mean gradient and of its mean square.
    clustering : "k-means", "k-medoids", "fcm", "hierarchical", "spectral", "dbscan" or "EM"
        Or a function; see `nanni_port.training.Prototypes`.
    clustering_options : list or dict, optional
        As for the toolbox's ``clustering``, such as ``{"Distance": "cityblock"}``.
    unsupervised : bool
        Find k × classes prototypes among all the images, whatever their class.
    svm_c, svm_gamma : float, optional
        LibSVM's C and gamma, on the scaled features.
    cnns : str or list of str, optional
        Pretrained CNNs to fine-tune and fuse: ``eCNN``, ``VGG16``, or timm's names.
    cnn_input : "raw", "hasc" or "both"
    epochs : int
        Of fine-tuning the CNNs.
    augment_cnns : bool
        Mirror and stretch the CNNs' training images, as the paper does for InfLar.
    weights : str or Path, optional
        A folder with the pretrained weights of ``best``, so that nothing is downloaded.
    members : list of nanni_port.model.members.Member, optional
        In place of the preset's.
    fusion : "weighted" or "sum", optional
    class_weight : "balanced", optional
        Let every class count the same, whatever its size.
    sensitivity : dict, optional
        Such as ``{"sick": 0.9}``: the labels then find that share of that class.
    verbose : bool
        Print the progress of ``fit``.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        Sorted, as scikit-learn expects.
    members_ : list of nanni_port.model.members.FittedMember
        Each has a ``name``, its ``seeds`` and its ``losses``. A Siamese member's ``space`` holds
        its ``network``, ``head`` and ``prototypes``.
    prototypes_ : dict of arrays of shape (prototypes, features)
        The embedded prototypes of each Siamese member, by its name.
    weights_ : array of shape (members,)
        Each member's weight in the sum of scores.
    feature_names_ : array of shape (prototypes,)
        The names of the columns of `transform`.
    """

    def assess(self, X: AnyImages) -> Assessment:
        """The labels, probabilities, scores and unfamiliar flags, from one pass of the networks."""
        check_is_fitted(self)
        found, order = self.ensemble_.predict(as_images(X)), self.ensemble_.classes.argsort()
        scores, far = found.scores[:, order], found.unfamiliarity
        return Assessment(self._labels(scores), found.probabilities[:, order], scores, far > 1, far)

    def class_scores(self, X: AnyImages) -> np.ndarray:
        """(N, classes), in the order of ``classes_``. The highest score wins."""
        return self.assess(X).scores

    def predict_proba(self, X: AnyImages) -> np.ndarray:
        """(N, classes) probabilities, in the order of ``classes_``.

        They are calibrated on training samples that the networks did not train on. A model from
        release 0.1.0 has no calibration, and raises `InputError`.
        """
        check_is_fitted(self)
        self.ensemble_.check_calibrated()
        return self.assess(X).probabilities

    def unfamiliarity(self, X: AnyImages) -> np.ndarray:
        """(N,) distances from the training set, scaled so that 0 is typical and 1 is the limit.

        Above 1 a sample is unfamiliar, as are 2 or 3% of new samples of the training set's own
        kind. A model from release 0.1.0 gives NaN.
        """
        return self.assess(X).unfamiliarity


class DissimilaritySpace(_Dissimilarity):
    """A transformer from images to their scores with each prototype.

    It trains the Siamese members alone, with no SVMs. Its parameters and attributes are those of
    `DissimilarityClassifier`, and it loads a classifier's file too.
    """

    _space_only = True
