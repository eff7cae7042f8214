"""Telling a sensor's protocol from the bytes that it sends unasked."""

import re
import select
import time
from collections.abc import Sequence
from contextlib import closing

import msgspec

from gaugelet.sensors.gocator_data import GocatorDecoder
from gaugelet.sensors.node_frames import FrameFinder
from gaugelet.sensors.vectornav import VectorNavSettings
from gaugelet.sensors.witmotion import WitMotionSettings
from gaugelet.sensors.xsens import XsensSettings
from gaugelet.station import ports

USUAL_BAUDS = (115_200, 921_600, 9600, 230_400, 460_800, 57_600, 38_400, 19_200, 4800)
_ENOUGH_BYTES, _FEWEST_FRAMES = 1 << 16, 3
_LINES = {
    "nmea": rb"^\$(?!VN)[A-Z]{5},.*\*[0-9A-F]{2}$",
    "camera": rb"^(FIX|ANG|PIX|NONE)1,",
    "positions": rb"^POS1,",
    "points": rb"^(XYZ|POL)1,",
    "gsi": rb"^\*?11[\d.]{4}[+-]\w{8}",
}
_IMUS = {"xsens": XsensSettings, "vectornav": VectorNavSettings, "witmotion": WitMotionSettings}


def recognize(received: bytes) -> str | None:
    """The driver's name."""
    if len(FrameFinder().find(received)[1]) >= _FEWEST_FRAMES:
        return "node"
    if GocatorDecoder([0, 1, 2, 3], None).decode(received, 0.0):
        return "gocator"
    for driver, line in _LINES.items():
        if re.search(line, received.replace(b"\r", b"\n"), re.MULTILINE | re.IGNORECASE):
            return driver
    for name, kind in _IMUS.items():
        imu = msgspec.convert({"driver": name, "serial": "unused"}, kind).new_driver()
        imu.on_data(received, 0.0)
        imu.flush(0.0)
        if imu.decoder.frames >= _FEWEST_FRAMES and imu.decoder.skipped_bytes < len(received) / 2:
            return name
    return None


def _heard(device: str, baud: int, seconds: float) -> bytes:
    received, until = b"", time.monotonic() + seconds
    with closing(ports.open_serial(device, baud)) as port:
        while (left_s := until - time.monotonic()) > 0 and len(received) < _ENOUGH_BYTES:
            if select.select([port], [], [], left_s)[0]:
                received += ports.read(port)
    return received


def listen(device: str, bauds: Sequence[int], seconds: float) -> str:
    """What is on the port, in words. Raises OSError."""
    for attempt, baud in enumerate(bauds):
        received = _heard(device, baud, seconds)
        if driver := recognize(received):
            return f'driver = "{driver}", baud = {baud}'
        if not received and not attempt:  # a wrong rate still gives some bytes
            return "silent: nothing is there, or it speaks only when asked, as GeoCOM does"
    return "it sends bytes, but of no known protocol at the rates tried"
