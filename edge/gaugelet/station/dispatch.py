"""What goes to each of the output processes, and when."""

import math
from collections import deque
from typing import Any

from gaugelet.outputs import serving
from gaugelet.outputs.messages import Batch, Health, PartHealth, Results, Step
from gaugelet.outputs.serving import Setup
from gaugelet.outputs.sidecar import Sidecar
from gaugelet.station.core import Core

REPORT_EVERY_S = 0.05
_SKETCH_EVERY, _LATENCY_EVERY = 5, 20  # reports
_ASK_AGAIN_S = 1.0  # a wish for a segment may have crossed the snapshot that grants it
_MB = 1 << 20


def _joined(results: list[Results]) -> list[Results]:
    kinds: dict[tuple[str, str], list[Results]] = {}
    for each in results:
        kinds.setdefault((each.gauge, each.kind), []).append(each)
    return [
        Results(*key, b"".join(each.rows for each in own), own[0].first, own[-1].now)
        for key, own in kinds.items()
    ]


class Dispatch:
    """Disk, plant and display each have a process, so that none can hold up another.

    The plant gets each result at once; the others get them in batches.
    """

    def __init__(self, core: Core, setup: Setup) -> None:
        self._core, settings = core, setup.settings
        self._recording, self._sketching = bool(settings.record), bool(settings.page)
        self._files = Sidecar("files", serving.file_outputs, setup, 48 * _MB)
        self._view = Sidecar("display", serving.view_outputs, setup, 2 * _MB)
        self._plant = None
        if settings.mqtt or settings.modbus:
            self._plant = Sidecar("plant outputs", serving.plant_outputs, setup, 8 * _MB)
        self._all = [self._files, self._view, *filter(None, [self._plant])]
        self._steps: list[Step] = []
        self._results: list[Results] = []
        self._snapshot, self._snapshot_s = b"" if self._recording else None, math.inf
        self._latencies_s: deque[float] = deque(maxlen=1000)
        self._latency_ms, self._beats, self._began_s = (0.0, 0.0), 0, math.inf

    def wait_until_ready(self) -> list[str]:
        return [note for sidecar in self._all for note in sidecar.wait_until_ready()]

    def add(self, step: Step, results: list[Results]) -> None:
        if results and self._plant:
            self._plant.send(Batch(results))
        self._results += results
        if self._recording:
            self._steps.append(step)
        self._files.pump()

    def note_latency(self, seconds: float) -> None:
        self._latencies_s.append(seconds)

    def _health(self, step: Step) -> Health:
        self._beats, self._began_s = self._beats + 1, min(self._began_s, step.now)
        if self._beats % _LATENCY_EVERY == 0 and (times := sorted(self._latencies_s)):
            self._latency_ms = 1e3 * times[len(times) // 2], 1e3 * times[len(times) * 99 // 100]
        outputs = [part for sidecar in self._all for part in sidecar.look_after(step.now)]
        parts = self._core.sensor_health(), self._core.gauge_health(), outputs
        uptime_s = step.now - self._began_s
        return Health(step.now, step.unix_s, self._beats, uptime_s, self._latency_ms, *parts)

    def _sketches(self) -> dict[str, dict[str, Any]]:
        return self._core.sketches() if self._sketching and not self._beats % _SKETCH_EVERY else {}

    def report(self, step: Step) -> None:
        health, results = self._health(step), _joined(self._results)
        # On a slow disk, results matter more than the recording.
        steps = [] if self._files.crowded else self._steps
        if results or steps:
            self._files.send(Batch(results, None, steps, self._snapshot))
        self._view.send(Batch(results, health, sketches=self._sketches()))
        if self._plant:
            self._plant.send(Batch(health=health))
        self._steps, self._results, self._snapshot = [], [], None
        self._snapshot_s = min(self._snapshot_s, step.now)
        may_ask = step.now > self._snapshot_s + _ASK_AGAIN_S and not self._files.crowded
        if self._files.feedback.wants_segment and may_ask and not step.last:
            self._snapshot, self._snapshot_s = self._core.snapshot(), step.now
            self._files.feedback.wants_segment = False

    def close(self) -> tuple[list[PartHealth], list[PartHealth]]:
        """Wait for everything to be out. Returns the files' last health, and the plant outputs'."""
        files, plant = self._files.close(), self._plant.close() if self._plant else []
        self._view.close()
        return files, plant
