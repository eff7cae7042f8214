"""The paper's method: interpolated camera angles and the IMU's own, through a 6-11-3 network."""

from typing import NamedTuple

import numpy as np

from gaugelet.errors import InputError
from gaugelet.gauges.attitude.parameters import PAPER_NETWORK, AttitudeParameters
from gaugelet.gauges.attitude.reckoning import finite, in_order, longest_step_s, reckon
from gaugelet.gauges.attitude.rows import ROW, VALUES, VERY_UNCERTAIN_DEG
from gaugelet.kernels import rotation_arrays as rotations
from gaugelet.kernels.interpolation import interpolate
from gaugelet.models.folder import Model
from gaugelet.records import Floats, Reason, Rows, status_of
from gaugelet.timing.counters import shortest_step

_STILL_DEG = 0.25  # between two fixes
_MISSED_FIXES = 2.5
_MARGIN = 0.05  # of an input's range in training, and at least _STILL_DEG


class Angles(NamedTuple):
    """At each IMU sample; NaN where there are none."""

    inputs: Floats  # azimuth, pitch and roll by the camera, then by the IMU
    bend_deg: Floats  # how far the IMU's path is from a straight line between the fixes


def _signed(angles_deg: Floats) -> Floats:
    return shortest_step(angles_deg, 360.0)


def near(angles_deg: Floats, others_deg: Floats) -> Floats:
    """The same angles, on the others' side of ±180°."""
    return angles_deg - 360 * np.nan_to_num(np.round((angles_deg - others_deg) / 360))


def paper_angles(t_s: Floats, rates: Floats, fixes: Rows) -> Angles:
    """The IMU's are integrated from where the target last stood still, as in the paper's runs."""
    result = Angles(np.full((len(t_s), 6), np.nan), np.full(len(t_s), np.nan))
    usable = in_order(t_s, rates)
    t_s = t_s[usable]
    if len(t_s) < 2:
        return result
    reckoned = reckon(t_s, rates[usable])
    at_fixes = interpolate(t_s, reckoned, fixes["t_s"], "slerp", longest_step_s(t_s))
    fixes, at_fixes = fixes[known := np.isfinite(at_fixes[:, 0])], at_fixes[known]
    if len(fixes) < 2:
        return result
    fix_s, seen = fixes["t_s"], rotations.to_angles(fixes["q"])
    longest_s = _MISSED_FIXES * float(np.median(np.diff(fix_s)))
    still = abs(_signed(np.diff(seen, axis=0))).max(axis=1) < _STILL_DEG
    gaps = np.r_[0, np.diff(t_s) > longest_step_s(t_s)].cumsum()
    fix_gaps = gaps[t_s.searchsorted(fix_s).clip(max=len(t_s) - 1)]
    starts = np.flatnonzero(np.r_[True, still | (np.diff(fix_gaps) > 0)])
    start = starts[np.maximum(fix_s[starts].searchsorted(t_s, "right") - 1, 0)]
    origins = rotations.products(fixes["q"], rotations.inverses(at_fixes))
    by_imu = rotations.to_angles(rotations.products(origins[start], reckoned))
    by_imu[gaps != fix_gaps[start]] = np.nan
    by_camera = _signed(interpolate(fix_s, seen, t_s, "angle", longest_s))
    result.inputs[usable] = np.hstack((by_camera, near(by_imu, by_camera)))
    straight = rotations.inverses(interpolate(fix_s, at_fixes, t_s, "slerp"))
    bends = rotations.to_vectors(rotations.products(straight, reckoned))
    result.bend_deg[usable] = np.degrees(np.linalg.norm(bends, axis=1))
    return result


def measure_by_paper(
    model: Model, parameters: AttitudeParameters, t_s: Floats, gyro: Floats, fixes: Rows
) -> Rows:
    paper, imu = parameters.paper, parameters.imu
    if paper is None or imu is None or not len(paper.low_deg) == len(paper.high_deg) == 6:
        raise InputError(f"{model.source} has unusable parameters")
    angles = paper_angles(t_s + imu.offset_s, finite(gyro) @ np.transpose(imu.gain), fixes)
    fused = _signed(model.network(PAPER_NETWORK, 6, 3).predict(angles.inputs))
    margin = np.maximum(_MARGIN * np.subtract(paper.high_deg, paper.low_deg), _STILL_DEG)
    beyond = np.maximum(paper.low_deg - angles.inputs, angles.inputs - paper.high_deg)
    u_deg = np.sqrt(paper.u_deg**2 + angles.bend_deg**2 + (beyond[:, :3].clip(0) ** 2).sum(axis=1))
    rows, missing = np.zeros(len(t_s), ROW), np.isnan(fused[:, 0])
    rows["t_s"], u_deg[missing] = t_s, np.nan
    for name, values in zip(
        VALUES, (*rotations.from_angles(fused).T, *fused.T, u_deg), strict=True
    ):
        rows[name] = values
    rows["reason"][(beyond > margin).any(axis=1)] = Reason.OUTSIDE_THE_CALIBRATED_RANGE
    rows["reason"][u_deg >= VERY_UNCERTAIN_DEG] = Reason.VERY_UNCERTAIN
    rows["reason"][missing] = Reason.NO_CAMERA_FIX
    rows["reason"][~in_order(t_s, gyro)] = Reason.TIME_RAN_BACKWARD
    rows["reason"][~np.isfinite(gyro).all(axis=1)] = Reason.NO_GYRO_READING
    rows["status"] = status_of(rows["reason"])
    return rows
