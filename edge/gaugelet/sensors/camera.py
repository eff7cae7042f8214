"""The driver of a camera that sends its fixes as text lines. docs/sensors.md defines them."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from gaugelet.errors import InputError
from gaugelet.kernels.rotations import Quaternion, from_angles
from gaugelet.records.attitude import Fix
from gaugelet.sensors.driver import Baud, Listener
from gaugelet.sensors.pose import OpticsSettings, PoseSolver
from gaugelet.sensors.text_lines import LineDecoder, number

_ATTITUDE_FIELDS = {"FIX1": 4, "ANG1": 3}
_OLDEST_S = 60.0
_UNIT_WITHIN = 0.002  # of a quaternion's length: three decimals pass, a lost digit mostly not


class CameraSettings(OpticsSettings, frozen=True, kw_only=True):
    driver: Literal["camera"]
    baud: Baud = 115_200
    longest_silence_s: Annotated[float, Meta(ge=1)] = 60.0

    def new_driver(self) -> Listener:
        return Listener(CameraDecoder(self), self.longest_silence_s)


class CameraDecoder(LineDecoder):
    def __init__(self, optics: OpticsSettings) -> None:
        super().__init__()
        self._solver = PoseSolver(optics) if optics.points_mm else None
        self._latest_s = math.nan
        from_angles(0.0, 0.0, 0.0)  # loads the kernel

    def read(self, tag: str, fields: list[str], unix_s: float) -> Sequence[Fix]:
        if tag not in (*_ATTITUDE_FIELDS, "PIX1", "NONE1"):
            raise ValueError(f"its tag is {tag[:12]!r}, not FIX1, ANG1, PIX1 or NONE1")
        t_s, age_s, *numbers = (number(field, 1e12) for field in fields + [""] * (2 - len(fields)))
        if age_s < 0 or age_s > _OLDEST_S:
            raise ValueError(f"its age is {age_s:g} s")
        if tag == "NONE1" or (numbers and all(map(math.isnan, numbers))):
            self.problem = "target not seen"
            return []
        if t_s == self._latest_s:  # a camera or gateway that hangs may repeat its last line
            self.problem = "it repeats one exposure time"
            return []
        fix = self._solved(numbers) if tag == "PIX1" else _stated(tag, numbers)
        self._latest_s = t_s
        return [Fix(t_s, age_s, *fix)] if fix else []

    def _solved(self, pixels: list[float]) -> tuple[Quaternion, float, float] | None:
        if self._solver is None:
            raise ValueError("pixels need points_mm, focal_px and center_px in the station file")
        if len(pixels) != 2 * self._solver.points:
            raise ValueError(f"it has {len(pixels)} numbers for {self._solver.points} points")
        try:
            return self._solver.solve(pixels)
        except InputError as error:
            self.problem = f"no fix: {error}"
            return None


def _stated(tag: str, numbers: list[float]) -> tuple[Quaternion, float, float]:
    count = _ATTITUDE_FIELDS[tag]
    if not count <= len(numbers) <= count + 2:
        raise ValueError(f"{tag} has {count + 2} to {count + 4} fields after its tag")
    attitude, (distance_m, u_deg) = numbers[:count], [*numbers[count:], math.nan, math.nan][:2]
    if any(map(math.isnan, attitude)):
        raise ValueError("a part of its attitude is missing")
    if distance_m <= 0 or u_deg <= 0:
        raise ValueError("its distance and uncertainty must be above zero, or empty")
    if tag == "ANG1":
        if max(map(abs, attitude)) > 360:
            raise ValueError("an angle is beyond 360°")
        return from_angles(*attitude), distance_m, u_deg
    if abs((length := math.hypot(*attitude)) - 1) > _UNIT_WITHIN:
        raise ValueError(f"its quaternion has length {length:.4g}")
    w, x, y, z = (part / length for part in attitude)
    return (w, x, y, z), distance_m, u_deg
