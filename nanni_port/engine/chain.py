"""A network as a chain of layers, and the line of words that spells it.

``"conv10x64 relu pool conv3x128/2+same batchnorm leaky fc256"`` is such a line. The manual's page
on your own network lists the words. None has a comma or a colon, which options use.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from nanni_port.errors import InputError

Shape = tuple[int, int, int]  # channels, height, width

DROPOUT = 0.5
_NUMBERS = {"leaky": 0.01, "dropout": DROPOUT, "batchnorm": 1e-5}  # each word's default
_PLAIN = "normalise relu tanh sigmoid softmax flatten globalpool globalavgpool".split()  # noqa: SIM905
FILLS = {  # besides numbers, with NumPy's name for each
    "conv": {
        "replicate": "edge",
        "symmetric-include-edge": "symmetric",
        "symmetric-exclude-edge": "reflect",
    },
    "avgpool": {"mean": ""},
}

_COUNT, _REAL = r"[1-9]\d*", r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_PAIR = rf"{_COUNT}(?:_{_COUNT})?"
_STEPS = rf"(?:/(?P<stride>{_PAIR}))?(?:\+(?P<padding>same|\d+(?:_\d+|(?:_\d+){{3}})?))?"
_WORDS = [
    rf"(?P<kind>conv)(?P<size>{_PAIR})x(?P<filters>{_COUNT})(?:\*(?P<groups>{_COUNT}))?{_STEPS}"
    rf"(?:~(?P<dilation>{_PAIR}))?(?:@(?P<fill>{'|'.join(FILLS['conv'])}|{_REAL}))?",
    rf"(?P<kind>pool)(?P<size>{_PAIR})?{_STEPS}",
    rf"(?P<kind>avgpool)(?P<size>{_PAIR})?{_STEPS}(?:@(?P<fill>mean))?",
    rf"(?P<kind>fc)(?P<filters>{_COUNT})",
    rf"(?P<kind>{'|'.join(_NUMBERS)})(?P<number>{_REAL})?",
    rf"(?P<kind>{'|'.join(_PLAIN)})",
]


@dataclass(frozen=True)
class Layer:
    """One word. Pairs are (down, across)."""

    kind: str
    filters: int = 0  # of each group; or the outputs of ``fc``
    groups: int = 1
    size: tuple[int, ...] = (1, 1)
    stride: tuple[int, ...] = (1, 1)
    dilation: tuple[int, ...] = (1, 1)
    padding: tuple[int, ...] | None = (0, 0, 0, 0)  # top, bottom, left, right; None is "same"
    fill: str | float = 0.0  # what the padding holds
    number: float = 0.0  # a leak's slope, the share dropped, or batch norm's epsilon

    @property
    def has_window(self) -> bool:
        return self.kind in ("conv", "pool", "avgpool")

    def padding_for(self, shape: Shape) -> tuple[int, ...]:
        """Under "same", an odd pixel goes below or to the right."""
        if self.padding is not None:
            return self.padding
        totals = (
            max(0, (math.ceil(side / step) - 1) * step + reach - side)
            for side, step, reach in zip(shape[1:], self.stride, self._reach, strict=True)
        )
        return tuple(n for total in totals for n in (total // 2, total - total // 2))

    def output_shape(self, shape: Shape) -> Shape:
        channels, height, width = shape
        if self.has_window:
            top, bottom, left, right = self.padding_for(shape)
            height = (height + top + bottom - self._reach[0]) // self.stride[0] + 1
            width = (width + left + right - self._reach[1]) // self.stride[1] + 1
            return self.filters * self.groups or channels, height, width
        if self.kind in ("fc", "flatten"):
            return self.filters or math.prod(shape), 1, 1
        return (channels, 1, 1) if self.kind.startswith("global") else shape

    @property
    def _reach(self) -> list[int]:
        return [(n - 1) * gap + 1 for n, gap in zip(self.size, self.dilation, strict=True)]

    def __str__(self) -> str:
        word, usual_stride = self.kind, self.size
        if self.kind == "fc":
            return f"fc{self.filters}"
        if self.kind in _NUMBERS and self.number != _NUMBERS[self.kind]:
            return f"{word}{self.number!r}"
        if self.kind == "conv":
            word, usual_stride = f"conv{joined(self.size)}x{self.filters}", (1, 1)
        elif self.has_window and self.size != (2, 2):
            word += joined(self.size)
        marks = (
            ("*", self.groups, self.groups > 1),
            ("/", joined(self.stride), self.stride != usual_stride),
            ("+", joined(self.padding) if self.padding else "same", self.padding != (0,) * 4),
            ("~", joined(self.dilation), self.dilation != (1, 1)),
            ("@", self.fill, self.fill),
        )
        return word + "".join(f"{mark}{value}" for mark, value, is_needed in marks if is_needed)


def parse(layers: str) -> list[Layer]:
    """The layers of a line of words.

    >>> spelled(parse("conv3_3x16/1+1_1 pool2/2 leaky0.01 avgpool3_1/1+same"))
    'conv3x16+1 pool leaky avgpool3_1/1+same'
    """
    return [_layer_of(word, layers) for word in layers.split()]


def spelled(chain: Iterable[Layer]) -> str:
    """The shortest line of words for these layers."""
    return " ".join(map(str, chain))


def joined(numbers: Sequence[int]) -> str:
    """Sizes as a word has them: one number if all are the same."""
    return "_".join(map(str, numbers if len(set(numbers)) > 1 else numbers[:1]))


def repeated(numbers: Sequence[int], count: int) -> tuple[int, ...]:
    """Each number in turn, as often as makes ``count`` in all."""
    return tuple(n for n in numbers for _ in range(count // len(numbers)))


def shapes_along(chain: Iterable[Layer], input_shape: Sequence[int]) -> list[Shape]:
    """Of the input, and after each layer."""
    channels, height, width = input_shape
    shapes = [(channels, height, width)]
    for layer in chain:
        if shapes[-1][0] % layer.groups:
            raise InputError(f"{layer} cannot split {shapes[-1][0]} channels into equal groups.")
        shapes.append(layer.output_shape(shapes[-1]))
        if min(shapes[-1]) < 1:
            raise InputError(
                f"Images of {height}×{width} are too small for this network: "
                f"{layer} gets maps of {shapes[-2][1]}×{shapes[-2][2]}."
            )
    return shapes


def _layer_of(word: str, layers: str) -> Layer:
    found = next(filter(None, (re.fullmatch(pattern, word) for pattern in _WORDS)), None)
    if not found:
        raise InputError(f"The layer {word!r} is unknown or out of place in {layers!r}.")
    parts = {name: text for name, text in found.groupdict().items() if text}
    kind, fill = parts["kind"], parts.get("fill", "0")

    def numbers(name: str, default: str, count: int = 2) -> tuple[int, ...]:
        return repeated([*map(int, parts.get(name, default).split("_"))], count)

    number = float(parts.get("number", _NUMBERS.get(kind, 0)))
    if (kind == "dropout" and not 0 <= number < 1) or (kind == "batchnorm" and number <= 0):
        raise InputError(f"The number in the layer {word!r} is out of range.")
    layer = Layer(kind, int(parts.get("filters", 0)), int(parts.get("groups", 1)), number=number)
    if not layer.has_window:
        return layer
    return replace(
        layer,
        size=numbers("size", "2"),
        stride=numbers("stride", "1" if kind == "conv" else parts.get("size", "2")),
        dilation=numbers("dilation", "1"),
        padding=None if parts.get("padding") == "same" else numbers("padding", "0", 4),
        fill=fill if fill in FILLS.get(kind, ()) else float(fill),
    )
