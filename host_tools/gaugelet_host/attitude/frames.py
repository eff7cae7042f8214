"""The camera against a turntable's truth: how its frames are turned, and its stamps' delay."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from gaugelet.errors import InputError
from gaugelet.gauges.attitude.camera import Fixes, views_of
from gaugelet.gauges.attitude.parameters import Camera
from gaugelet.gauges.attitude.reckoning import longest_step_s
from gaugelet.kernels.interpolation import interpolate
from gaugelet.records import Floats

FEWEST_FIXES = 10
_LONGEST_DELAY_S = 0.5
_SMALL_RAD = np.radians(0.3)  # errors beyond it count less
_MOST_FIXES = 2000  # that the frames are fitted to
_WORST_DEG = 3.0
_NARROW_RAD = 0.1  # RMS, by which an axis of the table moved


class Errors(NamedTuple):
    fixes: Fixes  # those that have a truth
    turns_deg: Floats  # from each to its truth, about the tracker's axes


def _rotations(q: Floats) -> Rotation:
    return Rotation.from_quat(q, scalar_first=True)


def _truth_at(truth: Fixes, t_s: Floats) -> Floats:
    return interpolate(truth.t_s, truth.q, t_s, "slerp", longest_step_s(truth.t_s))


def errors_of(fixes: Fixes, truth: Fixes, camera: Camera) -> Errors:
    true = _truth_at(truth, fixes.t_s - camera.stamp_delay_s)
    known = np.isfinite(true[:, 0])
    if known.sum() < FEWEST_FIXES:
        raise InputError(f"the truth covers {known.sum()} fixes, and {FEWEST_FIXES} are needed")
    fixes = Fixes(*(values[known] for values in fixes))
    seen = _rotations(np.array(camera.to_tracker)) * _rotations(fixes.q)
    seen *= _rotations(np.array(camera.from_target))
    return Errors(fixes, (_rotations(true[known]) * seen.inv()).as_rotvec(degrees=True))


def _without_unseen_twist(
    before: Rotation, after: Rotation, true: Rotation, error_rad: float
) -> tuple[Rotation, Rotation]:
    """About an axis that the table hardly moves, a turn of the camera undoes one of the target.

    The camera's own errors would make both many degrees, which spoils any turn about another axis.
    """
    in_tracker, steadiness, in_table = np.linalg.svd(true.as_matrix().mean(axis=0))
    for outer, steady, inner in zip(in_tracker.T, steadiness, in_table, strict=True):
        q, moved_rad = after.as_quat(canonical=True), np.sqrt(max(1 - steady**2, 0.0))
        twist_rad = 2 * np.arctan2(q[:3] @ inner, q[3])
        if moved_rad < _NARROW_RAD and abs(twist_rad) * moved_rad < error_rad:
            before = Rotation.from_rotvec(twist_rad * outer) * before
            after = after * Rotation.from_rotvec(-twist_rad * inner)
    return before, after


def _fit_frames(fixes: Fixes, truth: Fixes, delay_s: float) -> Camera:
    """truth = to_tracker · fix · from_target, with as little in the last as the motion allows."""
    errors = errors_of(fixes, truth, Camera(stamp_delay_s=delay_s))
    some = slice(None, None, len(errors.turns_deg) // _MOST_FIXES + 1)
    seen = _rotations(errors.fixes.q[some])
    true = Rotation.from_rotvec(errors.turns_deg[some], degrees=True) * seen

    def misses(turns: Floats) -> Floats:
        before, after = Rotation.from_rotvec(turns.reshape(2, 3))
        return np.r_[(true * (before * seen * after).inv()).as_rotvec().ravel(), 1e-3 * turns[3:]]

    # The axes of the turns from pose to pose give a start for any mounting of the target.
    steps = [(r[:-1].inv() * r[1:]).as_rotvec() for r in (seen, true)]
    left, _, right = np.linalg.svd(steps[0].T @ steps[1])
    turned = Rotation.from_matrix(left * [1, 1, np.linalg.det(left @ right)] @ right)
    fits = []
    for after in (Rotation.identity(), turned):
        start = np.r_[(true * (seen * after).inv()).mean().as_rotvec(), after.as_rotvec()]
        fits.append(least_squares(misses, start, loss="soft_l1", f_scale=_SMALL_RAD))
    best = fits[1] if fits[1].cost < fits[0].cost / 2 else fits[0]
    error_rad = 2 * np.median(np.linalg.norm(best.fun[:-3].reshape(-1, 3), axis=1))
    turns = Rotation.from_rotvec(best.x.reshape(2, 3))
    frames = _without_unseen_twist(turns[0], turns[1], true, error_rad)
    before, after = (frame.as_quat(scalar_first=True).tolist() for frame in frames)
    return Camera(to_tracker=tuple(before), from_target=tuple(after), stamp_delay_s=delay_s)


def _rough_delay_s(fixes: Fixes, truth: Fixes) -> float:
    """From the sizes of the turns between fixes, which no frame changes."""
    t_s, q = fixes.t_s[:_MOST_FIXES], fixes.q[:_MOST_FIXES]

    def sizes(q: Floats) -> Floats:
        return np.arccos(np.minimum(abs((q[..., 1:, :] * q[..., :-1, :]).sum(axis=-1)), 1))

    delays_s = np.linspace(-_LONGEST_DELAY_S, _LONGEST_DELAY_S, 201)
    misses = np.fmin(abs(sizes(_truth_at(truth, t_s - delays_s[:, None])) - sizes(q)), 0.05)
    return float(delays_s[(misses.mean(axis=1) * (1 + 0.1 * abs(delays_s))).argmin()])


def _further_delay_s(fixes: Fixes, truth: Fixes, camera: Camera) -> tuple[float, float]:
    """And its uncertainty. A cubic in the view keeps the camera's other errors out of it."""
    fixes, turns_deg = errors_of(fixes, truth, camera)
    ends = [_truth_at(truth, fixes.t_s - camera.stamp_delay_s + s) for s in (-0.01, 0.01)]
    sizes = np.linalg.norm(turns_deg, axis=1)
    kept = np.isfinite(ends[0][:, 0] + ends[1][:, 0]) & (sizes < 5 * np.quantile(sizes, 0.75))
    rates = (_rotations(ends[1][kept]) * _rotations(ends[0][kept]).inv()).as_rotvec(True) / 0.02
    views = views_of(fixes, bool(np.isfinite(fixes.distance_m).all()))[kept]
    terms = combinations_with_replacement([np.ones(len(views)), *views.T], 3)
    cubic = np.column_stack([a * b * c for a, b, c in terms])
    both = np.hstack((rates, turns_deg[kept]))
    fit, _, rank, _ = np.linalg.lstsq(cubic, both, rcond=1e-4)
    rates, turns_deg = np.hsplit(both - cubic @ fit, 2)
    energy, freedom = (rates**2).sum() + 1e-12, max(3 * (len(views) - rank), 1)
    delay_s = (rates * turns_deg).sum() / energy
    return delay_s, float(np.sqrt(((turns_deg - delay_s * rates) ** 2).sum() / freedom / energy))


def align_camera(fixes: Fixes, truth: Fixes) -> Camera:
    camera = _fit_frames(fixes, truth, _rough_delay_s(fixes, truth))
    step_s, u_s = _further_delay_s(fixes, truth, camera)
    delay_s = camera.stamp_delay_s + step_s
    camera = _fit_frames(fixes, truth, float(delay_s) if abs(delay_s) > 4 * u_s else 0.0)
    usual_deg = np.median(np.linalg.norm(errors_of(fixes, truth, camera).turns_deg, axis=1))
    if usual_deg > _WORST_DEG:
        raise InputError(
            f"the fixes are {usual_deg:.0f}° from the truth in any frame; are both of the same "
            "run, on one clock, and from the target to the world?"
        )
    return camera
