"""What a plan says. These are the keys of summary.json."""

from msgspec import Struct

FORMAT_VERSION = 1


class Point(Struct):
    name: str
    xyz_mm: list[float]
    on: str  # "floor", a mesh's file, or "reused"


class Figures(Struct):
    """Of one layout, over all of a station's targets."""

    rie_um: float
    rilr_percent: float
    monte_carlo_rie_um: float
    monte_carlo_rilr_percent: float


class Target(Struct):
    """By Monte Carlo."""

    name: str
    problem: str | None  # why this station cannot measure it
    u_um: float
    rie_um: float
    rilr_percent: float
    kmeans_rie_um: float | None
    kmeans_rilr_percent: float | None


class Step(Struct):
    points: int
    rie_um: float
    worst_u_um: float


class StationPlan(Struct):
    name: str
    points: list[Point]
    layout: Figures
    kmeans: Figures | None
    worst_u_um: float
    lower_bound_rie_um: float
    gap_percent: float
    curve: list[Step]
    targets: list[Target]
    candidates: int
    ruled_out: dict[str, int]
    search_s: float


class Plan(Struct):
    format_version: int
    method: str
    fit: str
    required_u_um: float | None
    monte_carlo_trials: int
    stations: list[StationPlan]
    unseen_targets: list[str]  # by any station, as STATION/TARGET
