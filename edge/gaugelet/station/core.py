"""Drivers and gauges, moved on by steps. It reads no clock and no port, so a replay is exact."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from gaugelet.outputs.messages import GaugeDescription, Gauges, Happening, PartHealth, Results, Step
from gaugelet.records import SensorHealth
from gaugelet.sensors.driver import Driver
from gaugelet.station import live_state
from gaugelet.station.config import StationFile
from gaugelet.station.live import LiveGauge

_RESTART_S = 2.0
_log = logging.getLogger("gaugelet")


class Outcome(NamedTuple):
    results: list[Results]
    commands: list[Happening]  # to be sent
    broken: dict[str, str]  # sensors whose ports should be opened again, and why


def _named(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"[:200]


class Core:
    """A driver or gauge that raises is made anew, and the others go on."""

    def __init__(self, settings: StationFile, folder: Path) -> None:
        self._settings, self._folder = settings, folder
        self.gauges = {name: self._started(name) for name in settings.gauges}
        self.descriptions: Gauges = {name: self._described(name) for name in self.gauges}
        self._readers: dict[str, list[str]] = {}  # by sensor
        for name, gauge in settings.gauges.items():
            for sensor in gauge.all_sensors():
                self._readers.setdefault(sensor, []).append(name)
        used = {name: sensor for name, sensor in settings.sensors.items() if name in self._readers}
        self.drivers: dict[str, Driver] = {
            name: sensor.new_driver() for name, sensor in used.items()
        }
        self._closed = dict.fromkeys(self.drivers, "connecting")  # with the cause
        self._failed: dict[str, tuple[str, float]] = {}  # gauges: why, and when to try again
        self._failures: dict[str, int] = {}
        self._counts: dict[tuple[str, str], int] = {}  # of rows

    def _started(self, name: str) -> LiveGauge:
        return self._settings.gauges[name].start(name, self._settings.sensors, self._folder)

    def _described(self, name: str) -> GaugeDescription:
        outputs, settings = (
            self.gauges[name].outputs,
            msgspec.to_builtins(self._settings.gauges[name]),
        )
        dtypes = {kind: rows.dtype for kind, rows in self.gauges[name].take_rows().items()}
        return GaugeDescription(outputs.view, outputs.kinds, settings, dtypes)

    def warm_up(self) -> None:
        for gauge in self.gauges.values():
            gauge.warm_up()

    def step(self, step: Step) -> Outcome:
        outcome, news = Outcome([], [], {}), dict[str, list[tuple[str, Any]]]()
        for happening in step.happenings:
            if blocks := self._guarded(happening, step, outcome):
                for name in self._readers[happening.sensor]:
                    news.setdefault(name, []).append((happening.sensor, blocks))
        for name in self.gauges:
            try:
                self._measure(name, news.get(name, []), step, outcome)
            except Exception as error:
                if not self._failures.get(name):
                    _log.exception("gauges.%s failed, and starts afresh", name)
                self._failed[name] = f"it failed with {_named(error)}", step.now + _RESTART_S
                self._failures[name] = self._failures.get(name, 0) + 1
        for sensor in self.drivers:
            if sensor not in self._closed and sensor not in outcome.broken:
                self._guarded(Happening(sensor, "sent"), step, outcome, polling=True)
        return outcome

    def _guarded(
        self, happening: Happening, step: Step, outcome: Outcome, polling: bool = False
    ) -> Any:
        sensor = happening.sensor
        try:
            if not polling:
                return self._hand_over(happening, step)
            if command := self.drivers[sensor].to_send(step.now):
                outcome.commands.append(Happening(sensor, "sent", command))
        except ConnectionError as error:
            outcome.broken[sensor] = str(error)
        except Exception as error:
            self.drivers[sensor] = self._settings.sensors[sensor].new_driver()
            outcome.broken[sensor] = f"its driver failed with {_named(error)}"
        return ()

    def _hand_over(self, happening: Happening, step: Step) -> Any:
        sensor, event, data = happening
        driver = self.drivers[sensor]
        if event == "received":
            return driver.on_data(data, step.unix_s)
        if event == "closed":
            self._closed[sensor] = data.decode(errors="replace")
            return driver.flush(step.unix_s)
        if event == "connected":
            driver.connected(step.now)
        elif event == "ready":
            self._closed.pop(sensor, None)
        elif event == "control":
            driver.on_control(data, step.now)
        return ()

    def _measure(
        self, name: str, news: list[tuple[str, Any]], step: Step, outcome: Outcome
    ) -> None:
        if name in self._failed:
            if step.now < self._failed[name][1]:
                return
            self.gauges[name] = self._started(name)
            del self._failed[name]
        gauge = self.gauges[name]
        for sensor, blocks in news:
            gauge.add(sensor, blocks, step.now)
        gauge.advance(step.now)
        if step.last:
            gauge.finish()
        for kind, rows in gauge.take_rows().items():
            if len(rows):
                count = self._counts.get((name, kind), 0)
                rows = rows.astype(self.descriptions[name].dtypes[kind], copy=False)
                outcome.results.append(Results(name, kind, rows.tobytes(), count + 1, step.now))
                self._counts[name, kind] = count + len(rows)

    def sensor_health(self) -> list[SensorHealth]:
        return [
            SensorHealth(
                name,
                (self._closed.get(name) or driver.problem),
                driver.decoder.frames,
                driver.decoder.lost_frames,
                driver.decoder.skipped_bytes,
            )
            for name, driver in self.drivers.items()
        ]

    def gauge_health(self) -> list[PartHealth]:
        return [
            PartHealth(name, self._failed.get(name, ("",))[0], self._failures.get(name, 0))
            for name in self.gauges
        ]

    def sketches(self) -> dict[str, dict[str, Any]]:
        drawn = {}
        for name, gauge in self.gauges.items():
            with suppress(Exception):  # a picture is not worth a station
                drawn[name] = gauge.sketch() if hasattr(gauge, "sketch") else {}
        return drawn

    def _changing(self) -> list[Any]:
        return [self.drivers, self.gauges, self._closed, self._failed, self._failures, self._counts]

    def snapshot(self) -> bytes:
        return live_state.packed(self._changing())

    def restore(self, snapshot: bytes) -> None:
        """Into a new core of the same settings and build. Raises ValueError if it does not fit."""
        restored = live_state.unpacked(snapshot, self._changing())
        self.drivers, self.gauges, self._closed, self._failed, self._failures, self._counts = (
            restored
        )

    def assume_open(self) -> None:
        """For a start in the middle of a recording, with no state."""
        self._closed.clear()
