"""Recording to MCAP, in segments that each replay alone, within a disk budget."""

import os
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import msgspec
from mcap.writer import Writer

from gaugelet.outputs import recording_format as form
from gaugelet.outputs.json_rows import JsonRows
from gaugelet.outputs.messages import Batch, PartHealth
from gaugelet.outputs.serving import Output, Setup
from gaugelet.outputs.settings import RecordSettings

_SYNC_EVERY_S, _RETRY_S = 0.3, 2.0
_SEGMENTS = 8  # in the budget, at least


class _Segment:
    def __init__(self, path: Path, setup: Setup, snapshot: bytes) -> None:
        self.path, self.began_s, self._file = path, time.monotonic(), path.open("xb")
        self._writer, self._channels = Writer(self._file), dict[str, int]()
        try:
            self._writer.start(library="gaugelet")
            identity = {"format_version": str(form.FORMAT_VERSION), **setup.identity}
            self._writer.add_metadata(form.METADATA, identity)
            for name, content in (setup.inputs | {form.STATE: snapshot}).items():
                self._writer.add_attachment(0, 0, name, "application/octet-stream", content)
            self._schema = self._writer.register_schema(
                "gaugelet", "jsonschema", b'{"type":"object"}'
            )
            self.sync()
            folder = os.open(path.parent, os.O_RDONLY)  # or a power cut could lose the name
            os.fsync(folder)
            os.close(folder)
        except OSError:
            self.abandon()
            path.unlink()
            raise

    @property
    def size(self) -> int:
        return self._file.tell()

    def write(self, topic: str, unix_s: float, data: bytes, is_json: bool) -> None:
        if topic not in self._channels:
            encoding, schema = ("json", self._schema) if is_json else ("bytes", 0)
            self._channels[topic] = self._writer.register_channel(topic, encoding, schema)
        time_ns = max(int(unix_s * 1e9), 0)
        self._writer.add_message(self._channels[topic], time_ns, data, time_ns)

    def sync(self) -> None:
        self._writer.flush()  # type: ignore[no-untyped-call]
        os.fdatasync(self._file.fileno())

    def finish(self) -> None:
        self._writer.finish()  # type: ignore[no-untyped-call]
        self._file.flush()
        os.fdatasync(self._file.fileno())
        self._file.close()

    def abandon(self) -> None:
        with suppress(OSError):
            self._file.close()


class Recorder(Output):
    """After any loss it asks the loop for a snapshot, and goes on in a new segment."""

    def __init__(self, setup: Setup, settings: RecordSettings) -> None:
        self._setup, self._settings, self._json = setup, settings, JsonRows(setup.gauges)
        self._folder, self._budget = (
            setup.station.parent / settings.folder,
            settings.budget_mb * 1e6,
        )
        self._folder.mkdir(parents=True, exist_ok=True)
        self._segment: _Segment | None = None
        self._next_step: int | None = None
        self._problem, self._lost, self._sync_s, self._retry_s = "", 0, 0.0, 0.0

    @property
    def wants_segment(self) -> bool:
        if self._segment is None:
            return time.monotonic() >= self._retry_s
        old = time.monotonic() >= self._segment.began_s + self._settings.segment_s
        return old or self._segment.size >= self._budget / _SEGMENTS

    def take(self, batch: Batch) -> None:
        if not batch.steps:
            return
        missing = 0 if self._next_step is None else batch.steps[0].number - self._next_step
        self._next_step, self._lost = batch.steps[-1].number + 1, self._lost + missing
        try:
            if missing or batch.snapshot is not None:
                self._finish()
            if batch.snapshot is not None:
                number = max(form.segments_in(self._folder), default=0) + 1
                path = self._folder / form.segment_name(number)
                self._make_room(self._budget / _SEGMENTS)
                self._segment, self._problem = _Segment(path, self._setup, batch.snapshot), ""
            if self._segment:
                self._write(self._segment, batch)
        except OSError as error:
            self._fail(error)
        self._lost += 0 if self._segment else len(batch.steps)
        self.tick()

    def _write(self, segment: _Segment, batch: Batch) -> None:
        for step in batch.steps:
            for sensor, event, data in step.happenings:
                segment.write(f"/sensors/{quote(sensor, '')}/{event}", step.unix_s, data, False)
            record = form.StepRecord(step.number, step.now, step.unix_s, step.last)
            segment.write(form.STEP_TOPIC, step.unix_s, msgspec.json.encode(record), True)
        for results in batch.results:
            topic = f"/gauges/{quote(results.gauge, '')}/{results.kind}"
            for row in self._json.encoded(results):
                segment.write(topic, batch.steps[-1].unix_s, row, True)

    def _make_room(self, needed: float) -> None:
        """Oldest first, and never the segment being written."""
        current = self._segment.path if self._segment else None
        sizes = {path: path.stat().st_size for path in form.segments_in(self._folder).values()}
        excess = sum(sizes.values()) + needed - self._budget
        for path, size in sizes.items():
            if excess > 0 and path != current:
                path.unlink()
                excess -= size

    def tick(self) -> None:
        if self._segment and time.monotonic() >= self._sync_s:
            try:
                self._segment.sync()
                if self._segment.size > self._budget / _SEGMENTS:
                    self._make_room(0)
            except OSError as error:
                self._fail(error)
            self._sync_s = time.monotonic() + _SYNC_EVERY_S

    def _finish(self) -> None:
        if self._segment:
            self._segment.finish()
        self._segment = None

    def _fail(self, error: OSError) -> None:
        if self._segment:
            self._segment.abandon()
        self._segment, self._retry_s = None, time.monotonic() + _RETRY_S
        self._problem = f"cannot be written: {error.strerror}"

    def health(self) -> list[PartHealth]:
        return [PartHealth("recording", self._problem, self._lost)]

    async def stop(self) -> None:
        try:
            self._finish()
        except OSError as error:
            self._fail(error)
