"""The first triangle that each beam from one station meets.

All beams share their origin, so they are what gets indexed, in a grid on each face of a cube about
it. Each triangle is then tested against the beams in the cells that it covers. No tree over the
triangles is built, and the time grows with their number only.
"""

import math

import numpy as np

from gaugelet.kernels.jit import kernel
from gaugelet.kernels.small_algebra import Triple, cross, dot, higher, lower
from gaugelet.records import Floats, Integers, Rows

_SIDE = 104  # cells; all six faces then fit 16 bits, which NumPy sorts by radix
_AT_THE_ORIGIN_MM = 0.1  # a surface that the station stands on hides nothing
_ROUNDING = 1e-14  # edges are widened by this much, so that no beam slips between two triangles
# The cells of one face that a triangle covers.
_PATCH = np.dtype([("triangle", "i4"), ("first", "u2"), ("rows", "u1"), ("width", "u1")])


@kernel
def _facing(point: Triple, face: int) -> Triple:
    """Across the face, up it, and towards it."""
    axis = face // 2
    return point[(axis + 1) % 3], point[(axis + 2) % 3], -point[axis] if face % 2 else point[axis]


@kernel
def _cell(slope: float) -> int:
    return int(lower(higher((slope + 1) * (_SIDE / 2), 0.0), _SIDE - 1.0))


@kernel
def _fill_cells(beams: Floats, cells: Integers) -> None:
    for i in range(len(beams)):
        for face in range(6):
            u, v, depth = _facing((beams[i, 0], beams[i, 1], beams[i, 2]), face)
            if depth > 0 and depth >= abs(u) and depth >= abs(v):
                cells[i] = (face * _SIDE + _cell(u / depth)) * _SIDE + _cell(v / depth)


@kernel
def _covered(a: Triple, b: Triple, c: Triple, axis: int) -> tuple[int, int]:
    """The first and last cell along one axis of a face; the last is lower if there is none."""
    if a[axis] > a[2] and b[axis] > b[2] and c[axis] > c[2]:
        return 0, -1
    if a[axis] < -a[2] and b[axis] < -b[2] and c[axis] < -c[2]:
        return 0, -1
    if lower(a[2], lower(b[2], c[2])) <= 0:
        return 0, _SIDE - 1
    p, q, r = a[axis] / a[2], b[axis] / b[2], c[axis] / c[2]
    return _cell(lower(p, lower(q, r)) - 1e-9), _cell(higher(p, higher(q, r)) + 1e-9)


@kernel
def _minus(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def _corners(triangle: Floats, origin: Triple) -> tuple[Triple, Triple, Triple]:
    return (
        _minus((triangle[0, 0], triangle[0, 1], triangle[0, 2]), origin),
        _minus((triangle[1, 0], triangle[1, 1], triangle[1, 2]), origin),
        _minus((triangle[2, 0], triangle[2, 1], triangle[2, 2]), origin),
    )


@kernel
def _fill_patches(triangles: Floats, origin: Triple, patches: Rows) -> int:
    """Returns their number, which may be more than there was room for."""
    count = 0
    for number in range(len(triangles)):
        a, b, c = _corners(triangles[number], origin)
        for face in range(6):
            p, q, r = _facing(a, face), _facing(b, face), _facing(c, face)
            if higher(p[2], higher(q[2], r[2])) <= 0:
                continue
            (top, bottom), (left, right) = _covered(p, q, r, 0), _covered(p, q, r, 1)
            if top <= bottom and left <= right:
                patch = patches[min(count, len(patches) - 1)]
                patch["triangle"], patch["first"] = number, (face * _SIDE + top) * _SIDE + left
                patch["rows"], patch["width"] = bottom + 1 - top, right + 1 - left
                count += 1
    return count


@kernel
def _meet(
    triangle: Floats, origin: Triple, beams: Floats, number: int, reach: Floats, met: Integers
) -> None:
    a, b, c = _corners(triangle, origin)
    if dot(a, cross(b, c)) < 0:
        b, c = c, b
    # A beam passes through if it is on the inner side of the planes through the three edges.
    first, second, third = cross(b, c), cross(c, a), cross(a, b)
    normal = cross(_minus(b, a), _minus(c, a))
    height, slack = dot(a, normal), _ROUNDING * (dot(a, a) + dot(b, b) + dot(c, c))
    for i in range(len(beams)):
        beam = beams[i, 0], beams[i, 1], beams[i, 2]
        inside = lower(dot(beam, first), lower(dot(beam, second), dot(beam, third)))
        if inside >= -slack and dot(beam, normal) > 100 * slack:
            distance = height / dot(beam, normal)
            if _AT_THE_ORIGIN_MM < distance < reach[i]:
                reach[i], met[i] = distance, number


@kernel
def _cast(
    triangles: Floats,
    origin: Triple,
    patches: Rows,
    beams: Floats,
    starts: Integers,
    reach: Floats,
    met: Integers,
) -> None:
    for i in range(len(patches)):
        patch = patches[i]
        for row in range(patch["rows"]):
            cell, number = patch["first"] + row * _SIDE, patch["triangle"]
            low, high = starts[cell], starts[cell + patch["width"]]
            if low < high:
                _meet(triangles[number], origin, beams[low:high], number, reach[low:], met[low:])


class View:
    """The triangles as seen from one place."""

    def __init__(self, triangles: Floats, origin: Floats) -> None:
        self.origin, self._triangles, self._at = origin, triangles, tuple(origin.tolist())
        patches = np.empty(len(triangles) * 9 // 8 + 1000, _PATCH)
        while (count := _fill_patches(triangles, self._at, patches)) > len(patches):
            patches = np.empty(count, _PATCH)
        self._patches = patches[:count]

    def first_hits(self, beams: Floats) -> tuple[Floats, Integers]:
        """For unit vectors, the distance (infinite for none) and the triangle's number."""
        cells = np.zeros(len(beams), np.uint16)
        _fill_cells(np.ascontiguousarray(beams), cells)
        order = cells.argsort(kind="stable")
        starts = np.r_[0, np.bincount(cells, minlength=6 * _SIDE**2).cumsum()]
        reach, met = np.full(len(beams), math.inf), np.zeros(len(beams), np.int64)
        _cast(self._triangles, self._at, self._patches, beams[order], starts, reach, met)
        reach[order], met[order] = reach.copy(), met.copy()
        return reach, met
