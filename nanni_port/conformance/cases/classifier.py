"""What follows the dissimilarity space: the SVMs, against LibSVM, and the fusion of scores."""

from collections.abc import Iterator

import numpy as np

from nanni_port import matlab
from nanni_port.conformance import bounds
from nanni_port.conformance.comparison import Row, compare
from nanni_port.conformance.recordings import COMMITTED, read
from nanni_port.conformance.setting import Setting
from nanni_port.model.classifiers import RbfSvm
from nanni_port.model.fusion import weighted_sum


def libsvm_calls(setting: Setting) -> Iterator[Row]:
    source, content = read(COMMITTED, "libsvm.mat")
    for run in content["runs"]:
        label, expected = run["label"], run["model"]
        model = matlab.svmtrain(run["labels"], run["x"], run["options"])
        fields = {name: model[name] for name in expected}
        yield compare("svmtrain", label, source, fields, expected, bounds.SOLVER)
        outputs = matlab.svmpredict(run["testLabels"], run["testX"], model, "-q")
        yield compare("svmpredict", label, source, outputs, run["outputs"], bounds.DOUBLE)


def one_against_all(setting: Setting) -> Iterator[Row]:
    """The SVM of the commands and estimators under the paper preset."""
    source, content = read(COMMITTED, "libsvm.mat")
    run = content["oneAgainstAll"]
    svm = RbfSvm().fit(run["x"], np.ravel(run["labels"]).astype(int) - 1)
    scores = svm.scores(run["testX"])
    yield compare("SVM", "one against all", source, scores, run["scores"], bounds.SVM_OPTIMUM)


def fusion(setting: Setting) -> Iterator[Row]:
    source, content = setting.read("fusion")
    siamese, cnns = content["siamese"], content["cnns"]
    for label, scores, expected in (
        ("sum rule", siamese, content["sum"]),
        ("with CNNs", siamese + cnns, content["withCnns"]),
    ):
        is_cnn = [number >= len(siamese) for number in range(len(scores))]
        fused = weighted_sum([1.0] * len(scores), is_cnn, scores)(scores)
        yield compare("fusion", label, source, fused, expected, bounds.DOUBLE)
