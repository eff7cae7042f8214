"""Results in a line of words, for a person."""

import math
from typing import TYPE_CHECKING

from gaugelet.records import WORDS, Row, SensorHealth

if TYPE_CHECKING:
    from gaugelet.outputs.messages import PartHealth


def length(value_mm: float, u_mm: float = math.nan) -> str:
    if math.isnan(value_mm):
        return "no value"
    return f"{value_mm:.4f} mm" + ("" if math.isnan(u_mm) else f" (u {u_mm:.4f})")


def standing(row: Row, judged: bool = False, prefix: str = "") -> str:
    status, reason = (WORDS[name][row[prefix + name]] for name in ("status", "reason"))
    words = f"{status}: {reason}" if reason else str(status)
    return f"{WORDS['verdict'][row['verdict']].upper()}, {words}" if judged else words


def bar_line(bar: Row, judged: bool) -> str:
    parts = [f"diameter {length(bar['diameter_mm'], bar['u_diameter_mm'])}"]
    if bar["sections"] > 1:
        parts.append(f"{bar['sections']} sections")
        if not math.isnan(bar["min_diameter_mm"]):
            parts[-1] += f" from {bar['min_diameter_mm']:.4f} to {bar['max_diameter_mm']:.4f}"
    if not math.isnan(bar["max_roundness_mm"]):
        parts.append(f"roundness {length(bar['max_roundness_mm'])}")
    if not math.isnan(bar["straightness_mm"]):
        parts.append(f"straightness {length(bar['straightness_mm'])}")
    return ", ".join([*parts, standing(bar, judged)])


def section_line(row: Row, judged: bool) -> str:
    return f"diameter {length(row['diameter_mm'], row['u_diameter_mm'])}, {standing(row, judged)}"


def sensor_line(sensor: SensorHealth) -> str:
    counts = f"{sensor.frames} frames, {sensor.lost_frames} lost"
    counts += f", {sensor.skipped_bytes} bytes skipped" if sensor.skipped_bytes else ""
    return f"{sensor.name}: {sensor.problem or 'connected'}; {counts}"


def part_line(part: "PartHealth", group: str) -> str:
    count = f"{part.lost} {'failures' if group == 'gauge' else 'lost'}"
    return f"{part.name}: {part.problem or 'working'}; {count}"
