"""The Modbus registers. docs/outputs.md has the map, which PLC programs rely on."""

import math
import struct

from gaugelet.outputs.gauge_view import STALE_S
from gaugelet.outputs.messages import Gauges, Health, Results, rows_of
from gaugelet.records import Row, Status

MAP_VERSION, BLOCK = 1, 100
NO_VALUE = -(2**31)
_STATION = struct.Struct(">4H")  # version, heartbeat, blocks, problems
_HEAD = struct.Struct(">4HI2H4x")  # valid, status, reason, verdict, sequence, age, heartbeat

_PLACE = ("x_mm", "y_mm", "z_mm", "u_mm")
_CATCH = ("catch_x_m", "catch_y_m", "catch_z_m", "u_catch_m")
VALUES = {
    "sections": (
        "diameter_mm", "u_diameter_mm", "ovality_mm", "roundness_mm", "center_x_mm", "center_z_mm",
    ),
    "bars": (
        "diameter_mm", "u_diameter_mm", "max_ovality_mm", "max_roundness_mm", "min_diameter_mm",
        "max_diameter_mm", "straightness_mm",
    ),
    "poses": _PLACE,
    "points": (*_PLACE, "residual_mm"),
    "features": (*_PLACE, "size_mm", "u_size_mm", "form_mm"),
    "attitudes": ("azimuth_deg", "pitch_deg", "roll_deg", "u_deg"),
    "predictions": ("x_m", "y_m", "z_m", "u_m", *_CATCH),
    "throws": _CATCH[:3],
    "events": ("drift_mm", "u_drift_mm", "drift_arcsec", "u_drift_arcsec"),
}  # fmt: skip


def _counts(row: Row, column: str, columns: list[str]) -> int:
    """In ten-thousandths of a millimetre, degree or second of arc."""
    value = row[column] * (1e7 if column.endswith("_m") else 1e4) if column in columns else math.nan
    return round(value) if abs(value) < 2**31 - 1 else NO_VALUE


class RegisterMap:
    def __init__(self, gauges: Gauges) -> None:
        self._gauges = gauges
        self.blocks = [(name, kind) for name, gauge in gauges.items() for kind in gauge.kinds]
        self._latest: dict[tuple[str, str], Results] = {}
        self._health: Health | None = None

    def __len__(self) -> int:
        return BLOCK * (len(self.blocks) + 1)

    def note(self, results: list[Results], health: Health | None) -> None:
        self._latest |= {(each.gauge, each.kind): each for each in results}
        self._health = health or self._health

    def block(self, number: int, now: float) -> list[int]:
        """Worked out when it is read, so that a value goes stale even if nothing more arrives."""
        health = self._health
        beats = health.beats % 2**16 if health else 0
        if number:
            packed = self._packed(*self.blocks[number - 1], beats, now)
        else:
            problems = len(health.problems()) if health else 0
            packed = _STATION.pack(MAP_VERSION, beats, len(self.blocks), problems)
        return list(struct.unpack(f">{BLOCK}H", packed.ljust(2 * BLOCK, b"\0")))

    def _packed(self, name: str, kind: str, beats: int, now: float) -> bytes:
        gauge, results = self._gauges[name], self._latest.get((name, kind))
        values, codes, sequence, age_s = [NO_VALUE] * len(VALUES[kind]), (0, 2, 0, 0), 0, math.inf
        if results:
            rows, columns = rows_of(results, self._gauges), gauge.kinds[kind].columns
            row, sequence, age_s = rows[-1], results.first + len(rows) - 1, now - results.now
            # A finished thing, such as a bar, stands for as long as the loop runs.
            heard_s = (
                results.now if kind == gauge.view.stream or not self._health else self._health.now
            )
            if now - max(heard_s, results.now) <= STALE_S:
                verdict = row["verdict"] + 1 if "verdict" in columns else 0
                codes = int(row["status"] == Status.OK), row["status"], row["reason"], verdict
                values = [_counts(row, column, columns) for column in VALUES[kind]]
        head = _HEAD.pack(*codes, sequence % 2**32, int(min(max(1e3 * age_s, 0), 65535)), beats)
        return head + struct.pack(f">{len(values)}i", *values)
