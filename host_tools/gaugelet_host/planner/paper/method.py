"""The paper's choice of a station's points: a search for each number of them, then the 5% rule."""

from collections.abc import Callable, Sequence

import numpy as np

import gaugelet_models
from gaugelet.errors import InputError
from gaugelet.gauges.tracker.settings import Instrument
from gaugelet.models.folder import Model, load_model
from gaugelet.records import Integers
from gaugelet_host.planner.paper.genetic import Breeding, evolve
from gaugelet_host.planner.paper.library import ZENITH_RAD, to_polar
from gaugelet_host.planner.paper.surrogates import (
    OUTPUTS,
    Effort,
    SurrogateParameters,
    network_name,
    train_surrogates,
)
from gaugelet_host.planner.screening import SPACING_MARGIN_MM
from gaugelet_host.planner.site import COUNTS, Layout, Site, fixes_a_pose

_TOLERANCE = 0.05
_ENOUGH_CANDIDATES = 200  # within the range of the supplied surrogates
_WHILE_WAITING = Effort(samples=20_000)


def _within(site: Site, range_mm: tuple[float, float]) -> Integers:
    distance, _, zenith = to_polar(site.even.xyz_mm - site.station.position_mm).T
    level = (zenith >= ZENITH_RAD[0]) & (zenith <= ZENITH_RAD[1])
    return np.flatnonzero((distance >= range_mm[0]) & (distance <= range_mm[1]) & level)


def _about(model: Model) -> SurrogateParameters:
    return model.parameters_for("tracker", SurrogateParameters)


class PaperMethod:
    def __init__(
        self, model: Model | None, breeding: Breeding, tell: Callable[[str], None]
    ) -> None:
        """Without a model, the supplied one is used where it fits, and otherwise one is trained."""
        self._given, self._breeding, self._tell = model, breeding, tell
        self._model = model or load_model(gaugelet_models.folder("tracker"))

    def _fit_model_to(self, site: Site, counts: Sequence[int]) -> None:
        reach, about = site.scene.rules.instrument, _about(self._model)
        same_errors = about.instrument.errors == reach.errors
        if self._given and not same_errors:
            raise InputError(f"{self._given.source} was trained for other instrument errors")
        if self._given or not len(site.even.xyz_mm):
            return
        range_mm = about.range_mm
        if len(_within(site, range_mm)) < min(_ENOUGH_CANDIDATES, len(site.even.xyz_mm)):
            ranges = np.linalg.norm(site.even.xyz_mm - site.station.position_mm, axis=1)
            range_mm = 0.9 * float(ranges.min()), 1.01 * float(ranges.max())
        elif same_errors:
            return
        self._tell("The supplied surrogates do not fit this instrument or range; training others.")
        errors = {name: getattr(reach, name) for name in Instrument.__struct_fields__}
        about = SurrogateParameters(Instrument(**errors), range_mm)
        self._model = train_surrogates(counts, about, _WHILE_WAITING, lambda *_: None)

    def __call__(self, site: Site, count: int | None) -> tuple[dict[int, Layout], int]:
        rules = site.scene.rules
        if rules.existing or rules.share_points:
            raise InputError("the paper's method knows neither `existing` nor `share_points`")
        if count and count not in COUNTS:
            raise InputError(f"the paper's method places {COUNTS[0]} to {COUNTS[-1]} points")
        counts = [count] if count else COUNTS
        self._fit_model_to(site, counts)
        inside = _within(site, _about(self._model).range_mm)
        points = site.even.xyz_mm[inside] - site.station.position_mm
        layouts, sensitivities = {}, {}
        for size in (size for size in counts if size <= len(points)):
            network = self._model.network(network_name(size), 3 * size, OUTPUTS)
            bred = evolve(points, network, rules.min_spacing_mm + SPACING_MARGIN_MM, self._breeding)
            if len(bred.chosen) and fixes_a_pose(points[bred.chosen]):
                new = site.even.only(inside[bred.chosen])
                layouts[size], sensitivities[size] = Layout(site.reusable, new), bred.sensitivity
        if not layouts:
            raise site.no_room(
                f"has no {counts[0]} points min_spacing_mm apart among the {len(points)} "
                "that the surrogates were trained for"
            )
        enough = (1 + _TOLERANCE) * min(sensitivities.values())
        return layouts, min(size for size, value in sensitivities.items() if value <= enough)
