"""What the measuring process and its output processes tell each other."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct

from gaugelet.outputs.gauge_view import GaugeView
from gaugelet.records import Rows, SensorHealth

PortEvent = Literal["connected", "ready", "received", "control", "sent", "closed"]


class Happening(NamedTuple):
    sensor: str
    event: PortEvent
    data: bytes = b""  # for "closed", the cause


class Step(Struct, array_like=True):
    """One turn of the loop: all that its results depend on."""

    number: int
    now: float
    unix_s: float
    happenings: list[Happening]
    last: bool = False


class Results(NamedTuple):
    gauge: str
    kind: str
    rows: bytes
    first: int  # the number of the first of them, counted from 1 since the start
    now: float  # when the last of them was measured


class PartHealth(Struct, frozen=True):
    """Of a gauge or an output."""

    name: str
    problem: str = ""
    lost: int = 0  # rows; for a gauge, how often it failed; for the recorder, steps


class Health(Struct):
    now: float
    unix_s: float
    beats: int
    uptime_s: float
    latency_ms: tuple[float, float]  # from bytes read to rows sent: median and 99th percentile
    sensors: list[SensorHealth]
    gauges: list[PartHealth]
    outputs: list[PartHealth]

    def problems(self) -> list[str]:
        parts: list[SensorHealth | PartHealth] = [*self.sensors, *self.gauges, *self.outputs]
        return [f"{part.name}: {part.problem}" for part in parts if part.problem]


class Batch(Struct):
    results: list[Results] = []
    health: Health | None = None
    steps: list[Step] = []
    snapshot: bytes | None = None  # of the state before those steps, which begins a segment
    sketches: dict[str, dict[str, Any]] = {}


class Feedback(Struct):
    refusal: str = ""  # why it could not start
    notes: list[str] = []
    health: list[PartHealth] = []
    rows_taken: int = 0
    wants_segment: bool = False


class RowKind(NamedTuple):
    columns: list[str]
    csv: Path | None


@dataclass(frozen=True)
class GaugeOutputs:
    view: GaugeView
    kinds: dict[str, RowKind]


@dataclass(frozen=True)
class GaugeDescription(GaugeOutputs):
    settings: dict[str, Any]
    dtypes: dict[str, np.dtype]


Gauges = dict[str, GaugeDescription]


def rows_of(results: Results, gauges: Gauges) -> Rows:
    return np.frombuffer(results.rows, gauges[results.gauge].dtypes[results.kind])


def row_count(batch: Batch, gauges: Gauges) -> int:
    return sum(len(r.rows) // gauges[r.gauge].dtypes[r.kind].itemsize for r in batch.results)
