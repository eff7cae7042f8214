"""The paper's time-delay predictors: the last ten positions in, the position at the horizon out."""

import numpy as np

from gaugelet.errors import InputError
from gaugelet.gauges.throw.features import PAPER_FEATURES
from gaugelet.gauges.throw.parameters import PAPER_DELAYS, PAPER_NETWORKS, Paper, Predictor
from gaugelet.models.folder import Model
from gaugelet.records import Floats, Reason, Rows, Status, status_of

XYZ = ("x_m", "y_m", "z_m")
_IMPLAUSIBLE = 3.0  # times the uncertainty, between the network and the flight filter


def without_noise(square_m2: float, noise_m: float) -> float:
    """A squared error against a recording, less the recording's own noise."""
    return max(square_m2 - 3 * noise_m**2, square_m2 / 4)


class TimeDelayPredictor:
    def __init__(self, model: Model, paper: Paper, predictor: Predictor | None) -> None:
        self._paper, self.predictor = paper, predictor or paper.better
        if self.predictor not in paper.errors_m:
            raise InputError(f"the predictor must be joint or per-axis, not {predictor!r}")
        self._error_m = without_noise(paper.errors_m[self.predictor] ** 2, paper.noise_m) ** 0.5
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
        error_m, latest = self._error_m, seen[:, ::PAPER_DELAYS]
        strange = ((latest < paper.corners_m[0]) | (latest > paper.corners_m[1])).any(axis=1)
        strange |= apart > _IMPLAUSIBLE * np.hypot(error_m, rows["u_m"])
        doubted = strange | (estimates["used"] == 0)
        # What the filter's error cannot explain of the distance between them is the network's.
        u_m = np.sqrt(
            np.maximum(error_m**2, apart**2 + np.where(doubted, 1, -1) * rows["u_m"] ** 2)
        )
        for name, values in zip((*XYZ, "u_m"), (*places.T, u_m), strict=True):
            rows[name] = np.where(ready, values, rows[name])
        reason = np.where(ready, strange * Reason.UNLIKE_THE_TRAINING_THROWS, Reason.FEW_POINTS)
        rows["reason"] = np.maximum(rows["reason"], reason)
        rows["status"] = status_of(rows["reason"])
