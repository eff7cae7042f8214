"""`gaugelet demo tracker`: a planned layout is measured, and then disturbed."""

from multiprocessing.connection import Connection

from gaugelet_sim.demos import Demo
from gaugelet_sim.tracker.bench import Bench

_INTRODUCTION = (
    "A simulated laser tracker on a pty measures the 12 references that `gaugelet plan` chose for\n"
    "a fuselage barrel, then 20 points on its skin, round after round. Before the second round\n"
    "a reference is bumped by 1.5 mm. Before the third, the tracker is knocked by 0.5 mm and 20″."
)


def _emulate(station: Connection) -> None:
    Bench(rate=20, faults=("bumped", "knocked")).serve(station.send, station.poll)


DEMO = Demo(_INTRODUCTION, _emulate, "points.csv")
