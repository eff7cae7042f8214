"""One station's choice of points: what it can use, and the best layout of each size."""

from typing import NamedTuple

import numpy as np

from gaugelet.errors import InputError
from gaugelet.gauges.tracker.rigid import span_a_plane
from gaugelet.records import Floats, Integers
from gaugelet_host.planner.kernels.rays import View
from gaugelet_host.planner.objective import Objective
from gaugelet_host.planner.scene import Named, Scene, Station
from gaugelet_host.planner.screening import (
    CONSTRAINTS,
    Candidates,
    Fault,
    faults_of_given,
    last_straw,
    screen,
    tally,
    usable,
)
from gaugelet_host.planner.search import Pool, refine
from gaugelet_host.planner.seats import Seats, seats_about, seats_along

COUNTS = range(4, 16)
_NOWHERE = np.zeros((0, 3))
NO_CANDIDATES = Candidates(_NOWHERE, np.zeros(0, int))


class Layout(NamedTuple):
    reused: Named
    new: Candidates
    tried_mm: Floats = _NOWHERE  # places that only this layout's search looked at

    @property
    def xyz_mm(self) -> Floats:
        return np.r_[self.reused.xyz_mm, self.new.xyz_mm]


class NoRoomError(InputError):
    """The constraints leave too few places."""


def fixes_a_pose(points: Floats) -> bool:
    return bool(span_a_plane(points, np.ones((1, len(points)), bool), 0.0)[0])


def _some(points: Named, which: Integers) -> Named:
    return Named([points.names[i] for i in which], points.xyz_mm[which])


class Site:
    def __init__(
        self, scene: Scene, station: Station, even: Seats, reusable: Named, taken: Floats
    ) -> None:
        """New points keep their spacing from `taken`, which includes the `reusable` ones."""
        self.scene, self.station, self._taken = scene, station, taken
        self.objective = Objective(scene.rules, station)
        self.view = view = View(scene.triangles, station.position_mm)
        evenly, own = (screen(scene, view, s, taken) for s in (even, seats_about(scene, view)))
        self.even, self.candidates = usable(evenly), usable(evenly).then(usable(own))
        self._places, self._faults = evenly[0].then(own[0]).xyz_mm, np.r_[evenly[1], own[1]]
        self.ruled_out = tally(self._faults)
        seen = faults_of_given(scene, view, reusable.xyz_mm) == Fault.NONE
        self.reusable = _some(reusable, np.flatnonzero(seen))
        self._pool: Pool | None = None

    def no_room(self, problem: str) -> NoRoomError:
        left, faults = len(self.candidates.xyz_mm), self._faults
        causes = [f"{count} are {words}" for words, count in self.ruled_out.items()]
        if not left and len(faults):
            problem += f", because of {CONSTRAINTS[last_straw(self.view, self._places, faults)]}"
        return NoRoomError(
            f"station {self.station.name!r} {problem}. Of {len(faults)} places on the floor and on "
            f"mountable meshes, {', '.join([*causes, f'{left} remain'])}"
        )

    def best_layout(self, count: int) -> Layout:
        """Points that already stand come first."""
        random, standing = np.random.default_rng(count), len(self.reusable.names)
        layout = Layout(self.reusable, NO_CANDIDATES)
        if count < standing:
            chosen = Pool(self.objective, self.reusable.xyz_mm, _NOWHERE, 0.0).choose(count, random)
            layout = Layout(_some(self.reusable, np.sort(chosen)), NO_CANDIDATES)
        elif count > standing:
            layout = Layout(self.reusable, *self._new_points(count - standing, random))
        if not fixes_a_pose(layout.xyz_mm):
            raise self.no_room("sees only points that lie in one line")
        return layout

    def _pool_of(self, points: Floats) -> Pool:
        return Pool(self.objective, points, self.reusable.xyz_mm, self.scene.rules.min_spacing_mm)

    def _towards(self, beams: Floats) -> Candidates:
        return usable(
            screen(self.scene, self.view, seats_along(self.scene, self.view, beams), self._taken)
        )

    def _new_points(self, count: int, random: np.random.Generator) -> tuple[Candidates, Floats]:
        if len(self.candidates.xyz_mm) < count:
            raise self.no_room(f"has no room for {count} new points")
        self._pool = self._pool or self._pool_of(self.candidates.xyz_mm)
        if len(chosen := self._pool.choose(count, random)) < count:
            raise self.no_room(
                f"has room for only {len(chosen)} new points that are min_spacing_mm = "
                f"{self.scene.rules.min_spacing_mm:g} apart, and needs {count}"
            )
        coarse = self.candidates.only(chosen)
        return refine(coarse, self._pool_of, self._towards, self.station.position_mm, random)
