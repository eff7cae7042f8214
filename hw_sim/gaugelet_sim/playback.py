"""A station's recording, sent out again through ptys."""

import itertools
import json
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gaugelet.errors import InputError
from gaugelet.outputs.messages import Step
from gaugelet.station.config import station_of
from gaugelet.station.recordings import Segment
from gaugelet_sim.devices import wiring
from gaugelet_sim.station_files import as_toml

_PORT_KEYS = ("host", "port", "serial", "control_port", "data_port")
_AT_A_TIME = 1 << 16  # bytes
_LONGEST_PAUSE_S = 5.0  # between runs; within one, steps are 50 ms apart


def _timed(segments: list[Segment], loop: bool) -> Iterator[tuple[float, Step]]:
    t_s, before = 0.0, None
    for segment in itertools.cycle(segments) if loop else segments:
        for step in segment.events():
            if isinstance(step, Step):
                t_s += min(max(step.now - (before or step.now), 0), _LONGEST_PAUSE_S)
                before = step.now
                yield t_s, step


class _Tape:
    """All sensors move on together, and wait for a station that is slower than the speed asked."""

    def __init__(self, steps: Iterator[tuple[float, Step]], speed: float) -> None:
        self._steps, self._speed, self._next = steps, speed, next(steps, None)
        self.unsent: dict[str, bytearray] = {}

    @property
    def ended(self) -> bool:
        return self._next is None and not any(self.unsent.values())

    def wind(self, t_s: float) -> None:
        while self._next and self._next[0] <= t_s * self._speed:
            if max(map(len, self.unsent.values())) > _AT_A_TIME:
                return
            for sensor, event, data in self._next[1].happenings:
                if event == "received" and sensor in self.unsent:
                    self.unsent[sensor] += data
            self._next = next(self._steps, None)


class _Track:
    waits = True

    def __init__(self, tape: _Tape, sensor: str) -> None:
        self._tape, self._unsent = tape, tape.unsent.setdefault(sensor, bytearray())

    def sent_by(self, t_s: float) -> bytes:
        self._tape.wind(t_s)
        sent, self._unsent[:] = bytes(self._unsent), b""
        return sent


def play(
    segments: list[Segment],
    tell: Callable[[str], None],
    speed: float = 1.0,
    loop: bool = False,
    port_faults: Collection[str] = (),
) -> None:
    """The station file names models that last as long as this does."""
    tape = _Tape(_timed(segments, loop), speed)
    if tape.ended:
        raise InputError(f"{segments[0].path} ends before its first step")
    with TemporaryDirectory(prefix="gaugelet-play-") as folder, suppress(KeyboardInterrupt):
        tables = next(segment for segment in segments if segment.attachments).unpack_station(
            Path(folder)
        )
        gauges = station_of(tables, segments[0].path).gauges.values()
        sensors = {
            name: tables["sensors"][name] for gauge in gauges for name in gauge.all_sensors()
        }

        def announce(ports: wiring.Ports) -> None:
            played: dict[str, dict[str, Any]] = {}
            for name, table in sensors.items():
                if table["driver"] == "geocom":
                    raise InputError(
                        "a GeoCOM instrument answers questions, so it cannot be played"
                    )
                own = {key: value for key, value in table.items() if key not in _PORT_KEYS}
                played[f"sensors.{json.dumps(name)}"] = own | dict(ports[name])
            for name, table in tables["gauges"].items():
                paths = {
                    key: str(Path(folder, table[key]))
                    for key in ("model", "reference")
                    if key in table
                }
                files = {
                    key: f"played_{Path(value).name}"
                    for key, value in table.items()
                    if key.endswith("csv")
                }
                played[f"gauges.{json.dumps(name)}"] = table | paths | files
            tell(as_toml(played))

        tracks = {name: _Track(tape, name) for name in sensors}
        wiring.serve(tracks, announce, lambda: tape.ended, port_faults=port_faults)
