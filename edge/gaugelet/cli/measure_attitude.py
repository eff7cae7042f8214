"""`gaugelet measure attitude`: a gyro's file and a camera's into an attitude per sample."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gaugelet.cli.options import refuse_overwriting, say, say_assumed
from gaugelet.errors import InputError
from gaugelet.gauges.attitude.camera import Fixes, usable_fixes
from gaugelet.gauges.attitude.gauge import parameters_of
from gaugelet.gauges.attitude.passes import Pass
from gaugelet.gauges.attitude.recordings import check_times, measure_recording
from gaugelet.gauges.attitude.rows import ROW
from gaugelet.gauges.attitude.state import Outcome
from gaugelet.models.folder import load_model
from gaugelet.outputs.csv_files import as_frame, write_csv
from gaugelet.records import WORDS, Floats, Rows, Status
from gaugelet.tables.attitude import read_attitudes, read_imu
from gaugelet.tables.table import Table, read_table


@dataclass(frozen=True)
class Recording:
    t_s: Floats
    gyro: Floats
    fixes: Fixes
    imu: Table
    vision: Table

    def error(self, cause: InputError) -> InputError:
        return InputError(f"{self.imu.source} and {self.vision.source}: {cause}")


def read_recording(options: argparse.Namespace) -> Recording:
    imu, vision = (read_table(path, options.decimal) for path in (options.imu, options.vision))
    attitudes = read_attitudes(vision)
    recording = Recording(*read_imu(imu), usable_fixes(*attitudes), imu, vision)
    try:
        check_times(recording.t_s, recording.fixes.t_s, attitudes.t_s)
    except InputError as error:
        raise recording.error(error) from None
    say_assumed(imu.assumed + vision.assumed)
    if (odd := np.diff(attitudes.t_s) <= 0).any():
        say(
            f"{vision.source}, line {vision.lines[odd.argmax() + 1]}: the time repeats or runs "
            "backward. The fixes were put in order, and repeats left out."
        )
    return recording


def _about_rows(rows: Rows, imu: Table) -> Iterator[str]:
    counts = ", ".join(f"{np.sum(rows['status'] == s)} {s.name.lower()}" for s in Status)
    yield f"{imu.source}: {len(rows)} samples: {counts}"
    for reason in np.flatnonzero(np.bincount(rows["reason"])[1:]) + 1:
        lines = imu.lines[rows["reason"] == reason]
        yield f"  {WORDS['reason'][reason]}: {len(lines)}, first at line {lines[0]}"
    if (ok := rows["status"] == Status.OK).any():
        yield f"Median uncertainty of the ok rows: {np.median(rows['u_deg'][ok]):.3f}°"


def _about_filter(result: Pass) -> Iterator[str]:
    counts, node = np.bincount(result.fixes["outcome"], minlength=len(Outcome)), result.node
    words = {
        Outcome.TAKEN: "taken",
        Outcome.REJECTED: "rejected as wrong",
        Outcome.JUMP: "taken as a real jump",
        Outcome.RESTART: "made the filter start afresh",
    }
    told = [f"{counts[outcome]} {text}" for outcome, text in words.items() if counts[outcome]]
    if unused := counts[Outcome.WAITING] + counts[Outcome.TOO_LATE]:
        told.append(f"{unused} beyond the samples")
    yield f"{len(result.fixes)} fixes: {', '.join(told)}"
    bias = ", ".join(f"{-value:.3f}" for value in np.degrees(node["bias"]))
    yield f"Learned: gyro bias {bias} °/s; camera's clock {1e3 * node['offset_s']:+.1f} ms"


def run(options: argparse.Namespace) -> int:
    refuse_overwriting([options.imu, options.vision], [options.out])
    model = load_model(options.model) if options.model else None
    by_paper = parameters_of(model).paper is not None
    if options.method and (options.method == "paper") != by_paper:
        raise InputError(
            f"--method {options.method} needs a --model from "
            f"`gaugelet train attitude --method {options.method}`"
        )
    if by_paper and options.smooth:
        raise InputError("the paper's method has no --smooth")
    recording = read_recording(options)
    try:
        rows, result = measure_recording(
            recording.t_s, recording.gyro, recording.fixes, model, options.smooth, options.latency
        )
    except InputError as error:
        raise recording.error(error) from None
    if options.out:
        write_csv(as_frame(rows, list(ROW.names or ())), options.out)
    say("\n".join([*_about_rows(rows, recording.imu), *(_about_filter(result) if result else ())]))
    return 0
