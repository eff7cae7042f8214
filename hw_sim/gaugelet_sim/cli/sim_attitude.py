"""`gaugelet sim attitude`."""

import argparse
from contextlib import suppress

import numpy as np

import gaugelet_models
from gaugelet.cli.measure_attitude import read_recording
from gaugelet.cli.options import say
from gaugelet.errors import InputError
from gaugelet.tables.attitude import read_accelerations
from gaugelet_sim.attitude import bench
from gaugelet_sim.attitude.rig import SIDEWAYS, Rig, training_programme, write_recording
from gaugelet_sim.station_files import announce

_EVEN_WITHIN = 0.5  # periods


def _playing(options: argparse.Namespace) -> bench.Bench:
    recording = read_recording(options)
    t_s, fixes = recording.t_s - recording.t_s[0], recording.fixes
    if len(t_s) < 2:
        raise InputError(f"{recording.imu.source} has a single sample")
    period_s = t_s[-1] / (len(t_s) - 1)
    uneven = ~(abs(t_s / period_s - np.arange(len(t_s))) < _EVEN_WITHIN)
    if (unfit := uneven | ~np.isfinite(recording.gyro).all(axis=1)).any():
        raise recording.imu.error(unfit.argmax(), "only evenly spaced, whole samples can be played")
    accel, fix_s = read_accelerations(recording.imu), fixes.t_s - recording.t_s[0]
    sources = bench.recorded(recording.gyro, accel, fix_s, fixes.q, fixes.distance_m)
    return bench.Bench(
        *sources, options.protocol, options.camera, options.fault, options.seed, 1 / period_s
    )


def simulate(options: argparse.Namespace) -> int:
    rig = Rig(options.seed, SIDEWAYS) if options.sideways else Rig(options.seed)
    if options.out:
        files = write_recording(rig.record(training_programme()), options.out)
        say(f"Wrote a simulated turntable's runs to {', '.join(map(str, files))}")
        return 0
    if bool(options.imu) != bool(options.vision):
        raise InputError("--imu and --vision go together")
    model = options.model
    if options.imu:
        wired = _playing(options)
    else:
        sources = bench.turntable(rig, bench.tour(options.speed))
        wired = bench.Bench(*sources, options.protocol, options.camera, options.fault, options.seed)
        model = model or (gaugelet_models.folder("attitude") if options.sideways else None)
    with suppress(KeyboardInterrupt):
        wired.serve(
            model,
            lambda text: announce(text, options.station),
            over_tcp=options.tcp,
            port_faults=options.port_faults,
        )
    return 0
