"""Training throws, cleaned of lost and stray markers, and what the filter makes of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gaugelet.gauges.throw.flight import world_of
from gaugelet.gauges.throw.forecast import filter_paths
from gaugelet.gauges.throw.parameters import ThrowParameters
from gaugelet.gauges.throw.state import ESTIMATE, new_state
from gaugelet.gauges.throw.tracking import follow_samples
from gaugelet.records import FIRST_INVALID_REASON, Flags, Floats, Integers, Rows

FEWEST_SAMPLES = 10  # of a usable throw, and before a prediction is scored
_PATH_COLUMNS, _STEP_S = 14, 0.02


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

    def outlasts(self, horizon_s: float) -> bool:
        """Whether any prediction from it can be checked."""
        return bool(np.isfinite(self.at(self.t_s[2:] + horizon_s)).any())


def some_of(throws: Sequence[Throw], most_samples: int) -> list[Throw]:
    return list(throws[:: -(-sum(len(throw.t_s) for throw in throws) // most_samples) or 1])


def jitter_m(throws: Sequence[Throw]) -> float:
    """The noise that changes from each sample to the next, by their third differences."""
    third = np.concatenate([np.diff(throw.xyz_m, 3, axis=0) for throw in throws])
    return float(1.48 * np.median(abs(third)) / np.sqrt(20))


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
    states, no_gaps = new_state(parameters), np.zeros(len(t_s), bool)
    estimates, seen = np.empty(len(t_s), ESTIMATE), np.empty((len(t_s), features))
    follow_samples(states, t_s, xyz_m, sample == 0, no_gaps, estimates, seen)
    return Followed(estimates, seen, number, sample, world_of(parameters))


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


def continued(throws: Sequence[Throw], parameters: ThrowParameters, span_s: float) -> list[Throw]:
    """Each throw, and then the filter's prediction from its last sample."""
    followed = follow(throws, parameters)
    last = followed.estimates[np.append(followed.sample[1:] == 0, True)]
    leads_s = np.arange(_STEP_S, span_s + _STEP_S, _STEP_S)
    paths = np.zeros((len(leads_s), len(throws), _PATH_COLUMNS))
    for lead_s, found in zip(leads_s, paths, strict=True):
        filter_paths(followed.world, last, lead_s, 0.0, found)
    ahead = paths[..., :3].swapaxes(0, 1) @ followed.world[0]["axes"]
    return [
        Throw(np.append(t_s, t_s[-1] + leads_s), np.vstack([xyz_m, more]))
        for (t_s, xyz_m), more in zip(throws, ahead, strict=True)
    ]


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
    estimates, found = followed.estimates, np.zeros((len(followed.estimates), _PATH_COLUMNS))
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
