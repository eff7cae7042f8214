"""Damaged frames through each driver, and how many wrong values get through."""

from functools import cache

import numpy as np

from gaugelet import BarGauge, BarSettings
from gaugelet.records import Joints, Navigation
from gaugelet.records.attitude import Fix, ImuSamples
from gaugelet.records.throw import Sighting
from gaugelet.records.tracker import Shot
from tests.support.stations import SCENARIOS, core_of

# A scenario, the sensor, and the time between its frames.
SOURCES = {
    "gocator": (lambda: SCENARIOS["bar"](), "head", 0.01),
    "node": (lambda: SCENARIOS["arm"](), "node1", 0.01),
    "nmea": (lambda: SCENARIOS["arm"](), "gnss", 0.1),
    **{
        name: (lambda name=name: SCENARIOS["attitude"](name, ()), "imu", 0.01)
        for name in ("xsens", "vectornav", "vectornav-text", "witmotion")
    },
    "camera": (lambda: SCENARIOS["attitude"](), "camera", 1.0),
    "positions": (lambda: SCENARIOS["throw"](), "tracker", 0.01),
    **{
        name: (lambda name=name: SCENARIOS["tracker"](name), "instrument", 0.05)
        for name in ("points", "gsi", "geocom")
    },
}


@cache
def _bar_gauge():
    return BarGauge(BarSettings(correct_tilt=False))


def _values(block):
    match block:
        case ImuSamples():
            return block.gyro_rad_s
        case Joints():
            return block.values % 360
        case Fix():
            return [[*block.q, block.distance_m]]
        case Sighting():
            return [block[:4]]
        case Shot():
            return [block.xyz_mm]
        case Navigation():
            return [block.values]
    # With no checksum, changed bytes reach the gauge as spikes. Its ok diameters must be right.
    rows = _bar_gauge().feed(block[1])
    wrong = (rows["status"] == 0) & SCENARIOS["bar"]().wrong(rows)
    return np.where(wrong, rows["diameter_mm"], 0)[:, None]


def _read(driver, pieces, period_s):
    """Each sample that has all its values. `pieces` is a function of the driver."""
    driver.connected(0.0)
    blocks = [
        b for k, piece in enumerate(pieces(driver)) for b in driver.on_data(piece, k * period_s)
    ]
    rows = (np.round(row, 7) for block in [*blocks, *driver.flush(1e9)] for row in _values(block))
    return [row.tobytes() for row in rows if np.isfinite(row).all()]


def damaged(frame, random):
    """Up to eight bytes changed, cut out or put in."""
    at, count, kind = (
        int(x * n) for x, n in zip(random.random(3), (len(frame), 8, 3), strict=True)
    )
    count = min(count + 1, len(frame) - at)
    noise = bytes(
        byte ^ 1 + int(255 * x) for byte, x in zip(frame[at:], random.random(count), strict=False)
    )
    return frame[:at] + noise * (kind != 1) + frame[at + count * (kind != 2) :]


def slipped(name, count, distinct=2000, seed=0):
    """The wrong values given, and the frames damaged: half of all, and `count` or more."""
    make, sensor, period_s = SOURCES[name]
    scenario, random = make(), np.random.default_rng(seed)
    settings, device = core_of(scenario.text)._settings.sensors[sensor], scenario.devices[sensor]
    frames = []

    def clean(driver):
        for k in range(distinct):
            if command := driver.to_send(k * period_s):
                device.hear(command, k * period_s)
            frames.append(device.sent_by((k + 0.9) * period_s))
            yield frames[-1]

    def spoiled(driver):
        for k, frame in enumerate(frames):
            driver.to_send(k * period_s)
            if random.random() < 0.5 and k > 2 and frame:
                spoil.append(k)
                frame = damaged(frame, random)
            yield frame

    true, spoil, wrong = set(_read(settings.new_driver(), clean, period_s)), [], 0
    while len(spoil) < count:
        wrong += sum(row not in true for row in _read(settings.new_driver(), spoiled, period_s))
    assert true
    return wrong, len(spoil)
