"""The throw gauge, for streams and for whole arrays."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from gaugelet.errors import InputError
from gaugelet.gauges.snapshots import pack, unpack
from gaugelet.gauges.throw.catching import CATCH_COLUMNS, find_crossings, plane_of
from gaugelet.gauges.throw.features import FEATURES, PAPER_FEATURES
from gaugelet.gauges.throw.forecast import learned_of, predict, prepare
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
from gaugelet.gauges.throw.tracking import Tracker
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
    times, places = as_floats(t_s, "t_s"), as_floats(xyz_m, "xyz_m")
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
        if np.shape(given) not in ((), (count,)):
            raise InputError(f"{name} needs a flag for each of the {count} samples")
        flags[:] = given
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
        try:
            self._tracker, self._learned = Tracker(parameters, continuous), learned_of(parameters)
        except ValueError as error:
            source = model.source if model else "the gauge"
            raise InputError(f"{source} has unusable parameters: {error}") from None
        self._planes = [plane_of(catch, self._tracker.world[0])] if catch else []
        self._network = self._paper = None
        self._inputs = self._outputs = 0
        if model and parameters.residual:
            self._inputs, self._outputs = FEATURES, 3 * len(parameters.residual.leads_s)
            self._network = model.network(NETWORK, self._inputs, self._outputs)
        elif model and parameters.paper:
            self._inputs = PAPER_FEATURES
            self._paper = TimeDelayPredictor(model, parameters.paper, predictor)
        if predictor and not self._paper:
            raise InputError("only a model of the paper's method has a choice of predictor")
        if catch and self._paper:
            raise InputError("the paper's method gives one point ahead, and so no catch plane")

    def push(
        self,
        t_s: ArrayLike,
        xyz_m: ArrayLike,
        after_gap: ArrayLike | None = None,
        starts: ArrayLike | None = None,
    ) -> Rows:
        """A row with codes for each sample. `starts` flags the first sample of each new throw."""
        times, places = _samples(t_s, xyz_m)
        gaps, firsts = (
            _flags(after_gap, len(times), "after_gap"),
            _flags(starts, len(times), "starts"),
        )
        rows, world = np.zeros(len(times), self.dtype), self._tracker.world
        for start in range(0, len(rows), _CHUNK):
            part = slice(start, start + _CHUNK)
            chunk, these = rows[part], (times[part], places[part], firsts[part], gaps[part])
            estimates, seen = self._tracker.follow(*these, self._inputs)
            trust, drifts = np.zeros(len(chunk)), np.empty((len(chunk), self._outputs))
            if self._network:
                prepare(self._learned, estimates, seen, trust, drifts)
                drifts += self._network.predict(seen)
            found = estimates, trust, drifts
            predict(world, self._learned, *found, float(self.parameters.horizon_s), chunk)
            for plane in self._planes:
                find_crossings(world, self._learned, plane, *found, chunk)
            if self._paper:
                self._paper.replace(chunk, estimates, seen)
        return rows

    def _state(self) -> list[Rows]:
        return [raw(part) for part in (self._tracker.state, *self._planes)]

    def warm_up(self) -> None:
        """Load or compile the kernels now, rather than on the first sample."""
        before = self.snapshot()
        self.push(0.0, (1.0, 1.0, 1.0))
        self.restore(before)

    def snapshot(self) -> bytes:
        return pack(self._state())

    def restore(self, snapshot: bytes) -> bool:
        """Returns False, and changes nothing, if another build or set-up took the snapshot."""
        arrays, state = unpack(snapshot), self._state()
        if len(arrays) != len(state) or not self._tracker.is_set_up_as(arrays[0]):
            return False
        for part, stored in zip(state, arrays, strict=True):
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
    gauge = ThrowGauge(
        model, catch=catch, continuous=continuous, horizon_s=horizon_s, up=up, predictor=predictor
    )
    if throw is None:
        return with_text(gauge.push(t_s, xyz_m))
    rows, labels = push_throws(gauge, t_s, xyz_m, throw), np.asarray(throw)
    if labels.dtype.kind in "iu" or (labels.dtype.kind == "f" and (labels % 1 == 0).all()):
        rows["throw"] = labels
    return with_text(rows)
