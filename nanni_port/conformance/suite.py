"""Every case, under its name, and running those that are asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from nanni_port.conformance.cases import (
    arithmetic,
    calls,
    classifier,
    driver,
    external,
    files,
    layers,
    networks,
    printed,
    replays,
    training,
)
from nanni_port.conformance.comparison import Row
from nanni_port.conformance.recordings import COMMITTED, NotAvailableError, RecordingError, manifest
from nanni_port.conformance.setting import Setting
from nanni_port.errors import InputError
from nanni_port.networks.registry import network_name


class Case(NamedTuple):
    run: Callable[[Setting], Iterator[Row]]
    functions: str  # those that it checks, with spaces between
    recording: str = ""  # of the recorder's, if it reads one
    known_mismatch: str = ""  # why it is expected to fail


_REPLAYED = {
    "builtins": "rand randi randn randperm imresize rgb2gray adamupdate kmeans",
    "arrays": "squarepad cellsToMultiArray separateClassesIdx getSiameseBatch",
    "features": "GetFeatures GetFeatNormalization extractClasses",
    "hasc": "hascImage hascDescriptor GetVectorization GetTanProjection GetCovariance GetEntropyMI",
    "clustering": "clustering clusteringUnsupervised",
}
_PROJECTION = f"{networks.TRAIN} predictSiamesePreCalculate predictSiamese getDissimilaritySpace"

CASES: dict[str, Case] = {
    "printed draws": Case(printed.draws, "rng rand randn randperm"),
    "printed state": Case(printed.restored_state, "rng"),
    "printed resizes": Case(printed.resized, "imresize"),
    "printed resize, known to differ": Case(
        partial(printed.resized, topic="imresize, not matched"),
        "imresize",
        known_mismatch="One pixel of 20 is 127 here and 126 there. The cause is unknown.",
    ),
    "printed clusterings": Case(printed.clusterings, "kmeans clustering"),
    "from MATLAB's seed": Case(replays.from_the_seed, "adamupdate dlnetwork"),
    "formulas": Case(
        layers.formulas,
        "groupedConvolution2dLayer maxPooling2dLayer averagePooling2dLayer globalMaxPooling2dLayer "
        "globalAveragePooling2dLayer flattenLayer leakyReluLayer tanhLayer sigmoidLayer "
        "dropoutLayer sigmoid relu softmax",
    ),
    "binaries": Case(calls.binaries, "GetEntropyMI GetVectorization GetCovariance"),
    **{
        name: Case(partial(calls.replay, recording=name), functions, name)
        for name, functions in _REPLAYED.items()
    },
    "image files": Case(files.images, "imread", "files"),
    "MAT files": Case(files.mat_files, "load save", "files"),
    **{
        f"{network_name(metodo)}, {images}": Case(
            partial(networks.network, images=images, metodo=metodo),
            f"{_PROJECTION} evaluateSiamese" if metodo == 3 else _PROJECTION,
            "networks",
        )
        for images in ("grey", "colour")
        for metodo in networks.METODI
    },
    "step": Case(
        training.steps, "forwardSiamese modelGradients adamupdate dlgradient layerGraph", "step"
    ),
    **{
        f"training {network_name(metodo)}, {images}": Case(
            partial(training.run_from_seed, images=images, metodo=metodo),
            networks.TRAIN,
            "training",
        )
        for images, metodo in training.RUNS
    },
    **{
        f"driver: {label}": Case(partial(driver.driver, label=label), driver.DRIVER, "driver")
        for label in driver.RUNS
    },
    "LibSVM calls": Case(classifier.libsvm_calls, "svmtrain svmpredict"),
    "one against all": Case(classifier.one_against_all, "SVM"),
    "fusion": Case(classifier.fusion, "fusion", "fusion"),
    **{
        f"digests: {run}": Case(partial(arithmetic.pinned, run=run), arithmetic.FUNCTION)
        for run in arithmetic.RUNS
    },
    "external doubles": Case(external.resized_doubles, "imresize"),
    "external integer images": Case(external.integer_images, "imresize rgb2gray"),
    "external spectrogram": Case(external.spectrograms, "spectrogram"),
    "external Adam": Case(
        replays.adam,
        "dlfeval forward mse imageInputLayer fullyConnectedLayer adamupdate dlgradient dlupdate "
        "reluLayer",
    ),
    "external labels": Case(
        replays.labels,
        "imageDatastore splitEachLabel classify load imread readimage convolution2dLayer predict",
    ),
    "external ties": Case(
        replays.ties,
        "maxPooling2dLayer batchNormalizationLayer softmaxLayer crossentropy sgdmupdate",
    ),
    "external narrow-normal": Case(replays.narrow_normal, "dlnetwork featureInputLayer"),
    "external fullyconnect": Case(replays.fully_connect, "fullyconnect dlarray extractdata"),
}


@dataclass
class Results:
    """What a run found. Each list holds pairs of a case's name and one finding."""

    rows: list[tuple[str, Row]] = field(default_factory=list)
    errors: list[tuple[str, str]] = field(default_factory=list)
    not_run: list[tuple[str, str]] = field(default_factory=list)
    expected_failures: list[tuple[str, str]] = field(default_factory=list)  # not among the rows

    @property
    def failures(self) -> list[str]:
        """Every error, and every comparison beyond its bound."""
        errors = [f"{case}: {message}" for case, message in self.errors]
        return errors + [str(row) for _, row in self.rows if not row.passed]


def select(only: Sequence[str] = ()) -> dict[str, set[str]]:
    """The cases to run, each with the functions to report.

    Each word of ``only`` is a function's name or, failing that, part of a case's name.
    """
    functions = {name: set(case.functions.split()) for name, case in CASES.items()}
    known = {function.lower(): function for each in functions.values() for function in each}
    chosen: dict[str, set[str]] = {}
    for word in [word.lower() for word in only] or [""]:
        if word in known:
            found = {name: {known[word]} for name in CASES if known[word] in functions[name]}
        else:
            found = {name: functions[name] for name in CASES if word in name.lower()}
        if not found:
            names = ", ".join(known[name] for name in sorted(known))
            raise InputError(f"No function or case is named {word!r}. The functions are: {names}.")
        for name, wanted in found.items():
            chosen.setdefault(name, set()).update(wanted)
    return {name: chosen[name] for name in CASES if name in chosen}


def run_suite(
    setting: Setting,
    chosen: dict[str, set[str]],
    starting: Callable[[str], None] = lambda name: None,
) -> Results:
    """Run the ``chosen`` cases, going on past any that fails or cannot run."""
    results, sources = Results(), manifest(setting.recordings)
    for name, wanted in chosen.items():
        starting(name)
        _run_case(name, wanted, setting, results)

    recordings = dict.fromkeys(f"{CASES[name].recording}.mat" for name in chosen)
    for source in (sources[file] for file in recordings if file in sources):
        results.not_run += [(source.file, f"the recorder left out {x}") for x in source.left_out]
    if not results.rows and not results.expected_failures:
        results.errors.append(("the suite", "nothing was compared"))
    elif setting.recordings != COMMITTED and not any(
        CASES[name].recording for name, _ in results.rows
    ):
        results.errors.append(("the suite", f"nothing in {setting.recordings} was compared"))
    return results


def _run_case(name: str, wanted: set[str], setting: Setting, results: Results) -> None:
    case, title = CASES[name], f"{name} ({', '.join(sorted(wanted))})"
    others, unchecked = set(case.functions.split()) - wanted, set(wanted)
    try:
        for row in case.run(setting):
            unchecked.discard(row.function)
            if case.known_mismatch and row.passed:
                results.errors.append((name, f"{row} now passes, but is listed as a mismatch"))
            elif case.known_mismatch:
                results.expected_failures.append((name, f"{row}. {case.known_mismatch}"))
            elif row.function in wanted or not others:
                results.rows.append((name, row))
    except NotAvailableError as reason:
        results.not_run.append((title, str(reason)))
    except ModuleNotFoundError as error:
        results.not_run.append((title, f"needs the module {error.name}, which is not installed"))
    except RecordingError as error:
        results.errors.append((name, str(error)))
    except Exception as error:  # a crash fails one case, and the report is still written
        results.errors.append((name, f"{type(error).__name__}: {error}"))
    else:
        if unchecked:
            results.not_run.append((name, f"no recording of {', '.join(sorted(unchecked))}"))
