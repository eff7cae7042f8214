"""The simulated arm wired up: its nodes and receiver, their ptys, and a station file for them."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from gaugelet_sim.arm import tour
from gaugelet_sim.arm.rig import PAPER_DH, Rig
from gaugelet_sim.devices import gnss, wiring
from gaugelet_sim.devices.node import Node
from gaugelet_sim.station_files import as_toml


class Bench:
    def __init__(
        self,
        per_link: bool = False,
        with_gnss: bool = False,
        rate_hz: int = 200,
        speed: float = 1.0,
        faults: Collection[str] = (),
        seed: int = 0,
    ) -> None:
        self.tour = tour.Tour(Rig(), speed)
        joints = list(range(len(PAPER_DH)))
        groups = [[joint] for joint in joints] if per_link else [joints]
        self.nodes = {
            f"node{number}": Node(number, self.tour, own, joints[-1] in own, rate_hz, faults, seed)
            for number, own in enumerate(groups, 1)
        }
        self.devices: dict[str, Node | gnss.Receiver] = dict(self.nodes)
        if with_gnss:
            self.devices["gnss"] = gnss.Receiver(faults, seed)

    def station_text(self, ports: wiring.Ports, model: Path) -> str:
        tables: dict[str, Mapping[str, object]] = {}
        for name, node in self.nodes.items():
            joints = [
                {"zero_count": self.tour.zero_counts[joint], "direction": tour.DIRECTIONS[joint]}
                for joint in node.joints
            ]
            own = {"node": node.number, "joints": joints}
            tables[f"sensors.{name}"] = {"driver": "node", **ports[name], **own}
        tables["gauges.arm"] = {
            "kind": "arm",
            "sensors": list(self.nodes),
            "model": str(model.resolve()),
            "csv": "poses.csv",
            "points_csv": "points.csv",
            "features_csv": "features.csv",
            "probe.ball_radius_mm": tour.BALL_RADIUS_MM,
            "probe.features": tour.FEATURES,
        }
        if "gnss" in self.devices:
            tables["sensors.gnss"] = {"driver": "nmea", **ports["gnss"]}
            tables["gauges.arm.gnss"] = {
                "sensors": ["gnss"],
                "origin": gnss.ORIGIN,
                "antenna_mm": gnss.ANTENNA_MM,
                "tilt_deg": [0, 0],
            }
        return as_toml(tables)

    def serve(
        self,
        model: Path,
        tell: Callable[[str], None],
        cancelled: Callable[[], bool] = lambda: False,
        port_faults: Collection[str] = (),
    ) -> None:
        """Tell the station file's text. Time starts once a program has opened every pty."""
        wiring.serve(
            self.devices,
            lambda ports: tell(self.station_text(ports, model)),
            cancelled,
            port_faults=port_faults,
        )
