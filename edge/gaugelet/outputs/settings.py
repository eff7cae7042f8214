"""The outputs' tables in a station file. They name where a secret is, and never hold one."""

import ipaddress
import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from gaugelet.errors import InputError

ListeningPort = Annotated[int, Meta(ge=0, le=65535)]  # 0: any that is free
LOOPBACK = "127.0.0.1"
_SHORTEST_TOKEN = 12


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _secret(folder: Path, file: str | None, variable: str | None) -> str | None:
    if file:
        return (folder / file).read_text("utf-8-sig").strip("\r\n")
    if variable and variable not in os.environ:
        raise InputError(f"the environment variable {variable} is not set")
    return os.environ[variable] if variable else None


class RecordSettings(Struct, frozen=True, kw_only=True):
    folder: str
    budget_mb: Annotated[float, Meta(ge=1)] = 2000.0
    segment_s: Annotated[float, Meta(ge=1)] = 600.0


class JsonLinesSettings(Struct, frozen=True, kw_only=True):
    file: str


class ModbusSettings(Struct, frozen=True, kw_only=True):
    host: str = LOOPBACK
    port: ListeningPort = 5020  # 502 needs root


class PageSettings(Struct, frozen=True, kw_only=True):
    host: str = LOOPBACK
    port: ListeningPort = 8080
    token_file: str | None = None
    token_env: str | None = None

    def __post_init__(self) -> None:
        if not (is_loopback(self.host) or self.token_file or self.token_env):
            raise InputError("a page that others can reach needs token_file or token_env")

    def token(self, folder: Path) -> str | None:
        token = _secret(folder, self.token_file, self.token_env)
        if token is not None and len(token) < _SHORTEST_TOKEN:
            raise InputError(f"the page's token needs {_SHORTEST_TOKEN} characters or more")
        return token


class MqttSettings(Struct, frozen=True, kw_only=True):
    host: Annotated[str, Meta(min_length=1)]
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    topic: Annotated[str, Meta(pattern=r"^[^$+#\x00][^+#\x00]*$", max_length=1000)] | None = None
    tls: bool | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    username: str | None = None
    password_file: str | None = None
    password_env: str | None = None
    rows: list[str] | None = None  # the kinds to publish
    buffer_mb: Annotated[float, Meta(gt=0, le=4000)] = 64.0

    def __post_init__(self) -> None:
        if (self.password_file or self.password_env) and not self.username:
            raise InputError("a password needs a username")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise InputError("certificates need tls")

    @property
    def encrypted(self) -> bool:
        by_default = bool(self.ca_file or self.cert_file) or not is_loopback(self.host)
        return by_default if self.tls is None else self.tls

    def password(self, folder: Path) -> str | None:
        return _secret(folder, self.password_file, self.password_env)


class OutputSettings(Struct, frozen=True, kw_only=True):
    record: RecordSettings | None = None
    json_lines: JsonLinesSettings | None = None
    mqtt: MqttSettings | None = None
    modbus: ModbusSettings | None = None
    page: PageSettings | None = None
