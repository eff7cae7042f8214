"""What a station asks of every sensor's settings and driver."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, Protocol

from msgspec import Meta, Struct

from gaugelet.errors import InputError

Port = Annotated[int, Meta(ge=1, le=65535)]
Baud = Annotated[int, Meta(ge=1, le=2**31 - 1)]


class Counting(Protocol):
    @property
    def frames(self) -> int: ...
    @property
    def lost_frames(self) -> int: ...
    @property
    def skipped_bytes(self) -> int: ...


class Driver(ABC):
    """Raises ConnectionError when the link should be closed and opened again."""

    decoder: Counting
    longest_silence_s = math.inf  # after which the link counts as dead
    note = ""  # what the user should know at start-up

    @property
    @abstractmethod
    def problem(self) -> str:
        """Empty while all is well."""

    @abstractmethod
    def connected(self, now: float) -> None: ...

    @abstractmethod
    def on_data(self, received: bytes, unix_s: float) -> Sequence[Any]:
        """The blocks that these bytes complete."""

    def flush(self, unix_s: float) -> Sequence[Any]:
        """The blocks that were held back for bytes that will not come."""
        return []

    def on_control(self, received: bytes, now: float) -> None:
        raise ConnectionError("this sensor has no control port")

    def to_send(self, now: float) -> bytes:
        return b""

    def farewell(self) -> bytes:
        return b""


class Decoder(Counting, Protocol):
    @property
    def problem(self) -> str: ...
    def restart(self) -> None: ...
    def decode(self, received: bytes, unix_s: float) -> Sequence[Any]: ...


class Listener(Driver):
    """The driver of a sensor that talks unasked."""

    decoder: Decoder

    def __init__(self, decoder: Decoder, longest_silence_s: float = math.inf) -> None:
        self.decoder, self.longest_silence_s = decoder, longest_silence_s

    @property
    def problem(self) -> str:
        return self.decoder.problem

    def connected(self, now: float) -> None:
        self.decoder.restart()

    def on_data(self, received: bytes, unix_s: float) -> Sequence[Any]:
        return self.decoder.decode(received, unix_s)


class SensorSettings(Struct, frozen=True, kw_only=True):
    host: str | None = None
    serial: str | None = None
    baud: Baud = 921_600

    def __post_init__(self) -> None:
        if bool(self.host) == bool(self.serial):
            raise InputError("give either host or serial")

    def tcp_ports(self) -> list[int]:
        """The data port, then any control port."""
        raise NotImplementedError

    def new_driver(self) -> Driver:
        raise NotImplementedError


class StreamSettings(SensorSettings, frozen=True, kw_only=True):
    """Of a sensor that talks unasked, on a serial device or one TCP port."""

    port: Port | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.host) != bool(self.port):
            raise InputError("host and port go together")

    def tcp_ports(self) -> list[int]:
        return [self.port] if self.port else []
