"""The attitude gauge for streams."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gaugelet.errors import InputError
from gaugelet.gauges.attitude import stream
from gaugelet.gauges.attitude.camera import FixCorrector, usable_fixes
from gaugelet.gauges.attitude.comparison import COMPARISON
from gaugelet.gauges.attitude.parameters import AttitudeParameters
from gaugelet.gauges.attitude.priors import first_state
from gaugelet.gauges.attitude.rows import ROW
from gaugelet.gauges.attitude.state import FIX, NODE, Outcome
from gaugelet.gauges.attitude.track import QUANTITIES
from gaugelet.gauges.snapshots import pack, unpack
from gaugelet.kernels.arguments import as_floats, non_negative
from gaugelet.models.folder import Model
from gaugelet.records import Flags, Floats, Rows, join_rows

_NO_LOG = np.zeros(0, NODE)


def parameters_of(model: Model | None) -> AttitudeParameters:
    return model.parameters_for("attitude", AttitudeParameters) if model else AttitudeParameters()


def imu_arrays(t_s: ArrayLike, gyro_rad_s: ArrayLike) -> tuple[Floats, Floats]:
    t_s, gyro = as_floats(t_s, "t_s"), as_floats(gyro_rad_s, "gyro_rad_s")
    if t_s.ndim > 1 or gyro.size != 3 * t_s.size or (gyro.ndim > 1 and gyro.shape[1:] != (3,)):
        raise InputError(
            f"gyro_rad_s needs x, y, z for each time; the shapes are {gyro.shape} and {t_s.shape}"
        )
    return t_s.reshape(-1), gyro.reshape(-1, 3)


class AttitudeGauge:
    """Give it fixes as they arrive, and it answers each IMU sample from what it knows by then.

    A row is for the sample's stamp read on the camera's clock. With `at_samples`, it is for the
    instant at which the sample was taken, and its `t_s` is that instant on the camera's clock.
    """

    def __init__(self, model: Model | None = None, at_samples: bool = False) -> None:
        parameters = parameters_of(model)
        if model and parameters.paper:
            raise InputError(f"{model.source} is of the paper's method, which needs whole files")
        self.corrector = FixCorrector(parameters.camera, model)
        self._states, self._nodes = first_state(parameters, from_files=not at_samples)
        self._states["at_samples"] = at_samples
        self._track = np.empty((QUANTITIES, stream.TRACK_SAMPLES))
        self._track[:, 0] = 0.0
        self._comparison, self._waiting = np.zeros(1, COMPARISON), np.zeros(0, FIX)
        self._outcomes = np.zeros(len(Outcome), np.int64)

    @property
    def fixes(self) -> dict[str, int]:
        """How many were taken, rejected, too late, a jump or a restart."""
        return {kind.name.lower(): int(self._outcomes[kind]) for kind in list(Outcome)[1:]}

    @property
    def gain(self) -> Floats:
        """The target's rate is `gain @ reading + bias_rad_s`."""
        return self._nodes["gain"][0].copy()

    @property
    def bias_rad_s(self) -> Floats:
        return self._nodes["bias"][0].copy()

    @property
    def clock_offset_s(self) -> float:
        """The camera's clock minus the IMU's."""
        return float(self._nodes["offset_s"][0])

    def add_fixes(
        self,
        t_s: ArrayLike,
        q: ArrayLike,
        distance_m: ArrayLike | None = None,
        u_deg: ArrayLike | None = None,
        *,
        jitter_s: float = 0.0,
        slip_s: float = 0.0,
    ) -> None:
        """`jitter_s` is the stamps' scatter; `slip_s`, how far the clocks may have slipped."""
        fixes = self.corrector.correct(usable_fixes(t_s, q, distance_m, u_deg))
        fixes["jitter_s"] = non_negative(jitter_s, "jitter_s")
        fixes["slip_s"][:1] = non_negative(slip_s, "slip_s")
        self._waiting = join_rows([self._waiting, fixes], FIX)
        if len(self._waiting) > len(fixes):  # one wild stamp must not hold up the rest
            self._waiting = self._waiting[self._waiting["known_s"].argsort(kind="stable")]

    def push(self, t_s: ArrayLike, gyro_rad_s: ArrayLike, after_gap: Flags | None = None) -> Rows:
        """A row with codes for each sample."""
        t_s, gyro = imu_arrays(t_s, gyro_rad_s)
        gaps, rows = np.zeros(len(t_s), bool), np.zeros(len(t_s), ROW)
        if after_gap is not None:
            gaps[:] = after_gap
        state = self._states, self._nodes, self._track, self._comparison
        if done := stream.run(*state, t_s, gyro, gaps, self._waiting, _NO_LOG, rows):
            self._outcomes += np.bincount(self._waiting["outcome"][:done], minlength=len(Outcome))
            self._waiting = self._waiting[done:]
        return rows

    def warm_up(self) -> None:
        """Load or compile the kernels now, rather than on the first sample."""
        self.corrector.correct(usable_fixes([0.0], [[0.0, 0.0, 0.0]], math.nan))
        self.push([], [])

    def snapshot(self) -> bytes:
        track = self._track[:, : max(self._states["samples"][0], 1)]
        return pack([self._states, self._nodes, track, self._waiting, self._outcomes])

    def restore(self, snapshot: bytes) -> bool:
        """Returns False, and changes nothing, if another build took the snapshot."""
        if arrays := unpack(snapshot):
            self._states[:], self._nodes[:], track, waiting, self._outcomes = arrays
            self._track[:, : track.shape[1]], self._waiting = track, waiting.astype(FIX)
        return bool(arrays)
