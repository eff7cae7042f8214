"""The IMU against the camera: its mounting first, then all that the smoother learns."""

from typing import Any

import numpy as np
from msgspec import structs

from gaugelet.errors import InputError
from gaugelet.gauges.attitude.mounting import WIDEST_OFFSET_S, Mounting, find_mounting
from gaugelet.gauges.attitude.parameters import AttitudeParameters, Imu
from gaugelet.gauges.attitude.passes import Pass
from gaugelet.gauges.attitude.recordings import fuse
from gaugelet.gauges.attitude.state import Outcome
from gaugelet.records import Floats, Rows

_WORST_MISFIT, _MOST_REJECTED = 0.4, 0.3


def _tuples(values: Floats) -> Any:
    return tuple(map(_tuples, values)) if values.ndim else float(values)


def mounting_of(t_s: Floats, gyro: Floats, fixes: Rows) -> Mounting:
    mounting = find_mounting(t_s, gyro, fixes["t_s"], fixes["q"])
    if mounting is None:
        raise InputError("the target hardly turned; turn it about two axes, for ten seconds each")
    if mounting.misfit > _WORST_MISFIT:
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
        node = result.log[len(result.log) // 2]
        imu = Imu(
            gain=_tuples(node["gain"]),
            bias_rad_s=_tuples(node["bias"]),
            offset_s=float(node["offset_s"]),
            shape_s2=float(node["shape_s2"]),
        )
        parameters = structs.replace(parameters, imu=imu)
    counts = np.bincount(result.fixes["outcome"], minlength=len(Outcome))
    if counts[Outcome.REJECTED] > _MOST_REJECTED * counts[Outcome.TAKEN]:
        raise InputError(f"the gyro contradicts {counts[Outcome.REJECTED]} of {len(fixes)} fixes")
    # In a direction that the target never turned in, noise adds up to a trace of the others.
    seen, directions = np.linalg.eigh(result.states["turns_seen"][0])
    seen[seen < max(1e-4 * seen[-1], 3.0 * len(fixes))] = 0.0
    return structs.replace(imu, turns_seen=_tuples(directions * seen @ directions.T)), result
