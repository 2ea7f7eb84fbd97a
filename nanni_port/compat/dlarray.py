"""``dlarray``, ``dlfeval`` and ``dlgradient``, on torch's autograd."""

import functools
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nanni_port.compat.arrays import as_numeric, size_text
from nanni_port.compat.options import name_values, switch
from nanni_port.engine.devices import arithmetic
from nanni_port.errors import InputError


class Trace(NamedTuple):
    """One call of `dlfeval`."""

    arguments: list[Any]
    passes: dict[Any, Any]  # what `forward` remembers until the call ends


trace: ContextVar[Trace | None] = ContextVar("trace", default=None)

_ORDER = "SCB"
_TORCH_NAMES = {"power": "pow", "equal": "eq", "rint": "round"}  # of NumPy's ufuncs
_JOINS = ("concatenate", "stack", "hstack", "vstack")
# NumPy's other functions that keep a gradient, and those whose results have none.
_DIFFERENTIABLE: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(torch, name) for name in ("sum", "mean", "clip", "where", *_JOINS)},
    **{name: getattr(torch, name) for name in ("reshape", "ravel", "squeeze")},
    "max": torch.amax,
    "min": torch.amin,
    "dot": torch.matmul,
    "norm": torch.linalg.norm,
    "transpose": lambda x, axes=None: x.permute(axes or tuple(range(x.ndim))[::-1]),
}
_CONSTANT = ("shape", "ndim", "size", "round", "argmax", "argmin", "zeros_like", "ones_like")


class DlArray(Tensor):
    """A torch tensor that also mixes with NumPy's arrays and functions, by MATLAB's rules."""

    # Of a network's learnable: its parameter, and how to lay out a tensor of that shape.
    origin: tuple[Tensor, Callable[[Tensor], Tensor]] | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.requires_grad:
            raise InputError(
                "This would lose the gradient of a traced dlarray. Use operators or torch's "
                "functions on it, or extractdata if no gradient is wanted."
            )
        return np.array(extractdata(self), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        twin = getattr(torch, _TORCH_NAMES.get(ufunc.__name__, ufunc.__name__), None)
        if twin and method == "__call__" and not options:
            return _applied(twin, *operands)
        return _in_numpy(getattr(ufunc, method), operands, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        name = function.__name__
        if name in _CONSTANT:
            return function(*untraced(args), **options)
        if name not in _DIFFERENTIABLE or trace.get() is None:
            return _in_numpy(function, args, options)
        if name in _JOINS:
            args = alike(*args[0]), *args[1:]
        elif name == "where":
            args = as_tensor(args[0]).bool(), *alike(*args[1:])
        elif name == "dot":
            args = alike(*args)
        return wrapped(_DIFFERENTIABLE[name](*args, **options))

    def __deepcopy__(self, memo: dict[int, Any]) -> "DlArray":
        return wrapped(self.clone())

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, as_tensor(value).to(self.device, self.dtype))

    def __format__(self, form: str) -> str:
        return format(self.item(), form) if form else repr(self)

    def __repr__(self, **_: Any) -> str:  # type: ignore[override]
        return f"dlarray({np.array2string(extractdata(self), prefix='dlarray(')})"


def _applied(function: Callable[..., Tensor], *operands: Any) -> DlArray:
    return wrapped(function(*alike(*operands)))


def _in_numpy(function: Callable[..., Any], args: Any, options: dict[str, Any]) -> Any:
    args, options = mapped(
        lambda x: np.asarray(x) if isinstance(x, DlArray) else x, (args, options)
    )
    return function(*args, **options)


def _define_operator(name: str, function: Callable[..., Tensor]) -> None:
    for form in (f"__{name}__", f"__i{name}__"):  # as in MATLAB, x += y makes a new array
        setattr(DlArray, form, lambda a, b: _applied(function, a, b))
    setattr(DlArray, f"__r{name}__", lambda a, b: _applied(function, b, a))


for _name in ("add", "sub", "mul", "truediv", "pow", "matmul"):
    _define_operator(_name, getattr(torch, _name.removeprefix("true")))


class Table(list):
    """A network's ``Learnables`` or ``State``, or gradients of them: a list of the values.

    Its columns ``Layer``, ``Parameter`` and ``Value`` are attributes. In a network's own table, an
    assignment to ``Value[i]`` changes the network.
    """

    def __init__(
        self,
        values: Iterable[Any],
        rows: list[tuple[str, str]],
        assign: Callable[[list[Any]], None] | None = None,
    ) -> None:
        super().__init__(values)
        self.rows, self._assign = rows, assign
        self.Layer, self.Parameter = ([row[column] for row in rows] for column in (0, 1))

    @property
    def Value(self) -> "Table":
        return self

    @Value.setter
    def Value(self, values: Iterable[Any]) -> None:
        self[:] = values

    def __getitem__(self, index: Any) -> Any:
        return getattr(self, index) if isinstance(index, str) else super().__getitem__(index)

    def __setitem__(self, index: Any, value: Any) -> None:
        values = list(self)
        values[index] = value
        if self._assign:
            self._assign(values)
        super().__setitem__(slice(None), values)

    def __repr__(self) -> str:
        sizes = (size_text(tuple(np.shape(value))) for value in self)
        lines = [
            ("Layer", "Parameter", "Value"),
            *zip(self.Layer, self.Parameter, sizes, strict=True),
        ]
        return "\n".join("{:<16}{:<18}{}".format(*line) for line in lines)


def dlarray(x: Any, fmt: str = "") -> DlArray:
    """Make an array whose gradient `dlgradient` can take. It shares memory with ``x`` if it can.

    It is a torch tensor. It takes Python's operators, torch's functions, NumPy's element-wise
    functions, and ``np.sum``, ``mean``, ``max``, ``min``, ``clip``, ``where``, ``dot``,
    ``linalg.norm``, ``transpose``, ``reshape`` and ``concatenate``. As in MATLAB, single with
    double gives single.

    Parameters
    ----------
    x : array
        Integers and logicals become singles.
    fmt : str
        A letter for each axis, such as ``"SSCB"``: space, channel or batch. The axes are put in
        that order, with a missing channel or batch as an axis of 1. The letters are not kept.

    Returns
    -------
    dlarray

    Examples
    --------
    >>> dlarray([[1.0, 2.0, 3.0]], "BC").shape
    torch.Size([3, 1])
    """
    tensor = as_tensor(x)
    tensor = tensor if tensor.is_floating_point() else tensor.float()
    if fmt:
        labels = fmt + "".join(label for label in "CB" if label not in fmt)
        sizes = [*tensor.shape, *[1] * len(labels)]
        if fmt.replace("S", "") not in ("", "C", "B", "CB", "BC") or max(sizes[len(fmt) :]) > 1:
            raise InputError(
                f"The format {fmt!r} must give each axis of a {size_text(tuple(tensor.shape))} "
                "array the letter S, C or B, with C and B once at most."
            )
        order = sorted(range(len(labels)), key=lambda axis: _ORDER.index(labels[axis]))
        tensor = tensor.reshape(sizes[: len(labels)]).permute(order)
    return wrapped(tensor)


def extractdata(x: Any) -> np.ndarray:
    """Take the numbers out of a dlarray, without their gradient.

    Parameters
    ----------
    x : dlarray or array

    Returns
    -------
    array
    """
    return x.as_subclass(Tensor).numpy(force=True) if isinstance(x, Tensor) else np.asarray(x)


def dlfeval(fun: Callable[..., Any], *args: Any) -> Any:
    """Call a function in which `dlgradient` can be used.

    Parameters
    ----------
    fun : callable
    *args
        Its arguments. Networks and dlarrays are traced, at any depth of lists and dicts. So are
        the arrays of singles or doubles in a dict, such as the ``fcParams`` that `load` returns.

    Returns
    -------
    What ``fun`` returns, no longer traced.

    Examples
    --------
    >>> dlfeval(lambda x: dlgradient((x**2).sum(), x), dlarray([1.0, 3.0]))
    dlarray([2. 6.])
    """
    if trace.get() is not None:
        return fun(*args)
    token = trace.set(Trace(arguments := [_traced(each) for each in args], {}))
    try:
        with torch.enable_grad(), arithmetic("float32"):
            results = fun(*arguments)
    finally:
        trace.reset(token)
    return mapped(lambda x: wrapped(x.detach()) if isinstance(x, Tensor) else x, results)


def _traced(value: Any, is_field: bool = False) -> Any:
    if isinstance(value, Mapping):
        return {name: _traced(item, True) for name, item in value.items()}
    if is_cell(value):
        return like(value, [_traced(item, is_field) for item in value])
    if is_field and isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size:
        value = dlarray(value)
    if isinstance(value, Tensor) and value.is_floating_point():
        return wrapped(value).detach().requires_grad_()
    return value


def dlgradient(y: Any, *args: Any, **named: Any) -> Any:
    """Differentiate a scalar, inside a function that `dlfeval` calls.

    Parameters
    ----------
    y : dlarray of one element
    *args
        What to differentiate by: traced dlarrays, lists or dicts of them, or ``net.Learnables``.
        Name, value pairs may follow.
    **named
        ``EnableHigherDerivatives`` traces the gradients too. ``RetainData`` does nothing: the trace
        lasts until `dlfeval` ends.

    Returns
    -------
    gradients
        In the form of the argument, or a tuple of them for several. What ``y`` does not depend on
        has a gradient of zeros.
    """
    count = next((i for i, each in enumerate(args) if isinstance(each, str)), len(args))
    defaults = {"EnableHigherDerivatives": False, "RetainData": False}
    options = name_values("dlgradient", args[count:], defaults, named)
    if trace.get() is None:
        raise InputError("dlgradient works only inside a function that dlfeval calls.")
    if not (isinstance(y, Tensor) and y.requires_grad):
        raise InputError(
            "The value to differentiate is not a traced dlarray. Compute it from the arguments of "
            "dlfeval, without extractdata or float, and with np.maximum in place of Python's max."
        )
    if y.numel() != 1:
        raise InputError(
            f"The value to differentiate must be a scalar, not {size_text(tuple(y.shape))}. "
            "Reduce it with .sum() or .mean()."
        )
    sources: list[Tensor] = []

    def collect(x: Any) -> None:
        if not (isinstance(x, Tensor) and x.requires_grad):
            raise InputError(
                f"dlgradient cannot differentiate by a {type(x).__name__} that is not traced. Give "
                "it net.Learnables, or dlarrays that were passed to dlfeval."
            )
        sources.append(origin[0] if (origin := getattr(x, "origin", None)) else x)

    mapped(collect, args[:count])
    is_traced = switch("EnableHigherDerivatives", options["EnableHigherDerivatives"])
    with torch._C.DisableTorchFunctionSubclass():
        found = iter(torch.autograd.grad(y, sources, None, True, is_traced, materialize_grads=True))

    def laid_out(x: Any) -> DlArray:
        gradient = next(found)
        return wrapped(origin[1](gradient) if (origin := getattr(x, "origin", None)) else gradient)

    gradients = mapped(laid_out, args[:count])
    return gradients[0] if count == 1 else gradients


def is_cell(value: Any) -> bool:
    """Whether ``value`` is a list or a tuple of arrays or containers, and not of plain numbers."""
    return isinstance(value, list | tuple) and any(
        isinstance(item, np.ndarray | Tensor | Mapping) or is_cell(item) for item in value
    )


def like(cell: Any, values: Iterable[Any]) -> Any:
    """``values`` in a container of the same kind as ``cell``."""
    if isinstance(cell, Table):
        return Table(values, cell.rows)
    return getattr(cell, "_make", type(cell))(values)


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """``value``, with ``function`` applied to everything in its lists, tuples and dicts."""
    if isinstance(value, Mapping):
        return {name: mapped(function, item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return like(value, [mapped(function, item) for item in value])
    return function(value)


def untraced(value: Any) -> Any:
    """``value``, with every dlarray in it as a NumPy array."""
    return mapped(lambda x: extractdata(x) if isinstance(x, Tensor) else x, value)


def wrapped(tensor: Tensor) -> DlArray:
    return tensor.as_subclass(DlArray)


def as_tensor(value: Any) -> Tensor:
    """A plain tensor that keeps any gradient. It is a copy only if torch needs one."""
    if isinstance(value, Tensor):
        return value.as_subclass(Tensor)
    array = as_numeric(value, "A dlarray")
    is_usable = array.flags.writeable and min(array.strides, default=0) >= 0
    return torch.from_numpy(array if is_usable else array.copy())


def alike(*values: Any) -> list[Tensor]:
    """As tensors that mix: single if any is, or else double; and on the GPU if any is."""
    tensors = [as_tensor(value) for value in values]
    is_single = any(tensor.dtype == torch.float32 for tensor in tensors)
    dtype = torch.float32 if is_single else torch.float64
    device = next((tensor.device for tensor in tensors if not tensor.is_cpu), "cpu")
    return [tensor.to(device, dtype) for tensor in tensors]


def operation[F: Callable[..., Any]](function: F) -> F:
    """Let a function that returns a tensor give a dlarray, or an array if it is given none."""

    @functools.wraps(function)
    def call(*args: Any, **named: Any) -> Any:
        result = function(*args, **named)
        has_dlarray = any(isinstance(each, Tensor) for each in (*args, *named.values()))
        return wrapped(result) if has_dlarray else extractdata(result)

    return call  # type: ignore[return-value]
