"""The driver of an Xsens MTi that sends MTData2."""

import struct
from typing import Literal

import numpy as np

from gaugelet.errors import InputError
from gaugelet.kernels.imu_frames import layout, xsens
from gaugelet.sensors.imu import Fields, ImuSettings
from gaugelet.sensors.imu_decoder import Wire

_GO_TO_MEASUREMENT, _GO_TO_CONFIG, _SET_OUTPUTS, _ERROR = 0x10, 0x30, 0xC0, 0x42
_WITH_EVERY_MESSAGE = 0xFFFF
_SAMPLE_BYTES = 54
_RATES_HZ = (10, 16, 20, 25, 40, 50, 80, 100, 200, 400)
_MOST_STORES = 3  # in one run: each wears the device's memory
# SampleTimeFine wraps after 32 bits in some series, and after a day in others.
_WIRE = Wire(layout.XSENS, 10_000, (2.0**32, 864e6))
_REALS = {
    0x0810: "temperature",
    0x2010: "quaternion",
    0x2020: "rotation matrix",
    0x2030: "Euler angles",
    0x4010: "delta v",
    xsens.ACCELERATION: "acceleration",
    0x4030: "free acceleration",
    0x5020: "altitude",
    0x5030: "position",
    0x5040: "latitude and longitude",
    xsens.RATE_OF_TURN: "rate of turn",
    0x8030: "delta q",
    0xC020: "magnetic field",
    0xD010: "velocity",
}
_WHOLES = {xsens.COUNTER: "counter", xsens.TIME: "time", 0x3010: "pressure"}


def _message(name: int, payload: bytes = b"") -> bytes:
    body = bytes([0xFF, name, len(payload)]) + payload
    return bytes([xsens.SYNC, *body, -sum(body) & 0xFF])


def fields(frame: bytes) -> Fields:
    """What an intact MTData2 message holds, in the device's units."""
    data, found = np.frombuffer(frame, np.uint8), Fields()
    at = xsens.payload_at(data, 0)
    while at < len(frame) - 1:
        name, size = struct.unpack_from(">HB", frame, at)
        start, at, width = at + 3, at + 3 + size, xsens.WIDTHS[name & 3]
        if (kind := name & 0xFFF0) in _REALS:
            places = range(start, at - width + 1, width)
            found[_REALS[kind]] = tuple(xsens.number(data, place, name & 3) for place in places)
        elif kind in _WHOLES:
            found[_WHOLES[kind]] = (int.from_bytes(frame[start:at]),)
    return found


class XsensSettings(ImuSettings, frozen=True, kw_only=True):
    driver: Literal["xsens"]
    store_outputs: bool = False  # an MTi keeps every setting in its non-volatile memory

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.store_outputs:
            if not self.send_commands:
                raise InputError("store_outputs needs send_commands")
            self.check_rate(_RATES_HZ, _SAMPLE_BYTES)

    def wire(self) -> Wire:
        return _WIRE

    def commands(self, attempt: int) -> list[bytes]:
        if not (self.store_outputs and 0 < attempt <= _MOST_STORES):
            return [_message(_GO_TO_MEASUREMENT)]
        outputs = dict.fromkeys((xsens.COUNTER, xsens.TIME), _WITH_EVERY_MESSAGE)
        outputs |= dict.fromkeys((xsens.ACCELERATION, xsens.RATE_OF_TURN), int(self.rate_hz))
        outputs[xsens.STATUS_WORD] = _WITH_EVERY_MESSAGE
        listed = b"".join(struct.pack(">HH", *output) for output in outputs.items())
        return [_message(_GO_TO_CONFIG), _message(_SET_OUTPUTS, listed), *self.commands(0)]

    def complaint(self, frame: bytes) -> str:
        if frame[2] == _ERROR:
            return f"no samples; it reports error {frame[4]}"
        if frame[2] != xsens.MT_DATA_2:
            return "no samples; it answers, but sends no MTData2"
        return (
            f"it sends no rate of turn, only {', '.join(fields(frame)) or 'other items'}: "
            "store_outputs = true changes its stored outputs"
        )
