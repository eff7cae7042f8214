"""The attitude gauge's table in a station file."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from gaugelet.errors import InputError
from gaugelet.sensors.camera import CameraSettings
from gaugelet.sensors.driver import SensorSettings
from gaugelet.sensors.imu import ImuSettings
from gaugelet.sensors.node import NodeSettings
from gaugelet.station.live import LiveGauge, Sensors, wired


class AttitudeStation(Struct, frozen=True, kw_only=True):
    kind: Literal["attitude"]
    imu: str
    camera: str
    model: str | None = None
    latency_ms: Annotated[float, Meta(ge=0, le=1500)] = 0.0  # beyond the age that a line states
    jitter_ms: Annotated[float, Meta(ge=0, le=500)] = 2.0  # of that, for lines with no time
    csv: str | None = None

    def all_sensors(self) -> list[str]:
        return [self.imu, self.camera]

    def files(self) -> dict[str, str | None]:
        return {"attitudes": self.csv}

    def check(self, sensors: Sensors) -> None:
        wired([self.camera], sensors, CameraSettings)
        (imu,) = wired([self.imu], sensors, SensorSettings)
        if not (isinstance(imu, ImuSettings) or (isinstance(imu, NodeSettings) and imu.imu)):
            raise InputError(f"needs sensors.{self.imu} to be an IMU, or a node with imu = true")

    def start(self, name: str, sensors: Sensors, folder: Path) -> LiveGauge:
        from gaugelet.station.live_attitude import LiveAttitude

        return LiveAttitude(name, self, folder)
