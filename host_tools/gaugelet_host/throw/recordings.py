"""Training throws, cleaned of lost and stray markers, and what the filter makes of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gaugelet.gauges.throw.forecast import filter_paths
from gaugelet.gauges.throw.parameters import ThrowParameters
from gaugelet.gauges.throw.tracking import ESTIMATE, Tracker
from gaugelet.records import FIRST_INVALID_REASON, Flags, Floats, Integers, Rows

FEWEST_SAMPLES = 10  # of a usable throw, and before a prediction is scored


class Throw(NamedTuple):
    t_s: Floats
    xyz_m: Floats

    def part(self, rows: slice | Flags | Integers) -> "Throw":
        return Throw(self.t_s[rows], self.xyz_m[rows])

    def at(self, t_s: Floats) -> Floats:
        """NaN outside the recording and in its longer gaps."""
        places = np.column_stack([np.interp(t_s, self.t_s, values) for values in self.xyz_m.T])
        later = np.searchsorted(self.t_s, t_s - 1e-6)
        gaps = np.diff(self.t_s, prepend=-np.inf, append=np.inf)
        places[gaps[later] > max(3.5 * float(np.median(gaps)), 0.03)] = np.nan
        return places


class Followed(NamedTuple):
    """A row for each sample of each throw."""

    estimates: Rows
    seen: Floats
    throw: Integers
    sample: Integers  # within its throw, from 0
    world: Rows

    def by_throw(self) -> Iterator[slice]:
        starts = np.flatnonzero(self.sample == 0).tolist()
        return map(slice, starts, [*starts[1:], None])


def follow(throws: Sequence[Throw], parameters: ThrowParameters, features: int = 0) -> Followed:
    lengths = [len(throw.t_s) for throw in throws]
    number = np.repeat(np.arange(len(throws)), lengths)
    sample = np.arange(len(number)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    t_s, xyz_m = (np.concatenate(parts) for parts in zip(*throws, strict=True))
    tracker = Tracker(parameters)
    estimates, seen = np.empty(len(t_s), ESTIMATE), np.empty((len(t_s), features))
    tracker.follow(t_s, xyz_m, sample == 0, np.zeros(len(t_s), bool), estimates, seen)
    return Followed(estimates, seen, number, sample, tracker.world)


def cleaned(throws: Sequence[Throw], parameters: ThrowParameters) -> list[Throw]:
    """The samples that the filter accepts. It also runs backwards, to judge the first few."""
    throws = [throw.part(np.argsort(throw.t_s, kind="stable")) for throw in throws]
    forward = follow(throws, parameters)
    backward = follow([Throw(-t_s[::-1], xyz_m[::-1]) for t_s, xyz_m in throws], parameters)
    kept = []
    for throw, rows in zip(throws, forward.by_throw(), strict=True):
        ahead, behind = forward.estimates[rows], backward.estimates[rows][::-1]
        used, surer = ahead["used"] > 0, behind["samples"] > ahead["samples"]
        early = surer & (ahead["samples"] < FEWEST_SAMPLES)
        good = throw.part(np.where(early, behind["used"] > 0, used))
        good = good.part(np.diff(good.t_s, prepend=-np.inf) > 1e-5)
        kept += [good] if len(good.t_s) >= FEWEST_SAMPLES else []
    return kept


class Misses(NamedTuple):
    """Of the filter's predictions at one lead. NaN where the recording does not tell."""

    drift_m_s: Floats  # the recording less the prediction, in the heading's axes, over the lead
    square_m2: Floats
    variance_m2: Floats  # the filter's own
    age_class: Integers


def misses(
    followed: Followed, throws: Sequence[Throw], lead_s: float, plain: bool = False
) -> Misses:
    """`throws` hold the truth for those followed, which may be shortened copies. `plain`
    takes the one filter that the network corrects, instead of the whole bank."""
    estimates, found = followed.estimates, np.zeros((len(followed.estimates), 14))
    filter_paths(followed.world, estimates, lead_s, float(plain), found)
    truth = np.concatenate(
        [
            throw.at(estimates["t_s"][rows] + lead_s)
            for throw, rows in zip(throws, followed.by_throw(), strict=True)
        ]
    )
    error = truth @ followed.world[0]["axes"].T - found[:, :3]
    error[estimates["reason"] >= FIRST_INVALID_REASON] = np.nan
    drift = np.einsum("nij,nj->ni", found[:, 5:].reshape(-1, 3, 3), error) / lead_s
    return Misses(drift, (error**2).sum(axis=1), found[:, 3], found[:, 4].astype(int))


def counted(followed: Followed, found: Misses) -> Flags:
    """The rows that a score counts: from each throw's tenth on, or all if none of those can be."""
    known = np.isfinite(found.square_m2)
    late = known & (followed.sample >= FEWEST_SAMPLES - 1)
    return late if late.any() else known


def scored(followed: Followed, found: Misses) -> tuple[float, float]:
    """The mean squared error, and what the filter expects it to be."""
    rows = counted(followed, found)
    return float(found.square_m2[rows].mean()), float(found.variance_m2[rows].mean())
