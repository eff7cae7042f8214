"""`gaugelet status`."""

import argparse
import re
import socket
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import msgspec

from gaugelet.cli.options import say
from gaugelet.errors import InputError
from gaugelet.outputs import wording
from gaugelet.outputs.gauge_view import STALE_S
from gaugelet.outputs.status import SOCKET_PREFIX, StationStatus

_ANSWER_WITHIN_S = 3.0


def _running() -> Iterator[StationStatus | None]:
    """None for one that does not answer."""
    sockets = Path("/proc/net/unix").read_text(errors="replace")
    for name in sorted(set(re.findall(rf"@({SOCKET_PREFIX}\d+)$", sockets, re.MULTILINE))):
        try:
            with socket.socket(socket.AF_UNIX) as line:
                line.settimeout(_ANSWER_WITHIN_S)
                line.connect(f"\0{name}")
                answer = line.makefile("rb").read(1 << 20)
            yield msgspec.json.decode(answer, type=StationStatus)
        except (OSError, msgspec.DecodeError):
            yield None


def _lines(status: StationStatus) -> Iterator[str]:
    health = status.health
    stalled = f"STALLED for {status.silent_s:.0f} s" if status.silent_s > STALE_S else "running"
    yield f"{status.station}: {stalled}, up {timedelta(seconds=round(health.uptime_s))}"
    yield "  latency {:.2f} ms, 99% within {:.2f} ms".format(*health.latency_ms)
    for sensor in health.sensors:
        yield f"  sensor {wording.sensor_line(sensor)}; {status.frames_per_s[sensor.name]:.1f} /s"
    for gauge in health.gauges:
        rows = f"{status.totals[gauge.name]}; {status.rows_per_s[gauge.name]:.1f} /s"
        yield f"  gauge {wording.part_line(gauge, 'gauge')}; {rows}"
    for output in health.outputs:
        yield f"  output {wording.part_line(output, 'output')}"


def run(options: argparse.Namespace) -> int:
    found = list(_running())
    wanted = options.station and str(options.station.resolve())
    stations = [s for s in found if s and wanted in (None, s.station)]
    if not stations:
        cause = "does not answer yet" if None in found else "is running"
        raise InputError(f"{'a' if None in found else 'no'} station {cause}")
    for status in stations:
        say(msgspec.json.encode(status).decode() if options.json else "\n".join(_lines(status)))
    return int(any(s.silent_s > STALE_S or s.health.problems() for s in stations))
