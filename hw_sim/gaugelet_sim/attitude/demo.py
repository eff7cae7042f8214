"""`gaugelet demo attitude`: the paper's turntable, with the camera's network in the loop."""

from multiprocessing.connection import Connection

import gaugelet_models
from gaugelet_sim.attitude.bench import Bench, tour, turntable
from gaugelet_sim.attitude.rig import SIDEWAYS, Rig
from gaugelet_sim.demos import Demo

_INTRODUCTION = (
    "A simulated turntable 8 m away pitches to 20° and 50° and back, then turns to 25° and 55°.\n"
    "Its IMU (Xsens, 100 Hz, mounted sideways) and a 1 Hz camera are emulated on ptys. An int8\n"
    "network takes out the camera's error of up to 0.3°. Every seventh fix is wrong by 12°."
)


def _emulate(station: Connection) -> None:
    bench = Bench(*turntable(Rig(axes=SIDEWAYS), tour()), faults=["wrong-fixes"])
    bench.serve(gaugelet_models.folder("attitude"), station.send, station.poll)


DEMO = Demo(_INTRODUCTION, _emulate, "attitudes.csv")
