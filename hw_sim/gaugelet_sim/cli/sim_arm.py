"""`gaugelet sim arm`."""

import argparse
from contextlib import suppress

import gaugelet_models
from gaugelet.cli.options import refuse_overwriting, say
from gaugelet.errors import InputError
from gaugelet_sim.arm.bench import Bench
from gaugelet_sim.arm.board import write_board
from gaugelet_sim.arm.rig import Rig
from gaugelet_sim.station_files import announce


def simulate(options: argparse.Namespace) -> int:
    if out := options.out:
        refuse_overwriting([], [out])
        table = out.with_name(f"{out.stem}_dh.csv")
        refuse_overwriting([out], [table])
        write_board(Rig(), out, table)
        say(f"Wrote the simulated hole board to {out}, and the arm's drawn links to {table}")
        return 0
    if not 20 <= options.rate <= 5000 or options.speed > 10:
        raise InputError("--rate must be from 20 to 5000, and --speed at most 10")
    with_gnss = options.gnss or "no-fix" in options.fault
    bench = Bench(
        options.per_link, with_gnss, options.rate, options.speed, options.fault, options.seed
    )
    with suppress(KeyboardInterrupt):
        model = options.model or gaugelet_models.folder("arm")
        bench.serve(
            model, lambda text: announce(text, options.station), port_faults=options.port_faults
        )
    return 0
