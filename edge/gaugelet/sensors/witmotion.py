"""The driver of a WitMotion IMU."""

import struct
from typing import Literal

from gaugelet.kernels.imu_frames import layout, witmotion
from gaugelet.sensors.imu import Fields, ImuSettings, Range
from gaugelet.sensors.imu_decoder import Wire

_CONTENT, _RATE, _KEY = 0x02, 0x03, 0x69  # registers
_UNLOCK, _ACCELERATION_AND_RATE = 0xB588, 0x06
_RATE_CODES = {10: 0x06, 20: 0x07, 50: 0x08, 100: 0x09, 125: 0x0A, 200: 0x0B}
_G, _DEG_S, _DEG = (16 / 32768,) * 3, (2000 / 32768,) * 3, (180 / 32768,) * 3
_SCALES: dict[int, Fields] = {  # by type of frame, its quantities in order
    witmotion.ACCELERATION: {"acceleration": _G, "temperature": (0.01,)},
    witmotion.RATE: {"rate": _DEG_S},
    0x53: {"angles": _DEG},
    0x54: {"magnetic field": (1.0,) * 3},
    0x59: {"quaternion": (1 / 32768,) * 4},
    witmotion.BLUETOOTH_DATA: {"acceleration": _G, "rate": _DEG_S, "angles": _DEG},
}


def _write(register: int, value: int) -> bytes:
    """The device forgets it when its power goes: the command to save is never sent."""
    return struct.pack("<BBBH", 0xFF, 0xAA, register, value)


def fields(frame: bytes) -> Fields:
    """What an intact frame holds, in g, degrees and °C."""
    counts = iter(struct.unpack_from(f"<{(len(frame) - 2) // 2}h", frame, 2))
    quantities = _SCALES.get(frame[1], {}).items()
    return {name: tuple(scale * next(counts) for scale in scales) for name, scales in quantities}


class WitMotionSettings(ImuSettings, frozen=True, kw_only=True):
    driver: Literal["witmotion"]
    gyro_range_deg_s: Range = 2000
    frame_bytes: Literal[11, 20] = 11  # 20 from the Bluetooth LE models

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.send_commands and self.has_checksum():
            self.check_rate(list(_RATE_CODES), 2 * witmotion.SIZE)

    def has_checksum(self) -> bool:
        return self.frame_bytes == witmotion.SIZE

    def wire(self) -> Wire:
        protocol = layout.WITMOTION if self.has_checksum() else layout.WITMOTION_BLUETOOTH
        return Wire(protocol, accel_range_m_s2=32768 * witmotion.M_S2_PER_COUNT)

    def commands(self, attempt: int) -> list[bytes]:
        if not self.has_checksum():  # those models' registers differ
            return []
        rate = _write(_RATE, _RATE_CODES[int(self.rate_hz)])
        return [_write(_KEY, _UNLOCK), _write(_CONTENT, _ACCELERATION_AND_RATE), rate]

    def complaint(self, frame: bytes) -> str:
        return f"it sends no angular rate, but {', '.join(fields(frame)) or 'other frames'}"
