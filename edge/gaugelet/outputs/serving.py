"""An output process: it hands each batch to its outputs, and tells the loop how they fare."""

import asyncio
import gc
import os
import signal
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from gaugelet.errors import InputError
from gaugelet.outputs.messages import Batch, Feedback, Gauges, PartHealth, row_count
from gaugelet.outputs.settings import OutputSettings

LENGTH = struct.Struct("<I")
_TICK_S, _NICENESS = 0.1, 10


def framed(message: Batch | Feedback) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


@dataclass(frozen=True)
class Setup:
    station: Path
    settings: OutputSettings
    gauges: Gauges
    inputs: dict[str, bytes] = field(default_factory=dict)  # what a recording needs to stand alone
    identity: dict[str, str] = field(default_factory=dict)


class Output:
    @property
    def wants_segment(self) -> bool:
        return False

    async def start(self) -> list[str]:
        """Returns what to tell the user. Raises InputError or OSError."""
        return []

    def take(self, batch: Batch) -> None:
        raise NotImplementedError

    def tick(self) -> None:
        """Ten times a second, also while the loop is silent."""

    def health(self) -> list[PartHealth]:
        return []

    async def stop(self) -> None:
        """After the last batch."""


OutputsOf = Callable[[Setup], list[Output]]


def file_outputs(setup: Setup) -> list[Output]:
    from gaugelet.outputs.result_files import ResultFiles

    if setup.settings.record is None:
        return [ResultFiles(setup)]
    from gaugelet.outputs.recorder import Recorder

    return [ResultFiles(setup), Recorder(setup, setup.settings.record)]


def plant_outputs(setup: Setup) -> list[Output]:
    outputs: list[Output] = []
    if setup.settings.mqtt:
        from gaugelet.outputs.mqtt import MqttOutput

        outputs.append(MqttOutput(setup, setup.settings.mqtt))
    if setup.settings.modbus:
        from gaugelet.outputs.modbus import ModbusOutput

        outputs.append(ModbusOutput(setup, setup.settings.modbus))
    return outputs


def view_outputs(setup: Setup) -> list[Output]:
    from gaugelet.outputs.status import StatusOutput
    from gaugelet.outputs.terminal import TerminalOutput

    outputs = [TerminalOutput(setup), StatusOutput(setup)]  # the first keeps the views up to date
    if setup.settings.page:
        from gaugelet.outputs.page.server import PageOutput

        outputs.append(PageOutput(setup, setup.settings.page))
    return outputs


async def _serve(outputs_of: OutputsOf, setup: Setup, line: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=line)
    try:
        outputs = outputs_of(setup)
        notes = [note for output in outputs for note in await output.start()]
    except (InputError, OSError) as error:
        file = getattr(error, "filename", None)
        writer.write(framed(Feedback(f"{file}: {error.args[1]}" if file else str(error))))
        return
    writer.write(framed(Feedback(notes=notes)))
    gc.freeze()
    if outputs_of is not plant_outputs:  # these are in no hurry, and must not take the loop's core
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            os.nice(_NICENESS)
    taken, decoder = 0, msgspec.msgpack.Decoder(Batch)

    def report() -> None:
        health = [part for output in outputs for part in output.health()]
        wanted = any(output.wants_segment for output in outputs)
        if not writer.is_closing() and not writer.transport.get_write_buffer_size():
            writer.write(framed(Feedback("", [], health, taken, wanted)))

    async def receive() -> None:
        nonlocal taken
        with suppress(asyncio.IncompleteReadError, ConnectionError):  # the loop has ended, or died
            while True:
                (size,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
                batch = decoder.decode(await reader.readexactly(size))
                for output in outputs:
                    output.take(batch)
                taken += row_count(batch, setup.gauges)

    receiving = asyncio.create_task(receive())
    while not (await asyncio.wait([receiving], timeout=_TICK_S))[0]:
        for output in outputs:
            output.tick()
        report()
    receiving.result()
    for output in outputs:
        await output.stop()
    report()


def serve(outputs_of: OutputsOf, setup: Setup, line: socket.socket) -> None:
    # It ends when the line does, once everything that was measured is out.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.SIG_IGN)
    asyncio.run(_serve(outputs_of, setup, line))
