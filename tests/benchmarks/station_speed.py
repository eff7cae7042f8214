"""A running station: its latency, its greatest load, and its start."""

import http.client
import multiprocessing
import os
import select
import socket
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np
import serial

from gaugelet_sim.bar import line
from gaugelet_sim.bar.optics import Profiler, ring
from gaugelet_sim.bar.shapes import Bar
from gaugelet_sim.bar.station_file import station_text
from gaugelet_sim.devices.gocator import TcpGocator
from gaugelet_sim.devices.gocator_messages import profile_message, stamp_message
from gaugelet_sim.devices.pty import Pty
from gaugelet_sim.station_files import as_tables
from tests.benchmarks.table import met, show
from tests.support.commands import rows_in, started, stopped, wait_for
from tests.support.running import address_of_page, browser_page
from tests.support.stations import SCENARIOS

SAMPLES, PERIOD_S = 1500, 0.01
STREAMS = {
    "bar": "sections",
    "arm": "poses",
    "attitude": "attitudes",
    "throw": "predictions",
    "tracker": "points",
}
_FORK = multiprocessing.get_context("fork")


def _echo(device, port):
    with serial.Serial(device) as given, socket.create_connection(("127.0.0.1", port)) as out:
        out.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while select.select([given], [], [])[0]:
            out.sendall(os.read(given.fileno(), 1 << 16))


def _acknowledge(connection):
    """Just enough of a broker. Returns whether a result was among the packets."""
    packets, result = connection.recv(1 << 20), False
    while packets:
        at = next(i for i in range(1, 5) if packets[i] < 128) + 1
        size = sum((byte & 127) << 7 * i for i, byte in enumerate(packets[1:at]))
        kind, body, packets = packets[0] >> 4, packets[at : at + size], packets[at + size :]
        if kind == 3:
            end = 2 + int.from_bytes(body[:2])
            result |= not body[:end].endswith(b"health")
            connection.sendall(b"\x40\x02" + body[end : end + 2])
        else:
            connection.sendall({1: b"\x20\x02\0\0", 12: b"\xd0\0"}.get(kind, b""))
    return result


def _delays_ms(scenario, ptys, connection, is_result):
    """From writing each of the first sensor's frames to reading what it caused."""
    first, *others = scenario.devices
    times = np.arange(1, SAMPLES + 1) * PERIOD_S + 1e-3
    sent = [
        {name: device.sent_by(t_s) for name, device in scenario.devices.items()} for t_s in times
    ]
    wait_for(lambda: [pty.serve() for pty in ptys.values()] and ptys[first].running)
    start_s, delays = time.perf_counter(), []
    for t_s, frames in zip(times, sent, strict=True):
        for name in [*others, first]:
            ptys[name].send(frames[name])
            written_s = time.perf_counter()
            ptys[name].serve()
        waiting = bool(frames[first])
        while (left_s := start_s + t_s - time.perf_counter()) > 0:
            if select.select([connection], [], [], left_s)[0]:
                heard_s = time.perf_counter()
                if is_result(connection) and waiting:
                    delays.append(heard_s - written_s)
                    waiting = False
        if waiting and t_s > 3:
            delays.append(PERIOD_S)
    return 1e3 * np.percentile(delays[len(delays) // 10 :], [50, 99])


@contextmanager
def _wired(name):
    scenario = SCENARIOS[name]()
    # A bar's first sections would wait for its tilt, and encoders' samples for despiking.
    scenario.text = scenario.text.replace("mm_per_tick", "# mm_per_tick")
    scenario.text = scenario.text.replace('driver = "node"', 'driver = "node"\ndespike = false')
    with socket.create_server(("127.0.0.1", 0)) as server:
        ptys = {sensor: Pty() for sensor in scenario.devices}
        yield scenario, ptys, server
        for pty in ptys.values():
            pty.close()


def _through_an_echo(name):
    with _wired(name) as (scenario, ptys, server):
        device = next(iter(ptys.values())).settings()["serial"]
        echo = _FORK.Process(target=_echo, args=(device, server.getsockname()[1]))
        echo.start()
        with server.accept()[0] as connection:
            delays = _delays_ms(scenario, ptys, connection, lambda c: c.recv(1 << 16))
        echo.kill()
        return delays


def _poll(address):
    """As a browser on another machine does."""
    while True:
        with closing(http.client.HTTPConnection(urlsplit(address).netloc)) as connection:
            connection.request("GET", "/state")
            connection.getresponse().read()
        time.sleep(0.3)


def _through_a_station(name, page=None):
    with _wired(name) as (scenario, ptys, server), TemporaryDirectory() as folder:
        text, station = scenario.text, Path(folder, "station.toml")
        for sensor, pty in ptys.items():
            text = text.replace(f'serial = "{sensor}"', f'serial = "{pty.settings()["serial"]}"')
        mqtt = {"host": "127.0.0.1", "port": server.getsockname()[1], "rows": [STREAMS[name]]}
        station.write_text(
            f"{text}\n{as_tables({'mqtt': mqtt, 'page': {'port': 0}, 'record': {'folder': 'r'}})}"
        )
        with started("run", station) as running, server.accept()[0] as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _acknowledge(connection)
            poller = _FORK.Process(target=_poll, args=(address := address_of_page(running),))
            if page:
                page.goto(address)
                page.wait_for_selector(".trend svg")
                return _delays_ms(scenario, ptys, connection, _acknowledge)
            poller.start()
            try:
                return _delays_ms(scenario, ptys, connection, _acknowledge)
            finally:
                poller.kill()


def latencies():
    for name in SCENARIOS:
        delays = [_through_an_echo(name), _through_a_station(name)]
        with browser_page(in_spare_time=True) as page:
            delays.append(_through_a_station(name, page))
        more = delays[1][1] - delays[0][1]
        yield (
            name,
            *("{:.2f}, {:.2f}".format(*each) for each in delays),
            f"{more:.2f} (≤ 1: {met(more <= 1)})",
        )


def full_load(seconds=20, rate_hz=2000):
    heads = [TcpGocator() for _ in range(4)]
    frames = line.passing([Bar(length_mm=200)], ring(4, Profiler(points=2048)), 1.0, 0)
    messages = [[profile_message(*p, range_mm=f.range_mm) for p in f.profiles] for f in frames]
    with TemporaryDirectory() as folder:
        station, reference = Path(folder, "station.toml"), Path(folder, "reference.csv")
        line.write_frames(
            line.passing(line.reference_positions(20), ring(4, Profiler(points=2048)), 2.0, 0),
            reference,
        )
        with started(
            "train", "bar", reference, "--diameter=20", "--out", Path(folder, "model")
        ) as training:
            training.wait()
        station.write_text(station_text(heads, True, {"csv": "sections.csv", "model": "model"}))
        with started("run", station) as running:
            wait_for(
                lambda: [head.serve() for head in heads] and all(head.running for head in heads)
            )
            start_s, sent, backlog = time.monotonic(), 0, 0
            while sent < seconds * rate_hz or any(head.backlog for head in heads):
                due = min(int((time.monotonic() - start_s) * rate_hz), seconds * rate_hz)
                for number in range(sent, due):
                    for head, message in zip(heads, messages[number % len(messages)], strict=True):
                        head.send(stamp_message(number, number / rate_hz, number) + message)
                sent = due
                for head in heads:
                    head.serve()
                backlog = max(backlog, *(head.backlog for head in heads))
                time.sleep(0.0005)
            late_s = time.monotonic() - start_s - seconds
            time.sleep(0.5)
            stopped(running)
        lost = sent - rows_in(Path(folder, "sections.csv"))
        ok = Path(folder, "sections.csv").read_text().count(",ok,")
    return (
        f"{lost} of {sent} sections lost ({met(not lost)}), {ok} ok; the sender was at most "
        f"{backlog / 1e6:.1f} MB ahead, and ended {late_s:.2f} s late"
    )


def start_up():
    with _wired("attitude") as (scenario, _, server), TemporaryDirectory() as folder:
        server.close()
        station, times = Path(folder, "station.toml"), []
        station.write_text(f"{scenario.text}\n{as_tables({'record': {'folder': 'r'}})}")
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.bind(f"{folder}/notify")
            for _ in range(5):
                start_s = time.monotonic()
                with started(
                    "run", station, env=os.environ | {"NOTIFY_SOCKET": f"{folder}/notify"}
                ):
                    while systemd.recv(100) != b"READY=1":
                        pass
                    times.append(time.monotonic() - start_s)
    return f"{np.median(times):.2f} s (≤ 2: {met(np.median(times) <= 2)})"


def main():
    header = [
        "Gauge",
        "Bare echo",
        "Page open elsewhere",
        "In Chromium here",
        "More at p99, elsewhere",
    ]
    show("From the last byte to the MQTT message in ms: median, p99", header, latencies())
    rows = [
        ("four heads of 2,048 points at 2 kHz", full_load()),
        ("ready, warm: attitude with a model and the recorder", start_up()),
    ]
    show("Load and start", ["Case", "Result"], rows)
