"""Solves on a handful of unknowns. Numba's own need SciPy, which the device does not have."""

import math

from gaugelet.kernels.jit import finite_kernel, fusing_kernel, kernel
from gaugelet.records import Floats

Triple = tuple[float, float, float]

_SINGULAR = 1e-14  # share of a diagonal entry that must be left when its turn comes


@kernel
def invert_positive(matrix: Floats, inverse: Floats) -> bool:
    """Invert the symmetric matrix given by its upper triangle, by Gauss–Jordan sweeps.

    The size is that of `inverse`. Returns False unless the matrix is clearly positive definite.
    """
    size = len(inverse)
    for i in range(size):
        for j in range(i, size):
            inverse[i, j] = inverse[j, i] = matrix[i, j]
    for k in range(size):
        if not inverse[k, k] > _SINGULAR * matrix[k, k]:
            return False
        reciprocal = 1.0 / inverse[k, k]
        inverse[k, k] = 1.0
        for j in range(size):
            inverse[k, j] *= reciprocal
        for i in range(size):
            if i != k:
                factor, inverse[i, k] = inverse[i, k], 0.0
                for j in range(size):
                    inverse[i, j] -= factor * inverse[k, j]
    return True


@finite_kernel
def lower(a: float, b: float) -> float:
    """One instruction, where Numba's min looks out for NaN and keeps a loop from vectorizing."""
    return a if a < b else b


@finite_kernel
def higher(a: float, b: float) -> float:
    return a if a > b else b


@kernel
def length(a: float, b: float) -> float:
    """math.hypot without its guard against overflow, at a tenth of the cost."""
    return math.sqrt(a * a + b * b)


@fusing_kernel
def scaled(a: float, vector: Triple) -> Triple:
    return a * vector[0], a * vector[1], a * vector[2]


@fusing_kernel
def mix(a: float, first: Triple, b: float, second: Triple) -> Triple:
    return a * first[0] + b * second[0], a * first[1] + b * second[1], a * first[2] + b * second[2]


@kernel
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def solve_three(first: Triple, second: Triple, third: Triple, right: Triple) -> Triple:
    """Cramer's rule for the matrix with these columns. A singular one gives infinity or NaN."""
    minors = cross(second, third)
    scale = 1.0 / dot(first, minors)
    return (
        scale * dot(right, minors),
        scale * dot(right, cross(third, first)),
        scale * dot(right, cross(first, second)),
    )


@kernel
def lowest_eigenvector(a: Triple, b: Triple, c: Triple, start: float) -> Triple:
    """For the matrix with rows a, b, c and real eigenvalues, none of them below `start`.

    From there Newton's method climbs to the lowest root of the characteristic cubic.
    """
    trace, determinant = a[0] + b[1] + c[2], dot(a, cross(b, c))
    minors = cross(b, c)[0] + cross(c, a)[1] + cross(a, b)[2]
    root = start
    for _ in range(200):
        value = determinant + root * (root * (trace - root) - minors)
        step = value / (minors + root * (3 * root - 2 * trace))
        if not math.isfinite(step) or not root + step > root:
            break
        root += step
    a, b, c = (a[0] - root, a[1], a[2]), (b[0], b[1] - root, b[2]), (c[0], c[1], c[2] - root)
    best = cross(a, b)
    for other in (cross(b, c), cross(c, a)):
        if dot(other, other) > dot(best, best):
            best = other
    return best
