"""`make soak`: a station under faults, kills and a day's running. Name parts to run only those."""

import contextlib
import io
import multiprocessing
import os
import re
import signal
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from gaugelet.cli.main import main
from gaugelet.station.recordings import Segment
from gaugelet_sim.devices import wiring
from gaugelet_sim.station_files import as_tables
from tests.benchmarks.table import met, show
from tests.support.commands import rows_in, started, stopped, wait_for
from tests.support.damage import SOURCES, slipped
from tests.support.running import children_of, simulated, status_of
from tests.support.stations import SCENARIOS, through_faults


def _faults(name):
    return name, *through_faults(SCENARIOS[name](), seconds=500, seed=7)


def _damage(name):
    wrong, count = slipped(name, 1_000_000)
    return name, count, wrong, f"{wrong / count:.4%}"


def faults():
    with multiprocessing.Pool(2) as pool:
        header = ["Gauge", "Faults", "Rows ok", "Wrong among them", "Failures"]
        show("Random faults, in simulated time", header, pool.map(_faults, SCENARIOS, 1))


def damage():
    with multiprocessing.Pool(2) as pool:
        header = ["Driver", "Damaged frames", "Wrong values", "Share"]
        show("Damaged frames", header, pool.map(_damage, SOURCES, 1))


def _killed(folder, after_s):
    """The seconds lost."""
    with (
        simulated(folder, "attitude", record={"folder": "r", "segment_s": 1}) as (_, station),
        started("run", station) as running,
    ):
        wait_for(lambda: rows_in(folder / "attitudes.csv") > 50)
        time.sleep(after_s)
        for pid in [*children_of(running), running.pid]:
            os.kill(pid, signal.SIGKILL)
        killed_s = time.time()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(["replay", str(folder / "r"), "--out", str(folder / "R.csv")]) == 0
    assert "bit for bit" in printed.getvalue()
    return killed_s - pd.read_csv(folder / "R.csv")["unix_s"].max()


def _cut_everywhere(path, cut):
    """Each cut must give the first steps of the whole, and more bytes never fewer."""
    whole, content, counts = list(Segment(path).events()), path.read_bytes(), []
    cut.write_bytes(content)
    for size in range(len(content), -1, -1):
        os.truncate(cut, size)
        events = list(Segment(cut).events())
        assert events == whole[: len(events)]
        counts.append(len(events))
    assert counts == sorted(counts, reverse=True)
    return len(counts)


def kills():
    with TemporaryDirectory() as top:
        folders = [Path(top, str(number)) for number in range(20)]
        lost_s = [
            _killed(folder, after_s)
            for folder, after_s in zip(
                folders, np.random.default_rng(0).uniform(0, 2, 20), strict=True
            )
        ]
        cuts = _cut_everywhere(min(folders[0].glob("r/*")), Path(top, "cut.mcap"))
    rows = [
        ("20 kills of all processes", f"at most {max(lost_s):.2f} s lost ({met(max(lost_s) <= 1)})")
    ]
    show(
        "Kills and cuts",
        ["Case", "Result"],
        [*rows, (f"a segment cut at each of its {cuts} bytes", "all that is whole is read")],
    )


class _Hurried:
    """A device whose time moves on by half a second whenever its port can take more."""

    waits = True

    def __init__(self, device, clock, leads):
        self._device, self._clock, self._leads = device, clock, leads

    def sent_by(self, _):
        self._clock[0] += 0.5 * self._leads
        return self._device.sent_by(self._clock[0])


def _megabytes(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def day(hours=24):
    """The measuring process gets a clock that keeps pace with its IMU."""
    scenario, clock, sizes = SCENARIOS["attitude"](), [0.0], []
    with TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        station, running = Path(folder, "station.toml"), []

        def start(ports):
            text = scenario.text.replace('csv = "attitudes.csv"', "")
            for name, port in ports.items():
                text = text.replace(f'serial = "{name}"', f'serial = "{port["serial"]}"')
            outputs = {"record": {"folder": "r", "budget_mb": 50}, "page": {"port": 0}}
            station.write_text(f"{text}\n{as_tables(outputs)}")
            running.append(stack.enter_context(started("run", station)))

        def ended():
            if clock[0] >= 3600 * (len(sizes) + 1):
                sizes.append(
                    [_megabytes(pid) for pid in (running[0].pid, *children_of(running[0]))]
                )
            return len(sizes) >= hours

        devices = {
            name: _Hurried(device, clock, name == "imu")
            for name, device in scenario.devices.items()
        }
        wiring.serve(devices, start, ended)
        print(status_of(station)["totals"])
        stopped(running[0])
    rows = zip(
        ("measuring", "files", "display"),
        *(np.round(sizes[hour - 1]) for hour in (1, hours // 2, hours)),
        strict=True,
    )
    show(
        f"Memory in MB over {hours} simulated hours",
        ["Process", "1 h", f"{hours // 2} h", f"{hours} h"],
        rows,
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["faults", "damage", "kills", "day"]:
        {"faults": faults, "damage": damage, "kills": kills, "day": day}[part]()
