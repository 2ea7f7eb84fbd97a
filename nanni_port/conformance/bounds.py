"""Every bound of the suite, each with its reason."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Bound:
    """The largest error allowed in any element of an array."""

    name: str
    reason: str
    absolute: float = 0.0
    of_spread: float = 0.0  # times the reference's largest value minus its smallest
    of_largest: float = 0.0  # times the reference's largest magnitude

    def limit(self, reference: np.ndarray) -> float:
        spread, largest = np.ptp(reference), np.abs(reference).max()
        return float(self.absolute + self.of_spread * spread + self.of_largest * largest)

    @property
    def formula(self) -> str:
        terms = {"": self.absolute, " × spread": self.of_spread, " × largest": self.of_largest}
        return " + ".join(f"{size:g}{unit}" for unit, size in terms.items() if size) or "0"


EXACT = Bound("exact", "Integers, indices, copies of pixels and uniform draws involve no rounding.")
SAME_BITS = Bound("same bits", "The portable arithmetic rounds alike on every CPU that has FMA.")
NORMAL_DRAW = Bound(
    "normal draw",
    "The ziggurat's table is computed from its definition, and matches MATLAB's to 5e-15.",
    absolute=1e-13,
)
DOUBLE = Bound(
    "double",
    "Short sums of doubles on the scale 0–255, added in another order, differ by about 1e-12.",
    absolute=1e-9,
)
DESCRIPTOR = Bound(
    "descriptor",
    "The matrix logarithm magnifies rounding by the covariance's condition number. One pixel in "
    "another bin moves an entropy by 1e-6 or more.",
    absolute=1e-8,
)
EMBEDDING = Bound(
    "float32 embedding",
    "Up to six layers of single-precision sums, the longest of 25,600 terms, on 0–255 pixels.",
    absolute=3e-5,
)
SPACE = Bound(
    "float32 space",
    "A few single-precision steps near 0.5, plus a share of the spread: an untrained space can "
    "span only 2e-5, so a fixed tolerance would pass anything.",
    absolute=3e-7,
    of_spread=2e-4,
)
TRAINING = Bound(
    "float64 training",
    "Adam magnifies the rounding of gradients near zero. In single precision runs drift apart by "
    "0.03 in four steps, which would hide a wrong optimiser, so whole runs are compared in double.",
    absolute=1e-8,
)
DOUBLE_STEP = Bound(
    "float64 step",
    "One pass from a stored state; each array is judged on its own scale, however small.",
    of_largest=1e-12,
)
SINGLE_STEP = Bound(
    "float32 step",
    "One pass in single precision. The two sides of a pair nearly cancel in each gradient.",
    of_largest=5e-5,
)
SINGLE_VALUES = Bound(
    "float32 values",
    "A weight, an average or a loss after a handful of single-precision operations.",
    of_largest=2e-6,
)
LOSSES = Bound(
    "replayed losses",
    "Each loss over MATLAB's. MATLAB sums 32,768 squares in single precision, in its own order.",
    absolute=2e-5,
)
REPLAYED_WEIGHTS = Bound(
    "replayed weights",
    "After 248 steps of Adam in single precision. With torch's epsilon, some are off by 100%.",
    of_largest=1e-3,
)
DRIFTED_WEIGHTS = Bound(
    "drifted weights",
    "After 60 steps through pools and ReLUs, where rounding picks other winners. If a tie's "
    "gradient goes to all its elements, some are off by 100% or more.",
    of_largest=0.05,
)
SOLVER = Bound(
    "same solver",
    "The same steps of LibSVM's solver, on kernel values that it rounds to single precision.",
    absolute=1e-6,
)
SVM_OPTIMUM = Bound(
    "SVM optimum",
    "LibSVM stops when its optimality conditions hold to 1e-3, so two runs that take the samples "
    "in another order end a few times that apart.",
    absolute=5e-3,
)


def printed(decimals: int) -> Bound:
    """For a figure that is known only as it was printed."""
    return Bound(
        f"printed to {decimals} decimals", "Half a unit of the last digit.", 0.5 * 10.0**-decimals
    )
