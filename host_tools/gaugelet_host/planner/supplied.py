"""The planner's part of `make models`: the paper's surrogates, and the demo's layout."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from gaugelet.cli.main import main


def rebuild_layout(models: Path) -> int:
    with TemporaryDirectory() as folder:
        status = main(["sim", "tracker", f"--scene={folder}"]) or main(
            ["plan", f"{folder}/scene.toml", "--points=12", f"--out={folder}"]
        )
        if not status:
            (models / "tracker_plan").mkdir(exist_ok=True)
            shutil.copy(Path(folder, "points.csv"), models / "tracker_plan")
    return status


def rebuild(models: Path) -> int:
    train = ["train", "tracker", "--epochs=1000", f"--out={models / 'tracker'}"]
    return rebuild_layout(models) or main(train)
