"""The throw gauge in a station."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gaugelet.errors import InputError, printable
from gaugelet.gauges.throw.gauge import ThrowGauge
from gaugelet.gauges.throw.log import ThrowLog
from gaugelet.models.folder import load_model
from gaugelet.outputs.messages import GaugeOutputs
from gaugelet.outputs.throw_view import ThrowView
from gaugelet.records import Rows, join_rows
from gaugelet.records.throw import Sighting
from gaugelet.station.live import row_kinds
from gaugelet.station.throw_settings import ThrowStation

_OVER_AFTER_S = 1.0  # of silence, which ends a throw
_MOST_NOTICES = 5


class LiveThrow:
    def __init__(self, name: str, settings: ThrowStation, folder: Path) -> None:
        try:
            self._gauge = gauge = ThrowGauge(
                load_model(folder / settings.model) if settings.model else None,
                catch=settings.catch,
                continuous=settings.continuous,
                horizon_s=settings.horizon_s,
                up=settings.up,
                predictor=settings.predictor,
            )
        except InputError as error:
            raise InputError(f"gauges.{name}: {error}") from None
        self._name, self._marker, self._others = name, settings.marker, set[str]()
        self._log, self._heard, self._silent = ThrowLog(gauge), -math.inf, False
        self._waiting: list[Sighting] = []
        self._rows: list[Rows] = []
        self._unix_s: list[float] = []
        throw, t_s, *values = ((column, gauge.dtype[column]) for column in gauge.columns)
        self._type = np.dtype([throw, t_s, ("unix_s", float), *values])
        columns = {"predictions": self._type.names or (), "throws": self._log.dtype.names or ()}
        view = ThrowView(name, gauge.parameters.horizon_s, settings.catch is not None)
        self.outputs = GaugeOutputs(view, row_kinds(settings, folder, columns))

    def warm_up(self) -> None:
        self._gauge.warm_up()

    def add(self, sensor: str, blocks: Sequence[Sighting], now: float) -> None:
        for sighting in blocks:
            if self._marker is None:
                self._marker = sighting.marker
            if sighting.marker == self._marker:
                self._waiting.append(sighting)
                self._heard = now
            elif sighting.marker not in self._others and len(self._others) < _MOST_NOTICES:
                self._others.add(sighting.marker)
                notice = f"follows the marker {self._marker!r}, not {sighting.marker[:40]!r}"
                logging.getLogger("gaugelet").info(printable(f"gauges.{self._name} {notice}"))

    def advance(self, now: float) -> None:
        if self._waiting:
            t_s, x, y, z, unix_s, _, after_gap = zip(*self._waiting, strict=True)
            self._rows.append(self._gauge.push(t_s, np.array([x, y, z]).T, after_gap))
            self._unix_s += unix_s
            self._waiting = []
        self._silent = now - self._heard > _OVER_AFTER_S

    def finish(self) -> None:
        self.advance(math.inf)

    def take_rows(self) -> dict[str, Rows]:
        rows = join_rows(self._rows, self._gauge.dtype)
        self._log.add(rows)
        if self._silent:
            self._log.close()
        timed = np.empty(len(rows), self._type)
        timed[self._gauge.columns], timed["unix_s"] = rows, self._unix_s
        self._rows, self._unix_s = [], []
        return {"predictions": timed, "throws": self._log.take()}
