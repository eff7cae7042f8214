"""Learning how noisy the camera and the gyro are.

A rival filter runs for each pair of noise levels, on the attitude alone and alike on all axes.
Each is believed as far as it foretells the fixes, and the real filter takes the believed levels.
"""

import math

import numpy as np

from gaugelet.gauges.attitude.state import HYPOTHESES
from gaugelet.kernels.jit import summing_kernel
from gaugelet.kernels.small_algebra import Triple
from gaugelet.records import Floats, Row

# Variances are the nominal ones times 4 to these powers.
_CAMERA_POWER, _GYRO_POWER = np.mgrid[-2.0:6.0, -2.0:4.0].reshape(2, HYPOTHESES)
_CAMERA, _GYRO = 4**_CAMERA_POWER, 4**_GYRO_POWER
_CHANGE = 1e-3  # the chance at each fix that the levels have changed
_FREEDOM = 9  # of Student's t, by which a miss is judged
_NARROWER = 1.1  # its scale fits normal errors best when it is a little below their variance
_DENSITY = math.gamma(6) / math.gamma(4.5) / (_FREEDOM * math.pi) ** 1.5
_WRONG_DENSITY = 0.03 / (4 / 3 * math.pi * math.radians(10) ** 3)  # 3% of fixes, within 10°


def first_belief(camera_spread: float) -> Floats:
    """`camera_spread` is the standard deviation of the camera's power."""
    belief = np.exp(-((_CAMERA_POWER / camera_spread) ** 2 + _GYRO_POWER**2) / 2)
    return belief / belief.sum()


_BACKGROUND = first_belief(2.0)


@summing_kernel
def learn_noise(state: Row, miss: Triple, noise: float, unexplained: float) -> None:
    """`unexplained` is the miss's variance per axis from all but the two noises."""
    belief, offset, variance = state["belief"], state["rival_offset"], state["rival_variance"]
    gyro_noise = state["gyro_noise"]
    total = camera = gyro = 0.0
    for h in range(HYPOTHESES):
        x, y, z = miss[0] - offset[0, h], miss[1] - offset[1, h], miss[2] - offset[2, h]
        own = variance[h] + _GYRO[h] * gyro_noise + unexplained
        weight = 1 / (own + _CAMERA[h] * noise)
        fall = _FREEDOM / (_FREEDOM + _NARROWER * weight * (x * x + y * y + z * z))
        likelihood = _DENSITY * weight * math.sqrt(weight) * (fall * fall * fall) ** 2
        right = likelihood / (likelihood + _WRONG_DENSITY)
        gain = right * own * weight
        # A rival that takes the fix for wrong joins the real filter, so that none can run away.
        offset[0, h] = right * offset[0, h] + gain * x
        offset[1, h] = right * offset[1, h] + gain * y
        offset[2, h] = right * offset[2, h] + gain * z
        variance[h] = own * (1 - gain)
        belief[h] = (belief[h] + _CHANGE * _BACKGROUND[h]) * (likelihood + _WRONG_DENSITY)
        total += belief[h]
        camera += belief[h] * _CAMERA_POWER[h]
        gyro += belief[h] * _GYRO_POWER[h]
    for h in range(HYPOTHESES):
        belief[h] /= total
    state["camera_factor"], state["gyro_factor"] = 4 ** (camera / total), 4 ** (gyro / total)
    state["gyro_noise"] = 0.0


@summing_kernel
def move_rivals(state: Row, correction: Triple) -> None:
    """They are relative to the real filter, which has moved."""
    offset = state["rival_offset"]
    for axis in range(3):
        for h in range(HYPOTHESES):
            offset[axis, h] -= correction[axis]


@summing_kernel
def gather_rivals(state: Row, noise: float) -> None:
    """At a fix that says nothing of the noise, because the attitude was all but unknown."""
    offset = state["rival_offset"]
    for h in range(HYPOTHESES):
        offset[0, h] = offset[1, h] = offset[2, h] = 0.0
        state["rival_variance"][h] = _CAMERA[h] * noise
    state["gyro_noise"] = 0.0
