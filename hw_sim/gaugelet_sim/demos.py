"""A real station in this process, against emulated sensors in another."""

import multiprocessing
import shutil
import signal
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

from gaugelet.cli.main import main
from gaugelet.cli.options import refuse_overwriting, say
from gaugelet.errors import InputError
from gaugelet.files import replacing
from gaugelet.outputs.recording_format import segments_in
from gaugelet_sim.station_files import as_tables

_KEPT = ("station.toml", "model")


def _in_background(emulate: Callable[[Connection], None], station: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    emulate(station)


def _keep_station(text: str, folder: Path, record: Path) -> None:
    """For `replay --station`, with any model that the demo has just made."""
    record.mkdir(parents=True, exist_ok=True)
    (record / "station.toml").write_text(text, "utf-8")
    if (folder / "model").is_dir():
        shutil.copytree(folder / "model", record / "model")


@dataclass(frozen=True)
class Demo:
    introduction: str
    # Sends the station file's text down the pipe, which turns readable however the demo ends.
    emulate: Callable[[Connection], None]
    results: str  # the file that `--out` keeps
    prepare: Callable[[Path], int] | None = None  # the station's folder; gives an exit status

    def run(self, seconds: float, out: Path | None, record: Path | None = None) -> int:
        refuse_overwriting([], [out])
        if (
            record
            and record.exists()
            and (segments_in(record) or any((record / n).exists() for n in _KEPT))
        ):
            raise InputError(
                f"{record} already holds a recording or a station; name another folder"
            )
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        context.Process(target=_in_background, args=(self.emulate, theirs), daemon=True).start()
        theirs.close()
        say(self.introduction)
        with ours, TemporaryDirectory(prefix="gaugelet-demo-") as name:
            status = self.prepare(Path(name)) if self.prepare else 0
            station = Path(name, "station.toml")
            text = ours.recv()
            outputs: dict[str, dict[str, object]] = {"page": {"port": 0}}
            if record and not status:
                _keep_station(text, Path(name), record)
                outputs["record"] = {"folder": str(record.resolve())}
            station.write_text(f"{text}\n{as_tables(outputs)}", "utf-8")
            status = status or main(["run", str(station), f"--seconds={seconds}"])
            if out and not status:
                with Path(name, self.results).open("rb") as rows, replacing(out) as kept:
                    shutil.copyfileobj(rows, kept)
        return status
