"""The reference points, and telling which of them a measured point is."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gaugelet.errors import InputError
from gaugelet.gauges.tracker.locating import Placement, distance, is_reading, placed
from gaugelet.gauges.tracker.rigid import span_a_plane
from gaugelet.kernels.arguments import as_floats
from gaugelet.kernels.jit import kernel
from gaugelet.records import Flags, Floats, Integers, Rows
from gaugelet.records.tracker import FARTHEST_MM

MOST_REFERENCES = 1000
TRAIL = 10  # the last distinct points, kept to be matched by their distances
_MOST_TRIALS = 20_000_000
_FOR_LENGTHS = 0.4  # of the radius of recognition, which also allows for drift
_PATTERN = 4  # points; three would too often match by chance


def as_points(values: ArrayLike, name: str) -> Floats:
    points = as_floats(values, name)
    if points.size and (points.ndim > 2 or points.shape[-1:] != (3,)):
        raise InputError(f"{name} must be shaped (points, 3), not {points.shape}")
    return points.reshape(-1, 3)


def as_names(names: Iterable[Any], count: int, what: str) -> list[str]:
    listed = names.tolist() if hasattr(names, "tolist") else names
    texts = [names] if isinstance(names, str) else list(map(str, listed))
    if len(texts) != count:
        raise InputError(f"there are {len(texts)} {what} for {count} points")
    return texts


def points_by_name(names: Iterable[Any], xyz_mm: ArrayLike) -> dict[str, Floats]:
    """A point may be listed again, as a plan does for each station that uses it."""
    points = as_points(xyz_mm, "reference_xyz_mm")
    by_name: dict[str, Floats] = {}
    for name, point in zip(as_names(names, len(points), "names"), points, strict=True):
        if not abs(point).max() < FARTHEST_MM:
            raise InputError(f"the reference {name!r} lacks a usable coordinate")
        if not name.strip():
            raise InputError("a reference has no name")
        if (by_name.setdefault(name.strip(), point) != point).any():
            raise InputError(f"the reference {name!r} is given at two different places")
    return by_name


class References:
    def __init__(self, names: Iterable[Any], xyz_mm: ArrayLike) -> None:
        by_name = points_by_name(names, xyz_mm)
        if not 3 <= len(by_name) <= MOST_REFERENCES:
            raise InputError(f"there must be 3 to {MOST_REFERENCES} references, not {len(by_name)}")
        self.names, self.xyz_mm = list(by_name), np.array(list(by_name.values()))
        if not span_a_plane(self.xyz_mm, np.ones((1, len(by_name)), bool), 0.0)[0]:
            raise InputError("the references lie in one line, which leaves the turn about it open")
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._folded: dict[str, int] = {}
        for name, number in self._numbers.items():
            self._folded[name.casefold()] = -1 if name.casefold() in self._folded else number
        self._apart = np.linalg.norm(self.xyz_mm[:, None] - self.xyz_mm, axis=2)
        self.distances = np.r_[np.sort(self._apart[np.triu_indices(len(by_name), 1)]), np.inf]
        self.pattern = min(_PATTERN, len(by_name))

    def numbers(self, names: list[str]) -> list[int]:
        """−1 for another name. Letter case counts only where it tells references apart."""
        exact, folded = self._numbers.get, self._folded.get
        return [exact(name.strip(), folded(name.strip().casefold(), -1)) for name in names]

    def namesakes(self, names: list[str], points: Floats, within_mm: float) -> Flags:
        """Of points named like references, such as `a` that was measured far from `A`."""
        exact = {name.strip(): point for name, point in zip(names, points, strict=True)}
        found = np.zeros(len(names), bool)
        for i, number in enumerate(self.numbers(names)):
            if (known := self.names[number]) != names[i].strip() and known in exact:
                found[i] = math.dist(points[i], exact[known]) > within_mm
        return found

    def match(self, trail: Floats, within_mm: float) -> Integers:
        """Which references the first points of `trail` are, if their distances leave no doubt."""
        apart, within_mm = np.linalg.norm(trail[:, None] - trail, axis=2), _FOR_LENGTHS * within_mm
        chains = np.argwhere(abs(self._apart - apart[0, 1]) < within_mm)
        for count in range(2, len(trail)):
            if len(chains) * len(self.names) > _MOST_TRIALS:
                break
            fits = np.ones((len(chains), len(self.names)), bool)
            for earlier in range(count):
                fits &= abs(self._apart[chains[:, earlier]] - apart[count, earlier]) < within_mm
            chain, added = np.nonzero(fits)
            chains = np.column_stack([chains[chain], added])
            if len(chains) == 1 and count + 1 >= self.pattern:
                return chains[0]
        return np.zeros(0, int)


@kernel
def _occurs(length: float, distances: Floats, within_mm: float) -> bool:
    low, high = 0, len(distances) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if distances[middle] <= length - within_mm else (low, middle)
    return distances[low] < length + within_mm


@kernel
def _could_be_references(trail: Floats, distances: Floats, within_mm: float) -> bool:
    for i in range(1, len(trail)):
        for j in range(i):
            length = distance((trail[i, 0], trail[i, 1], trail[i, 2]), trail, j)
            if math.isnan(length) or not _occurs(length, distances, within_mm):
                return False
    return True


@kernel
def next_sighting(
    placement: Placement,
    points: Floats,
    references: Floats,
    distances: Floats,
    within_mm: float,
    trail: Floats,
    pattern: int,
    rows: Rows,
) -> int:
    """The first point that is a reference, or that ends a trail which might be of references.

    Sets its `reference` if it lies at one. `trail` holds unrecognized points, the newest first.
    """
    for i in range(len(rows)):
        point = points[i, 0], points[i, 1], points[i, 2]
        if not is_reading(point):
            continue
        if rows[i]["reference"] >= 0:
            return i
        there, near = placed(placement, point), 0
        for number in range(len(references)):
            abreast = abs(there[0] - references[number, 0]) < within_mm  # spares most roots
            if abreast and distance(there, references, number) < within_mm:
                rows[i]["reference"], near = -1 if near else number, near + 1
        if near == 1:
            return i
        moved_on = not distance(point, trail, 0) < 2 * within_mm
        for axis in range(3):
            for place in range(TRAIL - 1 if moved_on else 0, 0, -1):
                trail[place, axis] = trail[place - 1, axis]
            trail[0, axis] = point[axis]
        if _could_be_references(trail[:pattern], distances, _FOR_LENGTHS * within_mm):
            return i
    return len(rows)
