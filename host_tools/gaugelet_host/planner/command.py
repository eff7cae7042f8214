"""`gaugelet plan`: read the scene, plan, write the files, and say what was found."""

import argparse
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import msgspec
import polars as pl

from gaugelet.cli.options import refuse_overwriting, say, say_assumed
from gaugelet.errors import InputError
from gaugelet.files import replacing
from gaugelet.models.folder import load_model
from gaugelet.outputs.csv_files import csv_bytes
from gaugelet_host.planner.plan import Method, plain_name, plan_scene
from gaugelet_host.planner.scene import load_scene
from gaugelet_host.planner.summary import Figures, Plan, StationPlan

_FILES = ("points.csv", "points.txt", "summary.json")
_SPATIAL_ANALYZER_HEADING = "// AXES = CARTESIAN: X, Y, Z (mm)\r\n// Group, Point, X, Y, Z\r\n"


def _contents(plan: Plan) -> tuple[bytes, bytes, bytes]:
    rows: list[tuple[Any, ...]] = [
        (each.name, p.name, *p.xyz_mm) for each in plan.stations for p in each.points
    ]
    frame = pl.DataFrame(rows, ["station", "name", "x_mm", "y_mm", "z_mm"], orient="row")
    lines = "".join(
        f"{plain_name(station)}, {plain_name(name)}, {x:.4f}, {y:.4f}, {z:.4f}\r\n"
        for station, name, x, y, z in rows
    )
    return (
        csv_bytes(frame, with_header=True),
        (_SPATIAL_ANALYZER_HEADING + lines).encode(),
        msgspec.json.format(msgspec.json.encode(plan)) + b"\n",
    )


def _listed(names: list[str]) -> str:
    return ", ".join(names[:15]) + (f" and {len(names) - 15} more" if len(names) > 15 else "")


def _figures_line(label: str, figures: Figures) -> str:
    return (
        f"  {label:<9}RIE {figures.rie_um:.2f} µm, RILR {figures.rilr_percent:.1f}%; Monte Carlo "
        f"{figures.monte_carlo_rie_um:.2f} µm, {figures.monte_carlo_rilr_percent:.1f}%"
    )


def _say_station(station: StationPlan) -> None:
    carriers = [point.on for point in station.points]
    places = [
        f"{carriers.count(on)} {on if on == 'reused' else f'on {on}'}"
        for on in dict.fromkeys(carriers)
    ]
    say(f"{station.name}: {len(carriers)} points ({', '.join(places)})")
    say(_figures_line("planned", station.layout))
    if station.kmeans:
        say(_figures_line("K-means", station.kmeans))
    say(
        f"  {station.gap_percent:.1f}% above the lower bound of {station.lower_bound_rie_um:.2f} "
        f"µm; u at the worst target {station.worst_u_um:.1f} µm"
    )
    for problem in dict.fromkeys(target.problem for target in station.targets if target.problem):
        names = [target.name for target in station.targets if target.problem == problem]
        say(f"  Targets {problem}: {_listed(names)}")


def _paper_method(options: argparse.Namespace) -> Method | None:
    given = {name: getattr(options, name) for name in ("population", "generations", "model")}
    given = {name: value for name, value in given.items() if value}
    if options.method != "paper":
        if given:
            raise InputError(f"--{next(iter(given))} goes with --method paper")
        return None
    from gaugelet_host.planner.paper.genetic import Breeding
    from gaugelet_host.planner.paper.method import PaperMethod

    model = given.pop("model", None)
    return PaperMethod(model and load_model(model), Breeding(**given), say)


def run(options: argparse.Namespace) -> int:
    if options.out.exists() and not options.out.is_dir():
        raise InputError(f"{options.out} is a file; a plan is a folder")
    paper, scene = _paper_method(options), load_scene(options.scene, options.decimal)
    if options.uncertainty:
        rules = msgspec.structs.replace(scene.rules, required_u_um=options.uncertainty)
        scene = replace(scene, rules=rules)
    paths = [options.out / name for name in _FILES]
    refuse_overwriting(scene.files, paths)
    say_assumed(scene.assumed)
    try:
        plan = plan_scene(scene, options.points, paper)
    except InputError as error:
        raise InputError(f"{options.scene}: {error}") from None
    with ExitStack() as stack:  # so that none is replaced unless all can be written
        for path, content in zip(paths, _contents(plan), strict=True):
            file = stack.enter_context(replacing(path))
            file.write(content)
            file.flush()
    for station in plan.stations:
        _say_station(station)
    if plan.unseen_targets:
        say(f"No station sees: {_listed(plan.unseen_targets)}")
    say(f"Wrote {', '.join(_FILES)} to {options.out}")
    required_um = plan.required_u_um or float("inf")
    if missing := [each.name for each in plan.stations if each.worst_u_um > required_um]:
        say(f"The required {required_um:g} µm is NOT met at: {_listed(missing)}")
    return int(bool(missing))
