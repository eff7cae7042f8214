"""What a station asks of every gauge's settings, and of the gauge at work."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeVar

from msgspec import Meta

from gaugelet.errors import InputError, suggestion
from gaugelet.outputs.messages import GaugeOutputs, RowKind
from gaugelet.records import Rows
from gaugelet.sensors.driver import SensorSettings

Sensors = Mapping[str, SensorSettings]
SensorNames = Annotated[list[str], Meta(min_length=1)]
Wanted = TypeVar("Wanted", bound=SensorSettings)


class LiveGauge(Protocol):
    """One that also has `sketch() -> dict` gives the page plain data for its picture."""

    outputs: GaugeOutputs

    def warm_up(self) -> None: ...

    def add(self, sensor: str, blocks: Sequence[Any], now: float) -> None:
        """Take the blocks of one of its own sensors."""

    def advance(self, now: float) -> None: ...

    def finish(self) -> None: ...

    def take_rows(self) -> dict[str, Rows]:
        """What is new, by kind of row."""


class GaugeSettings(Protocol):
    def all_sensors(self) -> list[str]: ...

    def files(self) -> dict[str, str | None]:
        """By kind of row."""

    def check(self, sensors: Sensors) -> None:
        """Raises InputError with a message that reads on from the gauge's name."""

    def start(self, name: str, sensors: Sensors, folder: Path) -> LiveGauge:
        """Imports the gauge only now, so that a station loads no more than it runs."""


def wired(names: Sequence[str], sensors: Sensors, wanted: type[Wanted]) -> list[Wanted]:
    """The settings of these sensors, which must all have the wanted driver."""
    found = []
    for name in names:
        if name not in sensors:
            raise InputError(f"names no known sensor {name!r}; {suggestion(name, sensors)}")
        if names.count(name) > 1:
            raise InputError(f"lists the sensor {name!r} twice")
        if not isinstance(sensor := sensors[name], wanted):
            driver = wanted.__name__.removesuffix("Settings").lower()
            raise InputError(f"needs sensors.{name} to have the driver {driver!r}")
        found.append(sensor)
    return found


def row_kinds(
    settings: GaugeSettings, folder: Path, columns: Mapping[str, Sequence[str]]
) -> dict[str, RowKind]:
    files = settings.files().items()
    return {
        kind: RowKind(list(columns[kind]), folder / file if file else None) for kind, file in files
    }
