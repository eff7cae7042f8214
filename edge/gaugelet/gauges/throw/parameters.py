"""What a throw model holds, and where a catcher waits. All is in metres and seconds."""

import math
from typing import Literal

from msgspec import Struct, structs

from gaugelet.errors import InputError

Vector = tuple[float, float, float]
Matrix = list[list[float]]
Up = Literal["x", "y", "z", "-x", "-y", "-z"]
Predictor = Literal["joint", "per-axis"]

GRAVITY_M_S2 = 9.81
HORIZON_S, LONGEST_HORIZON_S = 0.3, 2.0
# Added to a round limit on time. Even frames land right on one, and rounding would pick the side.
TIE_S = 2.5e-6
NETWORK = "residual"
PAPER_DELAYS = 10
PAPER_NETWORKS = {"joint": ["joint"], "per-axis": ["x", "y", "z"]}


def up_vector(up: str) -> Vector:
    if up.removeprefix("-") not in ("x", "y", "z"):
        raise InputError(f"up must be x, y, z, -x, -y or -z, not {up!r}")
    x, y, z = (float(up == axis) - float(up == f"-{axis}") for axis in "xyz")
    return x, y, z


def check_horizon(horizon_s: float) -> float:
    if not 0 < horizon_s <= LONGEST_HORIZON_S:
        raise InputError(
            f"the horizon must be above 0 and at most {LONGEST_HORIZON_S:g} s, not {horizon_s:g}"
        )
    return horizon_s


class Forces(Struct, frozen=True):
    """a = constant − drag |v| v + lift v × (up × v) + swerve |v| up × v."""

    constant_m_s2: Vector
    drag_per_m: float = 0.0
    lift_per_m: float = 0.0
    swerve_per_m: float = 0.0


class Noise(Struct, frozen=True):
    """Standard deviations on each axis."""

    position_m: float  # of a sample
    push_m_s2: float  # of the acceleration that the forces leave out, as a flight starts
    push_walk: float  # of its change over one second
    velocity_walk: float  # of the velocity's change over one second, by brief pushes


class Launch(Struct, frozen=True):
    """The state at time zero. Spreads are standard deviations along `axes`."""

    position_m: Vector
    velocity_m_s: Vector
    axes: Matrix  # rows: along the launch, sideways, and across both
    position_spread_m: Vector
    velocity_spread_m_s: Vector


class Floor(Struct, frozen=True):
    height_m: float
    restitution: float
    grip: float  # the share of the speed along the floor that a bounce keeps
    spread_m_s: float  # of the velocity after a bounce, on each axis
    corners_m: tuple[Vector, Vector]  # of the box in which bounces are expected


class Residual(Struct, frozen=True):
    """What gives the plain filter's error at each lead."""

    leads_s: list[float]
    turning: bool  # its axes turn with the throw's heading; otherwise they are fixed
    middle: list[float]  # of each input in training
    radius: list[float]
    linear: Matrix  # a row for each input, scaled to ±1; the network adds the rest
    # By age and lead: the squared error is floor + gain × the filter's own variance.
    floor_m2: Matrix
    gain: Matrix


class Wobble(Struct, frozen=True):
    """What predictions miss beyond the filter's or the network's own uncertainty."""

    step_s: float
    squares_m2: list[float]  # no step ahead, one step ahead, and so on


class Paper(Struct, frozen=True):
    period_s: float
    better: Predictor
    errors_m: dict[Predictor, float]  # RMS against the recording of held-out throws
    noise_m: float  # of that recording, on each axis
    corners_m: tuple[Vector, Vector]  # of the box about the training inputs


class ThrowParameters(Struct, frozen=True):
    horizon_s: float
    up: Up
    forces: Forces
    noise: Noise | None = None  # None: found anew in each flight
    launch: Launch | None = None
    floor: Floor | None = None
    u_scale: float = 1.0  # of the filter's own uncertainty
    # Free flight is told by the mean acceleration over this time, within this of the forces'.
    window_s: float = 0.08
    slack_m_s2: float = 2.5
    residual: Residual | None = None
    wobble: Wobble | None = None
    paper: Paper | None = None


def untrained(horizon_s: float = HORIZON_S, up: Up = "z") -> ThrowParameters:
    """Gravity, and the drag of a tennis ball."""
    x, y, z = (-GRAVITY_M_S2 * part for part in up_vector(up))
    return ThrowParameters(horizon_s, up, Forces((x, y, z), drag_per_m=0.02))


class CatchPlane(Struct, frozen=True):
    """The plane through the gripper's home. One within 45° of level is crossed downwards."""

    point_m: Vector
    normal: Vector | None = None  # None: up
    reach_m: float = math.inf  # from the home, within the plane
    grip_m: float = 0.05  # the largest miss that the gripper still catches

    def __post_init__(self) -> None:
        if len(self.point_m) != 3 or not all(map(math.isfinite, self.point_m)):
            raise InputError("the catch plane's point must be three finite numbers")
        normal = (0, 0, 1) if self.normal is None else self.normal
        if len(normal) != 3 or not 0 < math.hypot(*normal) < math.inf:
            raise InputError("the catch plane's normal must be three finite numbers, not all zero")
        if not (self.reach_m > 0 and self.grip_m > 0):
            raise InputError("reach and grip must be above zero")
        for name in ("point_m", "normal"):  # arrays could be neither compared nor kept from change
            if (values := getattr(self, name)) is not None:
                structs.force_setattr(self, name, tuple(map(float, values)))
