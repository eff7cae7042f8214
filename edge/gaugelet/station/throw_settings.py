"""A throw gauge's table in the station file."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from gaugelet.errors import InputError
from gaugelet.gauges.throw.parameters import LONGEST_HORIZON_S, CatchPlane, Predictor, Up
from gaugelet.sensors.positions import PositionsSettings
from gaugelet.station.live import LiveGauge, SensorNames, Sensors, wired


class ThrowStation(Struct, frozen=True, kw_only=True):
    kind: Literal["throw"]
    sensors: SensorNames
    marker: str | None = None  # the name in the lines to follow
    model: str | None = None
    horizon_s: Annotated[float, Meta(gt=0, le=LONGEST_HORIZON_S)] | None = None
    up: Up | None = None
    predictor: Predictor | None = None
    continuous: bool = True  # false: only flights are sent, each with its time from the release
    catch: CatchPlane | None = None
    csv: str | None = None
    throws_csv: str | None = None

    def all_sensors(self) -> list[str]:
        return self.sensors

    def files(self) -> dict[str, str | None]:
        return {"predictions": self.csv, "throws": self.throws_csv}

    def check(self, sensors: Sensors) -> None:
        if len(wired(self.sensors, sensors, PositionsSettings)) > 1:
            raise InputError("reads one sensor: add a gauge for each of the others")

    def start(self, name: str, sensors: Sensors, folder: Path) -> LiveGauge:
        from gaugelet.station.live_throw import LiveThrow

        return LiveThrow(name, self, folder)
