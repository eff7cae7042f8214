"""The model of `gaugelet demo throw`, by the commands that users run."""

from pathlib import Path
from tempfile import TemporaryDirectory

from gaugelet.cli.main import main
from gaugelet_sim.throw.demo import CAMERA, CONDITIONS
from gaugelet_sim.throw.files import write_throws


def rebuild(models: Path) -> int:
    with TemporaryDirectory() as folder:
        throws = Path(folder, "throws.csv")
        write_throws(throws, CONDITIONS, CAMERA, count=100, seconds=0.85, seed=1)
        return main(["train", "throw", str(throws), f"--out={models / 'throw'}"])
