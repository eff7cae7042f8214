"""A turntable or a recording wired up: an IMU and a camera on their ports, and a station file."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import numpy as np

from gaugelet.records import Floats, Integers
from gaugelet_sim.attitude import motion
from gaugelet_sim.attitude.rig import FIX_EVERY_S, LATENCY_S, RATE_HZ, Rig, turned
from gaugelet_sim.devices import imus, wiring
from gaugelet_sim.devices.camera import EmulatedCamera, Image
from gaugelet_sim.station_files import as_toml

CAMERA_CLOCK_S = 1000.0  # when the simulation starts
DRIFT_PPM = 40.0
_FIRST_FIX_S = 0.5
_WRONG_EVERY, _WRONG_DEG = 7, 12.0
_HIDDEN_EVERY, _HIDDEN = 20, range(10, 16)  # fixes


def tour(speed: float = 1.0) -> motion.Programme:
    """Endless, at 8 m."""
    places = [(0, 0), (0, 20), (0, 50), (0, 0), (25, 0), (55, 0), (0, 0)]
    return motion.Programme([motion.Stop(*place, 2.0, 8.0) for place in places], speed, True)


def turntable(rig: Rig, programme: motion.Programme) -> tuple[imus.Source, Callable[[int], Image]]:
    def image(number: int) -> Image:
        t_s = _FIRST_FIX_S + number * FIX_EVERY_S
        q, distance_m = rig.camera(programme, np.array([t_s]))
        return t_s, q[0], distance_m[0]

    return lambda numbers: rig.imu(programme, numbers / RATE_HZ), image


def recorded(
    gyro_rad_s: Floats, accel_m_s2: Floats, fix_s: Floats, fix_q: Floats, distance_m: Floats
) -> tuple[imus.Source, Callable[[int], Image | None]]:
    """`fix_s` counts from the first sample."""

    def samples(numbers: Integers) -> tuple[Floats, Floats]:
        numbers = numbers[numbers < len(gyro_rad_s)]
        return gyro_rad_s[numbers], np.nan_to_num(accel_m_s2[numbers])

    return samples, lambda k: (fix_s[k], fix_q[k], distance_m[k]) if k < len(fix_s) else None


class Bench:
    def __init__(
        self,
        samples: imus.Source,
        images: Callable[[int], Image | None],
        protocol: str = "xsens",
        form: str = "quaternion",
        faults: Collection[str] = (),
        seed: int = 0,
        rate_hz: float = RATE_HZ,
    ) -> None:
        def faulty(number: int) -> Image | None:
            if (image := images(number)) is None:
                return None
            t_s, q, distance_m = image
            if "occlusion" in faults and number % _HIDDEN_EVERY in _HIDDEN:
                q = None
            elif "wrong-fixes" in faults and number % _WRONG_EVERY == _WRONG_EVERY - 1:
                q = turned(np.array([q]), np.radians([[0, _WRONG_DEG, 0]]))[0]
            return t_s, q, distance_m

        own = [fault for fault in faults if fault in imus.FAULTS]
        self.imu = imus.emulated_imu(protocol, samples, rate_hz, own, seed, DRIFT_PPM)
        self.camera = EmulatedCamera(faulty, LATENCY_S, form, CAMERA_CLOCK_S, seed=seed)

    def station_text(self, ports: wiring.Ports, model: Path | None) -> str:
        gauge = {"kind": "attitude", "imu": "imu", "camera": "camera", "csv": "attitudes.csv"}
        tables: dict[str, Mapping[str, object]] = {
            "sensors.imu": {**self.imu.settings(), **ports["imu"]},
            "sensors.camera": {**self.camera.settings(), **ports["camera"]},
            "gauges.attitude": gauge | ({"model": str(model.resolve())} if model else {}),
        }
        return as_toml(tables)

    def serve(
        self,
        model: Path | None,
        tell: Callable[[str], None],
        cancelled: Callable[[], bool] = lambda: False,
        over_tcp: bool = False,
        port_faults: Collection[str] = (),
    ) -> None:
        """Until cancelled, or until a recording has ended."""
        wiring.serve(
            {"imu": self.imu, "camera": self.camera},
            lambda ports: tell(self.station_text(ports, model)),
            lambda: self.imu.ended or cancelled(),
            ("camera",) * over_tcp,
            port_faults,
        )
