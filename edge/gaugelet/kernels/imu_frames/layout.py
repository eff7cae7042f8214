"""What the protocols' kernels share.

Each protocol has `frame_size(data, at)`, which judges the bytes from a sync mark on, and `read`,
which takes an intact frame into a READING and says what the frame was.
"""

import numpy as np

from gaugelet.kernels.imu_frames.loads import little
from gaugelet.kernels.jit import kernel
from gaugelet.records import Integers, Row

XSENS, VECTORNAV, WITMOTION, WITMOTION_BLUETOOTH = range(4)
NO_FRAME, UNFINISHED = 0, -1  # in place of a size
DAMAGED, OTHER, TEXT_SAMPLE, SAMPLE, TIMED_SAMPLE = range(5)  # samples, from worst to best

READING = np.dtype(
    [
        ("ticks", np.float64),  # of the device's clock; NaN where it sends none
        ("missed", np.int64),  # frames just before this one, by the counter or by the damage
        ("counted", np.bool_),  # by the counter
        ("gyro_rad_s", np.float64, (3,)),
        ("accel_m_s2", np.float64, (3,)),
    ],
    align=True,
)

# Places count bytes from the very first that was received.
FRAMING = np.dtype(
    [
        ("frame_end", np.int64),
        ("skipped_bytes", np.int64),
        ("damaged", np.bool_),  # bytes were skipped since the latest sample
        ("sample_at", np.int64),
        ("sample_kind", np.int64),
        ("distance", np.int64),  # between the latest two samples with no damage between them
        ("stride", np.int64),  # the usual distance
        ("counting", np.bool_),
        ("counter", np.int64),
        ("missed", np.int64),
        ("trusted", np.int64, (2,)),  # see `is_steady`
        ("latest", np.int64, (2,)),
        ("seen", np.uint8, (2,)),
        ("accel_end", np.int64),  # where the acceleration has a frame of its own
        ("accel_m_s2", np.float64, (3,)),
    ],
    align=True,
)


@kernel
def is_steady(state: Row, slot: int, value: int, below: int, above: int) -> bool:
    """A second check behind a weak checksum, on something that changes little from frame to frame.

    A real change costs one frame: the next agrees with it.
    """
    steady = (
        not state.seen[slot]
        or -below <= value - state.trusted[slot] <= above
        or abs(value - state.latest[slot]) <= below
    )
    state.seen[slot], state.latest[slot] = True, value
    if steady:
        state.trusted[slot] = value
    return steady


@kernel
def byte(data: Integers, at: int) -> int:
    return little(data, at, np.uint8)
