"""`gaugelet train throw`: read the file, learn, and say what was found."""

import argparse
import math
from collections.abc import Iterator

import numpy as np

from gaugelet.cli.options import say, say_assumed
from gaugelet.errors import InputError
from gaugelet.gauges.throw.gauge import ThrowGauge, grouped
from gaugelet.gauges.throw.history import KEPT
from gaugelet.gauges.throw.parameters import ThrowParameters, Up
from gaugelet.models.folder import Model, save_model
from gaugelet.records import Floats, Integers, Status
from gaugelet.tables.table import read_table
from gaugelet.tables.throw import Tracks, read_tracks
from gaugelet_host.throw.calibrate import FEWEST_THROWS, calibrate
from gaugelet_host.throw.recordings import Throw

_LANDING_SAMPLES = 3  # at the end of a flight, which may already be of the landing


def split_throws(labels: Integers, t_s: Floats, xyz_m: Floats) -> list[Throw]:
    order, starts = grouped(labels, len(t_s))
    cuts = np.flatnonzero(starts)[1:]
    return list(map(Throw, np.split(t_s[order], cuts), np.split(xyz_m[order], cuts)))


def _flights_in(tracks: Tracks, up: Up | None) -> list[Throw]:
    """Of an unbroken recording. Each is timed from its release, as far as that can be told."""
    rows = ThrowGauge(continuous=True, up=up).push(tracks.t_s, tracks.xyz_m)
    flights = []
    for number in range(1, rows["throw"][-1] + 1):
        first, last = np.searchsorted(rows["throw"], [number, number + 1])
        sure = first + np.flatnonzero(rows["status"][first:last] == Status.OK)
        if len(sure):
            release_s = rows["t_s"][sure[0]] - rows["tracked_s"][sure[0]]
            before = tracks.t_s[max(sure[0] - KEPT, 0) : sure[0]]
            start = sure[0] - np.sum((before > release_s - 1e-6) & (before < rows["t_s"][sure[0]]))
            whole = Throw(tracks.t_s, tracks.xyz_m).part(slice(start, sure[-1] - _LANDING_SAMPLES))
            flights.append(Throw(whole.t_s - release_s, whole.xyz_m))
    if len(flights) < FEWEST_THROWS:
        raise InputError(
            f"it has no throw column, and {len(flights)} flights were found in it with "
            f"{up or 'z'} up (--up); training needs {FEWEST_THROWS} or more"
        )
    return flights


def _three(values: tuple[float, float, float]) -> str:
    return ", ".join(f"{value:z.2f}" for value in values)


def _findings(model: Model) -> Iterator[str]:
    found, scores = model.parameters_for("throw", ThrowParameters), model.scores
    ahead = f"RMS error {found.horizon_s:g} s ahead, against the recording:"
    if found.paper:
        yield ahead.replace("recording", "recording of held-out throws")
        for name, error_m in found.paper.errors_m.items():
            chosen = "   used by default" if name == found.paper.better else ""
            yield f"  {name:<28}{100 * error_m:7.2f} cm{chosen}"
        return
    forces = found.forces
    yield f"Constant acceleration {_three(forces.constant_m_s2)} m/s², with {found.up} up."
    sizes = {"Drag": forces.drag_per_m, "lift": forces.lift_per_m, "swerve": forces.swerve_per_m}
    yield ", ".join(f"{n} {size:.4f}" for n, size in sizes.items() if size or n == "Drag") + " /m."
    if found.noise:
        yield f"Noise and wobble {1e3 * found.noise.position_m:.2f} mm on each axis."
    if launch := found.launch:
        speed, spread = math.hypot(*launch.velocity_m_s), math.hypot(*launch.velocity_spread_m_s)
        yield f"Launched from {_three(launch.position_m)} m at {speed:.2f} ± {spread:.2f} m/s."
    if floor := found.floor:
        yield f"Bounces at a height of {floor.height_m:.3f} m, restitution {floor.restitution:.2f}."
    yield ahead
    yield f"  {'flight filter':<28}{100 * scores['filter_m']:7.2f} cm"
    if "network_m" in scores:
        kept = "" if found.residual else "   not kept"
        yield f"  {'with int8 network, held out':<28}{100 * scores['network_m']:7.2f} cm{kept}"
    else:
        yield f"  no network: {scores['no_network']}"


def run(options: argparse.Namespace) -> int:
    if options.out.exists() and not options.out.is_dir():
        raise InputError(f"{options.out} is a file; a model is a folder")
    table = read_table(options.file, options.decimal)
    tracks = read_tracks(table)
    say_assumed(table.assumed)
    try:
        if tracks.labels is None:
            throws = _flights_in(tracks, options.up)
        else:
            throws = split_throws(tracks.numbers(), tracks.t_s, tracks.xyz_m)
        say(f"Training on {len(throws)} throws.")
        wanted = options.network == "auto"
        model = calibrate(throws, options.horizon, options.method, options.up, wanted)
    except InputError as error:
        raise InputError(f"{options.file}: {error}") from None
    save_model(model, options.out)
    covered, given = model.training_range, sum(len(throw.t_s) for throw in throws)
    if covered["samples"] < given:
        say(f"Used {covered['samples']} of {given} samples, in {covered['throws']} throws.")
    say("\n".join([*_findings(model), f"Wrote {options.out}"]))
    return 0
