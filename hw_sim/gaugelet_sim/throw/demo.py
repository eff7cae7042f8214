"""`gaugelet demo throw`: a sloppy thrower, a spinning ball, and a gripper that waits for it."""

from dataclasses import replace
from multiprocessing.connection import Connection

import gaugelet_models
from gaugelet_sim.demos import Demo
from gaugelet_sim.throw import stream
from gaugelet_sim.throw.camera import Camera
from gaugelet_sim.throw.flights import Conditions

CONDITIONS = Conditions("LPT", spin_rev_s=5.0, wind_m_s=1.0, wobble_m=0.01)
CAMERA = Camera(noise_m=0.001)
_INTRODUCTION = (
    "A simulated thrower lobs a spinning ball into a side wind every two seconds. An emulated\n"
    "tracker on a pty sends its off-centre marker, with dropouts and strays. A flight filter and\n"
    "an int8 network predict where it will cross the catch plane. The gripper reaches 0.5 m, and\n"
    "catches if the prediction made 0.3 s before was within 5 cm."
)


def _emulate(station: Connection) -> None:
    clips = stream.simulated(CONDITIONS, replace(CAMERA, faults=("dropouts", "strays")), seed=0)
    model = gaugelet_models.folder("throw")
    stream.serve(stream.Sender(clips), model, stream.CATCH, False, station.send, station.poll)


DEMO = Demo(_INTRODUCTION, _emulate, "predictions.csv")
