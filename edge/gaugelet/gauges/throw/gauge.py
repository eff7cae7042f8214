"""The throw gauge, for streams and for whole arrays."""

import hashlib
import threading
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from gaugelet.errors import InputError
from gaugelet.gauges.snapshots import pack, unpack
from gaugelet.gauges.throw.catching import CATCH_COLUMNS, find_crossings, plane_of
from gaugelet.gauges.throw.features import FEATURES, PAPER_FEATURES
from gaugelet.gauges.throw.flight import world_of
from gaugelet.gauges.throw.forecast import learned_of, predict, scale_inputs
from gaugelet.gauges.throw.paper import TimeDelayPredictor
from gaugelet.gauges.throw.parameters import (
    HORIZON_S,
    NETWORK,
    CatchPlane,
    Predictor,
    ThrowParameters,
    Up,
    check_horizon,
    untrained,
)
from gaugelet.gauges.throw.state import ESTIMATE, new_state
from gaugelet.gauges.throw.tracking import follow_samples
from gaugelet.kernels.arguments import as_floats
from gaugelet.models.folder import Model
from gaugelet.records import Flags, Floats, Rows, raw, with_text

_VALUES = [("throw", "i8"), *((n, "f8") for n in ("t_s", "x_m", "y_m", "z_m", "u_m", "tracked_s"))]
_STANDING = [("status", "u1"), ("reason", "u1")]
PREDICTION = np.dtype(_VALUES + _STANDING, align=True)
CATCH_PREDICTION = np.dtype(
    [*_VALUES, *((name, "f8") for name in CATCH_COLUMNS), *_STANDING, ("verdict", "u1")], align=True
)
_CHUNK = 1024  # samples whose estimates and network inputs stay in the cache
_kept = threading.local()


def _parameters(model: Model | None, horizon_s: float | None, up: Up | None) -> ThrowParameters:
    if model is None:
        return untrained(check_horizon(HORIZON_S if horizon_s is None else horizon_s), up or "z")
    parameters = model.parameters_for("throw", ThrowParameters)
    if up not in (None, parameters.up):
        raise InputError(f"{model.source} was trained with {parameters.up} up, not {up}")
    if horizon_s in (None, parameters.horizon_s):
        return parameters
    if parameters.paper:
        raise InputError(f"{model.source} predicts {parameters.horizon_s:g} s ahead and no other")
    return replace(parameters, horizon_s=check_horizon(horizon_s))


def _samples(t_s: ArrayLike, xyz_m: ArrayLike) -> tuple[Floats, Floats]:
    times = np.array([t_s]) if isinstance(t_s, float) else as_floats(t_s, "t_s")
    places = as_floats(xyz_m, "xyz_m")
    fitting = places.shape == (times.size, 3) or places.shape == (3 * times.size,) <= (3,)
    if times.ndim > 1 or not fitting:
        raise InputError(
            f"xyz_m needs a row of x, y and z for each t_s; they are shaped {places.shape} and "
            f"{times.shape}"
        )
    return times.reshape(-1), places.reshape(-1, 3)


def _flags(given: ArrayLike | None, count: int, name: str) -> Flags:
    flags = np.zeros(count, bool)
    if given is not None:
        try:
            flags[:] = given
        except ValueError:
            raise InputError(f"{name} needs a flag for each of the {count} samples") from None
    return flags


class ThrowGauge:
    """Predicts from each sample and those before it. Without a model it uses physics alone.

    Samples are taken to be of an object in flight. If `continuous`, the object is also held or at
    rest at times, and the gauge finds each release and landing.
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        catch: CatchPlane | None = None,
        continuous: bool = False,
        horizon_s: float | None = None,
        up: Up | None = None,
        predictor: Predictor | None = None,
    ) -> None:
        self.parameters = parameters = _parameters(model, horizon_s, up)
        self.catch, self.dtype = catch, CATCH_PREDICTION if catch else PREDICTION
        self._continuous = continuous
        self.columns = list(self.dtype.names or ())
        try:
            self._states, self._world = new_state(parameters, continuous), world_of(parameters)
            self._learned, self._fresh = learned_of(parameters), raw(self._states).copy()
        except ValueError as error:
            source = model.source if model else "the gauge"
            raise InputError(f"{source} has unusable parameters: {error}") from None
        self._planes = [plane_of(catch, self._world[0])] if catch else []
        self._network = self._paper = None
        self._horizon_s, inputs, outputs = float(parameters.horizon_s), 0, 0
        if model and parameters.residual:
            inputs, outputs = FEATURES, 3 * len(parameters.residual.leads_s)
            self._linear = np.array(parameters.residual.linear)
            self._network = model.network(NETWORK, inputs, outputs)
        elif model and parameters.paper:
            inputs = PAPER_FEATURES
            self._paper = TimeDelayPredictor(model, parameters.paper, predictor)
        if predictor and not self._paper:
            raise InputError("only a model of the paper's method has a choice of predictor")
        if catch and self._paper:
            raise InputError("the paper's method gives one point ahead, and so no catch plane")
        tables = np.zeros((_CHUNK, inputs)), np.zeros(_CHUNK), np.zeros((_CHUNK, outputs))
        self._room: list[Any] = [np.zeros(_CHUNK, ESTIMATE), *tables]
        self._work = self._room

    def push(
        self,
        t_s: ArrayLike,
        xyz_m: ArrayLike,
        after_gap: ArrayLike | None = None,
        starts: ArrayLike | None = None,
    ) -> Rows:
        """A row with codes for each sample. `starts` flags the first sample of each new throw."""
        times, places = _samples(t_s, xyz_m)
        count = len(times)
        flags = _flags(starts, count, "starts"), _flags(after_gap, count, "after_gap")
        rows = np.zeros(count, self.dtype)
        if count <= _CHUNK:
            self._measure(times, places, *flags, rows)
        else:
            for start in range(0, count, _CHUNK):
                part = slice(start, start + _CHUNK)
                self._measure(times[part], places[part], flags[0][part], flags[1][part], rows[part])
        return rows

    def _measure(
        self, t_s: Floats, xyz_m: Floats, starts: Flags, after_gap: Flags, rows: Rows
    ) -> None:
        if len(rows) != len(self._work[0]):
            self._work = [array[: len(rows)] for array in self._room]
        estimates, seen, trust, drifts = self._work
        follow_samples(self._states, t_s, xyz_m, starts, after_gap, estimates, seen)
        if self._network:
            scale_inputs(self._learned, estimates, seen, trust)
            seen.dot(self._linear, drifts)
            drifts += self._network.predict(seen)
        world, found = self._world, (estimates, trust, drifts)
        predict(world, self._learned, *found, self._horizon_s, rows)
        for plane in self._planes:
            find_crossings(world, self._learned, plane, *found, rows)
        if self._paper:
            self._paper.replace(rows, estimates, seen)

    def reset(self) -> None:
        """Forget every sample so far."""
        raw(self._states)[:] = self._fresh
        for plane in self._planes:
            plane["throw"] = -1

    def _state(self) -> list[Rows]:
        return [raw(part) for part in (self._states, *self._planes)]

    def warm_up(self) -> None:
        """Load or compile the kernels now, rather than on the first sample."""
        before = self.snapshot()
        self.push(0.0, (1.0, 1.0, 1.0))
        self.restore(before)

    def _set_up(self) -> Rows:
        text = repr((self.parameters, self.catch, self._continuous)).encode()
        return np.frombuffer(hashlib.sha256(text).digest(), np.uint8)

    def snapshot(self) -> bytes:
        return pack([self._set_up(), *self._state()])

    def restore(self, snapshot: bytes) -> bool:
        """Returns False, and changes nothing, if another build or set-up took the snapshot."""
        arrays = unpack(snapshot)
        if not arrays or not np.array_equal(arrays.pop(0), self._set_up()):
            return False
        for part, stored in zip(self._state(), arrays, strict=True):
            part[:] = stored
        return True


def grouped(labels: ArrayLike, count: int) -> tuple[np.ndarray | slice, Flags]:
    """The order that brings each throw's rows together, and then the first row of each."""
    names = np.asarray(labels)
    if names.shape != (count,):
        raise InputError(f"throw needs a label for each of the {count} samples")
    starts = np.ones(count, bool)
    starts[1:] = names[1:] != names[:-1]
    if len(np.unique(names[starts])) == starts.sum():
        return slice(None), starts
    order = np.argsort(names, kind="stable")
    starts[1:] = names[order[1:]] != names[order[:-1]]
    return order, starts


def push_throws(gauge: ThrowGauge, t_s: ArrayLike, xyz_m: ArrayLike, labels: ArrayLike) -> Rows:
    """For throws whose rows may be interleaved. Results keep the order of the input."""
    times, places = _samples(t_s, xyz_m)
    order, starts = grouped(labels, len(times))
    rows = gauge.push(times[order], places[order], starts=starts)
    return rows if isinstance(order, slice) else rows[np.argsort(order)]


def _fresh_gauge(model: Model | None, **options: Any) -> ThrowGauge:
    """Setting one up takes longer than measuring a throw, so each thread keeps its last."""
    last = getattr(_kept, "last", None)
    if last and last[0] is model and last[1] == options:
        last[2].reset()
    else:
        _kept.last = last = model, options, ThrowGauge(model, **options)
    return last[2]


def measure_throw(
    t_s: ArrayLike,
    xyz_m: ArrayLike,
    model: Model | None = None,
    *,
    throw: ArrayLike | None = None,
    catch: CatchPlane | None = None,
    continuous: bool = False,
    horizon_s: float | None = None,
    up: Up | None = None,
    predictor: Predictor | None = None,
) -> Rows:
    """A row per sample, with words for codes. `throw` numbers the samples of several throws."""
    gauge = _fresh_gauge(
        model, catch=catch, continuous=continuous, horizon_s=horizon_s, up=up, predictor=predictor
    )
    if throw is None:
        return with_text(gauge.push(t_s, xyz_m))
    rows, labels = push_throws(gauge, t_s, xyz_m, throw), np.asarray(throw)
    if labels.dtype.kind in "iu" or (labels.dtype.kind == "f" and (labels % 1 == 0).all()):
        rows["throw"] = labels
    return with_text(rows)
