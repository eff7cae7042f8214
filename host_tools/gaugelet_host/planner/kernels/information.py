"""What each point tells of the pose, and the variance that a sum of such terms leaves.

A symmetric 6 × 6 matrix is packed into 21 rows, and each column is a point or a layout, so that
the loops run along the columns in vector registers. A point's terms are C'Σ⁻¹C for a weighted fit,
and C'C followed by C'ΣC for an unweighted one, with C = [−[p]× | I].
"""

import numpy as np

from gaugelet.gauges.tracker.noise import directions, variances
from gaugelet.kernels.jit import fusing_kernel, kernel
from gaugelet.kernels.scratch import scratch
from gaugelet.kernels.small_algebra import Triple, cross, dot
from gaugelet.records import Floats, Integers

PACKED, LANES = 21, 64
UPPER = np.triu_indices(6)
PLACE = np.zeros((6, 6), np.int64)  # of each entry among the packed rows
PLACE[UPPER] = PLACE[UPPER[::-1]] = np.arange(PACKED)


@kernel
def fill_terms(
    errors: Triple, extra_mm2: float, points: Floats, centre: Triple, axes: Floats, terms: Floats
) -> None:
    """For turns about the rows of `axes` through `centre`, all relative to the instrument."""
    row = scratch(6, np.float64)
    for i in range(len(points)):
        point = points[i, 0], points[i, 1], points[i, 2]
        lever = point[0] - centre[0], point[1] - centre[1], point[2] - centre[2]
        sizes, units = variances(errors, point), directions(point)
        for k in range(3):
            moment, variance = cross(lever, units[k]), sizes[k] + extra_mm2
            for a in range(3):
                row[a], row[3 + a] = dot(moment, (axes[a, 0], axes[a, 1], axes[a, 2])), units[k][a]
            weight = 1 / variance if len(terms) == PACKED else 1.0
            for a in range(6):
                for b in range(a, 6):
                    terms[PLACE[a, b], i] += weight * row[a] * row[b]
                    if len(terms) > PACKED:
                        terms[PACKED + PLACE[a, b], i] += variance * row[a] * row[b]


@fusing_kernel
def _sweep(sums: Floats) -> None:
    """Turn the first matrix of each lane into minus its inverse, by the sweep operator."""
    pivot, factor = scratch(LANES, np.float64), scratch(LANES, np.float64)
    for k in range(6):
        diagonal = sums[PLACE[k, k]]
        for lane in range(LANES):
            pivot[lane] = 1 / diagonal[lane]
            diagonal[lane] = -pivot[lane]
        for i in range(6):
            if i != k:
                edge = sums[PLACE[i, k]]
                for lane in range(LANES):
                    factor[lane] = edge[lane] * pivot[lane]
                for j in range(i, 6):
                    if j != k:
                        entry, other = sums[PLACE[i, j]], sums[PLACE[j, k]]
                        for lane in range(LANES):
                            entry[lane] -= factor[lane] * other[lane]
                for lane in range(LANES):
                    edge[lane] = factor[lane]


@fusing_kernel
def pose_variances(sums: Floats, diagonal: Floats) -> None:
    """The diagonal of Q in each lane: of M⁻¹, or of G⁻¹ B G⁻¹. Spoils `sums`."""
    _sweep(sums)
    for k in range(6):
        variance = diagonal[k]
        if len(sums) == PACKED:
            inverse = sums[PLACE[k, k]]
            for lane in range(LANES):
                variance[lane] = -inverse[lane]
            continue
        for lane in range(LANES):
            variance[lane] = 0.0
        for i in range(6):
            for j in range(i, 6):
                left, right = sums[PLACE[k, i]], sums[PLACE[k, j]]
                middle, times = sums[PACKED + PLACE[i, j]], 1.0 if i == j else 2.0
                for lane in range(LANES):
                    variance[lane] += times * left[lane] * middle[lane] * right[lane]


@kernel
def _fill_layout_variances(by_point: Floats, layouts: Integers, found: Floats) -> None:
    sums, diagonal = scratch((PACKED, LANES), np.float64), scratch((6, LANES), np.float64)
    total = scratch(PACKED, np.float64)
    for start in range(0, len(layouts), LANES):
        for lane in range(LANES):
            layout = layouts[min(start + lane, len(layouts) - 1)]
            total[:] = 0.0
            for point in layout:
                terms = by_point[point]
                for place in range(PACKED):
                    total[place] += terms[place]
            for place in range(PACKED):
                sums[place, lane] = total[place]
        pose_variances(sums, diagonal)
        for lane in range(min(LANES, len(layouts) - start)):
            for k in range(6):
                found[start + lane, k] = diagonal[k, lane]


def layout_variances(terms: Floats, layouts: Integers) -> Floats:
    """The diagonal of a weighted fit's Q for each row of point numbers."""
    found = np.empty((len(layouts), 6))
    _fill_layout_variances(np.ascontiguousarray(terms.T), layouts, found)
    return found
