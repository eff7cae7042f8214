"""The driver of a VectorNav VN-100, or of a kin that has its binary output or its text lines."""

import operator
import struct
from functools import reduce
from typing import Literal

from gaugelet.kernels.imu_frames import layout, vectornav
from gaugelet.sensors.imu import Fields, ImuSettings, Range
from gaugelet.sensors.imu_decoder import Wire

_IMU_RATE_HZ = 800  # the binary output's rate is a whole fraction of it
_BINARY_RATES_HZ = (10, 16, 20, 25, 32, 40, 50, 80, 100, 160, 200, 400, 800)
_TEXT_RATES_HZ = (10, 20, 25, 40, 50, 100, 200)
_BINARY_BYTES, _TEXT_BYTES = 40, 122
_TEXT_TYPE, _TEXT_RATE, _BINARY_OUTPUT = 6, 7, 75  # registers
_NO_TEXT, _VNYMR = 0, 14
_TIME_ACCEL_GYRO = "05,0001,000C"  # TimeStartup of the common group; the IMU's, uncompensated
_FLOATS = {  # by group and bit
    (0, 3): "angles",
    (0, 4): "quaternion",
    (0, 5): "rate",
    (0, 8): "acceleration",
    (2, 1): "uncompensated magnetic field",
    (2, 2): "uncompensated acceleration",
    (2, 3): "uncompensated rate",
    (2, 4): "temperature",
    (2, 5): "pressure",
    (4, 1): "angles",
    (4, 2): "quaternion",
    (4, 3): "rotation matrix",
    (4, 4): "magnetic field in NED",
    (4, 5): "acceleration in NED",
}


def _write(register: int, value: object) -> bytes:
    """A register keeps what is written only until the next reset: $VNWNV is never sent."""
    body = f"VNWRG,{register:02d},{value}".encode()
    return b"$%s*%02X\r\n" % (body, reduce(operator.xor, body))


def fields(frame: bytes) -> Fields:
    """What an intact binary packet holds, in the device's units."""
    groups = [group for group in range(len(vectornav.FIELD_SIZES)) if frame[1] >> group & 1]
    found, at = Fields(), 2 + 2 * len(groups)
    for group, mask in zip(groups, struct.unpack_from(f"<{len(groups)}H", frame, 2), strict=True):
        for bit, size in enumerate(vectornav.FIELD_SIZES[group]):
            if mask >> bit & 1:
                if name := _FLOATS.get((group, bit)):
                    found[name] = struct.unpack_from(f"<{size // 4}f", frame, at)
                at += size
    return found


class VectorNavSettings(ImuSettings, frozen=True, kw_only=True):
    driver: Literal["vectornav"]
    gyro_range_deg_s: Range = 2000
    output: Literal["binary", "text"] = "binary"  # what to ask for; either is read
    device_port: Literal[1, 2] = 1  # which of its two serial ports this is

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.send_commands and self.output == "binary":
            self.check_rate(_BINARY_RATES_HZ, _BINARY_BYTES)
        elif self.send_commands:
            self.check_rate(_TEXT_RATES_HZ, _TEXT_BYTES)

    def wire(self) -> Wire:
        return Wire(layout.VECTORNAV, ticks_per_s=1e9)

    def commands(self, attempt: int) -> list[bytes]:
        if self.output == "text":
            return [_write(_TEXT_TYPE, _VNYMR), _write(_TEXT_RATE, int(self.rate_hz))]
        output = f"{self.device_port},{_IMU_RATE_HZ // int(self.rate_hz)},{_TIME_ACCEL_GYRO}"
        return [_write(_TEXT_TYPE, _NO_TEXT), _write(_BINARY_OUTPUT, output)]

    def complaint(self, frame: bytes) -> str:
        if frame[0] == vectornav.SYNC:
            return f"it sends no angular rate, only {', '.join(fields(frame)) or 'other fields'}"
        line = frame[: frame.index(b"*")].decode()
        if line.startswith("$VNWRG"):
            return "it takes commands, but sends no samples; is device_port right?"
        return f"no samples; it says {line[:40]}"
