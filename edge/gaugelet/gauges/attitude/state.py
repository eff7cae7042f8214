"""What the filter knows. It is tied to one IMU sample, the anchor, which moves on at each fix."""

from enum import IntEnum

import numpy as np

# The errors that the filter estimates, by their first place in its vectors.
ATTITUDE = 0  # about the world's axes
BIAS = 3  # about the target's
GAIN = 6  # scale and misalignment, 3 × 3 by columns
OFFSET, SHAPE, DRIFT = 15, 16, 17
ERRORS = 18

FEATURES = 8  # on which the uncertainty between fixes depends; see doubt.py
HYPOTHESES = 48  # about the noise; see noise.py
LOST = 4.0  # rad², the variance of an attitude that could be anything

NODE = np.dtype(
    [
        ("sample", np.int64),  # in the track
        ("q", np.float64, 4),
        ("gain", np.float64, (3, 3)),  # rate = gain · reading + bias
        ("bias", np.float64, 3),
        ("offset_s", np.float64),  # the camera's clock minus the IMU's
        ("drift", np.float64),  # of that offset
        ("shape_s2", np.float64),  # the gyro's response: rate + shape × its second derivative
        ("covariance", np.float64, (ERRORS, ERRORS)),
        # How this anchor follows from the one before, which the smoother retraces:
        ("sensitivity", np.float64, (OFFSET - BIAS, 3)),  # of attitude to bias and gain
        ("elapsed_s", np.float64),
        ("added", np.float64, ERRORS),  # variances
        ("correction", np.float64, ERRORS),
        ("outcome", np.int64),  # of the fix that made it
        # For the rows that follow it:
        ("standing", np.int64),  # a Reason
        ("steady", np.float64),  # rad², of the error that fixes do not lessen
    ],
    align=True,
)

STATE = np.dtype(
    [
        ("wander", np.float64, ERRORS),  # variances gained in a second
        ("at_samples", np.bool_),  # rows are for when a sample was taken, not for its stamp
        # The track
        ("samples", np.int64),
        ("first_sample", np.int64),  # since the IMU's clock last jumped
        ("period_s", np.float64),
        ("stray_s", np.float64),  # the last time, if it was out of line
        ("nodes", np.int64),  # logged so far
        # The noise
        ("belief", np.float64, HYPOTHESES),
        ("rival_offset", np.float64, (3, HYPOTHESES)),
        ("rival_variance", np.float64, HYPOTHESES),
        ("camera_factor", np.float64),
        ("allowed_factor", np.float64),  # of the camera; beyond it, what was learned is in doubt
        ("gyro_factor", np.float64),
        ("gyro_noise", np.float64),  # since the last fix, before the factor
        ("explained", np.float64),  # attitude variance per axis that the noise accounts for
        # The fixes
        ("taken", np.int64),  # since the start or a restart
        ("calm", np.int64),  # taken without surprise since the last trouble
        ("fix_s", np.float64),  # of the last one taken
        ("interval_s", np.float64),  # their usual one
        ("systematic", np.float64),  # rad², of the last one taken
        ("outside", np.bool_),  # it was beyond the calibrated range
        ("surprises", np.int64),  # in a row
        ("rejected", np.int64),  # in a row
        ("rejected_since_s", np.float64),
        ("alike", np.int64),  # of those, the last ones that agree with each other
        ("alike_since_s", np.float64),
        ("disagreement", np.float64, 3),
        ("jump_s", np.float64),
        ("strikes", np.int64),  # troubles since the sensors last agreed for a while
        ("troubles", np.int64),  # all of them
        ("strike_s", np.float64),
        ("gyro_in_doubt", np.bool_),  # until the camera confirms a turn
        ("turns_seen", np.float64, (3, 3)),
        ("turns", np.int64),  # large enough to compare the sensors by
        ("turns_missed", np.int64),
        # For the rows
        ("form", np.float64, (FEATURES, FEATURES)),
        ("foresight", np.float64, 2),
        ("foresight_sums", np.float64, 6),
        ("shortfall", np.float64, 2),  # its squared error ÷ h⁴: steady, and ÷ acceleration²
        ("unchecked", np.float64, (3, 3)),
    ],
    align=True,
)


class Outcome(IntEnum):
    """What became of a fix."""

    WAITING = 0
    TAKEN = 1
    REJECTED = 2
    TOO_LATE = 3
    JUMP = 4
    RESTART = 5


FIX = np.dtype(
    [
        ("t_s", np.float64),
        ("known_s", np.float64),  # rows before this time may not use it
        ("q", np.float64, 4),
        ("noise", np.float64),  # rad² per axis, before the learned factor
        ("systematic", np.float64),  # rad², of all three axes; averaging does not lessen it
        ("jitter_s", np.float64),  # the standard deviation of t_s
        ("slip_s", np.float64),  # by which the clocks' offset may have changed
        ("alike_since_s", np.float64),  # for a jump, the first fix that showed it
        ("camera_factor", np.float64),  # the noise levels learned by then
        ("gyro_factor", np.float64),
        ("miss", np.float64),  # rad², from the attitude that the gyro gave
        ("outside", np.bool_),
        ("in_hindsight", np.bool_),  # those levels are given, and so are:
        ("starts_jump", np.bool_),
        ("wrong", np.bool_),
        ("outcome", np.uint8),
    ],
    align=True,
)
