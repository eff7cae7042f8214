"""Station files for emulated sensors."""

import json
from collections.abc import Mapping
from pathlib import Path

from gaugelet.cli.options import say
from gaugelet.errors import InputError
from gaugelet.files import replacing

_OUR_HEADING = "# Written by `gaugelet sim`, which replaces it unless this line is removed.\n"


def _pairs(table: Mapping[str, object]) -> list[str]:
    return [f"{key} = {_value(value)}" for key, value in table.items()]


def _value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "".join(["[\n", *(f"    {_value(item)},\n" for item in value), "]"])
    return json.dumps(value, ensure_ascii=False)  # TOML spells the rest as JSON does


def as_tables(tables: Mapping[str, Mapping[str, object]]) -> str:
    texts = ["\n".join([f"[{name}]", *_pairs(table), ""]) for name, table in tables.items()]
    return "\n".join(texts)


def as_toml(tables: Mapping[str, Mapping[str, object]]) -> str:
    return f"format_version = 1\n\n{as_tables(tables)}"


def announce(text: str, station: Path | None) -> None:
    """Write the station file, but never over a user's own; or print it."""
    if station is None:
        say(_OUR_HEADING + text)
        return
    if station.exists() and not station.read_bytes().startswith(_OUR_HEADING.encode()):
        raise InputError(f"{station} exists and is not the simulator's; name another file")
    with replacing(station) as file:
        file.write((_OUR_HEADING + text).encode())
    say(f"Ready for: gaugelet run {station}")
