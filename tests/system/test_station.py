"""The real station against the simulator, through real ports."""

import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import serial

from gaugelet.cli.main import main
from gaugelet.station.ports import open_serial
from tests.support.commands import GAUGELET, rows_in, started, stopped, through_a_station, wait_for
from tests.support.shared_data import profiles_without_a_bar, real_spheres


@pytest.mark.parametrize("port", [[], ["--pty"]], ids=["tcp", "pty"])
def test_real_profiles_give_the_same_diameters_live(shared_data, tmp_path, port):
    files = [
        str(path) for path in [*(path for path, *_ in real_spheres()), *profiles_without_a_bar()]
    ]
    main(["measure", "bar", *files, "--out", str(tmp_path / "files.csv")])
    through_a_station(tmp_path, ["play", *files, *port], 27)
    offline, live = (pd.read_csv(tmp_path / name) for name in ("files.csv", "sections.csv"))
    assert live["status"].tolist() == offline["status"].tolist()
    # Sixteen bits across these profiles are steps of up to 1.9 µm.
    np.testing.assert_allclose(live["diameter_mm"], offline["diameter_mm"], atol=0.001, rtol=0)
    np.testing.assert_allclose(live["t_s"], np.arange(27) / 200)


def test_bars_and_lost_frames_are_accounted_for(tmp_path):
    arguments = ["bar", "--bars", 2, "--length", 200, "--bow", 0.5, "--speed", 5]
    printed = through_a_station(
        tmp_path, [*arguments, "--fault=lost-frames", "--fault=supports"], 404
    )
    rows, bars = (pd.read_csv(tmp_path / name) for name in ("sections.csv", "bars.csv"))
    gaps = np.diff(rows["profile"], prepend=rows["profile"][0] - 1) - 1
    assert gaps.sum() > 0
    assert f"{gaps.sum()} lost" in printed
    assert (rows["status"][gaps > 0] != "ok").all()
    assert abs(rows["diameter_mm"].dropna() - 20).max() < 0.02
    np.testing.assert_allclose(bars["straightness_mm"], [0.5, 0.5], atol=0.015)


def test_it_waits_for_its_sensor_and_finds_it_again(tmp_path):
    station, sections = tmp_path / "station.toml", tmp_path / "sections.csv"
    with started("sim", "bar", "--pty", "--station", station):
        wait_for(station.exists)
    link = tmp_path / "profiler"

    def diameters_mm():
        return set(pd.read_csv(sections)["diameter_mm"].dropna().round())

    station.write_text(re.sub('serial = ".*"', f'serial = "{link}"', station.read_text()))
    with started("run", station) as running:
        wait_for(sections.exists)
        for turn in range(2):
            other = tmp_path / f"other{turn}.toml"
            with started("sim", "bar", "--pty", "--diameter", 10 + turn, "--station", other):
                wait_for(other.exists)
                link.unlink(missing_ok=True)
                link.symlink_to(re.search('serial = "(.*)"', other.read_text())[1])
                wait_for(lambda turn=turn: rows_in(sections) and 10 + turn in diameters_mm())
        stopped(running, signal.SIGHUP)
    assert diameters_mm() == {10, 11}


def test_a_port_held_by_another_program_says_so():
    master, device = pty.openpty()
    with (
        serial.Serial(os.ttyname(device), exclusive=True),
        pytest.raises(OSError, match="another program"),
    ):
        open_serial(os.ttyname(device), 9600)
    os.close(master)
    os.close(device)


def test_an_unusable_output_stops_the_start(tmp_path, capsys):
    main(["init", "bar"])
    (tmp_path / "station.toml").write_text(capsys.readouterr().out)
    (tmp_path / "sections.csv").write_text("someone,else\n")
    assert main(["run", str(tmp_path / "station.toml")]) == 2
    assert "other columns" in capsys.readouterr().err


def test_the_demo_on_a_terminal(tmp_path):
    master, terminal = pty.openpty()
    command = [*GAUGELET, "demo", "bar", "--seconds", "4", "--out", tmp_path / "R.csv"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120", "LINES": "40"}
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment) as demo:
        os.close(terminal)
        screen = b""
        with suppress(OSError):
            while chunk := os.read(master, 65536):
                screen += chunk
    os.close(master)
    assert demo.returncode == 0, screen
    assert all(word in screen for word in (b"trend", b"roundness", b"PASS"))
    rows = pd.read_csv(tmp_path / "R.csv")
    assert 400 <= len(rows) <= 820
    assert (rows["status"] == "ok").mean() > 0.95
    assert abs(rows["diameter_mm"][rows["bar"] == 1] - 20.004).max() < 0.003
