"""Serial devices and TCP connections behind one non-blocking interface."""

import errno
import os
import socket
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import serial

BY_ID = Path("/dev/serial/by-id")
_READ_SIZE = 1 << 18
_LOOKUPS = ThreadPoolExecutor(2)

Address = tuple[socket.AddressFamily, tuple[Any, ...]]


class Port(Protocol):
    def fileno(self) -> int: ...
    def close(self) -> None: ...


def open_serial(device: str, baud: int) -> Port:
    try:
        return serial.Serial(device, baud, timeout=0, exclusive=True)
    except ValueError as error:
        raise OSError(str(error)) from None
    except serial.SerialException as error:
        if error.errno in (errno.EAGAIN, errno.EBUSY):
            raise OSError("another program holds the port") from None
        if error.errno == errno.EACCES:
            raise OSError("permission denied; add this user to the dialout group") from None
        raise OSError(os.strerror(error.errno) if error.errno else str(error)) from None


def lasting_name(device: str) -> str:
    """The name that a USB adapter keeps when it is plugged in again, if it has one."""
    if Path(device).is_symlink() or not BY_ID.is_dir():
        return device
    links = (link for link in BY_ID.iterdir() if link.resolve() == Path(device).resolve())
    return str(min(links, default=device))


def holders(device: str) -> list[str]:
    """The other programs that have it open, as far as this user may see them."""
    target, found = os.path.realpath(device), []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            others = process.name != str(os.getpid())
            if others and any(_link(fd) == target for fd in (process / "fd").iterdir()):
                found.append(f"{(process / 'comm').read_text().strip()} (process {process.name})")
    return found


def _link(path: Path) -> str:
    with suppress(OSError):  # it was closed meanwhile
        return str(path.readlink())
    return ""


class Host:
    """A name is looked up in a thread, since a dead name server takes seconds to fail."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lookup: Future[Address] | None = None

    def _look_up(self, flags: int = 0) -> Address:
        try:
            found = socket.getaddrinfo(self._name, 0, type=socket.SOCK_STREAM, flags=flags)
        except UnicodeError:
            raise OSError("not a host name") from None
        family, _, _, _, address = min(found)  # IPv4 first, which is what sensors speak
        return family, address

    def address(self) -> Address | None:
        """None until it is known. Raises OSError."""
        with suppress(socket.gaierror):
            return self._look_up(socket.AI_NUMERICHOST)
        self._lookup = self._lookup or _LOOKUPS.submit(self._look_up)
        if not self._lookup.done():
            return None
        lookup, self._lookup = self._lookup, None
        return lookup.result()


def start_connecting(host: Address, port: int) -> socket.socket:
    """The socket turns writable when the attempt ends; `check_connected` says how."""
    family, address = host[0], (host[1][0], port, *host[1][2:])
    connection = socket.socket(family)
    connection.setblocking(False)
    # A sensor that lost power leaves the connection looking alive.
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT):
        connection.setsockopt(socket.IPPROTO_TCP, option, 3)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if (code := connection.connect_ex(address)) not in (0, errno.EINPROGRESS):
        connection.close()
        raise OSError(code, os.strerror(code))
    return connection


def check_connected(connection: socket.socket) -> None:
    if code := connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
        raise OSError(code, os.strerror(code))


def read(port: Port) -> bytes:
    """What has arrived. pyserial's own read costs several system calls more."""
    try:
        received = os.read(port.fileno(), _READ_SIZE)
    except BlockingIOError:
        return b""
    if not received:
        raise ConnectionError("closed at the other end")
    return received
