"""`make models`: train the demos' models on the simulator, with the commands that users run."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from gaugelet.cli.main import main
from gaugelet_sim.arm.board import write_board
from gaugelet_sim.arm.rig import Rig


def _arm(folder: Path) -> list[str]:
    board, dh = folder / "board.csv", folder / "dh.csv"
    write_board(Rig(), board, dh)
    return [str(board), f"--dh={dh}", "--network=int8"]


def _attitude(folder: Path) -> list[str]:
    main(["sim", "attitude", "--sideways", "--seed=1", f"--out={folder}"])
    return [f"--{name}={folder / name}.csv" for name in ("imu", "vision", "truth")]


# Each writes a gauge's training data into a folder, and gives the options of `train` for them.
_TRAINING = {"arm": _arm, "attitude": _attitude}


def rebuild(models: Path, gauges: list[str]) -> int:
    for gauge in gauges or _TRAINING:
        with TemporaryDirectory() as folder:
            options = _TRAINING[gauge](Path(folder))
            if status := main(["train", gauge, *options, f"--out={models / gauge}"]):
                return status
    return 0


if __name__ == "__main__":
    sys.exit(rebuild(Path(sys.argv[1]), sys.argv[2:]))
