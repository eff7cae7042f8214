"""`gaugelet measure tracker`: one station's points into the frame of the references."""

import argparse
from collections.abc import Iterator

import numpy as np
import polars as pl

from gaugelet.cli.measure_tracker_options import instrument_from
from gaugelet.cli.options import refuse_overwriting, say, say_assumed
from gaugelet.errors import InputError
from gaugelet.gauges.tracker.gauge import POSE_COLUMNS, RESULT_COLUMNS, TrackerGauge
from gaugelet.gauges.tracker.settings import TrackerSettings
from gaugelet.outputs.csv_files import as_frame, write_csv
from gaugelet.records import Floats, Reason, Rows, Status
from gaugelet.tables.table import Table, read_table
from gaugelet.tables.tracker import is_polar, read_known_points, read_names, read_xyz

_SENSES = {"clockwise": [1, 1, 1], "counterclockwise": [-1, 1, 1]}


def _gauge_for(options: argparse.Namespace, table: Table) -> TrackerGauge:
    settings = TrackerSettings(
        instrument=instrument_from(options),
        reference_error_um=options.reference_error_um,
        reference_is_station=options.reference_is_station,
        fit_scale=options.scale,
        temperature_c=options.temperature,
        expansion_ppm_per_k=options.expansion,
        method=options.method,
    )
    names, points = read_known_points(table)
    try:
        return TrackerGauge(names, points, settings)
    except InputError as error:
        raise InputError(f"{table.source}: {error}") from None


def _azimuth_sense(gauge: TrackerGauge, points: Floats, names: list[str], source: str) -> str:
    """Makers differ, and the wrong sense gives a mirror image."""
    fitting = {}  # whether the instrument then stands upright
    for sense, signs in _SENSES.items():
        gauge.orient(points * signs, names)
        if gauge.registration.valid:
            fitting[sense] = gauge.registration.upright
    gauge.take_events()
    # Upright and counterclockwise looks just like the usual sense in a frame with z down.
    if len(fitting) > 1 and list(fitting.values()) != [True, False]:
        raise InputError(
            f"{source}: the references lie in one plane, and so fit an azimuth that runs either "
            "way; pass --azimuth clockwise (as Leica's does) or counterclockwise"
        )
    return next(iter(fitting), "clockwise")


def _about_the_instrument(
    options: argparse.Namespace, table: Table, gauge: TrackerGauge, names: list[str]
) -> Floats:
    points = read_xyz(table)
    if is_polar(table):
        if options.instrument_at:
            raise InputError("--instrument-at is for Cartesian points, and these are polar")
        sense = options.azimuth or _azimuth_sense(gauge, points, names, table.source)
        table.assumed += [] if options.azimuth else [f"the azimuth runs {sense}"]
        return points * _SENSES[sense]
    if options.instrument_at:
        if not np.isfinite(options.instrument_at).all():
            raise InputError("--instrument-at needs three finite numbers")
        return points - options.instrument_at  # 0, 0, 0 is then a place like any other
    table.assumed.append("the instrument stood at the points' origin (or pass --instrument-at)")
    return points


def _findings(gauge: TrackerGauge, rows: Rows) -> Iterator[str]:
    found, names = gauge.registration, gauge.references.names
    fitted = rows[(rows["reference"] >= 0) & (rows["reason"] < Reason.REFERENCE_MOVED)]
    worst = fitted[fitted["residual_mm"].argmax()]
    yield (
        f"Fitted to {found.used.sum()} references: residuals "
        f"{np.sqrt(np.mean(fitted['residual_mm'] ** 2)):.4f} mm RMS, "
        f"at most {worst['residual_mm']:.4f} mm ({names[worst['reference']]})."
    )
    yield "Instrument at {:.4f}, {:.4f}, {:.4f} mm; ".format(*found.position_mm) + (
        "quaternion (w, x, y, z) {:.9f}, {:.9f}, {:.9f}, {:.9f}.".format(*found.quaternion)
    )
    if found.scale != 1:
        yield f"Measured lengths were scaled by {1e6 * (found.scale - 1):+.1f} ppm."
    if gauge.doubted:
        yield (
            f"The repeats of {', '.join(gauge.doubted)} disagree: the station or a reference moved "
            "meanwhile, or a name is wrong. u_mm includes the largest miss."
        )
    for name in (name for name in gauge.left_out if name not in gauge.doubted):
        moved_mm = np.nanmax(rows["residual_mm"][rows["reference"] == names.index(name)])
        yield f"Reference {name} has moved by {moved_mm:.3f} mm, and was left out."
    if found.reason == Reason.SCALE_DIFFERS:
        yield (
            f"The references fit at a scale of {1e6 * (found.free_scale - 1):+.1f} ppm: "
            "for temperature, pass --scale, or --temperature and --expansion."
        )
    elif found.scatter_mm:
        yield (
            f"The references scatter by about {found.scatter_mm:.3f} mm per axis beyond the stated "
            "errors. u_mm allows for it being theirs (--reference-error-um) or the instrument's."
        )
    if found.upside_down and found.reason:
        yield (
            "The instrument comes out upside down. If it was not, one frame is left-handed and "
            "every point is MIRRORED in the references' plane; a reference off that plane tells."
        )
    elif found.reason == Reason.REFERENCES_UNCHECKED:
        yield "With so few references, one could have moved unnoticed: measure more."


def run(options: argparse.Namespace) -> int:
    refuse_overwriting([options.file, options.reference], [options.out, options.pose])
    table, known = (read_table(path, options.decimal) for path in (options.file, options.reference))
    gauge, names = _gauge_for(options, known), read_names(table)
    points = _about_the_instrument(options, table, gauge, names)
    try:
        rows = gauge.orient(points, names)
        gauge.require_orientation()
    except InputError as error:
        raise InputError(f"{options.file}: {error}") from None
    if options.out:
        frame = as_frame(rows, list(RESULT_COLUMNS))
        write_csv(frame.insert_column(0, pl.Series("name", names).replace("", None)), options.out)
    if options.pose:
        write_csv(as_frame(gauge.take_events(), [*POSE_COLUMNS, "status", "reason"]), options.pose)
    counts = ", ".join(f"{np.sum(rows['status'] == s)} {s.name.lower()}" for s in Status)
    say_assumed(table.assumed + known.assumed)
    say("\n".join([f"{options.file}: {len(rows)} points: {counts}", *_findings(gauge, rows)]))
    return 0
