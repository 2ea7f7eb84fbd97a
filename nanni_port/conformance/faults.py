"""Plausible mistakes, planted one at a time in the port's own source, that the suite must catch."""

import inspect
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple

from nanni_port.compat.imresize import axis_taps
from nanni_port.conformance.comparison import Row
from nanni_port.conformance.setting import Setting
from nanni_port.conformance.suite import CASES


class Fault(NamedTuple):
    place: str  # module:function, below nanni_port
    right: str
    wrong: str
    case: str  # one of the cases that catch it


_EPSILON = "engine.adam:adam_step", "size, epsilon,", "size, epsilon * correction,"
_FLATTEN = "engine.operations:flatten", ".transpose(2, 3)", ""
_BIAS_FIRST = (
    "compat.dlnetwork:assemble",
    "in wanted:",
    "in [wanted[i ^ 1] for i in range(len(wanted))]:",
)

FAULTS = {
    "torch's flatten order": Fault(
        "engine.backends.cpu.prediction:predict",
        "transpose(0, 3, 2, 1)",
        "transpose(0, 3, 1, 2)",
        "NN3, grey",
    ),
    "torch's flatten order in training": Fault(*_FLATTEN, "step"),
    "torch's Adam epsilon": Fault(*_EPSILON, "step"),
    "torch's Adam epsilon, against MATLAB's training": Fault(*_EPSILON, "external Adam"),
    "torch's Adam epsilon, with no file": Fault(*_EPSILON, "from MATLAB's seed"),
    "torch's flatten order, against MATLAB's losses": Fault(*_FLATTEN, "external Adam"),
    "torch's flatten order, against MATLAB's labels": Fault(*_FLATTEN, "external labels"),
    "a tie's gradient goes to all its elements": Fault(
        "engine.operations:Operation.forward",
        "functional.max_pool2d(self._padded(x, -math.inf), layer.size, layer.stride)",
        "(top := functional.max_pool2d(x.detach(), 2)) + 4 * functional.avg_pool2d("
        "(x - x.detach()) * (x == functional.pad(functional.interpolate(top, scale_factor=2), "
        "(0, x.shape[3] % 2, 0, x.shape[2] % 2))), 2)",
        "external ties",
    ),
    "each bias drawn before its weights": Fault(*_BIAS_FIRST, "external narrow-normal"),
    "each bias drawn before its weights, with no file": Fault(*_BIAS_FIRST, "from MATLAB's seed"),
    "fullyconnect's weights transposed": Fault(
        "compat.dl_operations:fullyconnect",
        "1), weights,",
        "1), weights.T.reshape(weights.shape),",
        "external fullyconnect",
    ),
    "the odd pixel of same padding goes first": Fault(
        "engine.chain:Layer.padding_for",
        "(total // 2, total - total // 2)",
        "(total - total // 2, total // 2)",
        "formulas",
    ),
    "β₂ of 0.999": Fault(
        "toolbox.train_siamese:train_siamese",
        "grad_decay, grad_decay_sq)",
        "grad_decay, 0.999)",
        "driver: raw, grey",
    ),
    "a leak of 0.02": Fault("engine.layers:blocks_of", "* layer.number", "* 0.02", "NN2, grey"),
    "no sigmoid on embeddings": Fault("engine.projection:embed", "head.sigmoid(", "(", "NN3, grey"),
    "28 levels": Fault("toolbox.hasc.get_entropy_mi:levels_of", " | 1", "", "binaries"),
    "natural logarithms": Fault(
        "toolbox.hasc.get_entropy_mi:informations", " / math.log(2)", "", "binaries"
    ),
    "the sign of Iy": Fault(
        "toolbox.hasc.get_features:_fill", "above[c] - below[c]", "below[c] - above[c]", "features"
    ),
    "no rounding between resize passes": Fault(
        "compat.imresize:resample",
        "_resample_axis(values, axis, taps)\n",
        "_resample_axis(values.astype(float), axis, taps)\n"
        "    if image.dtype == np.uint8:\n"
        "        values = np.floor(values.clip(0, 255) + 0.5).astype(np.uint8)\n",
        "builtins",
    ),
    "replicated edges": Fault(
        "compat.imresize:axis_taps",
        "np.minimum(folded, 2 * length - 1 - folded)",
        "(pixels.astype(np.int64) - 1).clip(0, length - 1)",
        "builtins",
    ),
    "swapped mosaic tiles": Fault(
        "toolbox.hasc.hasc_image:hasc_image",
        "result[at] = resample(mosaic,",
        "result[at] = resample(np.roll(mosaic, width, axis=1),",
        "hasc",
    ),
    "prototypes in another order": Fault(
        "toolbox.get_dissimilarity_space:get_dissimilarity_space",
        "np.concatenate(classes)",
        "np.concatenate(classes[::-1])",
        "NN3, grey",
    ),
    "nearest takes the earlier pixel": Fault(
        "compat.interpolation:_box",
        "(offset >= -0.5) & (offset < 0.5)",
        "(offset > -0.5) & (offset <= 0.5)",
        "builtins",
    ),
    "scikit-learn's sign for the SVM's offset": Fault(
        "compat.libsvm:_trained", "_column(rho)", "_column(-rho)", "LibSVM calls"
    ),
    "SVM labels in sorted order": Fault(
        "compat.libsvm:_classes", "list(dict.fromkeys(", "sorted(set(", "LibSVM calls"
    ),
    "one extra random draw": Fault(
        "toolbox.get_siamese_batch:draw_pairs",
        "    _draw(",
        "    current(stream).rand()\n    _draw(",
        "arrays",
    ),
}


def failures_under(fault: Fault, setting: Setting) -> list[Row]:
    """The first comparison that catches the fault, or none."""
    with planted(fault):
        return list(islice((row for row in CASES[fault.case].run(setting) if not row.passed), 1))


@contextmanager
def planted(fault: Fault) -> Iterator[None]:
    """Recompile one function from altered source. No file changes."""
    module_name, _, path = fault.place.partition(":")
    module = found = import_module(f"nanni_port.{module_name}")
    for name in path.split("."):
        found = getattr(found, name)
    function: Any = inspect.unwrap(found)  # type: ignore[arg-type]
    source = textwrap.dedent(inspect.getsource(function))
    if source.count(fault.right) != 1:
        raise LookupError(f"{fault.place} no longer holds {fault.right!r} exactly once.")
    made: dict[str, Any] = {}
    exec(source.replace(fault.right, fault.wrong), vars(module), made)

    # A numba kernel is replaced whole. Any other function may have been imported elsewhere.
    change = (
        (module, name, made[name])
        if hasattr(found, "py_func")
        else (function, "__code__", inspect.unwrap(made[name]).__code__)
    )
    before = getattr(*change[:2])
    try:
        axis_taps.cache_clear()
        setattr(*change)
        yield
    finally:
        setattr(change[0], change[1], before)
        axis_taps.cache_clear()
