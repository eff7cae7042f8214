import selectors
import socket
import time

from gaugelet.sensors.nmea import NmeaSettings
from gaugelet.station import ports
from gaugelet.station.link import Link
from gaugelet_sim.devices.pty import Pty


class Linked:
    def __init__(self, **place):
        self.selector, self.happenings = selectors.DefaultSelector(), []
        self.link = Link(
            "s", NmeaSettings(driver="nmea", **place), 5, self.selector, self.happenings
        )

    def after(self, now, polls=0):
        """What happens by then."""
        self.link.tick(now)
        for _ in range(polls):
            self.link.on_ready(self.selector.select(10)[0][0].fileobj, now)
        events, self.happenings[:] = [happening[1:] for happening in self.happenings], []
        return events


OPENED = [("connected", b""), ("ready", b"")]


def test_a_silent_connection_is_opened_again():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(10)
        linked = Linked(host="127.0.0.1", port=server.getsockname()[1])
        for now in (0, 10):
            assert linked.after(now, polls=1) == OPENED
            with server.accept()[0] as sensor:
                sensor.sendall(b"hello")
                assert linked.after(now, polls=1) == [("received", b"hello")]
                assert linked.after(now + 4) == []
                assert linked.after(now + 6) == [("closed", b"127.0.0.1: silent for 5 s")]
                assert sensor.recv(1) == b""


def test_a_replugged_adapter_is_found_under_its_new_name(tmp_path, monkeypatch):
    monkeypatch.setattr(ports, "BY_ID", tmp_path)
    first, second = Pty(), Pty()
    (tmp_path / "usb-maker-1234").symlink_to(first.settings()["serial"])
    linked = Linked(**first.settings())
    assert linked.after(0) == OPENED
    first.close()
    assert linked.after(1, polls=1)[0][0] == "closed"
    (tmp_path / "usb-maker-1234").unlink()
    (tmp_path / "usb-maker-1234").symlink_to(second.settings()["serial"])
    assert linked.after(2) == OPENED


def test_a_slow_name_server_does_not_hold_the_loop(monkeypatch):
    def slowly(*_, flags=0, **__):
        time.sleep(0 if flags else 0.5)
        raise socket.gaierror(-2, "Name not known")

    monkeypatch.setattr(socket, "getaddrinfo", slowly)
    linked, start = Linked(host="profiler.invalid", port=1), time.monotonic()
    assert linked.after(0) == [] and time.monotonic() - start < 0.4
    time.sleep(0.7)
    assert linked.after(1) == [("closed", b"profiler.invalid: Name not known")]
