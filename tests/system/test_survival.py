"""A real station through faults of its ports, its disk and its own processes."""

import os
import resource
import signal
import socket
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from gaugelet.cli.main import main
from gaugelet.outputs.recording_format import segments_in
from tests.support.commands import rows_in, started, stopped, wait_for
from tests.support.running import children_of, simulated, status_of

BAR = ["bar", "--length=5000", "--rate=100"]


def problems(station):
    health = (status_of(station) or {}).get("health", {})
    return " ".join(part["problem"] for part in health.get("outputs", []))


@pytest.mark.parametrize("port", ["--pty", "--port=0"])
def test_every_port_fault_at_once(tmp_path, port):
    faults = [
        f"--fault={name}" for name in ("stray-bytes", "cut-frames", "stalls", "silence", "unplug")
    ]
    with (
        simulated(tmp_path, *BAR, port, *faults) as (_, station),
        started("run", station) as running,
    ):
        wait_for(lambda: rows_in(tmp_path / "sections.csv") > 300)
        printed = stopped(running)
    rows = pd.read_csv(tmp_path / "sections.csv")
    assert abs(rows.query("status == 'ok'")["diameter_mm"] - 20).max() < 0.02
    lost = (np.diff(rows["profile"]) - 1).clip(0).sum()
    assert lost > 100 and f"{lost} lost" in printed and printed.count("head1: connected") >= 3


def test_a_stalled_disk_holds_up_nothing_and_sigterm_loses_nothing(tmp_path):
    with (
        simulated(tmp_path, *BAR, "--pty", record={"folder": "r"}) as (_, station),
        started("run", station) as running,
    ):
        wait_for(lambda: rows_in(tmp_path / "sections.csv"))
        os.kill(files := children_of(running)[0], signal.SIGSTOP)
        wait_for(
            lambda: (
                status_of(station)["health"]["sensors"][0]["frames"]
                > rows_in(tmp_path / "sections.csv") + 200
            )
        )
        for pid in [running.pid, *children_of(running)]:  # as systemd does
            os.kill(pid, signal.SIGTERM)
        time.sleep(0.5)
        os.kill(files, signal.SIGCONT)
        printed = stopped(running)
    assert f"{rows_in(tmp_path / 'sections.csv')} frames, 0 lost" in printed
    assert main(["replay", str(tmp_path / "r"), "--out", str(tmp_path / "R.csv")]) == 0
    assert (tmp_path / "R.csv").read_text() == (tmp_path / "sections.csv").read_text()


def test_a_full_disk_is_reported_and_recovered_from(tmp_path):
    with (
        simulated(tmp_path, *BAR, "--pty", record={"folder": "r"}) as (_, station),
        started("run", station) as running,
    ):
        wait_for(lambda: rows_in(tmp_path / "sections.csv"))
        files = children_of(running)[0]
        resource.prlimit(files, resource.RLIMIT_FSIZE, (1, -1))
        wait_for(lambda: problems(station).count("cannot be written") >= 2)
        resource.prlimit(files, resource.RLIMIT_FSIZE, (-1, -1))
        wait_for(lambda: not problems(station).strip())
        running.terminate()
        printed, _ = running.communicate(timeout=30)
    assert running.returncode == 2 and "recording lost" in printed
    assert (np.diff(pd.read_csv(tmp_path / "sections.csv")["profile"]) == 1).all()
    assert (
        main(
            [
                "replay",
                str(max(segments_in(tmp_path / "r").values())),
                "--out",
                str(tmp_path / "R.csv"),
            ]
        )
        == 0
    )
    assert (
        (tmp_path / "sections.csv")
        .read_text()
        .endswith((tmp_path / "R.csv").read_text().split("\n", 1)[1])
    )


def test_an_output_process_that_dies_is_started_again(tmp_path):
    with simulated(tmp_path, *BAR, "--pty") as (_, station), started("run", station) as running:
        wait_for(lambda: rows_in(tmp_path / "sections.csv"))
        for pid in children_of(running):
            os.kill(pid, signal.SIGKILL)
        before = rows_in(tmp_path / "sections.csv")
        wait_for(lambda: rows_in(tmp_path / "sections.csv") > before + 250 and status_of(station))
        assert main(["status", str(station)]) == 0
    # Only rows already handed over are lost, not the 200 of the two seconds until the restart.
    assert (np.diff(pd.read_csv(tmp_path / "sections.csv")["profile"]) - 1).sum() < 150


def test_the_watchdog_is_fed_only_while_the_loop_turns(tmp_path):
    def heard(seconds):
        messages, until = [], time.monotonic() + seconds
        while time.monotonic() < until:
            with suppress(TimeoutError):
                messages.append(systemd.recv(100))
        return messages

    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        simulated(tmp_path, *BAR, "--pty") as (_, station),
    ):
        systemd.bind(str(tmp_path / "notify"))
        environment = os.environ | {
            "NOTIFY_SOCKET": str(tmp_path / "notify"),
            "WATCHDOG_USEC": "400000",
        }
        with started("run", station, env=environment) as running:
            systemd.settimeout(120)
            assert systemd.recv(100) == b"READY=1"
            systemd.settimeout(0.05)
            assert heard(0.6).count(b"WATCHDOG=1") >= 2
            running.send_signal(signal.SIGSTOP)
            heard(0.2)
            assert heard(1.2) == [] and main(["status", str(station)]) == 1
            running.send_signal(signal.SIGCONT)
            stopped(running)
            assert heard(0.1)[-1] == b"STOPPING=1"
