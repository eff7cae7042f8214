"""`gaugelet sim tracker`. The simulation itself loads only when it is run."""

import argparse
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from gaugelet.cli.options import positive, refuse_overwriting, say
from gaugelet.errors import InputError
from gaugelet.files import replacing

FAULTS = ["bumped", "knocked", "warm", "noise", "no-prism"]


def configure(parser: argparse.ArgumentParser) -> None:
    """The caller adds --fault and --seed."""
    parser.epilog = "example: gaugelet sim tracker --driver geocom --station station.toml"
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        metavar="FILE.csv",
        help="write one round of points, FILE_reference.csv and FILE_truth.csv; serve no port",
    )
    add(
        "--scene", type=Path, metavar="DIR", help="write a scene for `gaugelet plan`; serve no port"
    )
    add("--driver", choices=["points", "geocom", "gsi"], default="points", help="what it speaks")
    add("--tcp", action="store_true", help="on a loopback port instead of a pty")
    add("--station", type=Path, help="write a station file for the port")
    add("--speed", type=positive, default=1.0, help="times ten points a second (1)")
    parser.set_defaults(run=_run)


def _write(files: dict[Path, bytes]) -> None:
    refuse_overwriting([], files)
    for path, content in files.items():
        with replacing(path) as file:
            file.write(content)
    say(f"Wrote {', '.join(map(str, files))}")


def _write_scene(folder: Path) -> None:
    from gaugelet_sim.tracker.hall import scene_files

    files = {folder / name: content for name, content in scene_files().items()}
    for path, content in files.items():
        if path.is_file() and path.read_bytes() != content:
            raise InputError(f"{path} exists and is not the example's; name another folder")
    _write(files)


def _write_round(out: Path, faults: Collection[str], seed: int) -> None:
    from gaugelet_sim.tracker.hall import as_csv
    from gaugelet_sim.tracker.survey import Survey

    if live := [fault for fault in faults if fault not in ("bumped", "warm")]:
        raise InputError(f"--fault {live[0]} needs a port; a file can be bumped or warm")
    refuse_overwriting([], [out])
    survey = Survey(faults=faults, seed=seed, bump_round=0)
    readings = list(map(survey.reading, range(survey.round_size)))
    _write(
        {
            out: as_csv({each.name: each.xyz_mm for each in readings}),
            out.with_name(f"{out.stem}_reference.csv"): as_csv(survey.references),
            out.with_name(f"{out.stem}_truth.csv"): as_csv({r.name: r.true_mm for r in readings}),
        }
    )


def _run(options: argparse.Namespace) -> int:
    from gaugelet_sim.station_files import announce
    from gaugelet_sim.tracker.bench import Bench

    if options.scene:
        _write_scene(options.scene)
    if options.out:
        _write_round(options.out, options.fault, options.seed)
    if options.scene or options.out:
        return 0
    if not 0.01 <= options.speed <= 500:
        raise InputError("--speed must be from 0.01 to 500")
    bench = Bench(options.driver, 10 * options.speed, options.fault, options.seed)
    with suppress(KeyboardInterrupt):
        bench.serve(
            lambda text: announce(text, options.station),
            over_tcp=options.tcp,
            port_faults=options.port_faults,
        )
    return 0
