import os
import subprocess
import threading

import numpy as np
import pytest

from gaugelet.cli import doctor_run
from gaugelet.cli.main import main
from gaugelet.station.recognition import recognize
from gaugelet_sim.devices import wiring
from gaugelet_sim.devices.pty import Pty
from tests.support.stations import SCENARIOS


def devices():
    yield "gocator", SCENARIOS["bar"]().devices["head"]
    yield from zip(("node", "nmea"), SCENARIOS["arm"]().devices.values(), strict=True)
    yield "camera", SCENARIOS["attitude"]().devices["camera"]
    for protocol in ("xsens", "vectornav", "vectornav-text", "witmotion", "node"):
        yield protocol.removesuffix("-text"), SCENARIOS["attitude"](protocol).devices["imu"]
    yield "positions", SCENARIOS["throw"]().devices["tracker"]
    for driver in ("points", "gsi"):
        yield driver, SCENARIOS["tracker"](driver).devices["instrument"]


def test_each_protocol_is_recognized_from_the_middle_of_its_stream():
    for driver, device in devices():
        assert recognize(device.sent_by(1.7)[7:]) == driver
    assert recognize(np.random.default_rng(0).bytes(60_000)) is recognize(b"") is None


def test_it_listens_and_never_writes(capsys):
    imu, ports, done, heard = SCENARIOS["attitude"]().devices["imu"], [], threading.Event(), []
    imu.hear, told = lambda received, _: heard.append(received), threading.Event()
    thread = threading.Thread(
        target=wiring.serve,
        args=({"imu": imu}, lambda p: (ports.append(p), told.set()), done.is_set),
    )
    thread.start()
    try:
        told.wait()
        assert main(["doctor", ports[0]["imu"]["serial"]]) == 0
    finally:
        done.set()
        thread.join()
    assert 'driver = "xsens"' in capsys.readouterr().out and not heard


def test_a_busy_port_is_named_and_left_alone(capsys):
    pty = Pty()
    held = os.open(pty.settings()["serial"], os.O_RDWR | os.O_NOCTTY)
    with subprocess.Popen(["sleep", "30"], stdin=held) as other:
        assert main(["doctor", pty.settings()["serial"]]) == 1
        other.kill()
    assert f"held by sleep (process {other.pid})" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "files", "advice"),
    [
        ("ttyUSB0", {"sys/bus/usb-serial/devices/ttyUSB0/latency_timer": "16\n"}, "back for 16 ms"),
        ("ttyS0", {"proc/device-tree/model": "Raspberry Pi 4 Model B\0"}, "mini-UART"),
        ("ttyAMA0", {"proc/cmdline": "console=ttyAMA0,115200 quiet"}, "console is on it"),
        ("ttyACM0", {}, "usermod -aG"),
    ],
)
def test_it_explains_the_usual_obstacles(tmp_path, monkeypatch, capsys, name, files, advice):
    for path, text in (files | {f"dev/{name}": ""}).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    monkeypatch.setattr(doctor_run, "ROOT", tmp_path)
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert main(["doctor", str(tmp_path / "dev" / name)]) == 1
    assert advice in capsys.readouterr().out


def test_another_kernel_option_is_not_taken_for_the_console(tmp_path, monkeypatch, capsys):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/cmdline").write_text("console=ttyS0 hung_task.stacks_on_console=1")
    (tmp_path / "1").touch()
    monkeypatch.setattr(doctor_run, "ROOT", tmp_path)
    monkeypatch.setattr(os, "access", lambda *_: False)
    main(["doctor", str(tmp_path / "1")])
    assert "console is on it" not in capsys.readouterr().out
