"""Which points a station can measure, and which constraint rules out the others."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from gaugelet.records import Flags, Floats, Integers
from gaugelet_host.planner.kernels.rays import View
from gaugelet_host.planner.scene import Scene
from gaugelet_host.planner.seats import FLOOR, Seats, unit

DECIMALS = 4  # of a planned coordinate, which is screened as it will be written
SPACING_MARGIN_MM = 0.01
_SEAT_WITHIN_MM = 0.1  # a beam may meet the seat's own surface this much early
_GIVEN_WITHIN_MM = 10.0  # the same for a user's point, since a mesh only approximates its surface
_LEAST_GRAZING = np.sin(np.radians(3))
_LIFT_MM = 1.0


class Fault(IntEnum):
    """In the order in which they are tested."""

    NONE = 0
    RANGE = 1
    ELEVATION = 2
    KEEP_OUT = 3
    SPACING = 4
    OCCLUSION = 5
    CLEARANCE = 6


FAULT_WORDS = {
    Fault.RANGE: "outside range_m",
    Fault.ELEVATION: "outside elevation_deg",
    Fault.KEEP_OUT: "in a keep_out zone",
    Fault.SPACING: "within min_spacing_mm of earlier points",
    Fault.OCCLUSION: "hidden by the meshes",
    Fault.CLEARANCE: "short of clearance_mm",
}
CONSTRAINTS = {
    Fault.RANGE: "range_m",
    Fault.ELEVATION: "elevation_deg",
    Fault.KEEP_OUT: "keep_out",
    Fault.SPACING: "min_spacing_mm",
    Fault.OCCLUSION: "occlusion (a mesh that models the floor must be mountable)",
    Fault.CLEARANCE: "clearance_mm",
}


class Candidates(NamedTuple):
    xyz_mm: Floats  # of the reflector's centre
    carrier: Integers

    def only(self, which: Flags | Integers) -> "Candidates":
        return Candidates(self.xyz_mm[which], self.carrier[which])

    def then(self, more: "Candidates") -> "Candidates":
        return Candidates(np.r_[self.xyz_mm, more.xyz_mm], np.r_[self.carrier, more.carrier])


def _first_fault(*tests: tuple[Fault, Flags]) -> Integers:
    return np.select([failed for _, failed in tests], [fault.value for fault, _ in tests])


def _field_faults(scene: Scene, beams: Floats) -> Integers:
    reach, metres = scene.rules.instrument, np.linalg.norm(beams, axis=1) / 1e3
    elevation = np.degrees(np.arctan2(beams[:, 2], np.hypot(beams[:, 0], beams[:, 1])))
    return _first_fault(
        (Fault.RANGE, (metres < reach.range_m[0]) | (metres > reach.range_m[1])),
        (
            Fault.ELEVATION,
            abs(elevation - np.mean(reach.elevation_deg)) > np.ptp(reach.elevation_deg) / 2,
        ),
    )


def _hidden(view: View, beams: Floats, within_mm: float) -> Flags:
    reach = view.first_hits(unit(beams).reshape(-1, 3))[0]
    return reach.reshape(beams.shape[:-1]) < np.linalg.norm(beams, axis=-1) - within_mm


def faults_of_given(scene: Scene, view: View, points: Floats) -> Integers:
    """For targets and existing points."""
    faults = _field_faults(scene, points - view.origin)
    hidden = _hidden(view, points - view.origin, _GIVEN_WITHIN_MM)
    hidden |= points[:, 2] < scene.floor_mm - _GIVEN_WITHIN_MM
    return np.where(faults, faults, hidden * Fault.OCCLUSION.value)


def _edge_beams(beams: Floats, normals: Floats, height_mm: float, radius_mm: float) -> Floats:
    """Four beams about each one, cut short where they would enter the seat's own surface."""
    across = unit(np.cross(beams, [1e-9, 0, 1]))
    sides = np.array([across, np.cross(unit(beams), across)])
    edges = beams + radius_mm * np.r_[sides, -sides]
    room = -(beams * normals).sum(axis=1) + height_mm - _LIFT_MM  # from the station to the surface
    descent = -(edges * normals).sum(axis=2)
    return edges * np.clip(room / np.maximum(descent, 1e-9), 1e-6, 1)[..., None]


def _overhang(scene: Scene, view: View, seats: Seats) -> Flags:
    """Whether the surface ends, or bends away, within the clearance of each seat."""
    first = unit(np.cross(seats.normals, [1e-9, 2e-9, 1]))
    sides, radius_mm = np.array([first, np.cross(seats.normals, first)]), scene.rules.clearance_mm
    beams = unit(seats.xyz_mm + radius_mm * np.r_[sides, -sides] - view.origin)
    reach = view.first_hits(beams.reshape(-1, 3))[0].reshape(4, -1, 1)
    heights = ((view.origin + np.minimum(reach, 1e12) * beams - seats.xyz_mm) * seats.normals).sum(
        2
    )
    return (abs(heights) > radius_mm / 2 + _SEAT_WITHIN_MM).any(axis=0)


def screen(scene: Scene, view: View, seats: Seats, taken: Floats) -> tuple[Candidates, Integers]:
    """A point for every seat, and its Fault. `taken` are points to keep the spacing from."""
    rules = scene.rules
    facing = (seats.normals * unit(view.origin - seats.xyz_mm)).sum(axis=1)
    normals = seats.normals * np.copysign(1, facing)[:, None]
    points = (seats.xyz_mm + rules.nest_offset_mm * normals).round(DECIMALS)
    beams, barred = points - view.origin, np.zeros(len(points), bool)
    for zone in rules.keep_out:
        for places in (points, seats.xyz_mm):
            barred |= ((places >= zone.min_mm) & (places <= zone.max_mm)).all(axis=1)
    near = np.zeros(len(points), bool)
    if len(taken):
        near = KDTree(taken).query(points)[0] < rules.min_spacing_mm + SPACING_MARGIN_MM
    faults = _field_faults(scene, beams)
    faults = np.where(faults, faults, _first_fault((Fault.KEEP_OUT, barred), (Fault.SPACING, near)))

    left = np.flatnonzero(faults == Fault.NONE)
    sights = [beams[left], *([seats.xyz_mm[left] - view.origin] if rules.nest_offset_mm else [])]
    edges = _edge_beams(beams[left], normals[left], rules.nest_offset_mm, rules.clearance_mm)
    hidden = _hidden(view, np.r_[sights, edges], _SEAT_WITHIN_MM)
    grazing = (abs(facing[left]) < _LEAST_GRAZING) & (seats.carrier[left] != FLOOR)
    faults[left] = _first_fault(
        (
            Fault.OCCLUSION,
            hidden[: len(sights)].any(axis=0) | (points[left, 2] < scene.floor_mm - 1e-3),
        ),
        (Fault.CLEARANCE, hidden[len(sights) :].any(axis=0) | grazing),
    )
    raised = np.flatnonzero((faults == Fault.NONE) & (seats.carrier != FLOOR))
    faults[raised[_overhang(scene, view, seats.only(raised))]] = Fault.CLEARANCE
    return Candidates(points, seats.carrier), faults


def last_straw(view: View, points: Floats, faults: Integers) -> Fault:
    """What took the last of the places in sight: in a closed room, the walls are not to blame."""
    faults = faults[~_hidden(view, points - view.origin, _SEAT_WITHIN_MM)]
    return Fault(faults.max()) if len(faults) else Fault.OCCLUSION


def usable(screened: tuple[Candidates, Integers]) -> Candidates:
    return screened[0].only(screened[1] == Fault.NONE)


def tally(faults: Integers) -> dict[str, int]:
    counts = np.bincount(faults, minlength=len(Fault))
    return {words: int(counts[fault]) for fault, words in FAULT_WORDS.items() if counts[fault]}
