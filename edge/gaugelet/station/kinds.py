"""The drivers and gauges that a station file can name. A new one joins a union at the end."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from gaugelet.errors import InputError, suggestion
from gaugelet.gauges.arm.georeference import GnssSettings
from gaugelet.gauges.arm.probing import ProbeSettings
from gaugelet.gauges.bar.settings import BarSettings
from gaugelet.records import MOST_HEADS
from gaugelet.sensors.camera import CameraSettings
from gaugelet.sensors.gocator import GocatorSettings
from gaugelet.sensors.nmea import NmeaSettings
from gaugelet.sensors.node import NodeSettings
from gaugelet.sensors.positions import PositionsSettings
from gaugelet.sensors.vectornav import VectorNavSettings
from gaugelet.sensors.witmotion import WitMotionSettings
from gaugelet.sensors.xsens import XsensSettings
from gaugelet.station.attitude_settings import AttitudeStation
from gaugelet.station.live import LiveGauge, SensorNames, Sensors, wired
from gaugelet.station.throw_settings import ThrowStation
from gaugelet.station.tracker_settings import TrackerSensor, TrackerStation


class BarStation(BarSettings, frozen=True, kw_only=True):
    kind: Literal["bar"]
    sensors: SensorNames  # in the order of the model's heads
    model: str | None = None
    match: Literal["frame", "encoder"] = "frame"
    match_within_mm: float = 0.1
    csv: str | None = None
    bars_csv: str | None = None

    def all_sensors(self) -> list[str]:
        return self.sensors

    def files(self) -> dict[str, str | None]:
        return {"sections": self.csv, "bars": self.bars_csv}

    def check(self, sensors: Sensors) -> None:
        profilers = wired(self.sensors, sensors, GocatorSettings)
        for name, profiler in zip(self.sensors, profilers, strict=True):
            if self.match == "encoder" and not profiler.mm_per_tick:
                raise InputError(f"matches by encoder: set sensors.{name}.mm_per_tick")
        if (heads := sum(len(profiler.sources) for profiler in profilers)) > MOST_HEADS:
            raise InputError(f"has {heads} heads; the limit is {MOST_HEADS}")

    def start(self, name: str, sensors: Sensors, folder: Path) -> LiveGauge:
        from gaugelet.station.live_bar import LiveBar

        return LiveBar(name, self, wired(self.sensors, sensors, GocatorSettings), folder)


class ArmStation(Struct, frozen=True, kw_only=True):
    kind: Literal["arm"]
    sensors: SensorNames  # whose joints, in this order, run from the base to the tip
    model: str
    u_delay_ms: Annotated[float, Meta(ge=0, le=1000)] = 0.5  # between the nodes' links
    csv: str | None = None
    points_csv: str | None = None
    features_csv: str | None = None
    probe: ProbeSettings = ProbeSettings()
    gnss: GnssSettings | None = None

    def all_sensors(self) -> list[str]:
        return self.sensors + (self.gnss.sensors if self.gnss else [])

    def files(self) -> dict[str, str | None]:
        return {"poses": self.csv, "points": self.points_csv, "features": self.features_csv}

    def check(self, sensors: Sensors) -> None:
        wired(self.sensors, sensors, NodeSettings)
        wired(self.gnss.sensors if self.gnss else [], sensors, NmeaSettings)
        if (probe := self.probe.sensor) is not None and probe not in self.sensors:
            raise InputError(
                f"has no node {probe!r} for its probe; {suggestion(probe, self.sensors)}"
            )

    def start(self, name: str, sensors: Sensors, folder: Path) -> LiveGauge:
        from gaugelet.station.live_arm import LiveArm

        return LiveArm(name, self, wired(self.sensors, sensors, NodeSettings), folder)


AnySensor = (
    GocatorSettings
    | NodeSettings
    | NmeaSettings
    | XsensSettings
    | VectorNavSettings
    | WitMotionSettings
    | CameraSettings
    | PositionsSettings
    | TrackerSensor
)
AnyGauge = BarStation | ArmStation | AttitudeStation | ThrowStation | TrackerStation
