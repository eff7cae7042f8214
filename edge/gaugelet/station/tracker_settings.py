"""The tracker gauge in a station file."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from gaugelet.errors import InputError
from gaugelet.gauges.tracker.settings import TrackerSettings
from gaugelet.sensors.driver import SensorSettings
from gaugelet.sensors.geocom import GeocomSettings
from gaugelet.sensors.gsi import GsiSettings
from gaugelet.sensors.point_lines import PointsSettings
from gaugelet.station.live import LiveGauge, Sensors, wired

TrackerSensor = PointsSettings | GeocomSettings | GsiSettings


class TrackerStation(TrackerSettings, frozen=True, kw_only=True):
    kind: Literal["tracker"]
    sensors: Annotated[list[str], Meta(min_length=1, max_length=1)]
    reference: str
    csv: str | None = None
    events_csv: str | None = None

    def all_sensors(self) -> list[str]:
        return self.sensors

    def files(self) -> dict[str, str | None]:
        return {"points": self.csv, "events": self.events_csv}

    def check(self, sensors: Sensors) -> None:
        (sensor,) = wired(self.sensors, sensors, SensorSettings)
        if not isinstance(sensor, TrackerSensor):
            raise InputError(
                f"needs sensors.{self.sensors[0]} to have the driver points, geocom or gsi"
            )
        # A laser tracker's errors would make a total station's u a hundred times too small.
        if not self.instrument and not isinstance(sensor, PointsSettings):
            raise InputError(
                "reads a total station: give its range_error_um, range_error_um_per_m and "
                "angle_error_arcsec in the table `instrument`"
            )

    def start(self, name: str, sensors: Sensors, folder: Path) -> LiveGauge:
        from gaugelet.station.live_tracker import LiveTracker

        return LiveTracker(name, self, folder)
