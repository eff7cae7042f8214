"""`gaugelet sim bar` and `gaugelet sim play`."""

import argparse
import itertools
import math
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial

import numpy as np

from gaugelet.cli.options import say
from gaugelet.errors import InputError
from gaugelet.tables.profiles import read_profiles
from gaugelet.tables.table import read_table
from gaugelet_sim.bar import line
from gaugelet_sim.bar.optics import Profiler, ring
from gaugelet_sim.bar.rig import send_frames
from gaugelet_sim.bar.shapes import Bar
from gaugelet_sim.bar.station_file import station_text
from gaugelet_sim.devices.gocator import Emulator, PtyGocator, TcpGocator
from gaugelet_sim.devices.port_faults import with_faults
from gaugelet_sim.station_files import announce

_MOST_FILE_POINTS = 50_000_000


def _emulator(options: argparse.Namespace, head: int) -> Emulator:
    if options.pty:
        return PtyGocator()
    control = options.port + 10 * head
    try:
        return TcpGocator(control, control + 6) if options.port else TcpGocator()
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {control} or {control + 6}: {error}") from None


def _serve(
    frames: Iterable[line.Frame], heads: int, with_travel: bool, options: argparse.Namespace
) -> int:
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        emulators = [
            stack.enter_context(
                closing(with_faults(_emulator(options, head), options.port_faults, head))
            )
            for head in range(heads)
        ]
        outputs = {"csv": "sections.csv", "bars_csv": "bars.csv"}
        announce(station_text(emulators, with_travel, outputs), options.station)
        lost_share = 0.02 if "lost-frames" in options.fault else 0.0
        send_frames(frames, emulators, options.rate, options.speed, lost_share)
    return 0


def _check(options: argparse.Namespace) -> None:
    for name in ("spread", "ovality", "lobing", "noise"):
        if not 0 <= getattr(options, name) <= 0.2 * options.diameter:
            raise InputError(f"--{name} must be from 0 to a fifth of the diameter")
    if not (abs(options.tilt) <= 60 and math.isfinite(options.bow + options.spike)):
        raise InputError("--tilt must be within ±60 degrees, and --bow and --spike finite")
    if not 16 <= options.points <= 10_000 or options.bars == 0:
        raise InputError("--points must be from 16 to 10000, and --bars 1 or more")
    points = options.points * options.heads * (options.bars or 1) * options.length / options.step
    if options.length / options.step > 1e7 or (options.out and points > _MOST_FILE_POINTS):
        raise InputError("that is too many profiles; shorten --length or lengthen --step")


def simulate(options: argparse.Namespace) -> int:
    _check(options)
    like = Bar(
        options.diameter,
        options.ovality,
        options.lobes,
        options.lobing,
        length_mm=options.length,
        bow_mm=options.bow,
        tilt_deg=options.tilt,
    )
    sway_mm = abs(options.bow) + abs(math.tan(math.radians(options.tilt))) * options.length / 2
    profiler = Profiler(
        points=options.points,
        field_mm=1.5 * options.diameter + 2 * sway_mm,
        noise_mm=options.noise,
        spike_mm=options.spike,
        dropouts=0.1 * ("dropouts" in options.fault),
        clutter=0.5 * ("clutter" in options.fault),
        supports="supports" in options.fault,
    )
    count = options.bars or (1 if options.out else None)
    bars: Iterable[Bar | None] = itertools.islice(
        line.varied(like, options.spread, options.seed), count
    )
    if options.reference:
        bars = line.reference_positions(options.diameter)
    if not options.out:  # a station must see a bar arrive and leave
        bars = itertools.chain([None], bars, [None])
    frames = line.passing(bars, ring(options.heads, profiler), options.step, options.seed)
    if not options.out:
        return _serve(frames, options.heads, True, options)
    line.write_frames(frames, options.out)
    say(f"Wrote simulated profiles to {options.out}")
    return 0


def play(options: argparse.Namespace) -> int:
    if all(path.is_dir() or path.suffix.lower() == ".mcap" for path in options.files):
        from gaugelet.station.recordings import segments_of
        from gaugelet_sim import playback

        tell = partial(announce, station=options.station)
        playback.play(
            segments_of(options.files), tell, options.speed, options.loop, options.port_faults
        )
        return 0
    files = [read_profiles(read_table(path, options.decimal)) for path in options.files]
    for file in files:
        if file.heads != files[0].heads:
            raise InputError(f"{file.source} has other heads than {files[0].source}")
    with_travel = not any(np.isnan(file.y_mm).all() for file in files)
    order = itertools.cycle(files) if options.loop else files
    frames = itertools.chain.from_iterable(map(line.recorded, order))
    return _serve(frames, len(files[0].heads), with_travel, options)
