"""A serial chain as fixed transforms between joints that turn about, or slide along, their z."""

import math
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from gaugelet.gauges.arm.parameters import Geometry
from gaugelet.kernels.jit import fusing_kernel
from gaugelet.records import Floats

X, Y, Z, ORIGIN = range(4)  # rows of a frame: its three axes and its origin


class Motion(NamedTuple):
    """A turn about, or a move along, one axis."""

    name: str
    turns: bool
    axis: int
    amount: float  # in degrees or mm

    def matrix(self) -> Floats:
        matrix = np.eye(4)
        if self.turns:
            cos, sin = math.cos(math.radians(self.amount)), math.sin(math.radians(self.amount))
            a, b = (self.axis + 1) % 3, (self.axis + 2) % 3
            matrix[a, a], matrix[a, b], matrix[b, a], matrix[b, b] = cos, -sin, sin, cos
        else:
            matrix[self.axis, 3] = self.amount
        return matrix


def segments(geometry: Geometry) -> Iterator[list[Motion]]:
    """The motions before each joint, then those from the last joint to the tip."""
    pending: list[Motion] = []
    for joint, link in enumerate(geometry.links, start=1):
        a, alpha = (
            Motion(f"a{joint}", False, X, link.a_mm),
            Motion(f"alpha{joint}", True, X, link.alpha_deg),
        )
        d, theta = (
            Motion(f"d{joint}", False, Z, link.d_mm),
            Motion(f"theta{joint}", True, Z, link.theta_deg),
        )
        beta = Motion(f"beta{joint}", True, Y, link.beta_deg)
        if geometry.convention == "modified":
            yield [a, alpha, beta, theta, d]
        else:
            yield pending
            pending = [theta, d, a, alpha, beta]
    tool = [
        Motion(f"tool {name}", False, axis, geometry.tool_mm[axis])
        for axis, name in enumerate("xyz")
    ]
    yield pending + tool


def base_matrix(geometry: Geometry) -> Floats:
    return np.vstack([geometry.base, [0, 0, 0, 1]])


def fixed_frames(geometry: Geometry) -> Floats:
    """Each segment's end frame within its start frame, shaped (joints + 1, 4, 3)."""
    ends = [
        reduce(np.matmul, map(Motion.matrix, motions), np.eye(4)) for motions in segments(geometry)
    ]
    ends[0] = base_matrix(geometry) @ ends[0]
    return np.array(ends)[:, :3].transpose(0, 2, 1).copy()


def outline(geometry: Geometry, readings: Floats) -> Floats:
    """The base, each joint and the tip, for a drawing."""
    frame, places = np.eye(4), [base_matrix(geometry)[:3, 3]]
    for joint, fixed in enumerate(fixed_frames(geometry)):
        frame = frame @ np.vstack((fixed.T, [0, 0, 0, 1]))
        places.append(frame[:3, 3])
        if joint < len(readings):
            move, slides = np.eye(4), geometry.links[joint].prismatic
            angle, move[2, 3] = (
                (0.0, readings[joint]) if slides else (np.radians(readings[joint]), 0.0)
            )
            move[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
            frame = frame @ move
    return np.array(places)


@fusing_kernel
def advance(
    count: int,
    fixed: Floats,
    cos: Floats,
    sin: Floats,
    slide: Floats,
    before: Floats,
    after: Floats,
) -> None:
    """Carry frames shaped (4, 3, poses) through a fixed segment, then a turn and a slide."""
    xx, xy, xz, yx, yy, yz = (
        fixed[X, 0],
        fixed[X, 1],
        fixed[X, 2],
        fixed[Y, 0],
        fixed[Y, 1],
        fixed[Y, 2],
    )
    zx, zy, zz = fixed[Z, 0], fixed[Z, 1], fixed[Z, 2]
    ox, oy, oz = fixed[ORIGIN, 0], fixed[ORIGIN, 1], fixed[ORIGIN, 2]
    for side in range(3):  # the three world coordinates do not mix
        x, y, z, origin = before[X][side], before[Y][side], before[Z][side], before[ORIGIN][side]
        new_x, new_y, new_z, new_origin = (
            after[X][side],
            after[Y][side],
            after[Z][side],
            after[ORIGIN][side],
        )
        for i in range(count):
            along_x, along_y = xx * x[i] + xy * y[i] + xz * z[i], yx * x[i] + yy * y[i] + yz * z[i]
            new_x[i], new_y[i] = (
                cos[i] * along_x + sin[i] * along_y,
                cos[i] * along_y - sin[i] * along_x,
            )
        for i in range(count):
            axis = zx * x[i] + zy * y[i] + zz * z[i]
            new_origin[i] = origin[i] + ox * x[i] + oy * y[i] + oz * z[i] + slide[i] * axis
            new_z[i] = axis
