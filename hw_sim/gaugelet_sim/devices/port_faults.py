"""What goes wrong between any device and the station."""

import time
from collections.abc import Collection
from typing import Any

import numpy as np

EVERY_S = 5.0
_SILENT, _UNPLUGGED, _STALLED = (1.5, 3.0), (4.0, 4.6), (0.5, 0.8)  # within each such spell
_SHARE, _MOST_BYTES = 0.02, 8


def _during(spell: tuple[float, float], t_s: float) -> bool:
    return spell[0] <= t_s % EVERY_S < spell[1]


class FaultyPort:
    """Stands in for a port, or for an emulated profiler."""

    def __init__(self, port: Any, faults: Collection[str], seed: int = 0) -> None:
        vars(self).update(_port=port, _faults=faults, _random=np.random.default_rng(seed))
        vars(self).update(_held=bytearray(), _began=[])
        if "unplug" in faults and hasattr(port, "keep_name"):
            port.keep_name()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._port, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._port, name, value)

    def _is(self, fault: str, spell: tuple[float, float]) -> bool:
        begun = bool(self._began) and fault in self._faults
        return begun and _during(spell, time.monotonic() - self._began[0])

    def send(self, data: bytes) -> None:
        if not self._began:
            self._began.append(time.monotonic())
        if not data or self._is("silence", _SILENT):
            return
        at, count = self._random.integers([0, 1], [len(data), _MOST_BYTES + 1])
        if "stray-bytes" in self._faults and self._random.random() < _SHARE:
            data = data[:at] + self._random.bytes(count) + data[at:]
        if "cut-frames" in self._faults and self._random.random() < _SHARE:
            data = data[:at] + data[at + count :]
        self._held.extend(data)

    def serve(self) -> None:
        if self._is("unplug", _UNPLUGGED):
            self._held.clear()
            self._port.unplug()
            return
        if not self._is("stalls", _STALLED):
            self._port.send(bytes(self._held))
            self._held.clear()
        self._port.serve()


def with_faults(port: Any, faults: Collection[str], seed: int = 0) -> Any:
    return FaultyPort(port, faults, seed) if faults else port
