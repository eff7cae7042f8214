"""The paper's time-delay predictors: the last ten positions in, the position at the horizon out."""

import numpy as np

from gaugelet.errors import InputError
from gaugelet.gauges.throw.features import PAPER_FEATURES
from gaugelet.gauges.throw.parameters import PAPER_DELAYS, PAPER_NETWORKS, Paper, Predictor
from gaugelet.models.folder import Model
from gaugelet.records import Floats, Reason, Rows, Status, status_of

XYZ = ("x_m", "y_m", "z_m")
_IMPLAUSIBLE = 3.0  # times the uncertainty, between the network and the flight filter


class TimeDelayPredictor:
    def __init__(self, model: Model, paper: Paper, predictor: Predictor | None) -> None:
        self._paper, self.predictor = paper, predictor or paper.better
        if self.predictor not in paper.errors_m:
            raise InputError(f"the predictor must be joint or per-axis, not {predictor!r}")
        names = PAPER_NETWORKS[self.predictor]
        inputs, outputs = PAPER_FEATURES // len(names), 3 // len(names)
        self._networks = [model.network(name, inputs, outputs) for name in names]

    def replace(self, rows: Rows, estimates: Rows, seen: Floats) -> None:
        """Rows hold the flight filter's predictions. Those with too short a past keep them."""
        paper, valid = self._paper, rows["status"] != Status.INVALID
        ready = valid & (estimates["age_s"] > (PAPER_DELAYS - 1.5) * paper.period_s)
        parts = zip(self._networks, np.split(seen, len(self._networks), axis=1), strict=True)
        places = np.column_stack([network.predict(part) for network, part in parts])
        apart = np.linalg.norm(places - np.column_stack([rows[name] for name in XYZ]), axis=1)
        error_m, latest = paper.errors_m[self.predictor], seen[:, ::PAPER_DELAYS]
        strange = ((latest < paper.corners_m[0]) | (latest > paper.corners_m[1])).any(axis=1)
        strange |= apart > _IMPLAUSIBLE * np.hypot(error_m, rows["u_m"])
        doubted = strange | (estimates["used"] == 0)
        u_m = np.hypot(error_m, doubted * np.hypot(apart, rows["u_m"]))
        for name, values in zip((*XYZ, "u_m"), (*places.T, u_m), strict=True):
            rows[name] = np.where(ready, values, rows[name])
        reason = np.where(ready, strange * Reason.UNLIKE_THE_TRAINING_THROWS, Reason.FEW_POINTS)
        rows["reason"] = np.maximum(rows["reason"], reason)
        rows["status"] = status_of(rows["reason"])
