"""A tracking system that sends text lines, of a simulated thrower or of recorded flights."""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

import numpy as np

from gaugelet.records import Floats
from gaugelet_sim.devices import wiring
from gaugelet_sim.station_files import as_toml
from gaugelet_sim.throw.camera import Camera
from gaugelet_sim.throw.flights import Conditions, Flights

Clip = tuple[Floats, Floats]  # rising times, and positions

CYCLE_S, RELEASE_S = 2.0, 0.6  # a throw begins this long into each cycle
CATCH: dict[str, object] = {"point_m": [2.45, 0.0, 0.0], "reach_m": 0.5, "grip_m": 0.05}
_SWING_S, _NET_M, _TAKEN_S = 0.2, -0.3, 1.8
_BATCH, _PAUSE_S = 16, 0.5


def true_cycle(flights: Flights, throw: int, t_s: Floats) -> Floats:
    """The ball is held, swung up to speed, flies, and lies in a net below the catch plane."""
    since_s, fallen = t_s - RELEASE_S, flights.paths_m[throw, :, 2] < _NET_M
    landing_s = flights.t_s[fallen.argmax() if fallen.any() else -2]
    swung_s = np.clip(since_s + _SWING_S, 0, _SWING_S)
    in_hand = np.outer((swung_s**2 - _SWING_S**2) / (2 * _SWING_S), flights.launch_m_s[throw])
    return flights.at(throw, since_s.clip(0, landing_s)) + in_hand


def simulated(conditions: Conditions, camera: Camera, seed: int) -> Iterator[Clip]:
    """A clip for each throw, without end. The ball is out of sight as it is taken back."""
    random = np.random.default_rng([seed, 2])
    for batch in itertools.count():
        flights = Flights(conditions, _BATCH, _TAKEN_S - RELEASE_S, seed + 1000 * batch)
        for throw in range(_BATCH):
            t_s = camera.times(round(CYCLE_S * camera.rate_hz), random)
            xyz_m, sent = camera.report(true_cycle(flights, throw, t_s), random)
            xyz_m[t_s > _TAKEN_S] = math.nan
            yield t_s[sent] + CYCLE_S * (batch * _BATCH + throw), xyz_m[sent]


def recorded(clips: list[Clip], loop: bool) -> Iterator[Clip]:
    """One after another on one clock, with a pause between them."""
    start_s = 0.0
    for t_s, xyz_m in itertools.cycle(clips) if loop else clips:
        yield t_s - t_s[0] + start_s, xyz_m
        start_s += t_s[-1] - t_s[0] + _PAUSE_S


class Sender:
    def __init__(self, clips: Iterable[Clip], speed: float = 1.0) -> None:
        self._frames = (frame for clip in clips for frame in zip(*clip, strict=True))
        self._next, self._speed = next(self._frames, None), speed

    def sent_by(self, t_s: float) -> bytes:
        lines: list[bytes] = []
        while self._next and self._next[0] <= t_s * self._speed and len(lines) < 10_000:
            frame_s, place = self._next
            fields = ("" if math.isnan(value) else f"{value:.5f}" for value in place)
            lines.append(wiring.text_line("POS1", f"{frame_s:.5f}", *fields))
            self._next = next(self._frames, None)
        return b"".join(lines)


def serve(
    sender: Sender,
    model: Path | None,
    catch: dict[str, object] | None,
    over_tcp: bool,
    tell: Callable[[str], None],
    cancelled: Callable[[], bool] = lambda: False,
    port_faults: Collection[str] = (),
) -> None:
    """Tell the station file's text. Time starts once a program has opened the port."""
    gauge: dict[str, object] = {"kind": "throw", "sensors": ["tracker"]}
    gauge |= {"csv": "predictions.csv", "throws_csv": "throws.csv"}
    gauge |= {"model": str(model.resolve())} if model else {}

    def announce(ports: wiring.Ports) -> None:
        sensor = {"driver": "positions", **ports["tracker"]}
        tables = {"sensors.tracker": sensor, "gauges.throw": gauge}
        tell(as_toml(tables | ({"gauges.throw.catch": catch} if catch else {})))

    wiring.serve(
        {"tracker": sender}, announce, cancelled, ("tracker",) if over_tcp else (), port_faults
    )
