"""The planner and the tracker gauge against independent truth."""

import io
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

import gaugelet
import gaugelet_models
from gaugelet_host.planner.paper.surrogates import SurrogateParameters, network_name, score
from gaugelet_host.planner.site import COUNTS
from tests.benchmarks.table import met, show
from tests.support.plans import JET, Inspector, jet_with, planned
from tests.support.surveys import Field, at960_misses

FIELDS = 300


def jet_rows(folder):
    with redirect_stdout(io.StringIO()):
        points, summary = planned(JET, folder, "--points=14")
        paper, _ = planned(JET, folder, "--points=14", "--method=paper")
        _, free = planned(jet_with(folder, spacing_mm=0.0), folder, "--points=14")
    inspector, stations = Inspector(JET), summary["stations"]
    ours, theirs = (
        np.array([inspector.rie_um(plan, name) for name in ("left", "right")])
        for plan in (points, paper)
    )
    kmeans = np.array([station["kmeans"]["rie_um"] for station in stations])
    simulated = np.array([station["layout"]["monte_carlo_rie_um"] for station in stations])
    gaps, free_gaps = ([s["gap_percent"] for s in each["stations"]] for each in (summary, free))
    faults = len(inspector.faults(points)) + len(inspector.faults(paper))
    for name, values, goal, reached in (
        ("RIE, µm", ours, "≤ 1.68, 2.10", all(ours <= [1.68, 2.10])),
        ("by Monte Carlo", simulated, "within 5%", all(abs(simulated / ours - 1) <= 0.05)),
        ("K-means", kmeans, "ours 40% below", all(ours <= 0.6 * kmeans)),
        ("the paper's method", theirs, "ours lower", all(ours < theirs)),
        ("gap to the bound, %", gaps, "", True),
        ("without spacing", free_gaps, "≤ 1", max(free_gaps) <= 1),
    ):
        yield name, *(f"{value:.3f}" for value in values), goal and f"{goal}: {met(reached)}"
    yield "points hidden or not mounted", faults, "", f"none: {met(not faults)}"


def surrogate_rows():
    model = gaugelet.load_model(gaugelet_models.folder("tracker"))
    about, random = model.parameters_for("tracker", SurrogateParameters), np.random.default_rng(77)
    scores = [score(model.network(network_name(n), 3 * n, 7), about, random)[:2] for n in COUNTS]
    scores += [np.mean(scores, axis=0), (0.9876, 0.0379)]
    for label, (r2, error) in zip([*COUNTS, "mean", "the paper"], scores, strict=True):
        yield label, f"{r2:.4f}", f"{error:.2%}"


def field_row(name, references, bump_mm=0.0, error_mm=0.0):
    named = accused = 0
    errors, ratios = {"default": [], "paper": []}, []
    for seed in range(FIELDS):
        field = Field(seed, references, reference_error_mm=error_mm)
        field.bump(0, bump_mm)
        measured = field.measured()
        for method in ("paper", "default"):
            rows = field.rows(measured, method=method)
            errors[method].append(field.errors_mm(rows)[references:])
        ratios.append(errors["default"][-1] / rows["u_mm"][references:])
        moved = rows["reason"] == "reference moved"
        named, accused = named + moved[0], accused + moved[int(bump_mm > 0) :].any()
    ours, paper, ratio = (np.sqrt(np.mean(np.square(each))) for each in (*errors.values(), ratios))
    shares = f"{named / FIELDS:.0%}" if bump_mm else "", f"{accused / FIELDS:.1%}"
    return name, f"{1e3 * ours:.0f}", f"{1e3 * paper:.0f}", f"{ratio:.2f}", *shares


def main():
    with tempfile.TemporaryDirectory() as folder:
        rows = list(jet_rows(Path(folder)))
    show("regional_jet, 14 points, weighted fit", ["", "left", "right", "Target"], rows)
    show("The supplied surrogates", ["Points", "R² of log S", "Median error"], surrogate_rows())
    rows = []
    for name, both in (("errors on both stations", True), ("exact references", False)):
        shift, turn = at960_misses(reference_is_station=both)
        goal = f"≤ 3 µm, 0.5″: {met(shift <= 3 and turn <= 0.5)}"
        rows.append((name, f"{shift:.2f} µm", f"{turn:.2f}″", goal))
    show("at960_two_stations, from SpatialAnalyzer's pose", ["", "Shift", "Turn", "Target"], rows)
    show(
        f"RMS error at the targets of {FIELDS} simulated fields, µm",
        ["References", "Default", "Paper", "Error ÷ u", "Bump named", "Sound one accused"],
        [
            field_row("8", 8),
            field_row("8, each 0.05 mm off unstated", 8, error_mm=0.05),
            field_row("8, one bumped 0.2 mm", 8, 0.2),
            field_row("8, one bumped 0.5 mm", 8, 0.5),
            field_row("5, one bumped 0.5 mm", 5, 0.5),
            field_row("4, one bumped 0.5 mm", 4, 0.5),
        ],
    )
