"""A Leica total station over GeoCOM's ASCII protocol, asked for one point after another."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from gaugelet.records.tracker import Shot, from_polar
from gaugelet.sensors.driver import Baud, Driver, StreamSettings
from gaugelet.sensors.point_lines import ShotDecoder
from gaugelet.sensors.text_lines import number

# TMC_DoMeasure with the set distance program, then TMC_GetSimpleMea with a wait in ms. In both, the
# last 1 lets the instrument choose how to correct for its tilt.
_START, _FETCH = "2008,{}:1,1", "2108,{}:7000,1"
_REPLY_WITHIN_S = {_START: 5.0, _FETCH: 12.0}
_TRANSACTIONS = 7  # older instruments count 1 to 7
_REPLY = re.compile(r"%R1P,(\d{1,5})(?:,(\d{1,5}))?:(\d{1,5})(?:,(.*))?", re.ASCII)
_WARNINGS = (1283, 1284)  # not fully corrected; accuracy not guaranteed
_FAILURES = {
    **dict.fromkeys((1285, 1288, 1289, 1292, 1294), "no distance; is a prism in sight?"),
    1290: "no angles; is the instrument level?",
    1291: "the distance meter's ppm or mm setting is wrong",
    1293: "the instrument is busy",
}


class GeocomSettings(StreamSettings, frozen=True, kw_only=True):
    driver: Literal["geocom"]
    baud: Baud = 115_200
    every_s: Annotated[float, Meta(ge=0, le=86_400)] = 1.0

    def new_driver(self) -> "Geocom":
        return Geocom(self.every_s)


class Reply(NamedTuple):
    link_code: int
    transaction: int  # 0 where the instrument gives none
    code: int
    values: str


def parse_reply(line: str) -> Reply:
    if not (parts := _REPLY.fullmatch(line)):
        raise ValueError("it is no GeoCOM reply; is baud right?")
    return Reply(int(parts[1]), int(parts[2] or 0), int(parts[3]), parts[4] or "")


class _Dialogue(ShotDecoder):
    """A reply does not name its call, so only one request is ever open."""

    def restart(self) -> None:
        super().restart()
        self.problem = "no reply yet; is baud right, and GeoCOM switched on?"
        self.call, self.transaction, self.waiting, self.failure = _START, 0, False, ""

    def read(self, tag: str, fields: list[str], unix_s: float) -> list[Shot]:
        reply = parse_reply(",".join([tag, *fields]))
        if not self.waiting or reply.transaction not in (0, self.transaction):
            return []  # to a request that was given up
        answered, self.call, self.waiting = self.call, _START, False
        if reply.link_code or reply.code not in (0, *_WARNINGS):
            code = reply.link_code or reply.code
            self.failure = f"{_FAILURES.get(code, 'the instrument refuses')} (code {code})"
            return []
        if answered == _START:
            self.call = _FETCH
            return []
        if len(values := reply.values.split(",")) != 3:
            raise ValueError(f"it has {len(values)} values, not two angles and a distance")
        azimuth, zenith = (number(value, 2 * math.pi + 1e-6) for value in values[:2])
        xyz_mm = from_polar(1e3 * number(values[2], 1e5), azimuth, zenith).tolist()
        self.failure = ""
        return [self.shot("", xyz_mm, unix_s, warned=reply.code != 0)]


class Geocom(Driver):
    decoder: _Dialogue

    def __init__(self, every_s: float) -> None:
        self.decoder, self._every_s = _Dialogue(), every_s
        self._next_point = self._give_up = 0.0

    @property
    def problem(self) -> str:
        return self.decoder.problem or self.decoder.failure

    def connected(self, now: float) -> None:
        self.decoder.restart()
        self._next_point = now

    def on_data(self, received: bytes, unix_s: float) -> Sequence[Shot]:
        return self.decoder.decode(received, unix_s)

    def to_send(self, now: float) -> bytes:
        dialogue = self.decoder
        if dialogue.waiting:
            if now < self._give_up:
                return b""
            dialogue.call, dialogue.failure = _START, "no reply"
        if dialogue.call == _START:
            if now < self._next_point:
                return b""
            self._next_point = now + self._every_s
        dialogue.transaction, dialogue.waiting = dialogue.transaction % _TRANSACTIONS + 1, True
        self._give_up = now + _REPLY_WITHIN_S[dialogue.call]
        # The line feed in front clears the instrument's input of any noise.
        return f"\n%R1Q,{dialogue.call.format(dialogue.transaction)}\r\n".encode()
