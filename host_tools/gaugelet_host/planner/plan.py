"""A whole scene, station after station."""

import re
import time
from collections.abc import Callable
from itertools import count as counting_from

import numpy as np

from gaugelet.records import Floats
from gaugelet_host.planner import summary
from gaugelet_host.planner.bound import least_added_mm2
from gaugelet_host.planner.counting import choose_by_targets
from gaugelet_host.planner.kernels.rays import View
from gaugelet_host.planner.scene import Named, Scene
from gaugelet_host.planner.screening import FAULT_WORDS, Fault, faults_of_given
from gaugelet_host.planner.seats import FLOOR, even_seats
from gaugelet_host.planner.site import Layout, Site, fixes_a_pose
from gaugelet_host.planner.verification import TRIALS, Simulated, kmeans_layout, monte_carlo

Method = Callable[[Site, int | None], tuple[dict[int, Layout], int]]


def plain_name(name: str) -> str:
    """Safe between any separators, and in a spreadsheet."""
    return re.sub(r"[^\w.-]|^[.-]", "_", name)


def _new_names(station: str, count: int, taken: list[str]) -> list[str]:
    names = (f"{plain_name(station)}-{number:02}" for number in counting_from(1))
    free = (name for name in names if name.casefold() not in map(str.casefold, taken))
    return [next(free) for _ in range(count)]


def _figures(site: Site, layout: Floats, simulated: Simulated) -> summary.Figures:
    rie_um, overall = site.objective.layout_rie_um(layout), simulated.overall()
    rilr = rie_um / (10 * float(np.sqrt(site.objective.own_mm2.mean())))
    return summary.Figures(rie_um, rilr, float(overall.rie_um()), float(overall.rilr_percent()))


def _targets(site: Site, ours: Simulated, kmeans: Simulated | None) -> list[summary.Target]:
    names, points = site.station.targets
    faults = faults_of_given(site.scene, site.view, points)
    columns = [1e3 * np.sqrt(ours.with_mm2), ours.rie_um(), ours.rilr_percent()]
    columns += (
        [kmeans.rie_um(), kmeans.rilr_percent()] if kmeans else [np.full(len(names), None)] * 2
    )
    rows = zip(names, faults.tolist(), np.transpose(columns).tolist(), strict=True)
    return [summary.Target(name, FAULT_WORDS.get(fault), *row) for name, fault, row in rows]


def _bound_rie_um(site: Site, layout: Layout) -> float:
    kept, chosen = layout.reused.xyz_mm, layout.new.xyz_mm
    others = np.r_[site.candidates.xyz_mm, layout.tried_mm]
    if len(kept) < len(site.reusable.names):  # the choice was among those that stand
        kept, chosen, others = chosen, kept, site.reusable.xyz_mm
    return site.objective.rie_um(least_added_mm2(site.objective, kept, chosen, others))


def _described(
    site: Site, layouts: dict[int, Layout], size: int, new_names: list[str], search_s: float
) -> summary.StationPlan:
    layout, rules, objective = layouts[size], site.scene.rules, site.objective
    compared = [layout.xyz_mm]
    if len(site.even.xyz_mm) >= size and fixes_a_pose(
        even := kmeans_layout(site.even.xyz_mm, size)
    ):
        compared.append(even)
    simulated = monte_carlo(rules, site.station, *compared)
    ours, *kmeans = (_figures(site, *pair) for pair in zip(compared, simulated, strict=True))
    carriers = ["reused"] * len(layout.reused.names)
    carriers += ["floor" if at == FLOOR else rules.mesh[at].file for at in layout.new.carrier]
    names, bound_um = layout.reused.names + new_names, _bound_rie_um(site, layout)
    return summary.StationPlan(
        name=site.station.name,
        points=list(map(summary.Point, names, layout.xyz_mm.tolist(), carriers)),
        layout=ours,
        kmeans=kmeans[0] if kmeans else None,
        worst_u_um=objective.worst_u_um(layout.xyz_mm),
        lower_bound_rie_um=bound_um,
        gap_percent=max(100 * (ours.rie_um / bound_um - 1), 0.0),
        curve=[
            summary.Step(n, objective.layout_rie_um(each.xyz_mm), objective.worst_u_um(each.xyz_mm))
            for n, each in layouts.items()
        ],
        targets=_targets(site, simulated[0], simulated[1] if kmeans else None),
        candidates=len(site.candidates.xyz_mm),
        ruled_out=site.ruled_out,
        search_s=search_s,
    )


def _unseen_targets(scene: Scene) -> list[str]:
    labels = [f"{each.name}/{name}" for each in scene.stations for name in each.targets.names]
    points = np.concatenate([each.targets.xyz_mm for each in scene.stations])
    unseen = np.arange(len(points))
    for station in scene.stations:
        view = View(scene.triangles, station.position_mm)
        unseen = unseen[faults_of_given(scene, view, points[unseen]) != Fault.NONE]
    return [labels[i] for i in unseen]


def plan_scene(scene: Scene, count: int | None = None, paper: Method | None = None) -> summary.Plan:
    """`count` is per station. A station keeps its spacing from the points of those before it."""
    even, standing, plans = even_seats(scene), scene.existing, []
    for station in scene.stations:
        reusable = standing if scene.rules.share_points else scene.existing
        site, start = Site(scene, station, even, reusable, standing.xyz_mm), time.perf_counter()
        layouts, size = (paper or choose_by_targets)(site, count)
        search_s, new = time.perf_counter() - start, layouts[size].new.xyz_mm
        names = _new_names(station.name, len(new), standing.names)
        plans.append(_described(site, layouts, size, names, search_s))
        standing = Named(standing.names + names, np.r_[standing.xyz_mm, new])
    about = "paper" if paper else "default", scene.rules.fit, scene.rules.required_u_um, TRIALS
    return summary.Plan(summary.FORMAT_VERSION, *about, plans, _unseen_targets(scene))
