"""Gravity, drag and lift from the shape of the flights.

Given a flight's velocity, its acceleration is linear in every force. So each force's effect is
integrated twice, the launch is projected out, and what is left is a linear regression.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, get_args

import numpy as np
from numpy.polynomial import polynomial
from scipy.integrate import cumulative_trapezoid

from gaugelet.errors import InputError
from gaugelet.gauges.throw.parameters import GRAVITY_M_S2, Forces, Up, up_vector
from gaugelet.records import Floats
from gaugelet_host.throw.recordings import FEWEST_SAMPLES, Throw

_ARC_S = 0.7  # longer flights are cut, so that a cubic follows each piece
# The terms, in order: gravity, its tilt either way, drag, lift and swerve.
_USUAL = np.array([GRAVITY_M_S2, 0, 0, 0.02, 0, 0])
_DRAG_SPREADS = (0.0, 0.02, 0.2)  # for none at all, a ball's, and anything's
_ODDS_AGAINST = 3.5  # their log, for each choice beyond standard gravity and a ball's drag
_LEAST_ODDS = 0.05  # of a choice that is worth averaging, against the best


class Arc(NamedTuple):
    throw: int
    t_s: Floats
    xyz_m: Floats
    velocity_m_s: Floats  # smoothed


def arcs_of(pieces: Sequence[tuple[int, Throw]]) -> list[Arc]:
    """`pieces` are free of bounces, and numbered by their throw."""
    arcs = []
    for number, piece in pieces:
        cuts = min(round(np.ptp(piece.t_s) / _ARC_S), len(piece.t_s) // FEWEST_SAMPLES)
        for rows in np.array_split(np.arange(len(piece.t_s)), max(cuts, 1)):
            t_s, xyz_m = piece.part(rows)
            if len(rows) >= FEWEST_SAMPLES:
                cubic = polynomial.polyfit(t_s - t_s.mean(), xyz_m, 3)
                velocity = polynomial.polyval(t_s - t_s.mean(), polynomial.polyder(cubic)).T
                arcs.append(Arc(number, t_s, xyz_m, velocity))
    if not arcs:
        raise InputError(f"no flight has {FEWEST_SAMPLES} samples between impacts")
    return arcs


def typical_acceleration(throws: Sequence[Throw]) -> Floats:
    """The median over stretches short enough that most hold no bounce."""
    found = []
    for t_s, xyz_m in throws:
        cuts = max(min(int(np.ptp(t_s) / 0.2), len(t_s) // FEWEST_SAMPLES), 1)
        for rows in np.array_split(np.arange(len(t_s)), cuts):
            found.append(2 * polynomial.polyfit(t_s[rows] - t_s[rows[0]], xyz_m[rows], 2)[2])
    return np.median(found, axis=0)


def find_up(throws: Sequence[Throw]) -> Up:
    """Drag slows a throw along its path, so the acceleration across the path counts most."""
    pull = typical_acceleration(throws)
    size = float(np.linalg.norm(pull))
    if not 0.5 < size < 60:
        raise InputError(
            f"things fall at {size:.3g} m/s² here, not about 9.81. Are these flights, in metres "
            "and seconds? Other units go in the columns' names, such as x_mm or t_ms"
        )
    ups: tuple[Up, ...] = get_args(Up)
    falls = {up: -float(pull @ up_vector(up)) for up in ups}
    falls["z"] *= 1.5  # the usual choice, where a glider leaves it open
    travel = np.mean([abs(xyz_m[-1] - xyz_m[0]) for _, xyz_m in throws], axis=0)
    level = travel / np.linalg.norm(travel)
    return max(ups, key=lambda up: falls[up] * (1 - 0.7 * abs(level @ up_vector(up))))


def _level_axes(up: Floats) -> tuple[Floats, Floats]:
    return np.roll(up, 1), np.roll(up, 2)


def _terms(velocity: Floats, up: Floats) -> Floats:
    """The acceleration by a unit of each term, shaped (samples, 3, terms)."""
    speed = np.linalg.norm(velocity, axis=1, keepdims=True)
    sideways = np.cross(up, velocity)
    constants = [np.broadcast_to(axis, velocity.shape) for axis in (-up, *_level_axes(up))]
    return np.stack(
        [*constants, -speed * velocity, np.cross(velocity, sideways), speed * sideways], axis=2
    )


def _twice_integrated(t_s: Floats, values: Floats) -> Floats:
    once = cumulative_trapezoid(values, t_s, axis=0, initial=0)
    return cumulative_trapezoid(once, t_s, axis=0, initial=0)


def _without_launch(t_s: Floats, values: Floats) -> Floats:
    line = np.linalg.qr(np.column_stack([np.ones(len(t_s)), t_s - t_s[0]]))[0]
    flat = values.reshape(len(t_s), -1)
    return (flat - line @ (line.T @ flat)).reshape(values.shape)


def bending(arc: Arc, forces: Forces, up: Up) -> Floats:
    """How far the forces have taken the object from a straight line since the arc's start."""
    sizes = [forces.drag_per_m, forces.lift_per_m, forces.swerve_per_m]
    pulls = _terms(arc.velocity_m_s, np.array(up_vector(up)))[..., 3:] @ sizes
    return _twice_integrated(arc.t_s, pulls + forces.constant_m_s2)


def _evidence_of(arcs: Sequence[Arc], up: Floats) -> tuple[Floats, Floats]:
    """The normal equations for the terms less their usual sizes, divided by the noise."""
    designs, rests = [], []
    for arc in arcs:
        effects = _twice_integrated(arc.t_s, _terms(arc.velocity_m_s, up))
        designs.append(_without_launch(arc.t_s, effects).reshape(-1, len(_USUAL)))
        rests.append(_without_launch(arc.t_s, arc.xyz_m - effects @ _USUAL).ravel())
    normals = np.array([design.T @ design for design in designs])
    rights = np.array([design.T @ rest for design, rest in zip(designs, rests, strict=True)])
    squares, sizes = np.array([[rest @ rest, len(rest)] for rest in rests]).T

    kept, ridge = np.ones(len(arcs), bool), 1e-6 * np.eye(len(_USUAL))
    for _ in range(4):  # an arc with an impact in it fits far worse than the others
        found = np.linalg.solve(normals[kept].sum(axis=0) + ridge, rights[kept].sum(axis=0))
        left = (squares - 2 * rights @ found + normals @ found @ found) / sizes
        kept = left <= 12 * np.median(left) + 1e-12
    normal, right = normals[kept].sum(axis=0), rights[kept].sum(axis=0)
    # Errors run together along an arc, so the noise that counts is the scatter between arcs.
    scores = (rights - normals @ found)[kept, :3]
    noise = max((scores**2).sum() / np.trace(normal[:3, :3]), np.median(left), 1e-10)
    return normal / noise, right / noise


class _Fit(NamedTuple):
    evidence: float
    sizes: Floats
    covariance: Floats


def _fit(normal: Floats, right: Floats, groups: tuple[int, ...]) -> _Fit:
    gravity, tilt, drag, lift, swerve = groups
    spreads = np.array(
        [3 * gravity, tilt / 2, tilt / 2, _DRAG_SPREADS[drag], lift / 10, swerve / 10]
    )
    start = np.where(np.arange(len(_USUAL)) == 3, -_USUAL * (drag == 0), 0)
    rest = right - normal @ start
    precision = np.eye(len(_USUAL)) + normal * np.outer(spreads, spreads)
    covariance = np.linalg.inv(precision) * np.outer(spreads, spreads)
    evidence = start @ (right + rest) + rest @ covariance @ rest - np.linalg.slogdet(precision)[1]
    evidence = evidence / 2 - _ODDS_AGAINST * (gravity + tilt + lift + swerve + (drag != 1))
    sizes = _USUAL + start + covariance @ rest
    # A steady sideways pull is a tilted frame or a light wind. More is lift, which turns too.
    tilted = np.hypot(*sizes[1:3]) > 1.5 and abs(np.linalg.norm(sizes[:3]) - GRAVITY_M_S2) > 0.4
    return _Fit(-np.inf if tilted or sizes[3] < 0 else evidence, sizes, covariance)


def fit_forces(arcs: Sequence[Arc], up: Up) -> tuple[Forces, float, float]:
    """The mean of the likely choices of terms, its acceleration's uncertainty on an axis, and the
    steady pull on an axis that the flights hint at beyond it."""
    axis, either = np.array(up_vector(up)), (0, 1)
    normal, right = _evidence_of(arcs, axis)
    fits = [_fit(normal, right, on) for on in product(either, either, (0, 1, 2), either, either)]
    evidence, sizes, covariances = map(np.array, zip(*fits, strict=True))
    weights = np.exp(evidence - evidence.max())
    weights = np.where(weights > _LEAST_ODDS, weights, 0)
    best = np.average(sizes, 0, weights)
    apart = sizes - best
    covariance = np.average(covariances + apart[:, :, None] * apart[:, None], 0, weights)
    terms = _terms(np.concatenate([arc.velocity_m_s[[0, -1]] for arc in arcs]), axis)
    u_m_s2 = float(np.sqrt(np.mean(np.sum(terms @ covariance * terms, axis=2))))
    of_pull = np.linalg.inv(normal[:3, :3])
    pull = of_pull @ (right - normal @ (best - _USUAL))[:3]
    hinted_m_s2 = float(np.sqrt(max(pull @ pull - np.trace(of_pull), 0) / 3))
    x, y, z = (best[:3] @ np.array([-axis, *_level_axes(axis)]) + 0.0).tolist()
    return Forces((x, y, z), *best[3:].tolist()), u_m_s2, hinted_m_s2
