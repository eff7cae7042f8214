"""The GUM model of one point: independent errors in range, azimuth and zenith angle."""

import math

import numpy as np

from gaugelet.kernels.jit import kernel
from gaugelet.kernels.small_algebra import Triple, cross, dot, higher, length
from gaugelet.records import Floats

# The model gives no sideways error straight above the instrument, which would be endless weight.
_LEAST_MM = 5e-4


@kernel
def variances(errors: Triple, point: Triple) -> Triple:
    """Along the three `directions`. `errors` are those of an Instrument."""
    distance = math.sqrt(dot(point, point))
    return (
        higher(errors[0] + errors[1] * distance, _LEAST_MM) ** 2,
        higher(errors[2] * length(point[0], point[1]), _LEAST_MM) ** 2,
        higher(errors[2] * distance, _LEAST_MM) ** 2,
    )


@kernel
def directions(point: Triple) -> tuple[Triple, Triple, Triple]:
    """Unit vectors along the beam, across it on the level, and across it upright."""
    x, y, z = point
    distance, level = math.sqrt(dot(point, point)), length(x, y)
    along = (x / distance, y / distance, z / distance) if distance > 0 else (0.0, 0.0, 1.0)
    across = (-y / level, x / level, 0.0) if level > 0 else (0.0, 1.0, 0.0)
    return along, across, cross(across, along)


@kernel
def _add_covariances(errors: Triple, points: Floats, matrices: Floats) -> None:
    for i in range(len(points)):
        point = points[i, 0], points[i, 1], points[i, 2]
        sizes, axes = variances(errors, point), directions(point)
        for k in range(3):
            for row in range(3):
                for column in range(3):
                    matrices[i, row, column] += sizes[k] * axes[k][row] * axes[k][column]


def covariances(errors: Triple, points: Floats) -> Floats:
    """Shaped (points, 3, 3), for points relative to the instrument."""
    matrices = np.zeros((len(points), 3, 3))
    _add_covariances(errors, np.ascontiguousarray(points), matrices)
    return matrices
