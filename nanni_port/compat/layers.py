"""MATLAB's layers: one table of their properties, from which each one's function is made."""

import copy
import inspect
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nanni_port.compat.arrays import as_finite, size_text
from nanni_port.compat.dlarray import untraced
from nanni_port.compat.initialisers import INITIALISERS
from nanni_port.compat.options import choice, name_values, real_number
from nanni_port.engine import chain
from nanni_port.errors import InputError, one_of, whole_number

NORMALIZATIONS = ("zerocenter", "zscore", "rescale-symmetric", "rescale-zero-one", "none")
STATISTICS = ("Mean", "StandardDeviation", "Min", "Max")
STATE = ("TrainedMean", "TrainedVariance")


class Property(NamedTuple):
    """``check(name, value)`` gives the value in its one form, or refuses it."""

    meaning: str
    check: Callable[[str, Any], Any]
    default: Any = None
    field: str = ""  # of `chain.Layer`, if it decides one


def _sizes(name: str, value: Any, counts: Sequence[int] = (1, 2), least: int = 1) -> Any:
    if np.size(value) not in counts:
        raise InputError(f"{name} takes {' or '.join(map(str, counts))} numbers; got {value!r}.")
    return tuple(whole_number(name, n, least) for n in np.ravel(value).tolist())


def _pair(name: str, value: Any) -> tuple[int, ...]:
    return chain.repeated(_sizes(name, value), 2)


def _padding(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return choice(name, value, ["same"])
    return chain.repeated(_sizes(name, value, (1, 2, 4), 0), 4)


def _word_or(words: Sequence[str], check: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    return lambda name, x: choice(name, x, words) if isinstance(x, str) else check(name, x)


def _number(name: str, value: Any) -> float:
    if np.size(value) != 1:
        raise InputError(f"{name} must be one number; got {value!r}.")
    return float(as_finite(value, name).item())


def _share(name: str, value: Any) -> float:
    if (share := real_number(name, value)) >= 1:
        raise InputError(f"{name} must be below 1; got {value!r}.")
    return share


def _zero(name: str, value: Any) -> float:
    one_of(name, _number(name, value), [0])
    return 0.0


def _array(name: str, value: Any) -> np.ndarray | None:
    return None if value is None or not np.size(value) else as_finite(untraced(value), name)


def _initialiser(name: str, value: Any) -> Any:
    return value if callable(value) else choice(name, value, INITIALISERS)


def _texts(name: str, value: Any) -> Any:
    is_unset = not np.size(value) or (isinstance(value, str) and value == "auto")
    return "auto" if is_unset else tuple(map(str, np.ravel(value)))


def _only(*choices: str) -> Callable[[str, Any], str]:
    return partial(choice, choices=choices)


def factor_of(learnable: str, what: str) -> str:
    """The name of a learnable's ``LearnRate`` or ``L2`` factor."""
    return f"{learnable.replace('Weights', 'Weight')}{what}Factor"


def _learnable(name: str, initialiser: str) -> dict[str, Property]:
    known = ", ".join(INITIALISERS)
    return {
        name: Property("Starting values, in MATLAB's layout, in place of drawn ones.", _array),
        f"{name}Initializer": Property(
            f"One of {known}; or a function of the size.", _initialiser, initialiser
        ),
        factor_of(name, "LearnRate"): Property("Multiplies the learning rate.", real_number, 1),
        factor_of(name, "L2"): Property(
            "Kept, but as in any custom loop not used.", real_number, int(name != "Bias")
        ),
    }


def _window(size: str, **more: Property) -> dict[str, Property]:
    return {
        size: Property("Height and width, or one number for both.", _pair, None, "size"),
        **more,
        "Stride": Property("Down and across, or one number for both.", _pair, (1, 1), "stride"),
        "Padding": Property(
            '"same"; a number; [down, across]; or [top, bottom, left, right].',
            _padding,
            (0, 0, 0, 0),
            "padding",
        ),
    }


def _count(meaning: str) -> Property:
    return Property(meaning, whole_number, None, "filters")


_WEIGHTS = _learnable("Weights", "glorot") | _learnable("Bias", "zeros")
_FILLS = list(chain.FILLS["conv"])
_CONVOLUTION = {
    "DilationFactor": Property("Down and across, or one number.", _pair, (1, 1), "dilation"),
    "PaddingValue": Property(
        f"A number, or one of {', '.join(_FILLS)}.", _word_or(_FILLS, _number), 0, "fill"
    ),
    **_WEIGHTS,
}
_INPUT = {
    "Normalization": Property(
        f"One of {', '.join(NORMALIZATIONS)}.", _only(*NORMALIZATIONS), "zerocenter"
    ),
    "NormalizationDimension": Property(
        "Not used: each statistic's size tells.", _only("auto", "channel", "element", "all"), "auto"
    ),
    **{
        name: Property("For all values, for each channel or for each value.", _array)
        for name in STATISTICS
    },
}


class Kind(NamedTuple):
    """A class of layer. The first ``positional`` properties are its function's arguments."""

    matlab_class: str
    word: str  # in a chain; none for an input or an output
    name: str  # that MATLAB gives one with no name
    summary: str
    properties: dict[str, Property] = {}  # noqa: RUF012
    positional: int = 0


KINDS = {
    "imageInputLayer": Kind(
        "ImageInputLayer",
        "",
        "imageinput",
        "The first layer for images. Statistics that are not given leave the pixels as they are.",
        {
            "InputSize": Property(
                "[H, W, C], or [H, W] for one channel.",
                lambda name, value: (*_sizes(name, value, (2, 3)), 1)[:3],
            ),
            **_INPUT,
        },
        1,
    ),
    "featureInputLayer": Kind(
        "FeatureInputLayer",
        "",
        "input",
        "The first layer for vectors.",
        {"InputSize": Property("The number of features.", whole_number)}
        | _INPUT
        | {"Normalization": _INPUT["Normalization"]._replace(default="none")},
        1,
    ),
    "convolution2dLayer": Kind(
        "Convolution2DLayer",
        "conv",
        "conv",
        "A convolution. Its weights are H×W×channels×filters.",
        _window("FilterSize", NumFilters=_count("The number of filters."))
        | {"NumChannels": Property("Of its input.", _word_or(["auto"], whole_number), "auto")}
        | _CONVOLUTION,
        2,
    ),
    "groupedConvolution2dLayer": Kind(
        "GroupedConvolution2DLayer",
        "conv",
        "groupedconv",
        "A convolution in groups. Its weights are H×W×channels×filters×groups.",
        _window(
            "FilterSize",
            NumFiltersPerGroup=_count("The number of filters in each group."),
            NumGroups=Property(
                'A number, or "channel-wise".',
                _word_or(["channel-wise"], whole_number),
                None,
                "groups",
            ),
        )
        | _CONVOLUTION,
        3,
    ),
    "fullyConnectedLayer": Kind(
        "FullyConnectedLayer",
        "fc",
        "fc",
        "A fully connected layer. Its weights are outputs×inputs.",
        {"OutputSize": _count("The number of outputs."), **_WEIGHTS},
        1,
    ),
    "batchNormalizationLayer": Kind(
        "BatchNormalizationLayer",
        "batchnorm",
        "batchnorm",
        "Batch normalisation: by the batch in `forward`, and by the network's State in `predict`.",
        {
            "Epsilon": Property(
                "Added to the variance.", partial(real_number, positive=True), 1e-5, "number"
            ),
            **_learnable("Offset", "zeros"),
            **_learnable("Scale", "ones"),
            **{name: Property("Where its State starts.", _array) for name in STATE},
            **{
                f"{name}Decay": Property("A batch's share of the new State.", _share, 0.1)
                for name in ("Mean", "Variance")
            },
        },
    ),
    "maxPooling2dLayer": Kind(
        "MaxPooling2DLayer",
        "pool",
        "maxpool",
        "The largest of each window.",
        _window("PoolSize"),
        1,
    ),
    "averagePooling2dLayer": Kind(
        "AveragePooling2DLayer",
        "avgpool",
        "avgpool2d",
        "The mean of each window.",
        _window("PoolSize")
        | {"PaddingValue": Property('0 or "mean".', _word_or(["mean"], _zero), 0, "fill")},
        1,
    ),
    "globalMaxPooling2dLayer": Kind(
        "GlobalMaxPooling2DLayer", "globalpool", "gmp", "The largest of each map."
    ),
    "globalAveragePooling2dLayer": Kind(
        "GlobalAveragePooling2DLayer", "globalavgpool", "gap", "The mean of each map."
    ),
    "reluLayer": Kind("ReLULayer", "relu", "relu", "Zero in place of negative values."),
    "leakyReluLayer": Kind(
        "LeakyReLULayer",
        "leaky",
        "leakyrelu",
        "Scales negative values.",
        {"Scale": Property("The slope below zero.", _number, 0.01, "number")},
        1,
    ),
    "tanhLayer": Kind("TanhLayer", "tanh", "layer", "The hyperbolic tangent."),
    "sigmoidLayer": Kind("SigmoidLayer", "sigmoid", "layer", "The logistic function."),
    "softmaxLayer": Kind("SoftmaxLayer", "softmax", "softmax", "Channels as probabilities."),
    "dropoutLayer": Kind(
        "DropoutLayer",
        "dropout",
        "dropout",
        "In `forward`, sets values to zero at random and scales up the rest.",
        {"Probability": Property("The share that is dropped.", _share, 0.5, "number")},
        1,
    ),
    "flattenLayer": Kind("FlattenLayer", "flatten", "flatten", "Maps as a vector, H fastest."),
    # Only a SeriesNetwork or a DAGNetwork ends in one of these, so only `load` makes them.
    "classificationLayer": Kind(
        "ClassificationOutputLayer",
        "",
        "classoutput",
        "Names the classes.",
        {"Classes": Property("Their names.", _texts, "auto")},
    ),
    "regressionLayer": Kind("RegressionOutputLayer", "", "regressionoutput", "Ends a regression."),
}
_NAME = {"Name": Property("By default MATLAB's, such as conv_2.", lambda _, name: str(name), "")}


class Layer:
    """A layer, with MATLAB's properties as its attributes. ``Class`` is the name of its class.

    ``help()`` on the function that makes it describes each property.
    """

    function: str
    values: dict[str, Any]

    def __init__(self, function: str, /, *arguments: Any, **named: Any) -> None:
        """As MATLAB's ``function(arguments…)``."""
        kind = KINDS[function]
        properties = kind.properties | _NAME
        defaults = {name: each.default for name, each in properties.items()}
        arguments = list(arguments)  # type: ignore[assignment]
        first = {}
        for name in list(properties)[: kind.positional]:
            if arguments and (defaults[name] is None or not isinstance(arguments[0], str)):
                first[name], *arguments = arguments  # type: ignore[assignment]
        vars(self).update(function=function, values=dict(defaults))
        for name, value in name_values(function, arguments, defaults | first, named).items():
            if value is None and properties[name].check is not _array:
                raise InputError(f"{function} needs its {name}.")
            setattr(self, name, value)

    @property
    def kind(self) -> Kind:
        return KINDS[self.function]

    @property
    def Class(self) -> str:
        return self.kind.matlab_class

    @property
    def learnables(self) -> list[str]:
        """Their names, in the order of a network's table."""
        return [name for name in self.values if f"{name}Initializer" in self.values]

    @property
    def arguments(self) -> list[Any]:
        """What makes this layer again, but for any function among them."""
        properties, count = self.kind.properties | _NAME, self.kind.positional
        pairs = [
            (name, value)
            for name, value in list(self.values.items())[count:]
            if not callable(value) and not np.array_equal(value, properties[name].default)
        ]
        return [*list(self.values.values())[:count], *(each for pair in pairs for each in pair)]

    def __getattr__(self, name: str) -> Any:
        if name not in (values := vars(self).get("values", {})):
            raise AttributeError(f"This layer has no {name}. It has: {', '.join(values)}.")
        return values[name]

    def __setattr__(self, name: str, value: Any) -> None:
        properties = self.kind.properties | _NAME
        one_of(f"{self.function} property", name, properties)
        self.values[name] = properties[name].check(f"{self.function}'s {name}", value)

    def changed(self, **values: Any) -> "Layer":
        """A copy with these values, which are not checked."""
        layer = copy.copy(self)
        vars(layer)["values"] = self.values | values
        return layer

    def __repr__(self) -> str:
        texts = (
            f"<{size_text(x.shape)}>" if isinstance(x, np.ndarray) else repr(x)
            for x in self.arguments
        )
        return f"{self.function}({', '.join(texts)})"


def layer_function(function: str) -> Callable[..., Layer]:
    """MATLAB's function of this name, with a signature and help made from its `Kind`."""
    kind, parameter = KINDS[function], inspect.Parameter
    parameters, lines = [], []
    for number, (name, each) in enumerate((kind.properties | _NAME).items()):
        if number == kind.positional:
            parameters.append(parameter("options", parameter.VAR_POSITIONAL))
            lines += ["*options", "    Those below, as name, value pairs."]
        is_keyword = number >= kind.positional
        form = parameter.KEYWORD_ONLY if is_keyword else parameter.POSITIONAL_OR_KEYWORD
        default = each.default if is_keyword or each.default else parameter.empty
        parameters.append(parameter(name, form, default=default))
        lines += [name, textwrap.indent(textwrap.fill(each.meaning, 90), "    ")]

    def make(*arguments: Any, **named: Any) -> Layer:
        return Layer(function, *arguments, **named)

    returns = ["Returns", "-------", "layer", "    For a list that `dlnetwork` takes."]
    make.__doc__ = "\n".join([kind.summary, "", "Parameters", "-" * 10, *lines, "", *returns])
    vars(make).update(__signature__=inspect.Signature(parameters), __wrapped__=Layer)
    return make
