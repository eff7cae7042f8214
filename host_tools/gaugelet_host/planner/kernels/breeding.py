"""The loops of the paper's genetic search. A layout is a row of rising candidate numbers."""

import math

import numpy as np

from gaugelet.kernels.jit import fusing_kernel, kernel
from gaugelet.kernels.scratch import scratch
from gaugelet.kernels.small_algebra import lower
from gaugelet.records import Floats, Integers

MOST_POINTS = 15


@kernel
def mutate(layouts: Integers, slots: Integers, newcomers: Integers) -> None:
    """Replace one point of each layout, unless it already has the newcomer."""
    for i in range(len(layouts)):
        layout, at, newcomer, known = layouts[i], slots[i], newcomers[i], False
        for point in layout:
            known |= point == newcomer
        if known:
            continue
        while at > 0 and layout[at - 1] > newcomer:
            layout[at], at = layout[at - 1], at - 1
        while at + 1 < len(layout) and layout[at + 1] < newcomer:
            layout[at], at = layout[at + 1], at + 1
        layout[at] = newcomer


@fusing_kernel
def describe(
    layouts: Integers, xyz: Floats, polar: Floats, spacing: float, inputs: Floats, traits: Floats
) -> None:
    """Fill a network's inputs, and rows of unevenness, mean range and points that are too close."""
    points, nearest = scratch((3, MOST_POINTS), np.float64), scratch(MOST_POINTS, np.float64)
    count = layouts.shape[1]
    for i in range(len(layouts)):
        for a in range(count):
            nearest[a] = math.inf
            for k in range(3):
                points[k, a], inputs[i, 3 * a + k] = xyz[layouts[i, a], k], polar[layouts[i, a], k]
            for b in range(a):
                x, y = points[0, a] - points[0, b], points[1, a] - points[1, b]
                square = x * x + y * y + (points[2, a] - points[2, b]) ** 2
                nearest[a], nearest[b] = lower(nearest[a], square), lower(nearest[b], square)
        total = squares = ranges = crowded = 0.0
        for a in range(count):
            total, squares = total + math.sqrt(nearest[a]), squares + nearest[a]
            ranges, crowded = ranges + inputs[i, 3 * a], crowded + (nearest[a] < spacing * spacing)
        # The coefficient of variation of the distances to the nearest neighbour.
        traits[0, i] = math.sqrt(abs(count * squares / (total * total + 1e-300) - 1))
        traits[1, i], traits[2, i] = ranges / count, crowded
