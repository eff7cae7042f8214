"""One set-up of the instrument over time: oriented, checked, doubted, and oriented again."""

import math
from enum import IntEnum

import numpy as np

from gaugelet.gauges.tracker.noise import covariances
from gaugelet.gauges.tracker.registration import Registration, failed, register
from gaugelet.gauges.tracker.settings import RAD_PER_ARCSEC, TrackerSettings
from gaugelet.records import Flags, Floats, Integers, Reason

# χ² that noise exceeds once in 100,000 times, with three and with seven degrees of freedom.
_POINT_LIMIT, _POSE_LIMIT = 25.9, 35.3
_MOVE_TOGETHER = 3  # references; so many are off because of the station


class Change(IntEnum):
    NONE = 0
    ORIENTED = 1  # a reference joined the fit
    CHECKED = 2  # references measured again are where they were
    REFERENCE_MOVED = 3
    STATION_MOVED = 4


def _known(shots: Floats) -> Flags:
    return ~np.isnan(shots[:, 0])


def _drift(now: Registration, before: Registration | None = None) -> tuple[float, ...]:
    """The instrument's shift and turn, each with its u. Without `before`, `now` is the change."""
    poses = [now, before] if before else [now]
    shift = now.position_mm - (before.position_mm if before else 0)
    turn = now.rotation @ before.rotation.T if before else now.rotation
    sine, cosine = np.linalg.norm(turn - turn.T) / math.sqrt(8), (np.trace(turn) - 1) / 2
    return (
        math.hypot(*shift),
        math.hypot(*(pose.u_position_mm for pose in poses)),
        math.atan2(sine, cosine) / RAD_PER_ARCSEC,
        math.hypot(*(pose.u_rotation_arcsec for pose in poses)),
    )


class Setup:
    """A reference measured again is a check and stays out of the fit, so drift cannot creep in."""

    def __init__(self, references: Floats, settings: TrackerSettings) -> None:
        self._references, self._settings = references, settings
        self._between_rounds = TrackerSettings(
            instrument=settings.instrument, reference_is_station=True, fit_scale=True
        )
        # Where the instrument saw each reference: for the fit, at the last check, unexplained, and
        # before the station last moved.
        self.shots = np.full((4, *references.shape), np.nan)
        self._fitted, self._checks, self._doubts, self._earlier = self.shots
        self.drift = np.full(4, np.nan)  # as last found
        self._before = failed(Reason.NOT_ORIENTED)
        self._take(self._before)

    def refit(self) -> None:
        """After `shots` were restored."""
        self._before = self._register(self._earlier)
        self._take(self._register(self._fitted))

    @property
    def measured(self) -> Flags:
        return _known(self._fitted)

    @property
    def doubted(self) -> Flags:
        return _known(self._doubts)

    @property
    def doubt_mm(self) -> float:
        """The largest miss of a reference since one was last found in its place."""
        if not (doubted := self.doubted).any():
            return 0.0
        misses = self.registration.place(self._doubts[doubted]) - self._references[doubted]
        return float(np.linalg.norm(misses, axis=1).max())

    def orient(self, numbers: Integers, points: Floats) -> Change:
        """Begin a new set-up with these shots, one of each reference."""
        self._earlier[:] = self._fitted if self.registration.valid else np.nan
        self.shots[:3] = self.drift[:] = np.nan
        self._fitted[numbers], self._before = points, self.registration
        self._take(self._register(self._fitted))
        return Change.STATION_MOVED if self._before.valid else Change.ORIENTED

    def compare_repeats(self, numbers: Integers, points: Floats) -> None:
        """After a fit to their means, which would hide a move. The shots are in order of time."""
        doubts, last = {}, 0
        for number in np.flatnonzero(np.bincount(numbers) > 1):
            places = np.flatnonzero(numbers == number)
            shots = points[places]
            odd = np.linalg.norm(shots - self._fitted[number], axis=1).argmax()
            if not self._agree(shots[odd], np.delete(shots, odd, axis=0).mean(axis=0), 0.0):
                misses = self.registration.place(shots) - self._references[number]
                doubts[number] = shots[np.linalg.norm(misses, axis=1).argmax()]
                last = max(last, places[-1])
        # As in a stream, a later reference in its place shows that the station stands.
        if len(doubts) >= _MOVE_TOGETHER or not self.used[numbers[last + 1 :]].any():
            for number, shot in doubts.items():
                self._doubts[number] = shot

    def could_orient(self, numbers: Integers, points: Floats) -> bool:
        found = register(points, self._references[numbers], self._settings)
        return self._is_as_good(found) and bool(found.used.all())

    def sight(self, number: int, point: Floats) -> Change:
        if not self.registration.valid:
            self._fitted[number] = point
            self._take(self._register(self._fitted))
            return Change.ORIENTED
        if self._agree(point, self._fitted[number], self.registration.scatter_mm):
            return self._check(number, point)
        self._doubts[number] = point
        self._checks[number] = np.nan
        if self._doubts_agree():
            doubted = np.flatnonzero(self.doubted)
            return self.orient(doubted, self._doubts[doubted])
        if not self.used[number]:
            trial = self._with_doubts()
            found = self._register(trial)
            if found.used[_known(trial)[:number].sum()]:
                return self._accept(trial, found)
        return Change.NONE

    def _register(self, shots: Floats) -> Registration:
        known = _known(shots)
        return register(shots[known], self._references[known], self._settings)

    def _take(self, found: Registration) -> None:
        self.registration, count = found, len(self._references)
        self.used, self.pull_mm2 = np.zeros(count, bool), np.zeros(count)
        self.used[self.measured], self.pull_mm2[self.measured] = found.used, found.pull_mm2
        self.left_out = self.measured & ~self.used & found.valid
        if found.valid and self._before.valid and not _known(self._checks).any():
            self.drift[:] = _drift(found, self._before)

    def _is_as_good(self, found: Registration) -> bool:
        return found.valid and found.reason <= max(self.registration.reason, Reason.SCALE_DIFFERS)

    def _agree(self, point: Floats, earlier: Floats, scatter_mm: float) -> bool:
        if math.isnan(earlier[0]):
            return False
        # The nest's own play is in the references' error.
        play = max(self._settings.reference_error_um / 1e3, scatter_mm)
        noise = covariances(self._settings.errors, point[None])[0] + play**2 * np.eye(3)
        return bool((point - earlier) @ np.linalg.solve(2 * noise, point - earlier) < _POINT_LIMIT)

    def _with_doubts(self) -> Floats:
        return np.where(np.isnan(self._doubts), self._fitted, self._doubts)

    def _accept(self, shots: Floats, found: Registration) -> Change:
        before = self.left_out
        self._fitted[:], self._doubts[:] = shots, np.nan
        self._take(found)
        return Change.REFERENCE_MOVED if (self.left_out & ~before).any() else Change.ORIENTED

    def _doubts_agree(self) -> bool:
        """Several references that have all moved as one mean that the station has."""
        if (count := self.doubted.sum()) < _MOVE_TOGETHER:
            return False
        found = self._register(self._doubts)
        return self._is_as_good(found) or (found.valid and count > _MOVE_TOGETHER)

    def _check(self, number: int, point: Floats) -> Change:
        self._checks[number], self._doubts[number] = point, np.nan
        change = Change.NONE
        if self.doubted.any():  # the station stands, so those have moved
            shots = self._with_doubts()
            change = self._accept(shots, self._register(shots))
        checked = np.flatnonzero(_known(self._checks))
        moved = register(self._checks[checked], self._fitted[checked], self._between_rounds)
        if not moved.valid:
            return change
        turn = (moved.rotation - moved.rotation.T)[[2, 0, 1], [1, 2, 0]] / 2
        shift = moved.position_mm - moved.centre_mm + moved.scale * moved.rotation @ moved.centre_mm
        step = np.r_[turn, shift, moved.scale - 1]
        if step @ np.linalg.solve(moved.covariance, step) > _POSE_LIMIT:
            return self.orient(checked, self._checks[checked])
        self.drift[:] = _drift(moved)
        return change or Change.CHECKED
