"""The tracker gauge, for streams and for whole arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gaugelet.errors import InputError
from gaugelet.gauges.snapshots import pack, unpack
from gaugelet.gauges.tracker.locating import POINT, locate, placement_of
from gaugelet.gauges.tracker.references import (
    TRAIL,
    References,
    as_names,
    as_points,
    next_sighting,
)
from gaugelet.gauges.tracker.registration import Registration
from gaugelet.gauges.tracker.settings import TrackerSettings
from gaugelet.gauges.tracker.stationing import Change, Setup
from gaugelet.records import Flags, Floats, Integers, Reason, Rows, status_of, with_text
from gaugelet.records.tracker import FARTHEST_MM

RESULT_COLUMNS = ("x_mm", "y_mm", "z_mm", "u_mm", "residual_mm", "status", "reason")
POSE_COLUMNS = ("x_mm", "y_mm", "z_mm", "qw", "qx", "qy", "qz", "scale_ppm")
_DRIFT_COLUMNS = ("drift_mm", "u_drift_mm", "drift_arcsec", "u_drift_arcsec")
EVENT = np.dtype(
    [
        ("point", np.int64),  # the one that caused it, counted from 1
        ("event", "U15"),
        ("references", np.int64),  # in the fit
        ("left_out", "U200"),
        *((name, np.float64) for name in (*POSE_COLUMNS, *_DRIFT_COLUMNS)),
        ("status", np.uint8),
        ("reason", np.uint8),
    ]
)
_MOST_EVENTS = 10_000  # kept for a caller that never takes them
_OUT_OF_REACH_MM = 1e7
_REFUSALS = {
    Reason.NOT_ORIENTED: "{count} of the references were measured, and a fit needs three: "
    "do the names agree?",
    Reason.REFERENCES_IN_A_LINE: "the {count} measured references lie in one line, which leaves "
    "the turn about it open",
    Reason.REFERENCES_DO_NOT_MATCH: "the {count} measured references do not have the shape of "
    "their coordinates: check the units and the names",
    Reason.FRAME_MIRRORED: "the measured points are a mirror image of the references: two axes "
    "are swapped, one is reversed, or the azimuth runs the other way",
}


class TrackerGauge:
    """Places points in the frame of the references, which it finds among those points."""

    def __init__(
        self,
        reference_names: Iterable[Any],
        reference_xyz_mm: ArrayLike,
        settings: TrackerSettings | None = None,
    ) -> None:
        self.settings = settings or TrackerSettings()
        self.references = References(reference_names, reference_xyz_mm)
        self._setup = Setup(self.references.xyz_mm, self.settings)
        self._trail, self._points = np.full((TRAIL, 3), np.nan), 0
        self._events: list[tuple[Any, ...]] = []
        self._update()

    @property
    def registration(self) -> Registration:
        return self._setup.registration

    @property
    def left_out(self) -> list[str]:
        """The references that were found to have moved."""
        return [self.references.names[number] for number in np.flatnonzero(self._setup.left_out)]

    @property
    def doubted(self) -> list[str]:
        """The references of which it is open whether they or the station moved."""
        return [self.references.names[number] for number in np.flatnonzero(self._setup.doubted)]

    def push(
        self,
        xyz_mm: ArrayLike,
        names: Iterable[Any] | None = None,
        after_gap: Flags | None = None,
        warned: Flags | None = None,
    ) -> Rows:
        """A row with codes for each point, from the references measured up to and with it."""
        points = as_points(xyz_mm, "xyz_mm")
        rows = self._blank_rows(len(points), names)
        reasons = np.zeros(len(rows), np.uint8)
        for flags, reason in ((after_gap, Reason.FRAMES_LOST), (warned, Reason.INSTRUMENT_WARNING)):
            if flags is not None:
                if np.shape(flags) != reasons.shape:
                    raise InputError(f"there are {np.size(flags)} flags for {len(rows)} points")
                reasons[np.asarray(flags, bool)] = reason
        known, start = self.references, 0
        search = known.xyz_mm, known.distances, float(self.settings.recognize_within_mm)
        while start < len(rows):
            at = start + next_sighting(
                self._placement, points[start:], *search, self._trail, known.pattern, rows[start:]
            )
            self._locate(points, reasons, rows, slice(start, at))
            if at < len(rows):
                self._sight(points, reasons, rows, at)
            start = at + 1
        self._points += len(rows)
        return rows

    def orient(self, xyz_mm: ArrayLike, names: Iterable[Any]) -> Rows:
        """Start afresh from one fit to all references named here, and give every point's row."""
        points = as_points(xyz_mm, "xyz_mm")
        names = as_names(names, len(points), "names")
        rows = self._blank_rows(len(points), names)
        named = np.flatnonzero(rows["reference"] >= 0)
        named = named[(abs(points[named]) < FARTHEST_MM).all(axis=1) & points[named].any(axis=1)]
        others = self.references.namesakes(
            [names[i] for i in named], points[named], self.settings.recognize_within_mm
        )
        rows["reference"][named[others]], named = -1, named[~others]
        numbers, which, repeats = np.unique(
            rows["reference"][named], return_inverse=True, return_counts=True
        )
        means = np.zeros((len(numbers), 3))
        np.add.at(means, which, points[named] / repeats[which, None])
        self._points += len(rows)
        self._setup, self._trail[:] = Setup(self.references.xyz_mm, self.settings), np.nan
        change = self._setup.orient(numbers, means)
        repeated = len(numbers) < len(named)
        if repeated and self.registration.valid and self.settings.method != "paper":
            self._setup.compare_repeats(numbers[which], points[named])
        self._note(change, self._points)
        self._locate(points, np.zeros(len(rows), np.uint8), rows, slice(None))
        self._mark_references(rows, named, 1 / repeats[which])
        return rows

    def require_orientation(self) -> None:
        """Raises InputError with the cause, unless there is a pose."""
        if not (refusal := _REFUSALS.get(self.registration.reason)):
            return
        ranges = np.linalg.norm(self._setup.shots[0, self._setup.measured], axis=1)
        if len(ranges) >= 3 and ranges.min() > _OUT_OF_REACH_MM:
            refusal = (
                f"the references were measured {ranges.min() / 1e6:,.0f} km from the origin, where "
                "the instrument is taken to stand: check the units and the frame"
            )
        raise InputError(refusal.format(count=len(ranges)))

    def take_events(self) -> Rows:
        """A row for each change of the pose, and each check of it, since the last call."""
        events, self._events = self._events, []
        return np.array(events, EVENT)

    def warm_up(self) -> None:
        """Load or compile the kernels now, rather than on the first point."""
        corners = 1000 * np.eye(3)
        TrackerGauge(list("abc"), corners).push(corners, list("abc"))

    def snapshot(self) -> bytes:
        return pack([self._setup.shots, self._setup.drift, self._trail, np.array(self._points)])

    def restore(self, snapshot: bytes) -> bool:
        """Returns False, and changes nothing, if another build took the snapshot."""
        if not (arrays := unpack(snapshot)) or arrays[0].shape != self._setup.shots.shape:
            return False
        self._setup.shots[:], self._setup.drift[:], self._trail[:] = arrays[:3]
        self._points = int(arrays[3])
        self._setup.refit()
        self._update()
        return True

    def _blank_rows(self, count: int, names: Iterable[Any] | None) -> Rows:
        rows = np.zeros(count, POINT)
        rows["reference"] = (
            -1 if names is None else self.references.numbers(as_names(names, len(rows), "names"))
        )
        return rows

    def _update(self) -> None:
        setup = self._setup
        self._placement = placement_of(setup.registration, self.settings.errors, setup.doubt_mm)

    def _locate(self, points: Floats, reasons: Integers, rows: Rows, part: slice) -> None:
        locate(self._placement, points[part], reasons[part], self.references.xyz_mm, rows[part])

    def _sight(self, points: Floats, reasons: Integers, rows: Rows, at: int) -> None:
        setup, number, change = self._setup, rows["reference"][at], Change.NONE
        if reasons[at] == Reason.INSTRUMENT_WARNING:
            pass  # no orientation is to rest on it
        elif number >= 0:
            change = setup.sight(number, points[at])
            self._trail[:] = np.nan
        else:
            trail = self._trail[~np.isnan(self._trail[:, 0])]
            numbers = self.references.match(trail, self.settings.recognize_within_mm)
            if len(numbers) and setup.could_orient(numbers, trail[: len(numbers)]):
                change = setup.orient(numbers, trail[: len(numbers)])
                number = rows["reference"][at] = numbers[0]
                self._trail[:] = np.nan
        self._note(change, self._points + at + 1)
        self._locate(points, reasons, rows, slice(at, at + 1))
        if number >= 0 and not setup.doubted[number]:
            in_fit = (setup.shots[0, number] == points[at]).all()
            self._mark_references(rows, np.array([at]), np.array([float(in_fit)]))

    def _mark_references(self, rows: Rows, places: Integers, shares: Floats) -> None:
        """`shares` are each shot's part in what the fit took for its reference."""
        numbers = rows["reference"][places]
        squares = rows["u_mm"][places] ** 2 - shares * self._setup.pull_mm2[numbers]
        rows["u_mm"][places] = np.sqrt(np.maximum(squares, 0))
        moved = places[self._setup.left_out[numbers]]
        rows["reason"][moved] = Reason.REFERENCE_MOVED
        rows["status"][moved] = status_of(Reason.REFERENCE_MOVED)

    def _note(self, change: Change, point: int) -> None:
        self._update()
        if change and (found := self.registration).reason != Reason.NOT_ORIENTED:
            what = change.name.lower().replace("_", " ") if found.valid else "not oriented"
            fit = found.used.sum(), " ".join(self.left_out)
            pose = *found.position_mm, *found.quaternion, 1e6 * (found.scale - 1)
            standing = status_of(found.reason), found.reason
            self._events.append((point, what, *fit, *pose, *self._setup.drift, *standing))
            del self._events[:-_MOST_EVENTS]


def with_columns(rows: Rows, kept: Iterable[str], **first: Rows) -> Rows:
    columns = first | {name: rows[name] for name in kept}
    joined = np.empty(len(rows), [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        joined[name] = column
    return joined


def measure_tracker(
    names: Iterable[Any],
    xyz_mm: ArrayLike,
    reference_names: Iterable[Any],
    reference_xyz_mm: ArrayLike,
    settings: TrackerSettings | None = None,
) -> Rows:
    """A row per measured point, in the reference frame, with status and reason in words."""
    gauge = TrackerGauge(reference_names, reference_xyz_mm, settings)
    points = as_points(xyz_mm, "xyz_mm")
    names = as_names(names, len(points), "names")
    rows = gauge.orient(points, names)
    gauge.require_orientation()
    return with_text(with_columns(rows, RESULT_COLUMNS, name=np.array(names)))
