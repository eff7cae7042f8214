"""The IMU against the camera: its mounting first, then all that the smoother learns."""

from typing import Any

import numpy as np
from msgspec import structs

from gaugelet.errors import InputError
from gaugelet.gauges.attitude.mounting import WIDEST_OFFSET_S, WORST_MISFIT, Mounting, find_mounting
from gaugelet.gauges.attitude.parameters import AttitudeParameters, Imu
from gaugelet.gauges.attitude.passes import Pass
from gaugelet.gauges.attitude.recordings import fuse
from gaugelet.gauges.attitude.state import BIAS, DRIFT, GAIN, OFFSET, SHAPE, Outcome
from gaugelet.records import Floats, Rows

_MOST_REJECTED = 0.3


def _tuples(values: Floats) -> Any:
    return tuple(map(_tuples, values)) if values.ndim else float(values)


def _overall(log: Rows, name: str, errors: slice) -> Any:
    """Each node counts as far as it is sure: after a pause, one run alone may know little."""
    variances = log["covariance"][:, errors, errors].trace(axis1=1, axis2=2)
    return _tuples(np.average(log[name], axis=0, weights=1 / variances))


def mounting_of(t_s: Floats, gyro: Floats, fixes: Rows) -> Mounting:
    mounting = find_mounting(t_s, gyro, fixes["t_s"], fixes["q"])
    if mounting is None:
        raise InputError("the target hardly turned; turn it about two axes, for ten seconds each")
    if mounting.misfit > WORST_MISFIT:
        raise InputError(
            "no mounting of the gyro explains what the camera saw; are both of the same run, with "
            f"clocks within {WIDEST_OFFSET_S:g} s, and the fixes from the target to the world?"
        )
    return mounting


def rough_imu(mounting: Mounting) -> Imu:
    return Imu(gain=_tuples(mounting.gain), offset_s=mounting.offset_s)


def refine_imu(
    parameters: AttitudeParameters, t_s: Floats, gyro: Floats, fixes: Rows
) -> tuple[Imu, Pass]:
    for _ in range(2):  # the first guess may be a few degrees off, which a prior would hold on to
        result = fuse(parameters, t_s, gyro, fixes.copy(), smooth=True)
        imu = Imu(
            gain=_overall(result.log, "gain", slice(GAIN, OFFSET)),
            bias_rad_s=_overall(result.log, "bias", slice(BIAS, GAIN)),
            offset_s=_overall(result.log, "offset_s", slice(OFFSET, SHAPE)),
            shape_s2=_overall(result.log, "shape_s2", slice(SHAPE, DRIFT)),
        )
        parameters = structs.replace(parameters, imu=imu)
    counts = np.bincount(result.fixes["outcome"], minlength=len(Outcome))
    if counts[Outcome.REJECTED] > _MOST_REJECTED * counts[Outcome.TAKEN]:
        raise InputError(f"the gyro contradicts {counts[Outcome.REJECTED]} of {len(fixes)} fixes")
    # In a direction that the target never turned in, noise adds up to a trace of the others.
    seen, directions = np.linalg.eigh(result.states["turns_seen"][0])
    seen[seen < max(1e-4 * seen[-1], 3.0 * len(fixes))] = 0.0
    return structs.replace(imu, turns_seen=_tuples(directions * seen @ directions.T)), result
