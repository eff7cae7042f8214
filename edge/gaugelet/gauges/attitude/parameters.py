"""What an attitude model holds."""

from msgspec import Struct

Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]
Rotation = tuple[float, float, float, float]

CAMERA_NETWORK, PAPER_NETWORK = "camera", "fusion"
NO_ROTATION = (1.0, 0.0, 0.0, 0.0)


class Imu(Struct, frozen=True, kw_only=True):
    gain: Matrix  # the target's rate = gain · reading + bias
    bias_rad_s: Vector = (0.0, 0.0, 0.0)
    offset_s: float = 0.0  # the camera's clock minus the IMU's
    shape_s2: float = 0.0
    # Σ turn · turnᵀ ÷ variance: how well the camera has checked each direction
    turns_seen: Matrix = ((0.0, 0.0, 0.0),) * 3


class Systematic(Struct, frozen=True, kw_only=True):
    """Where the camera's network holds, and how well."""

    uses_distance: bool
    landmarks: list[list[float]]  # its inputs at some of the training fixes
    left_deg: float  # RMS, of the error after it
    whole_deg: float  # and without it


class Camera(Struct, frozen=True, kw_only=True):
    # The target in the tracker's frame is to_tracker · fix · from_target.
    to_tracker: Rotation = NO_ROTATION
    from_target: Rotation = NO_ROTATION
    stamp_delay_s: float = 0.0
    noise_deg: list[tuple[float, float]] = []  # per axis, at rising distances in metres
    systematic: Systematic | None = None
    uncorrected_deg: float = 0.0  # RMS, of the smooth error, where no network is kept


class Paper(Struct, frozen=True, kw_only=True):
    low_deg: list[float]  # of each input in training
    high_deg: list[float]
    u_deg: float


class AttitudeParameters(Struct, frozen=True, kw_only=True):
    imu: Imu | None = None
    camera: Camera = Camera()
    paper: Paper | None = None
