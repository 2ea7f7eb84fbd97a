"""Record LibSVM's own library for the conformance suite: ``python -m reference.record_libsvm``."""

from importlib.metadata import version
from typing import Any

import numpy as np
from libsvm import svm, svmutil
from numpy.ctypeslib import as_ctypes
from scipy.io import savemat
from sklearn.datasets import load_wine

PAPER = "-t 2 -g 0.1 -c 1000"
OPTIONS = (
    "",
    PAPER,
    "-t 0 -c 0.5 -w1 3",
    "-t 1 -d 2 -r 1 -h 0",
    "-t 3 -g 0.05 -e 0.01",
    "-s 1 -n 0.3",
    "-t 4",
)


def run_libsvm(
    labels: np.ndarray, x: np.ndarray, test_labels: np.ndarray, test_x: np.ndarray, options: str
) -> dict[str, Any]:
    """Train and predict. The inputs and outputs come back as the MATLAB interface lays them out."""
    is_kernel = "-t 4" in options
    if is_kernel:
        x, test_x = (np.column_stack([np.arange(len(z)) + 1, z @ x.T]) for z in (x, test_x))
    train, test = ([dict(enumerate(row, int(not is_kernel))) for row in z] for z in (x, test_x))
    model = svmutil.svm_train(labels.tolist(), train, f"{options} -q")
    classes = model.nr_class
    # Not svmutil.svm_predict, whose buffer is too short for a nu-SVC of three classes.
    decision, predicted = np.zeros((len(test), classes * (classes - 1) // 2)), []
    for row, values in zip(test, decision, strict=True):
        nodes, _ = svm.gen_svm_nodearray(row, isKernel=is_kernel)
        predicted.append(svm.libsvm.svm_predict_values(model, nodes, as_ctypes(values)))
    accuracy = svmutil.evaluations(test_labels.tolist(), predicted, useScipy=False)
    return {
        "options": options,
        "labels": labels,
        "x": x,
        "testLabels": test_labels,
        "testX": test_x,
        "model": {
            "Label": np.array(model.get_labels(), float),
            "nSV": np.array(model.nSV[:classes], float),
            "sv_indices": np.array(model.get_sv_indices(), float),
            "sv_coef": np.array(model.get_sv_coef()),
            "rho": np.array(model.rho[: classes * (classes - 1) // 2]),
        },
        "outputs": [np.c_[predicted], np.c_[list(accuracy)], decision],
    }


def one_against_all(labels: np.ndarray, x: np.ndarray, test_x: np.ndarray) -> dict[str, Any]:
    """The paper preset's SVM: features scaled on the training set, then one model a class."""
    z, test_z = ((each - x.min(axis=0)) / (np.ptp(x, axis=0) + 1e-5) for each in (x, test_x))
    runs = (
        run_libsvm(np.where(labels == c, 1.0, -1.0), z, np.ones(len(test_z)), test_z, PAPER)
        for c in np.unique(labels)
    )
    scores = np.hstack([run["outputs"][2] for run in runs])
    return {"labels": labels, "x": x, "testX": test_x, "scores": scores}


def main() -> None:
    from nanni_port.conformance.recordings import COMMITTED, enter_in_manifest

    wine = load_wine()
    order = np.random.default_rng(0).permutation(len(wine.target))[:90]
    x, y = wine.data[order], wine.target[order] + 1.0
    z = x / x.max(axis=0) * 4
    first, second, third = dict.fromkeys(y)
    labellings = {
        "three classes, met in the order 7, 1, 4": np.select([y == first, y == second], [7, 1], 4),
        "-1 met before +1": np.where(y == third, 1, -1),
        "0 met before 1": np.where(y == third, 1, 0),
        "2 met before 1": np.where(y == third, 1, 2),
    }
    runs = []
    for number, (name, labels) in enumerate(labellings.items()):
        for options in OPTIONS if number == 0 else [PAPER]:
            run = run_libsvm(labels[:60] * 1.0, z[:60], labels[60:] * 1.0, z[60:], options)
            runs.append(run | {"label": f"{name}; '{options}'", "outputs": _cell(run["outputs"])})

    path = COMMITTED / "libsvm.mat"
    content = {"runs": _cell(runs), "oneAgainstAll": one_against_all(y[:60], x[:60], x[60:])}
    savemat(path, content, do_compression=True)
    note = "Called through LibSVM's Python interface, on part of the UCI wine data."
    enter_in_manifest(path, f"libsvm-official {version('libsvm-official')}", "libsvm", note)


def _cell(items: list[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items))


if __name__ == "__main__":
    main()
