"""An operator's rounds of the references and the targets, with the truth behind each reading."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from gaugelet.records import Floats
from gaugelet_sim.tracker import hall

ARCSEC = math.radians(1 / 3600)
BUMPED, BUMP_MM = 4, np.array([0.9, -1.2, 0.0])  # which reference, and how far
KNOCK_MM, KNOCK_ARCSEC = np.array([0.3, 0.4, 0.0]), 20.0
WARMING_PPM = 92.0  # steel at 28 °C


class Errors(NamedTuple):
    range_error_um: float
    range_error_um_per_m: float
    angle_error_arcsec: float


LASER_TRACKER, TOTAL_STATION = Errors(10.0, 0.4, 1.0), Errors(250.0, 1.0, 1.0)


class Reading(NamedTuple):
    name: str
    range_mm: float
    azimuth_rad: float  # clockwise from y
    zenith_rad: float
    true_mm: Floats  # in the hall, at 20 °C

    @property
    def xyz_mm(self) -> Floats:
        level = math.sin(self.zenith_rad)
        east, north = level * math.sin(self.azimuth_rad), level * math.cos(self.azimuth_rad)
        return self.range_mm * np.array([east, north, math.cos(self.zenith_rad)])


def _turn(axis: int, angle_rad: float) -> Floats:
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return np.roll([[1, 0, 0], [0, cos, -sin], [0, sin, cos]], axis, axis=(0, 1))


class Survey:
    """Each round measures every reference, then every target.

    A reference is bumped before round `bump_round`, and the station knocked before the one after.
    """

    def __init__(
        self,
        errors: Errors = LASER_TRACKER,
        faults: Collection[str] = (),
        seed: int = 0,
        bump_round: int = 1,
    ) -> None:
        self.errors, self._faults, self._seed, self._bump_round = errors, faults, seed, bump_round
        self.references = hall.references()
        self._points = list((self.references | hall.targets()).items())
        self.round_size = len(self._points)
        # To stand out as well from a total station's larger noise.
        self._force = max(errors.range_error_um / 100, 1)

    def reading(self, number: int) -> Reading:
        round_number, place = divmod(number, self.round_size)
        name, point = self._points[place]
        if "bumped" in self._faults and place == BUMPED and round_number >= self._bump_round:
            point = point + self._force * BUMP_MM
        origin, heading = hall.STATION_MM, 0.6
        if "knocked" in self._faults and round_number > self._bump_round:
            origin = origin + self._force * KNOCK_MM
            heading += self._force * KNOCK_ARCSEC * ARCSEC
        x, y, z = (point - origin) @ _turn(2, heading) @ _turn(0, 3e-4)
        distance = math.hypot(x, y, z) * (1 + 1e-6 * WARMING_PPM * ("warm" in self._faults))
        fixed_um, um_per_m, arcsec = self.errors
        spreads = (fixed_um + um_per_m * distance / 1e3) / 1e3, arcsec * ARCSEC, arcsec * ARCSEC
        exact = distance, math.atan2(x, y), math.atan2(math.hypot(x, y), z)
        distance, azimuth, zenith = np.random.default_rng([self._seed, number]).normal(
            exact, spreads
        )
        return Reading(name, distance, azimuth % math.tau, zenith, point)
