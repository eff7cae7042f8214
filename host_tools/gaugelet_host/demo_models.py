"""`make models`: train the demos' models on the simulator, with the commands that users run."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from gaugelet.cli.main import main
from gaugelet_host.planner import supplied
from gaugelet_host.throw.demo_model import rebuild as rebuild_throw
from gaugelet_sim.arm.board import write_board
from gaugelet_sim.arm.rig import Rig


def _arm(folder: Path) -> list[str]:
    board, dh = folder / "board.csv", folder / "dh.csv"
    write_board(Rig(), board, dh)
    return [str(board), f"--dh={dh}", "--network=int8"]


def _attitude(folder: Path) -> list[str]:
    main(["sim", "attitude", "--sideways", "--seed=1", f"--out={folder}"])
    return [f"--{name}={folder / name}.csv" for name in ("imu", "vision", "truth")]


def _trained(gauge: str, write_data: Callable[[Path], list[str]], models: Path) -> int:
    """`write_data` fills a folder, and gives the options of `train` for it."""
    with TemporaryDirectory() as folder:
        return main(["train", gauge, *write_data(Path(folder)), f"--out={models / gauge}"])


_BUILDERS: dict[str, Callable[[Path], int]] = {
    "arm": partial(_trained, "arm", _arm),
    "attitude": partial(_trained, "attitude", _attitude),
    "throw": rebuild_throw,
    "tracker": supplied.rebuild,
}


def rebuild(models: Path, gauges: list[str]) -> int:
    return max(_BUILDERS[gauge](models) for gauge in gauges or _BUILDERS)


if __name__ == "__main__":
    sys.exit(rebuild(Path(sys.argv[1]), sys.argv[2:]))
