"""A tracking system: what it reports of a marker, and what it gets wrong."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaugelet.records import Flags, Floats, Integers
from gaugelet_sim.throw.flights import Flights

_OTHER_MARKER_M = np.array([1.2, 0.5, 0.3])
_SWAP_FRAMES = 8


class Tracks(NamedTuple):
    throw: Integers
    t_s: Floats
    xyz_m: Floats


@dataclass(frozen=True)
class Camera:
    rate_hz: float = 100.0
    noise_m: float = 0.01
    faults: Collection[str] = ()

    def times(self, frames: int, random: np.random.Generator) -> Floats:
        late = random.uniform(0, 0.7, frames) if "jitter" in self.faults else 0.0
        return (np.arange(frames) + late) / self.rate_hz

    def report(self, true_m: Floats, random: np.random.Generator) -> tuple[Floats, Flags]:
        """The reported positions, and which of the frames are sent."""
        frames = len(true_m)
        xyz_m = true_m.copy()

        def struck(fault: str, share: float) -> Flags:
            return random.random(frames) < share * (fault in self.faults)

        swapped = np.convolve(struck("swaps", 0.01), np.ones(_SWAP_FRAMES))[:frames] > 0
        xyz_m[swapped] = _OTHER_MARKER_M
        xyz_m += random.normal(0, self.noise_m, xyz_m.shape)
        xyz_m += struck("strays", 0.04)[:, None] * random.uniform(-1, 1, xyz_m.shape)
        xyz_m[struck("dropouts", 0.1)] = 0
        return xyz_m, ~struck("lost-frames", 0.5)

    def film(self, flights: Flights, frames: int, seed: int = 0) -> Tracks:
        """That many frames of every flight, from its release."""
        random, count = np.random.default_rng([seed, 1]), len(flights.paths_m)
        throw = np.repeat(np.arange(count), frames)
        t_s = np.concatenate([self.times(frames, random) for _ in range(count)])
        xyz_m, sent = self.report(flights.at(throw, t_s), random)
        return Tracks(throw[sent], t_s[sent], xyz_m[sent])
