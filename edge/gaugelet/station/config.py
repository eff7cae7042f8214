"""The station file."""

import tomllib
import typing
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct, structs

from gaugelet.errors import InputError, suggestion
from gaugelet.outputs.settings import OutputSettings
from gaugelet.station.kinds import AnyGauge, AnySensor

FORMAT_VERSION = 1
_TAGS = ("driver", "kind")  # the keys that say what a table describes


class StationFile(Struct, frozen=True, kw_only=True):
    sensors: dict[str, AnySensor]
    gauges: dict[str, AnyGauge]
    outputs: OutputSettings
    tables: dict[str, Any]  # the first two as they were written


class _Outline(OutputSettings, frozen=True, kw_only=True):
    """The file before its tables are told apart: msgspec's own tags give poorer messages."""

    format_version: int = 1
    sensors: dict[str, Any]
    gauges: dict[str, Any]


def _fields(kind: type[Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in structs.fields(kind)}


def _chosen(table: Any, union: Any, place: str) -> Any:
    """The member of a union that the table is meant as."""
    kinds = [kind for kind in typing.get_args(union) if kind is not NoneType]
    if len(kinds) == 1:
        return kinds[0]
    tag = next(tag for tag in _TAGS if tag in _fields(kinds[0]))
    if not isinstance(table, dict) or tag not in table:
        raise InputError(f"{place[:-1]}: needs the key `{tag}`")
    by_tag = {typing.get_args(_fields(kind)[tag])[0]: kind for kind in kinds}
    _refuse_other(table[tag], list(by_tag), f"{place}{tag}.")
    return by_tag[table[tag]]


def _refuse_other(value: Any, choices: list[Any], place: str) -> None:
    if value not in choices:
        hint = suggestion(str(value), map(str, choices))
        raise InputError(f"{place[:-1]} cannot be {value!r}; {hint}")


def converted(table: Any, kind: Any, place: str = "") -> Any:
    """msgspec's conversion, a table at a time, so that a message can name the table and the key."""
    if typing.get_origin(kind) in (typing.Union, UnionType):
        kind = _chosen(table, kind, place)
    bare = typing.get_args(kind)[0] if typing.get_origin(kind) is Annotated else kind
    origin, inner = typing.get_origin(bare), typing.get_args(bare)
    if origin is dict and isinstance(table, dict):
        return {key: converted(value, inner[1], f"{place}{key}.") for key, value in table.items()}
    if origin is list and isinstance(table, list):
        table = [converted(item, inner[0], f"{place}{i}.") for i, item in enumerate(table, 1)]
    if origin is Literal:
        _refuse_other(table, list(inner), place)
    if isinstance(kind, type) and issubclass(kind, Struct) and isinstance(table, dict):
        fields = _fields(kind)
        for key in table.keys() - fields.keys():
            raise InputError(f"unknown key {place}{key}; {suggestion(key, fields)}")
        table = {
            key: converted(value, fields[key], f"{place}{key}.") for key, value in table.items()
        }
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem = str(error).replace("Object missing required field", "needs the key")
        raise InputError(f"{place[:-1] or 'the file'}: {problem}") from None


def _check_wiring(station: StationFile) -> None:
    if not station.gauges:
        raise InputError("no gauge is set up")
    for name, gauge in station.gauges.items():
        try:
            gauge.check(station.sensors)
        except InputError as error:
            raise InputError(f"gauges.{name} {error}") from None
    files = [Path(f) for gauge in station.gauges.values() for f in gauge.files().values() if f]
    files += [Path(lines.file)] if (lines := station.outputs.json_lines) else []
    for file in files:
        if files.count(file) > 1:
            raise InputError(f"two outputs write to {file}")


def station_of(table: dict[str, Any], source: Path) -> StationFile:
    try:
        version = table.get("format_version", 1)
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"it has format version {version}, and this gaugelet reads up to {FORMAT_VERSION}: "
                "upgrade gaugelet"
            )
        outline: _Outline = converted(table, _Outline)
        station = StationFile(
            sensors=converted(outline.sensors, dict[str, AnySensor], "sensors."),
            gauges=converted(outline.gauges, dict[str, AnyGauge], "gauges."),
            outputs=OutputSettings(
                **{key: getattr(outline, key) for key in _fields(OutputSettings)}
            ),
            tables={"sensors": outline.sensors, "gauges": outline.gauges},
        )
        _check_wiring(station)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return station


def load_station(path: Path) -> StationFile:
    try:
        return station_of(tomllib.loads(path.read_text("utf-8-sig")), path)
    except UnicodeDecodeError:
        raise InputError(f"{path}: a station file must be saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None
