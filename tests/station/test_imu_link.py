"""An emulated IMU on a pty, through the station's link. Time is simulated; the bytes are real."""

import selectors
from contextlib import closing

import numpy as np

from gaugelet.sensors.vectornav import VectorNavSettings
from gaugelet.station.link import Link
from gaugelet_sim.devices.imus import emulated_imu
from gaugelet_sim.devices.pty import Pty
from tests.support.imus import joined, numbered, numbers_of


class Linked:
    def __init__(self, settings, selector):
        self.driver, self.selector = settings.new_driver(), selector
        self.happenings, self.blocks, self.cause = [], [], "connecting"
        self.link = Link("imu", settings, self.driver.longest_silence_s, selector, self.happenings)

    def turn(self, now, wait_s):
        self.link.tick(now)
        for key, _ in self.selector.select(wait_s):
            self.link.on_ready(key.fileobj, now)
        for _, event, data in self.happenings:
            if event == "connected":
                self.driver.connected(now)
                self.cause = ""
            elif event == "received":
                self.blocks += self.driver.on_data(data, now)
            elif event == "closed":
                self.blocks += self.driver.flush(now)
                self.cause = data.decode()
        self.happenings.clear()
        if not self.cause and (command := self.driver.to_send(now)):
            self.link.send(command, now)


def test_a_replugged_adapter_is_reopened_by_its_lasting_name_and_set_up_again(tmp_path):
    name = tmp_path / "by-id"
    settings = VectorNavSettings(driver="vectornav", serial=str(name), despike=True)
    with selectors.DefaultSelector() as selector:
        linked, first, second = Linked(settings, selector), Pty(), Pty()
        assert "readings are delayed by 3 samples (30 ms)" in linked.driver.note
        for pty, start_s in ((first, 0), (second, 2)):
            name.unlink(missing_ok=True)
            name.symlink_to(pty.settings()["serial"])
            device = emulated_imu("vectornav", numbered, faults=["factory-settings"])
            device.sent_by(start_s)
            with closing(pty):
                for now in start_s + np.arange(1, 21) / 20:
                    device.hear(pty.receive(), now)
                    pty.send(sent := device.sent_by(now))
                    pty.serve()
                    linked.turn(now, 1.0 if sent and not linked.cause else 0.01)
                assert linked.cause == linked.driver.problem == ""
            linked.turn(start_s + 1, 5)
            assert str(name) in linked.cause and not selector.get_map()
    samples = joined(linked.blocks)
    assert {*range(50, 90), *range(250, 290)} <= set(numbers_of(samples).tolist())
    np.testing.assert_allclose(samples.t_s[-40:-1], 12 + numbers_of(samples)[-40:-1] / 100)


def test_a_port_that_another_program_holds_is_named():
    with closing(Pty()) as pty, selectors.DefaultSelector() as selector:
        settings = VectorNavSettings(driver="vectornav", **pty.settings())
        first, second = Linked(settings, selector), Linked(settings, selector)
        first.turn(0.0, 0)
        second.turn(0.0, 0)
        assert "another program holds the port" in second.cause
        first.link.close()
