"""The same rotations for whole arrays, a row each."""

import numpy as np

from gaugelet.kernels import rotations
from gaugelet.kernels.arguments import as_floats
from gaugelet.kernels.jit import fusing_kernel
from gaugelet.kernels.rotations import quaternion_at
from gaugelet.records import Floats

_CONJUGATE = np.array([1.0, -1.0, -1.0, -1.0])


@fusing_kernel
def _put(row: Floats, values: tuple[float, ...]) -> None:
    for i, value in enumerate(values):
        row[i] = value


@fusing_kernel
def _products(a: Floats, b: Floats, result: Floats) -> None:
    for i in range(len(result)):
        first, second = quaternion_at(a[i % len(a)]), quaternion_at(b[i % len(b)])
        _put(result[i], rotations.product(first, second))


@fusing_kernel
def _quaternions(triples: Floats, are_angles: bool, result: Floats) -> None:
    for i in range(len(result)):
        x, y, z = triples[i, 0], triples[i, 1], triples[i, 2]
        q = rotations.from_angles(x, y, z) if are_angles else rotations.from_vector((x, y, z))
        _put(result[i], q)


@fusing_kernel
def _triples(q: Floats, as_angles: bool, result: Floats) -> None:
    for i in range(len(result)):
        one = quaternion_at(q[i])
        _put(result[i], rotations.to_angles(one) if as_angles else rotations.to_vector(one))


def _table(rows: Floats, width: int) -> Floats:
    return as_floats(rows, "rotations").reshape(-1, width)


def products(a: Floats, b: Floats) -> Floats:
    """Either may be a single quaternion."""
    a, b = _table(a, 4), _table(b, 4)
    result = np.empty(np.broadcast_shapes(a.shape, b.shape))
    _products(a, b, result)
    return result


def inverses(q: Floats) -> Floats:
    return q * _CONJUGATE


def from_angles(angles_deg: Floats) -> Floats:
    _quaternions(angles := _table(angles_deg, 3), True, result := np.empty((len(angles), 4)))
    return result


def from_vectors(turns: Floats) -> Floats:
    _quaternions(turns := _table(turns, 3), False, result := np.empty((len(turns), 4)))
    return result


def to_angles(q: Floats) -> Floats:
    _triples(q := _table(q, 4), True, result := np.empty((len(q), 3)))
    return result


def to_vectors(q: Floats) -> Floats:
    _triples(q := _table(q, 4), False, result := np.empty((len(q), 3)))
    return result
