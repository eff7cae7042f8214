"""The loop's end of an output process. Nothing here waits, until the station stops."""

import multiprocessing
import select
import socket
import time
from collections import deque
from contextlib import suppress

import msgspec

from gaugelet.errors import InputError
from gaugelet.outputs.messages import Batch, Feedback, PartHealth, row_count
from gaugelet.outputs.serving import LENGTH, OutputsOf, Setup, framed, serve

_PATIENCE_S, _RESTART_S, _SILENT_S = 30.0, 2.0, 10.0
_SOCKET_BYTES = 1 << 20


class Sidecar:
    """What its process cannot yet take waits, up to `most_bytes`. More is dropped, and counted."""

    def __init__(self, name: str, outputs_of: OutputsOf, setup: Setup, most_bytes: int) -> None:
        self.name, self._outputs_of, self._setup = name, outputs_of, setup
        self._most_bytes, self._bytes, self._lost = most_bytes, 0, 0
        self._waiting: deque[tuple[bytes, int]] = deque()  # with their numbers of rows
        self._start()

    def _start(self) -> None:
        self._line, theirs = socket.socketpair()
        self._line.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BYTES)
        self._line.setblocking(False)
        arguments = self._outputs_of, self._setup, theirs
        self._process = multiprocessing.get_context("spawn").Process(target=serve, args=arguments)
        self._process.start()
        theirs.close()
        self._unread, self._written, self._rows_sent = b"", 0, 0
        self._heard_s, self._died_s, self._overflowing = time.monotonic(), 0.0, False
        self._notes: list[str] | None = None
        self.feedback = Feedback()

    @property
    def crowded(self) -> bool:
        return self._bytes > 0.75 * self._most_bytes

    def wait_until_ready(self) -> list[str]:
        """Returns what to tell the user. Raises whatever kept an output from opening."""
        while self._notes is None and not self._died_s:
            select.select([self._line], [], [])
            self._listen()
        if self._notes is None or self.feedback.refusal:
            raise InputError(self.feedback.refusal or f"the process for {self.name} did not start")
        return self._notes

    def send(self, batch: Batch) -> None:
        frame, rows = framed(batch), row_count(batch, self._setup.gauges)
        self._overflowing = self._bytes + len(frame) > self._most_bytes and self._bytes > 0
        if self._overflowing:
            self._lost += rows
        else:
            self._waiting.append((frame, rows))
            self._bytes += len(frame)
        self.pump()

    def pump(self) -> None:
        with suppress(OSError):  # it is busy, or `look_after` will find it dead
            while self._waiting and not self._died_s:
                frame, rows = self._waiting[0]
                self._written += self._line.send(memoryview(frame)[self._written :])
                if self._written == len(frame):
                    self._waiting.popleft()
                    self._bytes, self._written = self._bytes - len(frame), 0
                    self._rows_sent += rows

    def look_after(self, now: float) -> list[PartHealth]:
        """Starts the process again if it has died."""
        self._listen()
        if self._died_s and now > self._died_s + _RESTART_S:
            self._bury()
            self._start()
        return self._health(now)

    def _health(self, now: float) -> list[PartHealth]:
        problem = "it has fallen behind, and rows are dropped" * self._overflowing
        if self._died_s:
            problem = self.feedback.refusal or "its process died, and is started again"
        elif now > self._heard_s + _SILENT_S:
            problem = problem or f"it has not answered for {_SILENT_S:.0f} s"
        own = [PartHealth(self.name, problem, self._lost)] if problem or self._lost else []
        return own + self.feedback.health

    def _listen(self) -> None:
        try:
            while received := self._line.recv(1 << 16):
                self._unread += received
        except BlockingIOError:
            received = b"more may come"
        except OSError:
            received = b""
        while len(self._unread) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(self._unread)[0]
            if len(self._unread) < end:
                break
            self.feedback = msgspec.msgpack.decode(self._unread[LENGTH.size : end], type=Feedback)
            self._notes = self.feedback.notes if self._notes is None else self._notes
            self._unread, self._heard_s = self._unread[end:], time.monotonic()
        if not received and not self._died_s:
            self._died_s = time.monotonic()

    def _bury(self) -> None:
        self._process.kill()
        self._process.join()
        self._line.close()
        self._lost += self._rows_sent - self.feedback.rows_taken  # at most

    def close(self) -> list[PartHealth]:
        """Wait for everything to be out, for as long as the process shows signs of life."""
        ended, progress_s = False, time.monotonic()
        while not self._died_s and time.monotonic() < max(progress_s, self._heard_s) + _PATIENCE_S:
            if not self._waiting and not ended:
                self._line.shutdown(socket.SHUT_WR)
                ended = True
            if select.select([self._line], [] if ended else [self._line], [], 1.0)[1]:
                progress_s = time.monotonic()
            self.pump()
            self._listen()
        self._process.join(1.0)
        self._bury()
        self._lost += sum(rows for _, rows in self._waiting)
        self._died_s, self._overflowing = 0.0, False
        return self._health(self._heard_s)
