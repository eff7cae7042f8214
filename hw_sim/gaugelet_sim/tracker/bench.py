"""The survey on an emulated instrument's port, and the station file that reads it."""

from collections.abc import Callable, Collection

import gaugelet_models
from gaugelet_sim.devices.survey_instruments import GeocomServer, Talker, gsi_line, point_line
from gaugelet_sim.devices.wiring import Device, Ports, serve
from gaugelet_sim.station_files import as_toml
from gaugelet_sim.tracker.survey import LASER_TRACKER, TOTAL_STATION, Survey


class Bench:
    def __init__(
        self, driver: str = "points", rate: float = 10, faults: Collection[str] = (), seed: int = 0
    ) -> None:
        self.survey = Survey(LASER_TRACKER if driver == "points" else TOTAL_STATION, faults, seed)
        self._sensor: dict[str, object] = {"driver": driver}
        line_of = gsi_line if driver == "gsi" else point_line
        self.device: Device = Talker(self.survey.reading, line_of, 1 / rate, faults)
        if driver == "geocom":
            self.device = GeocomServer(self.survey.reading, 0.5 / rate, faults)
            self._sensor["every_s"] = 1 / rate

    def station_file(self, ports: Ports) -> str:
        gauge = {
            "kind": "tracker",
            "sensors": ["instrument"],
            "reference": str(gaugelet_models.folder("tracker_plan") / "points.csv"),
            "csv": "points.csv",
            "events_csv": "events.csv",
        }
        return as_toml(
            {
                "sensors.instrument": self._sensor | dict(ports["instrument"]),
                "gauges.tracker": gauge,
                "gauges.tracker.instrument": self.survey.errors._asdict(),
            }
        )

    def serve(
        self,
        tell: Callable[[str], None],
        cancelled: Callable[[], bool] = lambda: False,
        over_tcp: bool = False,
        port_faults: Collection[str] = (),
    ) -> None:
        names = ("instrument",) if over_tcp else ()
        serve(
            {"instrument": self.device},
            lambda p: tell(self.station_file(p)),
            cancelled,
            names,
            port_faults,
        )
