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

from nanni_port.compat.dl_operations import crossentropy as _crossentropy
from nanni_port.compat.dl_operations import fullyconnect as _fullyconnect
from nanni_port.compat.dl_operations import mse as _mse
from nanni_port.compat.dl_operations import relu as _relu
from nanni_port.compat.dl_operations import sigmoid as _sigmoid
from nanni_port.compat.dl_operations import softmax as _softmax
from nanni_port.compat.dlarray import dlarray as _dlarray
from nanni_port.compat.dlarray import dlfeval as _dlfeval
from nanni_port.compat.dlarray import dlgradient as _dlgradient
from nanni_port.compat.dlarray import extractdata as _extractdata
from nanni_port.compat.dlnetwork import dlnetwork as _dlnetwork
from nanni_port.compat.image_datastore import image_datastore, split_each_label
from nanni_port.compat.image_datastore import readimage as _readimage
from nanni_port.compat.imread import imread as _imread
from nanni_port.compat.imresize import imresize as _imresize
from nanni_port.compat.kmeans import kmeans as _kmeans
from nanni_port.compat.layer_graph import layer_graph
from nanni_port.compat.layers import layer_function
from nanni_port.compat.libsvm import svmpredict as _svmpredict
from nanni_port.compat.libsvm import svmtrain as _svmtrain
from nanni_port.compat.predict import classify as _classify
from nanni_port.compat.predict import forward as _forward
from nanni_port.compat.predict import predict as _predict
from nanni_port.compat.random import rand as _rand
from nanni_port.compat.random import randi as _randi
from nanni_port.compat.random import randn as _randn
from nanni_port.compat.random import randperm as _randperm
from nanni_port.compat.random import rng as _rng
from nanni_port.compat.rgb2gray import rgb2gray as _rgb2gray
from nanni_port.compat.updates import adamupdate as _adamupdate
from nanni_port.compat.updates import dlupdate as _dlupdate
from nanni_port.compat.updates import sgdmupdate as _sgdmupdate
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
    "averagePooling2dLayer",
    "batchNormalizationLayer",
    "cellsToMultiArray",
    "classify",
    "clustering",
    "clusteringUnsupervised",
    "convolution2dLayer",
    "crossentropy",
    "dlarray",
    "dlfeval",
    "dlgradient",
    "dlnetwork",
    "dlupdate",
    "dropoutLayer",
    "evaluateSiamese",
    "extractClasses",
    "extractdata",
    "featureInputLayer",
    "flattenLayer",
    "forward",
    "forwardSiamese",
    "fullyConnectedLayer",
    "fullyconnect",
    "getDissimilaritySpace",
    "getSiameseBatch",
    "globalAveragePooling2dLayer",
    "globalMaxPooling2dLayer",
    "groupedConvolution2dLayer",
    "hascImage",
    "imageDatastore",
    "imageInputLayer",
    "imread",
    "imresize",
    "kmeans",
    "layerGraph",
    "leakyReluLayer",
    "load",
    "maxPooling2dLayer",
    "modelGradients",
    "mse",
    "predict",
    "predictSiamese",
    "predictSiamesePreCalculate",
    "rand",
    "randi",
    "randn",
    "randperm",
    "readimage",
    "relu",
    "reluLayer",
    "rgb2gray",
    "rng",
    "save",
    "separateClassesIdx",
    "sgdmupdate",
    "sigmoid",
    "sigmoidLayer",
    "softmax",
    "softmaxLayer",
    "splitEachLabel",
    "squarepad",
    "svmpredict",
    "svmtrain",
    "tanhLayer",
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


def _layer(name: str) -> Callable[..., Any]:
    return _named(name, layer_function(name))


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
rng = _named("rng", _rng)
rand = _named("rand", _rand)
randn = _named("randn", _randn)
randi = _named("randi", _randi)
randperm = _named("randperm", _randperm)

# Deep Learning Toolbox
dlarray = _named("dlarray", _dlarray)
extractdata = _named("extractdata", _extractdata)
dlfeval = _named("dlfeval", _dlfeval)
dlgradient = _named("dlgradient", _dlgradient)
fullyconnect = _named("fullyconnect", _fullyconnect)
sigmoid = _named("sigmoid", _sigmoid)
relu = _named("relu", _relu)
softmax = _named("softmax", _softmax)
crossentropy = _named("crossentropy", _crossentropy)
mse = _named("mse", _mse)
dlnetwork = _named("dlnetwork", _dlnetwork)
forward = _named("forward", _forward)
predict = _named("predict", _predict)
classify = _named("classify", _classify)
sgdmupdate = _named("sgdmupdate", _sgdmupdate)
dlupdate = _named("dlupdate", _dlupdate)
layerGraph = _named("layerGraph", layer_graph)
imageDatastore = _named("imageDatastore", image_datastore)
readimage = _named("readimage", _readimage)
splitEachLabel = _named("splitEachLabel", split_each_label)
adamupdate = _named("adamupdate", _adamupdate)

imageInputLayer = _layer("imageInputLayer")
featureInputLayer = _layer("featureInputLayer")
convolution2dLayer = _layer("convolution2dLayer")
groupedConvolution2dLayer = _layer("groupedConvolution2dLayer")
fullyConnectedLayer = _layer("fullyConnectedLayer")
batchNormalizationLayer = _layer("batchNormalizationLayer")
maxPooling2dLayer = _layer("maxPooling2dLayer")
averagePooling2dLayer = _layer("averagePooling2dLayer")
globalMaxPooling2dLayer = _layer("globalMaxPooling2dLayer")
globalAveragePooling2dLayer = _layer("globalAveragePooling2dLayer")
reluLayer = _layer("reluLayer")
leakyReluLayer = _layer("leakyReluLayer")
tanhLayer = _layer("tanhLayer")
sigmoidLayer = _layer("sigmoidLayer")
softmaxLayer = _layer("softmaxLayer")
dropoutLayer = _layer("dropoutLayer")
flattenLayer = _layer("flattenLayer")
