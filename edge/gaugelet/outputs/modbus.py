"""A read-only Modbus TCP server for PLCs."""

import logging
import time
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from gaugelet.errors import InputError
from gaugelet.outputs.messages import Batch
from gaugelet.outputs.register_map import BLOCK, RegisterMap
from gaugelet.outputs.serving import Output, Setup
from gaugelet.outputs.settings import ModbusSettings

_READ_REGISTERS = (3, 4)  # function codes: holding and input
_ANY_UNIT = 0
_LONGEST_SILENCE_S = 600.0  # a PLC that was switched off must not keep its connection for ever


class ModbusOutput(Output):
    def __init__(self, setup: Setup, settings: ModbusSettings) -> None:
        self._map, self._address = RegisterMap(setup.gauges), (settings.host, settings.port)
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

    async def _on_request(
        self, function: int, _: int, address: int, count: int, registers: list[int], values: Any
    ) -> ExcCodes | None:
        if function not in _READ_REGISTERS:
            return ExcCodes.ILLEGAL_FUNCTION
        if address + count > len(self._map):
            return ExcCodes.ILLEGAL_ADDRESS
        now = time.monotonic()
        for number in range(address // BLOCK, (address + count - 1) // BLOCK + 1):
            registers[BLOCK * number : BLOCK * (number + 1)] = self._map.block(number, now)
        return None

    async def start(self) -> list[str]:
        registers = SimData(0, count=len(self._map), datatype=DataType.REGISTERS)
        device = SimDevice(_ANY_UNIT, registers, action=self._on_request)
        self._server = ModbusTcpServer(
            device, address=self._address, max_silence=_LONGEST_SILENCE_S
        )
        host, port = self._address
        try:
            await self._server.serve_forever(background=True)
        except RuntimeError:
            raise InputError(
                f"modbus cannot listen on {host}:{port}; is the port in use?"
            ) from None
        listening: Any = self._server.transport
        blocks = (
            f"{BLOCK * i} {name} {kind}" for i, (name, kind) in enumerate(self._map.blocks, 1)
        )
        return [f"Modbus: {host}:{listening.sockets[0].getsockname()[1]}; {', '.join(blocks)}"]

    def take(self, batch: Batch) -> None:
        self._map.note(batch.results, batch.health)

    async def stop(self) -> None:
        await self._server.shutdown()
