"""The planner beside the paper's search, and the tracker gauge beside SciPy."""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

import gaugelet
import gaugelet_models
from gaugelet.records.tracker import from_polar
from gaugelet_host.planner.kernels.information import layout_variances
from gaugelet_host.planner.paper.genetic import Breeding
from gaugelet_host.planner.paper.library import sample_layouts, station_terms, to_polar
from gaugelet_host.planner.paper.method import PaperMethod
from gaugelet_host.planner.plan import plan_scene
from gaugelet_host.planner.scene import load_scene
from tests.benchmarks.table import met, show
from tests.benchmarks.timing import HEADER, compared, fastest
from tests.support.commands import GAUGELET
from tests.support.plans import JET, jet_with
from tests.support.surveys import Field, covariances_of, scipy_fit


def command(*arguments):
    """Seconds and gigabytes."""
    start = time.perf_counter()
    with subprocess.Popen([*GAUGELET, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def whole_plans(folder):
    seconds, memory = min(command("plan", JET, "--out", folder) for _ in range(3))
    yield "regional_jet", f"{seconds:.1f} s", f"{memory:.2f} GB", f"≤ 5 s: {met(seconds <= 5)}"
    mesh = trimesh.load_mesh(JET.parent / "aircraft.glb", skip_materials=True)
    vertices, faces = mesh.vertices, mesh.faces
    while len(faces) < 1e6:
        vertices, faces = trimesh.remesh.subdivide(vertices, faces)
    for kind in ("stl", "glb", "ply", "obj"):
        trimesh.Trimesh(vertices, faces, process=False).export(path := folder / f"fine.{kind}")
        seconds, memory = command("plan", jet_with(folder, aircraft=path), "--out", folder)
        goal = f"≤ 30 s, 2 GB: {met(seconds <= 30 and memory <= 2)}"
        yield f"{len(faces):,} triangles, {kind}", f"{seconds:.1f} s", f"{memory:.2f} GB", goal


def searches():
    scene = load_scene(JET)
    plan_scene(scene, 14, PaperMethod(None, Breeding(100, 1), print))
    ours = np.min([[s.search_s for s in plan_scene(scene, 14).stations] for _ in range(5)], axis=0)
    paper = plan_scene(scene, 14, PaperMethod(None, Breeding(), print))
    for mine, station in zip(ours, paper.stations, strict=True):
        ratio = station.search_s / mine
        times = f"{1e3 * mine:.0f} ms", f"{1e3 * station.search_s:.0f} ms", f"{ratio:.0f}×"
        yield f"search, {station.name}", *times, f"≥ 100×: {met(ratio >= 100)}"


def sensitivities():
    model, errors = (
        gaugelet.load_model(gaugelet_models.folder("tracker")),
        gaugelet.Instrument().errors,
    )
    random = np.random.default_rng(0)
    for count in (4, 14):
        candidates = from_polar(*sample_layouts(1000, 4, (4e3, 15e3), random).reshape(-1, 3).T)
        layouts = random.integers(len(candidates), size=(20_000, count))
        inputs = to_polar(candidates)[layouts].reshape(len(layouts), -1)
        exact = partial(layout_variances, station_terms(errors, candidates), layouts)
        surrogate = partial(model.network(f"points_{count:02}", 3 * count, 7).predict, inputs)
        exact()
        times = [1e6 * seconds / len(layouts) for seconds in fastest(exact, surrogate)]
        yield count, *(f"{each:.2f} µs" for each in times)


def gauge_cases():
    field = Field(0, references=14, targets=100_000)
    measured, gauge = field.measured(), field.gauge()
    some, names, many = measured[:14], field.names[:14], measured[14:]
    fit = partial(scipy_fit, some, field.reference)
    yield compared("fit to 14 references", partial(gauge.orient, some, names), fit, 1, "µs", 2)

    def with_numpy(points, rotation=field.rotation, pose=np.eye(6) * 1e-12):  # noqa: B008
        placed = rotation.apply(points)
        motion = np.dstack(
            [np.cross(np.eye(3), placed[:, None]).mT, np.tile(np.eye(3), (len(points), 1, 1))]
        )
        squares = covariances_of(points).trace(axis1=1, axis2=2) + (motion @ pose * motion).sum(
            (1, 2)
        )
        return placed + field.position, np.sqrt(squares)

    for name, points, unit in (
        ("a point and its u, in bulk", many, "ns"),
        ("alone", many[:1], "µs"),
    ):
        jobs = partial(gauge.push, points), partial(with_numpy, points)
        yield compared(name, *jobs, len(points), unit, 2)


def main():
    with tempfile.TemporaryDirectory() as folder:
        rows = list(whole_plans(Path(folder)))
    show(
        "`gaugelet plan`, both stations, 4 to 15 points",
        ["Scene", "Time", "Memory", "Target"],
        rows,
    )
    show("14 points on regional_jet, beside the paper's method", HEADER, list(searches()))
    show("S of one layout", ["Points", "Exact", "Surrogate"], list(sensitivities()))
    show("The gauge beside SciPy and NumPy", HEADER, list(gauge_cases()))
