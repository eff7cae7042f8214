"""`gaugelet sim throw`."""

import argparse
import itertools
import math
from contextlib import suppress

import numpy as np

from gaugelet.cli.options import refuse_overwriting, say, say_assumed
from gaugelet.errors import InputError
from gaugelet.tables.table import read_table
from gaugelet.tables.throw import read_tracks
from gaugelet_sim.station_files import announce
from gaugelet_sim.throw import stream
from gaugelet_sim.throw.camera import Camera
from gaugelet_sim.throw.files import write_throws
from gaugelet_sim.throw.flights import Conditions

_LIMITS = {
    "throws": (1, 10_000),
    "seconds": (0.1, 3),
    "seed": (0, 2**32),
    "spin": (-100, 100),
    "wind": (-30, 30),
    "wobble": (0, 0.2),
    "floor": (-10, 0),
    "noise": (0, 0.2),
    "rate": (10, 1000),
}


def _recorded(options: argparse.Namespace) -> list[stream.Clip]:
    table = read_table(options.play, options.decimal)
    tracks = read_tracks(table)
    if not (timed := np.isfinite(tracks.t_s)).all():
        raise table.error(int(timed.argmin()), "the time is missing")
    say_assumed(table.assumed)
    numbers = tracks.numbers()
    order = np.lexsort((tracks.t_s, numbers))
    flights = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
    return [(tracks.t_s[rows], tracks.xyz_m[rows]) for rows in sorted(flights, key=np.min)]


def simulate(options: argparse.Namespace) -> int:
    for name, (least, most) in _LIMITS.items():
        if (value := getattr(options, name)) is not None and not least <= value <= most:
            raise InputError(f"--{name} must be from {least} to {most}")
    if options.play and (options.out or options.fault):
        raise InputError("--play sends a file as it is: it takes neither --out nor --fault")
    if options.truth and not options.out:
        raise InputError("--truth needs --out")
    floor_m = -math.inf if options.floor is None else options.floor
    conditions = Conditions(options.thrower, options.spin, options.wind, options.wobble, floor_m)
    camera = Camera(options.rate, options.noise, options.fault)
    if out := options.out:
        refuse_overwriting([], [out, options.truth])
        count = options.throws or 10
        write_throws(out, conditions, camera, count, options.seconds, options.seed, options.truth)
        say(f"Wrote {count} simulated {options.thrower} throws to {out}")
        return 0
    if options.play:
        clips, catch = stream.recorded(_recorded(options), options.loop), None
    else:
        clips, catch = stream.simulated(conditions, camera, options.seed), stream.CATCH
    sender = stream.Sender(itertools.islice(clips, options.throws), options.speed)
    with suppress(KeyboardInterrupt):
        stream.serve(
            sender,
            options.model,
            catch,
            not options.pty,
            lambda s: announce(s, options.station),
            port_faults=options.port_faults,
        )
    return 0
