"""Three numbers as a tuple, which stays in registers."""

import math

from gaugelet.kernels.jit import kernel, summing_kernel
from gaugelet.kernels.small_algebra import Triple, dot
from gaugelet.records import Floats

ZERO = (0.0, 0.0, 0.0)


@kernel
def triple(values: Floats) -> Triple:
    return values[0], values[1], values[2]


@kernel
def put(values: Floats, a: Triple) -> None:
    values[0], values[1], values[2] = a


@kernel
def column(values: Floats, i: int) -> Triple:
    return values[0, i], values[1, i], values[2, i]


@kernel
def put_column(values: Floats, i: int, a: Triple) -> None:
    values[0, i], values[1, i], values[2, i] = a


@summing_kernel
def plus(a: Triple, factor: float, b: Triple) -> Triple:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@kernel
def minus(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def times(factor: float, a: Triple) -> Triple:
    return factor * a[0], factor * a[1], factor * a[2]


@kernel
def norm(a: Triple) -> float:
    return math.sqrt(dot(a, a))


@kernel
def along(axes: Floats, a: Triple) -> Triple:
    """The parts of a vector along the rows of `axes`."""
    return plus(plus(times(a[0], column(axes, 0)), a[1], column(axes, 1)), a[2], column(axes, 2))


@kernel
def from_parts(axes: Floats, parts: Triple) -> Triple:
    return dot(column(axes, 0), parts), dot(column(axes, 1), parts), dot(column(axes, 2), parts)
