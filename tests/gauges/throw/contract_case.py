"""The throw gauge's cases for tests/gauges/test_contract.py."""

import numpy as np

from gaugelet import CatchPlane, ThrowGauge
from gaugelet_sim.throw import demo
from gaugelet_sim.throw.flights import Conditions
from tests.support.throws import PAPER_CAMERA, demo_model, filmed, places, trained

_FRAMES = 36  # so that the suite's gap at sample 50 falls well into a flight


def throw_case(case_type, kind="filter"):
    conditions, camera, options = Conditions("LPT"), PAPER_CAMERA, {}
    if kind == "network":
        conditions, camera = demo.CONDITIONS, demo.CAMERA
        model = demo_model()
    elif kind == "paper":
        conditions = Conditions("HPT")
        model = trained(conditions, count=30, frames=70, horizon_s=0.3, method="paper")
    else:
        model = trained(conditions, horizon_s=0.3)
    if kind != "paper":
        options["catch"] = CatchPlane((2.45, 0, 0), reach_m=0.5)
    flights, tracks = filmed(conditions, camera, 40, _FRAMES, seed=11)
    truth, starts = flights.at(tracks.throw, tracks.t_s + 0.3), tracks.t_s == 0
    return case_type(
        lambda: ThrowGauge(model, **options),
        np.zeros(len(truth), bool),
        lambda gauge, part, gaps: gauge.push(
            tracks.t_s[part], tracks.xyz_m[part], gaps, starts[part]
        ),
        lambda gauge: (gauge.push([], []),) * 2,
        # 95% of errors that are alike in three dimensions lie within 1.61 times their RMS.
        lambda rows: np.linalg.norm(places(rows) - truth, axis=1) <= 1.61 * rows["u_m"],
    )
