"""The binary decoders on real ports, beside plain pyserial and struct loops."""

import binascii
import multiprocessing
import select
import struct
import time
import zlib
from contextlib import closing
from functools import partial

import serial

from gaugelet.kernels.node_frames import CHECKED
from gaugelet.station import ports
from gaugelet_sim.devices.node import Channel, frame
from gaugelet_sim.devices.pty import Pty
from gaugelet_sim.devices.wiring import TcpPort
from tests.benchmarks.table import met, show
from tests.support.stations import SCENARIOS, core_of

_FORK = multiprocessing.get_context("fork")


def plain_xsens(port):
    header = port.read(4)
    body, values, at = port.read(header[3] + 1), {}, 0
    assert (sum(header[1:]) + sum(body)) % 256 == 0
    while at < len(body) - 1:
        name, size = struct.unpack_from(">HB", body, at)
        if form := {0x1020: ">H", 0x1060: ">I", 0x4020: ">3f", 0x8020: ">3f"}.get(name):
            values[name] = struct.unpack_from(form, body, at + 3)
        at += 3 + size
    return values


def plain_vectornav(port):
    assert port.read(1) == b"\xfa"
    body = port.read(39)
    return binascii.crc_hqx(body, 0) == 0 and struct.unpack_from("<Q6f", body, 5)


def plain_witmotion(port):
    for scale in (16 / 32768, 2000 / 32768):
        whole = port.read(1) + port.read(10)
        assert sum(whole[:10]) % 256 == whole[10]
        values = [scale * count for count in struct.unpack_from("<3h", whole, 2)]
    return values


def plain_node(port):
    header = port.read(4)
    whole = header + port.read(header[3] - 4)
    assert zlib.crc32(whole[:-4]) == int.from_bytes(whole[-4:], "little")
    counts = [count for *_, count in struct.iter_unpack("<BBHi", whole[20:-4])]
    return struct.unpack_from("<BBHHHII", whole, 4), [count * 360 / 2**18 for count in counts]


def plain_gocator(port):
    for _ in ("stamp", "profile"):
        size, _ = struct.unpack("<IH", port.read(6))
        body = port.read(size - 6)
    attributes, _, width, _, z_scale, _, z_offset = struct.unpack_from("<HIIIIii", body)
    ranges = struct.unpack_from(f"<{width}h", body, 2 + attributes)
    return [None if r == -32768 else r * z_scale / 1e6 + z_offset / 1e3 for r in ranges]


def _feed(port, stream):
    while not port.running:
        port.serve()
        time.sleep(0.01)
    time.sleep(0.1)  # opening a port discards what is in it
    port.send(stream)
    while port.backlog:
        port.serve()
    time.sleep(60)


def _cpu_s(stream, read_all, over_tcp):
    with closing(TcpPort() if over_tcp else Pty()) as port:
        feeder, place = _FORK.Process(target=_feed, args=(port, stream)), port.settings()
        with serial.serial_for_url(
            place.get("serial") or "socket://{host}:{port}".format(**place)
        ) as opened:
            feeder.start()
            select.select([opened], [], [])
            start_s = time.process_time()
            read_all(opened)
            used_s = time.process_time() - start_s
        feeder.kill()
        return used_s


def _by_driver(driver, size, port):
    while size and select.select([port], [], [])[0]:
        size -= len(received := ports.read(port))
        driver.on_data(received, 0.0)


def _by_hand(name, count, port):
    plain = globals()[f"plain_{name}"]
    for _ in range(count):
        plain(port)


def decoders():
    cases = {
        name: (SCENARIOS["attitude"](name, ()), "imu")
        for name in ("xsens", "vectornav", "witmotion")
    }
    cases |= {"node": (SCENARIOS["arm"](), "node1"), "gocator": (SCENARIOS["bar"](), "head")}
    for name, (scenario, sensor) in cases.items():
        count = 5000 if name == "gocator" else 30_000
        stream = scenario.devices[sensor].sent_by(count / 100 + 0.1)
        if name == "node":  # whose encoders have checksums, or the driver would despike as well
            stream = b"".join(frame([Channel(k, CHECKED)] * 5, k, 5000 * k) for k in range(count))

        drivers = [core_of(scenario.text).drivers[sensor] for _ in range(3)]
        mine = [
            _cpu_s(stream, partial(_by_driver, d, len(stream)), name == "gocator") / count
            for d in drivers
        ]
        theirs = (
            min(_cpu_s(stream, partial(_by_hand, name, count), name == "gocator") for _ in range(2))
            / count
        )
        ratio = theirs / min(mine)
        yield (
            name,
            f"{1e6 * min(mine):.2f} µs",
            f"{1e6 * theirs:.1f} µs",
            f"{ratio:.0f}× (≥ 20: {met(ratio >= 20)})",
        )


def main():
    header = ["Protocol", "gaugelet", "pyserial and struct", "Ratio"]
    show(
        "CPU time to read and decode a frame of a backlog: a Gocator's by TCP, others by pty",
        header,
        decoders(),
    )
