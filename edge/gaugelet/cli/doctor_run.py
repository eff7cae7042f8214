"""`gaugelet doctor`."""

import argparse
import grp
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from serial.tools.list_ports import comports

from gaugelet.cli.options import say
from gaugelet.station import ports
from gaugelet.station.recognition import USUAL_BAUDS, listen

ROOT = Path("/")  # of sys, proc and dev


def _text(path: str) -> str:
    with suppress(OSError):
        return (ROOT / path).read_text(errors="replace").strip("\0\n ")
    return ""


def _obstacles(device: str) -> Iterator[str]:
    """What forbids listening: reading a busy port would take the other program's bytes."""
    if not Path(device).exists():
        yield "there is no such device"
    elif not os.access(device, os.R_OK | os.W_OK):
        group = str(number := Path(device).stat().st_gid)
        with suppress(KeyError):
            group = grp.getgrgid(number).gr_name
        yield f"no permission: `sudo usermod -aG {group} $USER`, then log in again"
    elif others := ports.holders(device):
        cure = "; `sudo systemctl disable --now ModemManager`" * ("ModemManager" in str(others))
        yield f"busy: it is held by {', '.join(others)}{cure}"


def _advice(device: str) -> Iterator[str]:
    name = Path(device).resolve().name
    timer = f"sys/bus/usb-serial/devices/{name}/latency_timer"
    if (latency := _text(timer)).isdecimal() and int(latency) > 1:
        yield f"this FTDI adapter holds bytes back for {latency} ms: `echo 1 | sudo tee /{timer}`"
    model = _text("proc/device-tree/model")
    if name == "ttyS0" and "Raspberry Pi" in model and "Raspberry Pi 5" not in model:
        yield (
            "this is the Pi's mini-UART, whose baud rate follows the core clock and whose small "
            "buffer loses bytes: put dtoverlay=disable-bt in config.txt to get the full UART"
        )
    consoles = re.findall(r"(?<!\S)console=(\w+)", _text("proc/cmdline"))
    if name in {(ROOT / "dev" / console).resolve().name for console in consoles}:
        yield "the kernel's console is on it: take its console= out of the kernel's command line"


def run(options: argparse.Namespace) -> int:
    found = {port.device: port.description for port in sorted(comports())}
    devices, troubled = options.ports or list(found), False
    if not devices:
        say("No serial port was found. Is it plugged in? `dmesg` shows what the kernel saw.")
    for device in devices:
        lasting, what = ports.lasting_name(device), found.get(device, "n/a")
        say(lasting + f" ({device})" * (lasting != device) + f": {what}" * (what != "n/a"))
        problems = list(_obstacles(device))
        if not problems:
            try:
                say(f"  {listen(device, options.baud or USUAL_BAUDS, options.seconds)}")
            except OSError as error:
                problems.append(error.strerror or str(error))
        for problem in (problems := [*problems, *_advice(device)]):
            say(f"  ! {problem}")
        troubled |= bool(problems)
    return int(troubled)
