"""What passes from IMUs and cameras to the attitude gauge."""

from dataclasses import dataclass

from gaugelet.records import Flags, Floats


@dataclass(frozen=True, slots=True)
class ImuSamples:
    """A block of one IMU's samples, in its own axes. NaN is no reading, as at a range limit."""

    t_s: Floats  # rising, on the IMU's clock; counted in periods where it sends no time
    gyro_rad_s: Floats  # (samples, 3)
    accel_m_s2: Floats  # (samples, 3)
    after_gap: Flags  # samples were lost just before this one
    period_s: float
    unix_s: float  # on the station's wall clock, when the bytes arrived
    restarted: bool  # the clock has nothing to do with that of earlier blocks
    held_s: float = 0.0  # how long the driver held the last sample: fit a clock to `now - held_s`


@dataclass(frozen=True, slots=True)
class Fix:
    """The target's attitude in one image."""

    t_s: float  # of the exposure, on the camera's clock; NaN where the camera sends no time
    age_s: float  # from the exposure until the line was sent; NaN where the camera does not say
    q: tuple[float, float, float, float]  # w, x, y, z: target to camera
    distance_m: float  # NaN where unknown
    u_deg: float  # expected RMS of its 3-D error; NaN where unknown
