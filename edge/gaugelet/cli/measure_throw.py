"""`gaugelet measure throw`: a file of tracks into predictions."""

import argparse
from collections.abc import Iterator

import numpy as np
import polars as pl

from gaugelet.cli.options import refuse_overwriting, say, say_assumed
from gaugelet.errors import InputError
from gaugelet.gauges.throw.gauge import ThrowGauge, grouped
from gaugelet.gauges.throw.log import ThrowLog
from gaugelet.gauges.throw.paper import XYZ
from gaugelet.gauges.throw.parameters import CatchPlane
from gaugelet.models.folder import load_model
from gaugelet.outputs.csv_files import as_frame, write_csv
from gaugelet.outputs.throw_view import catch_rate
from gaugelet.records import WORDS, Flags, Floats, Reason, Rows, Status, Verdict
from gaugelet.tables.table import read_table
from gaugelet.tables.throw import read_tracks

_SETTLED = 9  # rows of a throw before its predictions are scored
_LONGEST_GAP_S = 0.05  # in a recording that still tells where the object was
_HINTS = {
    Reason.UNLIKE_FREE_FLIGHT: "Is {up} up (--up), and are the units right? For an object with "
    "lift, train a model.",
    Reason.UNLIKE_THE_TRAINING_THROWS: "Train on throws like these, in this frame.",
    **dict.fromkeys(
        (Reason.TRACK_LOST, Reason.STRAY_MARKER, Reason.TOO_FEW_POINTS),
        "Is all in metres and seconds? Other units go in the columns' names, such as x_mm or t_ms.",
    ),
    Reason.NO_USABLE_TIME: "Times must rise within each throw.",
    Reason.TIME_OUT_OF_ORDER: "Times must rise within each throw.",
}


def _catch_plane(options: argparse.Namespace) -> CatchPlane | None:
    normal = options.catch_normal and tuple(options.catch_normal)
    given = {"normal": normal, "reach_m": options.reach, "grip_m": options.grip}
    given = {name: value for name, value in given.items() if value}
    if given and not options.catch_point:
        raise InputError("--catch-normal, --reach and --grip need --catch-point")
    return options.catch_point and CatchPlane(tuple(options.catch_point), **given)


def _gauge(options: argparse.Namespace, continuous: bool) -> ThrowGauge:
    model = load_model(options.model) if options.model else None
    if options.method == "paper" and not model:
        raise InputError(
            "--method paper needs a --model from `gaugelet train throw --method paper`"
        )
    gauge = ThrowGauge(
        model,
        catch=_catch_plane(options),
        continuous=continuous,
        horizon_s=options.horizon,
        up=options.up,
        predictor=options.predictor,
    )
    if options.method and (options.method == "paper") != bool(gauge.parameters.paper):
        raise InputError(f"{options.model} was not trained with --method {options.method}")
    return gauge


def _against_the_recording(rows: Rows, xyz_m: Floats, starts: Flags, horizon_s: float) -> str:
    """All throws are laid on one time axis, far apart, so that one interpolation serves."""
    index = np.arange(len(rows))
    settled = index - np.maximum.accumulate(index * starts) >= _SETTLED
    times = 1e3 * rows["throw"] + rows["t_s"] - rows["t_s"][np.maximum.accumulate(index * starts)]
    seen = (rows["reason"] < Reason.TIME_OUT_OF_ORDER) & np.isfinite(times)
    if seen.sum() < 2 or (np.diff(times[seen]) <= 0).any():
        return ""
    gaps = np.diff(times[seen], prepend=-np.inf, append=np.inf)
    known = gaps[np.searchsorted(times[seen], times + horizon_s - 1e-7)] < _LONGEST_GAP_S
    if not (scored := known & settled & (rows["status"] != Status.INVALID)).any():
        return ""
    squares = sum(
        (np.interp(times[scored] + horizon_s, times[seen], values[seen]) - rows[name][scored]) ** 2
        for name, values in zip(XYZ, xyz_m.T, strict=True)
    )
    error_cm, u_cm = (100 * np.sqrt(np.mean(each)) for each in (squares, rows["u_m"][scored] ** 2))
    return (
        f"{horizon_s:g} s ahead, against the file's own positions: RMS {error_cm:.2f} cm "
        f"(u {u_cm:.2f})."
    )


def _reasons(rows: Rows, up: str) -> Iterator[str]:
    counts = np.bincount(rows["reason"])
    if reasons := np.flatnonzero(counts[1:]).tolist():
        yield "Not ok: " + ", ".join(f"{counts[r + 1]} {WORDS['reason'][r + 1]}" for r in reasons)
        commonest = Reason(int(counts[1:].argmax()) + 1)
        if not rows["throw"].any():
            yield f"No flight was found. Is {up} up (--up), and are the units right?"
        elif counts[commonest] > len(rows) / 3:
            yield _HINTS.get(commonest, "").format(up=up)


def run(options: argparse.Namespace) -> int:
    refuse_overwriting([options.file], [options.out, options.throws])
    table = read_table(options.file, options.decimal)
    tracks = read_tracks(table)
    gauge = _gauge(options, continuous=tracks.labels is None)
    order, starts = grouped(tracks.numbers(), len(tracks.t_s))
    rows = gauge.push(tracks.t_s[order], tracks.xyz_m[order], starts=starts)
    places = np.arange(len(rows))[order]

    def frame(of: Rows) -> pl.DataFrame:
        """With the file's own labels."""
        found = as_frame(of, list(of.dtype.names or ()))
        if tracks.labels is None:
            return found
        first_rows = places[np.searchsorted(rows["throw"], of["throw"])]
        return found.with_columns(throw=tracks.labels.gather(first_rows))

    counts = ", ".join(f"{np.sum(rows['status'] == s)} {s.name.lower()}" for s in Status)
    lines = [
        f"{options.file}: {rows['throw'][-1]} throws, {len(rows)} samples: {counts}",
        *_reasons(rows, gauge.parameters.up),
        _against_the_recording(rows, tracks.xyz_m[order], starts, gauge.parameters.horizon_s),
    ]
    log, failed = ThrowLog(gauge), False
    if gauge.catch or options.throws:
        log.add(rows)
        log.close()
    throws = log.take()
    if gauge.catch:
        within = int(np.sum(throws["verdict"] == Verdict.PASS))
        rate = catch_rate(int(throws["caught"].sum()), int(np.sum(throws["status"] == Status.OK)))
        lines.append(
            f"{within} throws cross the plane within reach. Of those seen to the end: {rate}."
        )
        failed = bool(options.reach) and within < max(rows["throw"][-1], 1)
    if options.out:
        results = frame(rows)
        write_csv(results if isinstance(order, slice) else results[np.argsort(order)], options.out)
    if options.throws:
        write_csv(frame(throws), options.throws)
    say_assumed(table.assumed)
    say("\n".join(filter(None, lines)))
    return int(failed)
