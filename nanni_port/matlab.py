"""The authors' toolbox, and the MATLAB built-ins it relies on, under their original names.

Arguments come in MATLAB's order. Arrays are NumPy's, several outputs are a tuple, a cell is a
list and a struct is a dict. Whatever draws random numbers also takes ``stream=``.

>>> previous = rng(0)
>>> randperm(6)
array([[6, 3, 5, 1, 2, 4]])
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, cast

from nanni_port.compat.adamupdate import adamupdate as _adamupdate
from nanni_port.compat.imread import imread as _imread
from nanni_port.compat.imresize import imresize as _imresize
from nanni_port.compat.kmeans import kmeans as _kmeans
from nanni_port.compat.libsvm import svmpredict as _svmpredict
from nanni_port.compat.libsvm import svmtrain as _svmtrain
from nanni_port.compat.random import rand as _rand
from nanni_port.compat.random import randi as _randi
from nanni_port.compat.random import randn as _randn
from nanni_port.compat.random import randperm as _randperm
from nanni_port.compat.random import rng as _rng
from nanni_port.compat.rgb2gray import rgb2gray as _rgb2gray
from nanni_port.io.mat_workspace import load as _load
from nanni_port.io.mat_workspace import save as _save
from nanni_port.toolbox.cells_to_multi_array import cells_to_multi_array
from nanni_port.toolbox.clustering import clustering as _clustering
from nanni_port.toolbox.clustering_unsupervised import clustering_unsupervised
from nanni_port.toolbox.evaluate_siamese import evaluate_siamese
from nanni_port.toolbox.extract_classes import extract_classes
from nanni_port.toolbox.forward_siamese import forward_siamese
from nanni_port.toolbox.get_dissimilarity_space import get_dissimilarity_space
from nanni_port.toolbox.get_siamese_batch import get_siamese_batch
from nanni_port.toolbox.hasc.get_covariance import get_covariance
from nanni_port.toolbox.hasc.get_entropy_mi import get_entropy_mi
from nanni_port.toolbox.hasc.get_feat_normalization import get_feat_normalization
from nanni_port.toolbox.hasc.get_features import get_features
from nanni_port.toolbox.hasc.get_tan_projection import get_tan_projection
from nanni_port.toolbox.hasc.get_vectorization import get_vectorization
from nanni_port.toolbox.hasc.hasc_image import hasc_of
from nanni_port.toolbox.model_gradients import model_gradients
from nanni_port.toolbox.predict_siamese import predict_siamese
from nanni_port.toolbox.predict_siamese_pre_calculate import predict_siamese_pre_calculate
from nanni_port.toolbox.separate_classes_idx import separate_classes_idx
from nanni_port.toolbox.squarepad import squarepad as _squarepad
from nanni_port.toolbox.tests_siamese_dissimilarity import tests_siamese_dissimilarity
from nanni_port.toolbox.train_siamese import train_siamese

__all__ = [
    "GetCovariance",
    "GetEntropyMI",
    "GetFeatNormalization",
    "GetFeatures",
    "GetTanProjection",
    "GetVectorization",
    "TestsSiameseDissimilarity_TOOL2021color",
    "adamupdate",
    "cellsToMultiArray",
    "clustering",
    "clusteringUnsupervised",
    "evaluateSiamese",
    "extractClasses",
    "forwardSiamese",
    "getDissimilaritySpace",
    "getSiameseBatch",
    "hascImage",
    "imread",
    "imresize",
    "kmeans",
    "load",
    "modelGradients",
    "predictSiamese",
    "predictSiamesePreCalculate",
    "rand",
    "randi",
    "randn",
    "randperm",
    "rgb2gray",
    "rng",
    "save",
    "separateClassesIdx",
    "squarepad",
    "svmpredict",
    "svmtrain",
    "trainSiamese_Summer2020",
]


def _named[F: Callable[..., Any]](name: str, function: F) -> F:
    """``function`` as ``help()`` should show it: under its MATLAB name, without annotations.

    NumPy's ``ArrayLike`` alone expands to four lines, and the docstring gives the types better.
    """

    @functools.wraps(function)
    def named(*args: Any, **keywords: Any) -> Any:
        return function(*args, **keywords)

    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    vars(named)["__signature__"] = inspect.Signature(bare)
    named.__name__, named.__qualname__, named.__module__ = name, name, __name__
    named.__doc__ = (function.__doc__ or "").replace(f">>> {function.__name__}(", f">>> {name}(")
    return cast(F, named)


# Images and batches
squarepad = _named("squarepad", _squarepad)
cellsToMultiArray = _named("cellsToMultiArray", cells_to_multi_array)
extractClasses = _named("extractClasses", extract_classes)
separateClassesIdx = _named("separateClassesIdx", separate_classes_idx)
getSiameseBatch = _named("getSiameseBatch", get_siamese_batch)

# HASC
hascImage = _named("hascImage", hasc_of)
GetFeatures = _named("GetFeatures", get_features)
GetFeatNormalization = _named("GetFeatNormalization", get_feat_normalization)
GetCovariance = _named("GetCovariance", get_covariance)
GetEntropyMI = _named("GetEntropyMI", get_entropy_mi)
GetTanProjection = _named("GetTanProjection", get_tan_projection)
GetVectorization = _named("GetVectorization", get_vectorization)

# Networks
trainSiamese_Summer2020 = _named("trainSiamese_Summer2020", train_siamese)
forwardSiamese = _named("forwardSiamese", forward_siamese)
modelGradients = _named("modelGradients", model_gradients)
predictSiamese = _named("predictSiamese", predict_siamese)
evaluateSiamese = _named("evaluateSiamese", evaluate_siamese)

# The dissimilarity space
clustering = _named("clustering", _clustering)
clusteringUnsupervised = _named("clusteringUnsupervised", clustering_unsupervised)
predictSiamesePreCalculate = _named("predictSiamesePreCalculate", predict_siamese_pre_calculate)
getDissimilaritySpace = _named("getDissimilaritySpace", get_dissimilarity_space)
TestsSiameseDissimilarity_TOOL2021color = _named(
    "TestsSiameseDissimilarity_TOOL2021color", tests_siamese_dissimilarity
)

# LibSVM
svmtrain = _named("svmtrain", _svmtrain)
svmpredict = _named("svmpredict", _svmpredict)

# MATLAB's own
load = _named("load", _load)
save = _named("save", _save)
imread = _named("imread", _imread)
imresize = _named("imresize", _imresize)
rgb2gray = _named("rgb2gray", _rgb2gray)
kmeans = _named("kmeans", _kmeans)
adamupdate = _named("adamupdate", _adamupdate)
rng = _named("rng", _rng)
rand = _named("rand", _rand)
randn = _named("randn", _randn)
randi = _named("randi", _randi)
randperm = _named("randperm", _randperm)
