"""The station's one measuring thread: ports to drivers to gauges to the output process."""

import gc
import math
import selectors
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gaugelet.outputs.process import OutputProcess, Report
from gaugelet.station.config import load_station
from gaugelet.station.link import Link
from gaugelet.station.live import LiveGauge

_REPORT_EVERY_S = 0.05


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
        settings = load_station(path)
        self._gauges: dict[str, LiveGauge] = {}
        self._readers: dict[str, list[LiveGauge]] = {}  # by sensor
        for name, gauge in settings.gauges.items():
            self._gauges[name] = gauge.start(name, settings.sensors, path.parent)
            for sensor in gauge.all_sensors():
                self._readers.setdefault(sensor, []).append(self._gauges[name])
        self._selector = selectors.DefaultSelector()
        self._links = [
            Link(name, sensor, self._selector)
            for name, sensor in settings.sensors.items()
            if name in self._readers
        ]

    def run(self, seconds: float = math.inf) -> None:
        """Measure until told to stop, or for `seconds` from being ready."""
        outputs = OutputProcess([gauge.outputs for gauge in self._gauges.values()])
        try:
            for gauge in self._gauges.values():
                gauge.warm_up()
            outputs.wait_until_ready()
            gc.freeze()  # a full collection of all that is loaded by now would stall the loop
            with _stop_requests() as requests:
                try:
                    self._measure(outputs, time.monotonic() + seconds, requests)
                finally:
                    self._finish(outputs)
        finally:
            loss = outputs.close()
        if loss:
            raise OSError(loss)

    def _measure(self, outputs: OutputProcess, until: float, stop_requests: list[int]) -> None:
        now = report_due = time.monotonic()
        while now < until and not stop_requests:
            for link in self._links:
                link.tick(now)
            ready = self._selector.select(max(min(report_due, until) - now, 0))
            for key, _ in ready:
                key.data.fetch(key.fileobj)
            now, unix_s = time.monotonic(), time.time()
            for key, _ in ready:
                blocks = key.data.on_ready(key.fileobj, now, unix_s)
                for gauge in self._readers[key.data.name]:
                    gauge.add(key.data.name, blocks, now)
            for gauge in self._gauges.values():
                gauge.advance(now)
            if now >= report_due:
                report_due = now + _REPORT_EVERY_S
                outputs.send(self._report())

    def _finish(self, outputs: OutputProcess) -> None:
        for link in self._links:
            blocks = link.close(time.time())
            for gauge in self._readers[link.name]:
                gauge.add(link.name, blocks, time.monotonic())
        for gauge in self._gauges.values():
            gauge.finish()
        outputs.send(self._report())

    def _report(self) -> Report:
        rows = {name: gauge.take_rows() for name, gauge in self._gauges.items()}
        return Report(rows, [link.health() for link in self._links])
