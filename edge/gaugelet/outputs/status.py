"""What `gaugelet status` reads: a running station's health, on a local socket."""

import asyncio
import os
import time
from collections import Counter, deque

import msgspec

from gaugelet.outputs.messages import Batch, Health, rows_of
from gaugelet.outputs.serving import Output, Setup

SOCKET_PREFIX = "gaugelet-status-"  # in Linux's abstract namespace, which leaves no file behind
_RATE_OVER = 100  # reports


class StationStatus(msgspec.Struct):
    station: str
    silent_s: float  # since the loop last reported
    health: Health
    frames_per_s: dict[str, float]
    rows_per_s: dict[str, float]
    totals: dict[str, str]


class StatusOutput(Output):
    def __init__(self, setup: Setup) -> None:
        self._setup, self._rows = setup, Counter[str]()
        self._history: deque[tuple[Health, Counter[str]]] = deque(maxlen=_RATE_OVER)

    async def start(self) -> list[str]:
        address = f"\0{SOCKET_PREFIX}{os.getpid()}"
        self._server = await asyncio.start_unix_server(self._answer, address)
        return []

    def take(self, batch: Batch) -> None:
        for results in batch.results:
            if results.kind == self._setup.gauges[results.gauge].view.stream:
                self._rows[results.gauge] += len(rows_of(results, self._setup.gauges))
        if batch.health:
            self._history.append((batch.health, self._rows.copy()))

    def _answer(self, _: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._history:
            (then, rows_then), (health, rows) = self._history[0], self._history[-1]
            span_s, gauges = max(health.now - then.now, 1e-3), self._setup.gauges
            sensors = zip(then.sensors, health.sensors, strict=True)
            status = StationStatus(
                str(self._setup.station),
                time.monotonic() - health.now,
                health,
                {new.name: max(new.frames - old.frames, 0) / span_s for old, new in sensors},
                {name: (rows[name] - rows_then[name]) / span_s for name in gauges},
                {name: gauge.view.totals() for name, gauge in gauges.items()},
            )
            writer.write(msgspec.json.encode(status))
        writer.close()

    async def stop(self) -> None:
        self._server.close()
