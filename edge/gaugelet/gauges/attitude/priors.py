"""What the filter takes for granted before its first fix: one tuning, for any MEMS gyro."""

import numpy as np

from gaugelet.gauges.attitude.noise import first_belief
from gaugelet.gauges.attitude.parameters import NO_ROTATION, AttitudeParameters
from gaugelet.gauges.attitude.state import DRIFT, LOST, NODE, OFFSET, STATE
from gaugelet.records import Rows

# Standard deviations. judging.py widens those of the gain if the fixes call for it.
_BIAS_RAD_S, _SCALE, _MISALIGNMENT = 0.05, 0.003, 0.004
_OFFSET_S, _TRAINED_OFFSET_S = 0.05, 0.005
_SHAPE_S2 = 7e-6  # about step² / 12, by which samples differ from means over their step
_DRIFT, _LIVE_DRIFT = 1.5e-5, 4e-6  # a station takes out what arrival times show of it
_GAIN = np.where(np.eye(3), _SCALE, _MISALIGNMENT).ravel()
_PRIOR = np.r_[[LOST**0.5] * 3, [_BIAS_RAD_S] * 3, _GAIN, _OFFSET_S, _SHAPE_S2, _DRIFT] ** 2
# And how far each wanders in a second.
_WANDER = np.r_[[0.0] * 3, [3e-5] * 3, [1e-5] * 9, 1e-5, 0.0, 3e-7] ** 2

_UNTRAINED_BELIEF, _TRAINED_BELIEF = first_belief(1.5), first_belief(0.7)


def first_state(parameters: AttitudeParameters, from_files: bool = True) -> tuple[Rows, Rows]:
    """The state, and two nodes: the anchor, and what a restart goes back to."""
    states, nodes = np.zeros(1, STATE), np.zeros(2, NODE)
    states["wander"], states["stray_s"] = _WANDER, np.nan
    states["fix_s"] = states["jump_s"] = states["strike_s"] = -np.inf
    states["belief"] = _TRAINED_BELIEF if parameters.camera.noise_deg else _UNTRAINED_BELIEF
    states["camera_factor"] = states["gyro_factor"] = states["interval_s"] = 1.0
    states["allowed_factor"] = 2.0
    nodes["q"], nodes["gain"], nodes["covariance"] = NO_ROTATION, np.eye(3), np.diag(_PRIOR)
    if not from_files:
        nodes["covariance"][:, DRIFT, DRIFT] = _LIVE_DRIFT**2
    if imu := parameters.imu:
        nodes["gain"], nodes["bias"], states["turns_seen"] = (
            imu.gain,
            imu.bias_rad_s,
            imu.turns_seen,
        )
        nodes["shape_s2"] = imu.shape_s2
        if from_files:  # whose clocks are those of the training files
            nodes["offset_s"] = imu.offset_s
            nodes[0]["covariance"][OFFSET, OFFSET] = _TRAINED_OFFSET_S**2
    return states, nodes
