"""What each make of IMU sends, and the commands that it obeys, written from its manual."""

import binascii
import math
import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Sequence

from gaugelet_sim.devices import node
from gaugelet_sim.devices.gnss import sentence

Vector = Sequence[float]
_G, _RANGE_G, _RANGE_DEG_S = 9.80665, 16, 2000
_RANGE_RAD_S = math.radians(_RANGE_DEG_S)


def _clipped(vector: Vector, limit: float) -> list[float]:
    return [min(max(value, -limit), limit) for value in vector]


def _counts(vector: Vector, full_scale: float) -> list[int]:
    """A missing reading is sent as one at the limit."""
    shares = _clipped([1 if math.isnan(v) else v / full_scale for v in vector], 1)
    return [min(round(32768 * share), 32767) for share in shares]


class Firmware(ABC):
    driver: str
    rates_hz: Sequence[int] = range(10, 2001)
    wrap_s = 1e5  # of its clock; where that does not wrap, merely a long time

    def __init__(self, true_rate_hz: float, from_factory: bool) -> None:
        self.rate_hz = min(self.rates_hz, key=lambda rate: abs(rate - true_rate_hz))
        self.from_factory, self._boots = from_factory, -1
        self.boot()

    def boot(self) -> None:
        self.counter, self._boots, self._heard, self._replies = 0, self._boots + 1, b"", b""

    def settings(self) -> dict[str, object]:
        return {"driver": self.driver, "rate_hz": self.rate_hz, "baud": 921_600}

    def hear(self, received: bytes, t_s: float) -> None:
        self._heard += received
        while used := self._obey(self._heard, t_s):
            self._heard = self._heard[used:]

    def take_replies(self) -> bytes:
        replies, self._replies = self._replies, b""
        return replies

    def _is_due(self, number: int, output_hz: float) -> bool:
        """It cannot send more often than its source has samples."""
        return output_hz > 0 and number % max(round(self.rate_hz / output_hz), 1) == 0

    def _obey(self, heard: bytes, t_s: float) -> int:
        """Returns how many bytes are done with."""
        return len(heard)

    @abstractmethod
    def sample(self, number: int, clock_s: float, gyro: Vector, accel: Vector) -> bytes: ...


def xbus(name: int, payload: bytes = b"") -> bytes:
    length = bytes([len(payload)]) if len(payload) < 255 else struct.pack(">BH", 255, len(payload))
    body = bytes([0xFF, name]) + length + payload
    return b"\xfa" + body + bytes([(256 - sum(body) % 256) % 256])


def mt_data_2(items: dict[int, bytes]) -> bytes:
    return xbus(0x36, b"".join(struct.pack(">HB", k, len(v)) + v for k, v in items.items()))


class Xsens(Firmware):
    """An MTi with a GNSS receiver, whose messages bear a time 45 ms back."""

    driver, wrap_s = "xsens", 2**32 / 1e4

    def __init__(self, true_rate_hz: float, from_factory: bool) -> None:
        super().__init__(true_rate_hz, from_factory)
        measured = (0x2010,) if from_factory else (0x4020, 0x8020, 0xE020, 0x7010)
        self._outputs = dict.fromkeys((0x1020, 0x1060, *measured), self.rate_hz)
        self.stores = 0  # into its non-volatile memory

    def boot(self) -> None:
        super().boot()
        self._measuring, self._replies = True, xbus(0x3E) if self._boots else b""

    def settings(self) -> dict[str, object]:
        return super().settings() | ({"store_outputs": True} if self.from_factory else {})

    def _obey(self, heard: bytes, t_s: float) -> int:
        if len(heard) < 5 or len(heard) < (size := 5 + heard[3]):
            return 0
        name, payload = heard[2], heard[4 : size - 1]
        if heard[:size] != xbus(name, payload):
            return 1
        if name == 0x30 or (name == 0x10 and not self._measuring):
            self._measuring, self._replies = name == 0x10, self._replies + xbus(name + 1)
        elif name == 0xC0 and not self._measuring:
            self._outputs, self.stores = dict(struct.iter_unpack(">HH", payload)), self.stores + 1
            self._replies += xbus(0xC1, payload)
        else:
            self._replies += xbus(0x42, b"\x04")  # invalid message
        return size

    def sample(self, number: int, clock_s: float, gyro: Vector, accel: Vector) -> bytes:
        slowest_hz = min(self._outputs.values())
        if not (self._measuring and self._is_due(number, slowest_hz)):
            return b""
        clipped = sum(0x800 << axis for axis in range(3) if abs(gyro[axis]) >= _RANGE_RAD_S)
        items = {
            0x2010: struct.pack(">4f", 1, 0, 0, 0),
            0x4020: struct.pack(">3f", *accel),
            0x8020: struct.pack(">3f", *_clipped(gyro, _RANGE_RAD_S)),
            0xE020: struct.pack(">I", 3 | clipped),
        }
        sent = self._message(clock_s, items)
        if 0x7010 in self._outputs and self._is_due(number + 1, 4):
            sent += self._message(clock_s - 0.045, {0x7010: bytes(94)})
        return sent

    def _message(self, clock_s: float, items: dict[int, bytes]) -> bytes:
        self.counter += 1
        ticks = round(clock_s * 1e4) % 2**32
        items = {0x1020: struct.pack(">H", self.counter % 65536), 0x1060: ticks.to_bytes(4)} | items
        return mt_data_2({name: item for name, item in items.items() if name in self._outputs})


def vectornav_packet(header: bytes, payload: bytes) -> bytes:
    """`header` is the mask of groups and their masks of fields."""
    return b"\xfa" + header + payload + binascii.crc_hqx(header + payload, 0).to_bytes(2)


class VectorNav(Firmware):
    """A VN-100 on its first port, with only the binary output that gaugelet asks for."""

    driver, output = "vectornav", "binary"
    rates_hz: Sequence[int] = (10, 16, 20, 25, 32, 40, 50, 80, 100, 160, 200, 400, 800)

    def boot(self) -> None:
        super().boot()
        self._text = self.from_factory or self.output == "text"
        self._text_hz = 40 if self.from_factory else self.rate_hz
        self._binary_hz = 0.0 if self._text else self.rate_hz

    def settings(self) -> dict[str, object]:
        return super().settings() | {"output": self.output}

    def _obey(self, heard: bytes, t_s: float) -> int:
        line, ended, _ = heard.partition(b"\r\n")
        if not ended:
            return 0
        reply = body = line[1:-3].decode("latin-1")
        binary = re.fullmatch(r"VNWRG,75,([0-3]),([1-9]\d*),0?5,0*1,0*C", body)
        if sentence(body) != line + ended:
            reply = "VNERR,03"
        elif binary:
            self._binary_hz = 800 / int(binary[2]) * (int(binary[1]) & 1)
        elif body in ("VNWRG,06,0", "VNWRG,06,14"):
            self._text = body.endswith("14")
        elif re.fullmatch(r"VNWRG,07,(1|2|4|5|10|20|25|40|50|100|200)", body):
            self._text_hz = int(body[9:])
        else:
            reply = "VNERR,07"
        self._replies += sentence(reply)
        return len(line + ended)

    def sample(self, number: int, clock_s: float, gyro: Vector, accel: Vector) -> bytes:
        sent, gyro = b"", _clipped(gyro, _RANGE_RAD_S)
        if self._text and self._is_due(number, self._text_hz):
            numbers = [*(f"{a:+07.3f}" for a in accel), *(f"{g:+010.6f}" for g in gyro)]
            unmodelled = "+000.000,+000.000,+000.000,+00.2000,+00.0000,+00.4000"
            sent += sentence(f"VNYMR,{unmodelled},{','.join(numbers)}")
        if self._is_due(number, self._binary_hz):
            payload = struct.pack("<Q6f", round(clock_s * 1e9), *accel, *gyro)
            sent += vectornav_packet(b"\x05\x01\x00\x0c\x00", payload)
        return sent


class VectorNavText(VectorNav):
    output, rates_hz = "text", (10, 20, 25, 40, 50, 100, 200)


def witmotion_frame(kind: int, *counts: int) -> bytes:
    body = struct.pack("<BB4h", 0x55, kind, *counts)
    return body + bytes([sum(body) % 256])


class WitMotion(Firmware):
    driver, rates_hz = "witmotion", (10, 20, 50, 100, 125, 200)

    def boot(self) -> None:
        super().boot()
        self._unlocked_until_s, self._content = -math.inf, 0x1E
        self._output_hz = 10 if self.from_factory else self.rate_hz

    def _obey(self, heard: bytes, t_s: float) -> int:
        if len(heard) < 5:
            return 0
        if heard[:2] != b"\xff\xaa":
            return 1
        register, value = struct.unpack_from("<BH", heard, 2)
        if (register, value) == (0x69, 0xB588):
            self._unlocked_until_s = t_s + 10
        elif t_s < self._unlocked_until_s and register == 2:
            self._content = value
        elif t_s < self._unlocked_until_s and register == 3 and 6 <= value <= 11:
            self._output_hz = self.rates_hz[value - 6]
        return 5

    def sample(self, number: int, clock_s: float, gyro: Vector, accel: Vector) -> bytes:
        if not self._is_due(number, self._output_hz):
            return b""
        frames = {
            1: [*_counts(accel, _RANGE_G * _G), 2500 + number % 7],
            2: [*_counts(gyro, _RANGE_RAD_S), 2500 + number % 7],
            3: [0, 0, 0, 0x46CC],
            4: [1200, 0, -2400, 0],
        }
        sent = (bit for bit in frames if self._content >> bit & 1)
        return b"".join(witmotion_frame(0x50 + bit, *frames[bit]) for bit in sent)


class Node(Firmware):
    driver, wrap_s = "node", 2**30 / 1e6

    def settings(self) -> dict[str, object]:
        return {"driver": self.driver, "imu": True}

    def sample(self, number: int, clock_s: float, gyro: Vector, accel: Vector) -> bytes:
        counts = [*_counts(accel, _RANGE_G * _G), *_counts(gyro, _RANGE_RAD_S)]
        ranges = [_RANGE_G] * 3 + [_RANGE_DEG_S] * 3
        channels = [node.Channel(counts[i], 0, 16 + i, ranges[i]) for i in range(6)]
        self.counter += 1
        return node.frame(
            channels, self.counter, round(clock_s * 1e6), boot=self._boots, rate_hz=self.rate_hz
        )
