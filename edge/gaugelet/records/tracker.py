"""What passes from trackers and total stations to the tracker gauge."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gaugelet.records import Floats

LONGEST_NAME = 64  # of a live point
FARTHEST_MM = 1e10  # beyond any survey grid


@dataclass(frozen=True, slots=True)
class Shot:
    """One measured point, in a right-handed frame with the instrument at its origin and z up."""

    name: str  # may be empty
    xyz_mm: tuple[float, ...]  # NaN is no reading
    unix_s: float  # on the station's wall clock, when the bytes arrived
    after_gap: bool = False
    warned: bool = False  # the instrument does not vouch for its accuracy


def from_polar(range_mm: Any, azimuth_rad: Any, zenith_rad: Any) -> Floats:
    """Azimuth runs clockwise from y, seen from above. Either face; NaN without a range."""
    distance = np.where(range_mm > 0, range_mm, np.nan)
    level = distance * np.sin(zenith_rad)
    xyz = level * np.sin(azimuth_rad), level * np.cos(azimuth_rad), distance * np.cos(zenith_rad)
    return np.stack(xyz, axis=-1)
