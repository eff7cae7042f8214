"""Real stations on real ports, with the servers and clients that their outputs meet."""

import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from gaugelet_sim.station_files import as_tables
from tests.support.commands import GAUGELET, started, wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def simulated(folder, *arguments, **outputs):
    """Gives the simulator and its station file, with these outputs' tables added."""
    station = folder / "station.toml"
    with started("sim", *arguments, "--station", station) as sim:
        wait_for(station.exists)
        station.write_text(f"{station.read_text()}\n{as_tables(outputs)}")
        yield sim, station


def status_of(station):
    asked = subprocess.run([*GAUGELET, "status", station, "--json"], capture_output=True, text=True)
    return json.loads(asked.stdout or "null")


def children_of(process):
    """The output processes: files, display, and the plant's if there is one."""
    pids = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return [int(pid) for pid in pids if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def address_of_page(process):
    for line in process.stdout:
        if found := re.search(r"Live page: (http://\S+/)", line):
            return found[1]
    raise AssertionError("no page was announced")


@contextmanager
def broker(folder, port, *lines):
    settings = [
        f"listener {port} 127.0.0.1",
        "user root" * (os.geteuid() == 0),
        *(lines or ["allow_anonymous true"]),
    ]
    (folder / "mosquitto.conf").write_text("\n".join([*settings, ""]))
    command = ["/usr/sbin/mosquitto", "-c", folder / "mosquitto.conf"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: listening(port), 10)
            yield process
        finally:
            process.terminate()


@contextmanager
def browser_page(width=1600, height=900, in_spare_time=False):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        driver = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()[-1]
        for thread in Path(f"/proc/{driver}/task").iterdir() if in_spare_time else ():
            os.sched_setscheduler(int(thread.name), os.SCHED_IDLE, os.sched_param(0))  # inherited
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": width, "height": height})
        browser.close()
