"""The station's one measuring thread: ports to the core, and its results to the outputs."""

import gc
import logging
import math
import selectors
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gaugelet.errors import printable
from gaugelet.outputs.messages import Happening, Step
from gaugelet.outputs.serving import Setup
from gaugelet.station import ports
from gaugelet.station.config import load_station
from gaugelet.station.core import Core
from gaugelet.station.dispatch import REPORT_EVERY_S, Dispatch
from gaugelet.station.link import Link
from gaugelet.station.systemd import Watchdog

_log = logging.getLogger("gaugelet")


@contextmanager
def _stop_requests() -> Iterator[list[int]]:
    requests: list[int] = []
    before = {
        number: signal.signal(number, lambda received, _: requests.append(received))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN  # as by nohup
    }
    try:
        yield requests
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class Station:
    def __init__(self, path: Path) -> None:
        self._settings = settings = load_station(path)
        self._core = core = Core(settings, path.parent)
        self._setup = Setup(path.resolve(), settings.outputs, core.descriptions)
        if settings.outputs.record:
            from gaugelet.station.recordings import for_recording

            self._setup = for_recording(self._setup, settings, path.parent)
        self._selector, self._watchdog = selectors.DefaultSelector(), Watchdog()
        self._happenings: list[Happening] = []
        self._links = {
            name: Link(
                name,
                settings.sensors[name],
                driver.longest_silence_s,
                self._selector,
                self._happenings,
            )
            for name, driver in core.drivers.items()
        }
        self._steps = 0

    def _notes(self) -> Iterator[str]:
        for name, driver in self._core.drivers.items():
            if driver.note:
                yield f"{name}: {driver.note}"
            device = self._settings.sensors[name].serial
            if device and (others := ports.holders(device)):
                yield f"{name}: another program holds {device}: {', '.join(others)}"

    def run(self, seconds: float = math.inf) -> None:
        """Measure until told to stop, or for `seconds` from being ready."""
        dispatch = Dispatch(self._core, self._setup)
        try:
            self._core.warm_up()
            for note in self._notes():
                _log.info(printable(note))
            for note in dispatch.wait_until_ready():
                print(printable(note), flush=True)
            gc.freeze()  # a full collection of all that is loaded by now would stall the loop
        except BaseException:
            dispatch.close()
            raise
        with _stop_requests() as requests:
            self._watchdog.tell("READY=1")
            try:
                self._measure(dispatch, time.monotonic() + seconds, requests)
                self._watchdog.tell("STOPPING=1")
                self._finish(dispatch)
            finally:
                files, plant = dispatch.close()
        for part in plant:
            if part.lost:
                _log.warning("%s: %d rows were not delivered", part.name, part.lost)
        if losses := [f"{part.name} lost {part.lost}" for part in files if part.lost]:
            raise OSError(f"not everything could be written: {', '.join(losses)}")

    def _step(self, dispatch: Dispatch, last: bool = False) -> Step:
        # The time is taken after reading, or bytes that came meanwhile would seem early.
        self._steps += 1
        step = Step(self._steps, time.monotonic(), time.time(), self._happenings.copy(), last)
        self._happenings.clear()
        outcome = self._core.step(step)
        dispatch.add(step, outcome.results)
        if outcome.results:
            dispatch.note_latency(time.monotonic() - step.now)
        for sensor, _, command in outcome.commands:
            self._links[sensor].send(command, step.now)
        step.happenings += outcome.commands
        for sensor, cause in outcome.broken.items():
            self._links[sensor].fail(cause, step.now)
        return step

    def _measure(self, dispatch: Dispatch, until: float, stop_requests: list[int]) -> None:
        now = report_due = time.monotonic()
        while now < until and not stop_requests:
            wait_s = 0 if self._happenings else min(report_due, until) - time.monotonic()
            ready = self._selector.select(max(wait_s, 0))
            now = time.monotonic()
            for key, _ in ready:
                key.data.on_ready(key.fileobj, now)
            step = self._step(dispatch)
            if now >= report_due:
                report_due = now + REPORT_EVERY_S
                dispatch.report(step)
                self._watchdog.feed(now)
            for link in self._links.values():
                link.tick(now)

    def _finish(self, dispatch: Dispatch) -> None:
        for name, link in self._links.items():
            if farewell := self._core.drivers[name].farewell():
                link.send(farewell, time.monotonic())
                self._happenings.append(Happening(name, "sent", farewell))
            link.close()
        dispatch.report(self._step(dispatch, last=True))
