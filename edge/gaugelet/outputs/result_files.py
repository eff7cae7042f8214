"""A station's CSV and JSON Lines files, which go on from where earlier runs ended."""

import os
import time
from contextlib import suppress
from pathlib import Path

from gaugelet.errors import InputError
from gaugelet.outputs.csv_files import as_frame, csv_bytes
from gaugelet.outputs.json_rows import JsonRows
from gaugelet.outputs.messages import Batch, PartHealth, rows_of
from gaugelet.outputs.serving import Output, Setup

_SYNC_EVERY_S = 1.0
_MOST_UNWRITTEN = 16 << 20  # bytes kept for a disk that is full for a while


class GrowingFile:
    def __init__(self, path: Path, header: str = "") -> None:
        self.path, self.problem, self.lost = path, "", 0
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("a+b", buffering=0)
        self._unwritten, self._unsynced, start = bytearray(), False, header.encode()
        size = os.fstat(self._file.fileno()).st_size
        if not size:
            self._unwritten += start + b"\n" if header else b""
        elif header and os.pread(self._file.fileno(), len(start) + 1, 0).rstrip() != start:
            self._file.close()
            raise InputError(f"{path} holds other columns than this gauge writes; move it away")
        elif os.pread(self._file.fileno(), 1, size - 1) != b"\n":  # torn by a power cut
            self._unwritten += b"\n"
        self.append(b"")

    def append(self, lines: bytes) -> None:
        if len(self._unwritten) > _MOST_UNWRITTEN:
            self.lost += lines.count(b"\n")
        else:
            self._unwritten += lines
        try:
            while self._unwritten:
                del self._unwritten[: self._file.write(self._unwritten)]
                self._unsynced = True
            self.problem = ""
        except OSError as error:
            self.problem = f"cannot be written: {error.strerror}"

    def sync(self) -> None:
        self.append(b"")
        if self._unsynced:
            self._unsynced = False
            with suppress(OSError):  # a pipe or a device cannot be synced
                os.fdatasync(self._file.fileno())

    def close(self) -> None:
        self.sync()
        self.lost += self._unwritten.count(b"\n")
        self._file.close()


class ResultFiles(Output):
    def __init__(self, setup: Setup) -> None:
        self._gauges, self._json, self._sync_s = setup.gauges, JsonRows(setup.gauges), 0.0
        self._csv = {
            (name, kind): GrowingFile(path, ",".join(columns))
            for name, gauge in setup.gauges.items()
            for kind, (columns, path) in gauge.kinds.items()
            if path
        }
        json_lines = setup.settings.json_lines
        self._lines = GrowingFile(setup.station.parent / json_lines.file) if json_lines else None
        self._files = [*self._csv.values(), *filter(None, [self._lines])]

    def take(self, batch: Batch) -> None:
        for results in batch.results:
            if file := self._csv.get((results.gauge, results.kind)):
                columns = self._gauges[results.gauge].kinds[results.kind].columns
                frame = as_frame(rows_of(results, self._gauges), columns)
                file.append(csv_bytes(frame, with_header=False))
            if self._lines:
                self._lines.append(b"\n".join([*self._json.encoded(results), b""]))

    def tick(self) -> None:
        if time.monotonic() >= self._sync_s:
            for file in self._files:
                file.sync()
            self._sync_s = time.monotonic() + _SYNC_EVERY_S

    def health(self) -> list[PartHealth]:
        return [PartHealth(file.path.name, file.problem, file.lost) for file in self._files]

    async def stop(self) -> None:
        for file in self._files:
            file.close()
