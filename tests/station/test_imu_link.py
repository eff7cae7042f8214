"""An emulated IMU on a pty, through the station's link. Time is simulated; the bytes are real."""

import logging
import selectors
from contextlib import closing

import numpy as np

from gaugelet.sensors.vectornav import VectorNavSettings
from gaugelet.station.link import Link
from gaugelet_sim.devices.imus import emulated_imu
from gaugelet_sim.devices.pty import Pty
from tests.support.imus import joined, numbered, numbers_of


def exchange(link, selector, pty, device, times_s):
    blocks = []
    for now in times_s:
        link.tick(now)
        device.hear(pty.receive(), now)
        pty.send(sent := device.sent_by(now))
        pty.serve()
        for key, _ in selector.select(1.0 if sent and selector.get_map() else 0.01):
            link.fetch(key.fileobj)
            blocks += link.on_ready(key.fileobj, now, now)
    return blocks


def test_a_replugged_adapter_is_reopened_by_its_lasting_name_and_set_up_again(tmp_path, caplog):
    name, caplog_level = tmp_path / "by-id", caplog.at_level(logging.INFO, "gaugelet")
    settings = VectorNavSettings(driver="vectornav", serial=str(name), despike=True)
    with selectors.DefaultSelector() as selector, caplog_level:
        link, first, second = Link("imu", settings, selector), Pty(), Pty()
        assert "imu: readings are delayed by 3 samples (30 ms)" in caplog.text
        blocks = []
        for pty, start_s in ((first, 0), (second, 2)):
            name.unlink(missing_ok=True)
            name.symlink_to(pty.settings()["serial"])
            device = emulated_imu("vectornav", numbered, faults=["factory-settings"])
            device.sent_by(start_s)
            with closing(pty):
                blocks += exchange(link, selector, pty, device, start_s + np.arange(1, 21) / 20)
                assert link.health().problem == ""
            blocks += link.on_ready(selector.select(5)[0][0].fileobj, start_s + 1, start_s + 1)
            assert str(name) in link.health().problem and not selector.get_map()
    samples = joined(blocks)
    assert {*range(50, 90), *range(250, 290)} <= set(numbers_of(samples).tolist())
    np.testing.assert_allclose(samples.t_s[-40:-1], 12 + numbers_of(samples)[-40:-1] / 100)


def test_a_port_that_another_program_holds_is_named():
    with closing(Pty()) as pty, selectors.DefaultSelector() as selector:
        settings = VectorNavSettings(driver="vectornav", **pty.settings())
        links = [Link(name, settings, selector) for name in ("first", "second")]
        for link in links:
            link.tick(0.0)
        assert "another program holds the port" in links[1].health().problem
        links[0].close(0.0)
