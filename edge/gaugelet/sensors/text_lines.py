"""gaugelet's own text lines: a tag, then fields, all separated by commas, then perhaps `*hh`."""

import math
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import Any

LONGEST_LINE = 8192  # bytes
_LINE_END = re.compile(rb"[\r\n]+")
_CHECKED = re.compile(rb"(.*)\*([0-9A-Fa-f]{2})")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def number(field: str, limit: float = math.inf) -> float:
    """NaN for an empty field or `nan`. Raises ValueError for anything else that is out of place."""
    if field.lower() in ("", "nan"):
        return math.nan
    if not _NUMBER.fullmatch(field) or not abs(float(field)) < limit:
        raise ValueError(f"{field[:20]!r} is not a usable number")
    return float(field)


class LineDecoder(ABC):
    def __init__(self) -> None:
        self.frames = self.lost_frames = self.skipped_bytes = 0
        self.restart()

    @abstractmethod
    def read(self, tag: str, fields: list[str], unix_s: float) -> Sequence[Any]:
        """What a line says. `tag` is in upper case. Raises ValueError with the cause."""

    def restart(self) -> None:
        self._unread, self._sends_checksums = b"", False
        self.problem = "no line yet; is baud right?"

    def decode(self, received: bytes, unix_s: float) -> Sequence[Any]:
        *lines, unread = _LINE_END.split(self._unread + received)
        self._unread = unread[: LONGEST_LINE + 1]
        self.skipped_bytes += len(unread) - len(self._unread)
        news: list[Any] = []
        for line in lines:
            if not line.strip() or line.startswith(b"#"):
                continue
            try:
                tag, *fields = (field.strip() for field in self._body(line).decode().split(","))
                self.problem = ""
                news += self.read(tag.upper(), fields, unix_s)
                self.frames += 1
            except ValueError as error:
                self.problem = f"unusable line: {error}"
                self.lost_frames += 1
                self.skipped_bytes += len(line)
        return news

    def _body(self, line: bytes) -> bytes:
        if len(line) > LONGEST_LINE:
            raise ValueError(f"it is longer than {LONGEST_LINE} bytes")
        if checked := _CHECKED.fullmatch(line.strip()):
            if reduce(operator.xor, checked[1], 0) != int(checked[2], 16):
                raise ValueError("its checksum is wrong")
            self._sends_checksums = True
            return checked[1]
        if self._sends_checksums:  # or a line that lost its end would pass
            raise ValueError("it lacks the checksum that earlier lines had")
        return line
