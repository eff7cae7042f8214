"""A row for each finished throw: when it flew, where it crossed, and whether it was caught."""

import math

import numpy as np

from gaugelet.gauges.throw.catching import CATCH_COLUMNS
from gaugelet.gauges.throw.gauge import ThrowGauge
from gaugelet.records import Reason, Rows, Status, Verdict, join_rows, status_of

_FLIGHT = [("throw", "i8"), ("samples", "i8"), ("release_t_s", "f8"), ("landing_t_s", "f8")]
_CATCH = [*((name, "f8") for name in (*CATCH_COLUMNS, "lead_s", "miss_m")), ("caught", "u1")]
_STANDING = [("status", "u1"), ("reason", "u1")]
_POINT = ["catch_x_m", "catch_y_m", "catch_z_m"]
_UNSEEN = (Reason.MARKER_LOST, Reason.STRAY_MARKER, Reason.TIME_OUT_OF_ORDER)
_NEARLY_THERE_S = 0.03
_MOST_BLOCKS = 100_000  # of one flight


class ThrowLog:
    """A throw counts as caught if it crossed within reach, and within the grip of where it was
    expected one horizon earlier: that is the time that the catcher is taken to need."""

    def __init__(self, gauge: ThrowGauge) -> None:
        self._catch, self._horizon_s = gauge.catch, gauge.parameters.horizon_s
        judged = [*_CATCH, *_STANDING, ("verdict", "u1")]
        self.dtype = np.dtype(_FLIGHT + (judged if gauge.catch else _STANDING))
        self._row_type = gauge.dtype
        self._flight: list[Rows] = []
        self._finished: list[Rows] = []
        self._closed = -1

    def add(self, rows: Rows) -> None:
        """The gauge's rows, in order."""
        changes = np.flatnonzero(rows["throw"][1:] != rows["throw"][:-1]) + 1
        for part in np.split(rows, changes) if len(rows) else ():
            if self._flight and part["throw"][0] != self._flight[0]["throw"][0]:
                self.close()
            valid = part[part["status"] != Status.INVALID]
            if len(valid) and part["throw"][0] != self._closed:
                self._flight.append(valid)
            if part["reason"][-1] == Reason.NOT_IN_FLIGHT or len(self._flight) > _MOST_BLOCKS:
                self.close()

    def close(self) -> None:
        """The throw under way, if any, is over."""
        if self._flight:
            self._finished.append(self._summary(join_rows(self._flight, self._row_type)))
            self._flight, self._closed = [], int(self._finished[-1]["throw"][0])

    def take(self) -> Rows:
        taken, self._finished = self._finished, []
        return join_rows(taken, self.dtype)

    def _summary(self, rows: Rows) -> Rows:
        summaries = np.zeros(1, self.dtype)
        seen = rows[~np.isin(rows["reason"], _UNSEEN)]
        summary, last = summaries[0], seen[-1] if len(seen) else rows[0]
        summary["throw"], summary["samples"] = last["throw"], len(seen)
        summary["release_t_s"] = rows["t_s"][0] - rows["tracked_s"][0]
        summary["landing_t_s"] = last["t_s"]
        if not self._catch:
            return summaries
        for name in (*CATCH_COLUMNS, "verdict"):
            summary[name] = last[name]
        summary["lead_s"] = summary["miss_m"] = math.nan
        if last["catch_t_s"] > last["t_s"] + _NEARLY_THERE_S:
            summary["reason"] = Reason.NOT_SEEN_FROM_END_TO_END
            summary["status"] = status_of(summary["reason"])
        elif len(early := rows[rows["t_s"] <= last["catch_t_s"] - self._horizon_s]):
            summary["lead_s"] = last["catch_t_s"] - early["t_s"][-1]
            summary["miss_m"] = math.dist(early[-1][_POINT].item(), last[_POINT].item())
            reachable = last["verdict"] != Verdict.FAIL
            summary["caught"] = reachable and summary["miss_m"] <= self._catch.grip_m
        return summaries
