"""An emulated encoder node, written from docs/node-format.md."""

import binascii
import math
import struct
from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from gaugelet.records import Floats

BITS = 18
_TICKS = 1 << 30
BURST_S = 0.016  # an FTDI adapter's default latency timer
_FAULT_EVERY_S, _FAULT_LASTS_S = 3.0, 0.4
_PRESSED_S = 0.03


class Channel(NamedTuple):
    value: int
    flags: int = 0
    kind: int = 1
    range: int = BITS


def frame(
    channels: Sequence[Channel],
    sequence: int,
    time_us: int,
    node: int = 1,
    probe: int = 0,
    touches: int = 0,
    boot: int = 0,
    rate_hz: int = 200,
) -> bytes:
    body = b"\xa7\x5c\x01" + bytes([24 + 8 * len(channels), node, probe])
    body += struct.pack(
        "<HHHII", touches % 65536, boot, rate_hz, sequence % _TICKS, time_us % _TICKS
    )
    for value, flags, kind, extent in channels:
        body += struct.pack("<BBHi", kind, flags, extent, value)
    return body + struct.pack("<I", binascii.crc32(body))


def during_fault(t_s: float, start_s: float) -> bool:
    return 0 <= t_s % _FAULT_EVERY_S - start_s < _FAULT_LASTS_S


def damaged(whole: bytes, faults: Collection[str], random: np.random.Generator) -> bytes:
    if "lost-frames" in faults and random.random() < 0.02:
        return b""
    if "noise" in faults and whole and random.random() < 0.02:
        at, cut, added = random.integers([0, 1, 0], [len(whole), 9, 9])
        return whole[:at] + random.bytes(added) + whole[at + cut :]
    return whole


class Motion(Protocol):
    def counts(self, t_s: Floats) -> Floats: ...
    def touches(self, t_s: Floats) -> Floats: ...


class Node:
    """Its clock has a start and a rate of its own, and wraps within its first seconds."""

    def __init__(
        self,
        number: int,
        motion: Motion,
        joints: list[int],
        has_probe: bool,
        rate_hz: int,
        faults: Collection[str],
        seed: int,
    ) -> None:
        self.number, self.joints = number, joints
        self._motion, self._has_probe = motion, has_probe
        self._rate_hz, self._faults = rate_hz, faults
        self._random = random = np.random.default_rng([seed, number])
        self._period_s = (1 + random.uniform(-1e-4, 1e-4)) / rate_hz
        self._first_s, self._burst_phase_s = random.uniform(0, [self._period_s, BURST_S])
        self._start_us = _TICKS - int(random.uniform(1e6, 4e6))
        self._sampled = self._booted_at = self._boot = self._touches_at_boot = 0

    def true_time_s(self, sample: Floats) -> Floats:
        """When a sample was taken, by its number since the very first."""
        return self._first_s + sample * self._period_s

    def sent_by(self, t_s: float) -> bytes:
        """The bytes that have left since the last call."""
        if "bursts" in self._faults:
            t_s -= (t_s - self._burst_phase_s) % BURST_S
        samples = np.arange(self._sampled, math.floor((t_s - self._first_s) / self._period_s) + 1)
        if not len(samples):
            return b""
        self._sampled += len(samples)
        times = self.true_time_s(samples * 1.0)
        counts = self._motion.counts(times)[:, self.joints].round().astype(int) % (1 << BITS)
        touches = [
            self._motion.touches(times - ago_s).astype(int) * self._has_probe
            for ago_s in (0, self._period_s, _PRESSED_S)
        ]
        readings = zip(samples, times, counts, *touches, strict=True)
        frames = (self._frame(*reading) for reading in readings)
        return b"".join(damaged(whole, self._faults, self._random) for whole in frames)

    def _frame(
        self, sample: int, t_s: float, counts: Floats, touches: int, before: int, lately: int
    ) -> bytes:
        if "reboot" in self._faults and self.joints[0] == 0 and during_fault(t_s, 2.5):
            self._boot, self._start_us = int(t_s // _FAULT_EVERY_S + 1) % 65536, 300_000
            self._booted_at, self._touches_at_boot = sample + 1, touches
            return b""
        channels = []
        for joint, count in zip(self.joints, counts.tolist(), strict=True):
            if joint == 1 and "unplugged" in self._faults and during_fault(t_s, 1.0):
                channels.append(Channel((1 << BITS) - 1))
            elif joint == 3 and "encoder-error" in self._faults and during_fault(t_s, 1.8):
                channels.append(Channel(int(self._random.integers(1 << BITS)), flags=1))
            else:
                channels.append(Channel(count))
        sequence = int(sample - self._booted_at)
        return frame(
            channels,
            sequence,
            self._start_us + sequence * 1_000_000 // self._rate_hz,
            self.number,
            int(touches > min(lately, before)) + 2 * int(touches > before),
            int(touches - self._touches_at_boot),
            self._boot,
            self._rate_hz,
        )
