"""What passes from a tracking system to the throw gauge."""

from typing import NamedTuple


class Sighting(NamedTuple):
    """One marker in one frame. NaN: it was not seen."""

    t_s: float  # on the tracker's clock
    x_m: float
    y_m: float
    z_m: float
    unix_s: float  # on the station's wall clock, when the bytes arrived
    marker: str  # empty where the line names none
    after_gap: bool  # a line was damaged, or the link was down, just before this one
