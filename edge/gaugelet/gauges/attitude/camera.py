"""The camera's fixes, corrected by a model and ready for the filter."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gaugelet.errors import InputError
from gaugelet.gauges.attitude.parameters import CAMERA_NETWORK, NO_ROTATION, Camera
from gaugelet.gauges.attitude.state import FIX
from gaugelet.kernels import rotation_arrays as rotations
from gaugelet.kernels.arguments import as_floats
from gaugelet.models.folder import Model
from gaugelet.records import Floats, Rows

NOMINAL_NOISE_DEG = 0.05  # per axis; the filter learns from a quarter of it to 32 times as much
NEAR = 0.1  # to a landmark: 6° of view, or a fifth of the distance
_DISTANCE_WEIGHT = 0.5
_UNIT_WITHIN = 0.05


class Fixes(NamedTuple):
    t_s: Floats
    q: Floats  # target to camera
    distance_m: Floats  # NaN where unknown
    u_deg: Floats  # likewise


def _per_fix(values: ArrayLike | None, name: str, count: int) -> Floats:
    numbers = as_floats(math.nan if values is None else values, name)
    if numbers.shape not in ((), (1,), (count,)):
        raise InputError(f"there are {count} fixes, but {name} is shaped {numbers.shape}")
    return np.where((numbers > 0) & (numbers < math.inf), numbers, np.full(count, math.nan))


def usable_fixes(
    t_s: ArrayLike,
    attitudes: ArrayLike,
    distance_m: ArrayLike | None = None,
    u_deg: ArrayLike | None = None,
) -> Fixes:
    """In order of time, without repeats. NaN or an all-zero quaternion is no fix."""
    t_s, q = as_floats(t_s, "vision_t_s").reshape(-1), as_floats(attitudes, "vision_q")
    q = q.reshape(len(t_s), q.size or 4) if q.ndim == 1 and len(t_s) < 2 else q
    if q.shape not in ((len(t_s), 4), (len(t_s), 3)):
        raise InputError(
            f"vision_q needs w, x, y, z or three angles for each of {len(t_s)} times, "
            f"but is shaped {q.shape}"
        )
    q = rotations.from_angles(q) if q.size == 3 * len(t_s) else q
    lengths = np.sqrt(np.einsum("ij,ij->i", q, q))
    seen = (lengths > 0) & (lengths < math.inf) & np.isfinite(t_s)
    if (odd := seen & (abs(lengths - 1) > _UNIT_WITHIN)).any():
        at = odd.argmax()
        raise InputError(f"the quaternion at {t_s[at]} s has length {lengths[at]:.3g}, not 1")
    kept = np.flatnonzero(seen)
    if not (t_s[1:] > t_s[:-1]).all():
        kept = kept[np.unique(t_s[kept], return_index=True)[1]]
    distance_m, u_deg = _per_fix(distance_m, "distance_m", len(q)), _per_fix(u_deg, "u_deg", len(q))
    return Fixes(t_s[kept], q[kept] / lengths[kept, None], distance_m[kept], u_deg[kept])


def views_of(fixes: Fixes, with_distance: bool) -> Floats:
    """The network's inputs: where the target's z axis points, and how far away it is."""
    w, x, y, z = fixes.q.T
    facing = [2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)]
    distance = [_DISTANCE_WEIGHT * np.log(fixes.distance_m)] if with_distance else []
    return np.column_stack([*facing, *distance])


def _apart(views: Floats, landmarks: Floats) -> Floats:
    """From each view to the nearest landmark."""
    nearest = np.empty(len(views))
    for start in range(0, len(views), 1024):
        steps = views[start : start + 1024, None] - landmarks
        nearest[start : start + 1024] = np.sqrt((steps * steps).sum(axis=2).min(axis=1))
    return nearest


class FixCorrector:
    def __init__(self, camera: Camera, model: Model | None = None) -> None:
        self._camera, self._network = camera, None
        if model and camera.systematic:
            inputs = 3 + camera.systematic.uses_distance
            self._network = model.network(CAMERA_NETWORK, inputs, 3)
            self._landmarks = np.array(camera.systematic.landmarks).reshape(-1, inputs)

    @property
    def needs_distance(self) -> bool:
        return bool(self._camera.systematic and self._camera.systematic.uses_distance)

    def in_frames(self, q: Floats) -> Floats:
        """From the camera's frame to the tracker's."""
        before, after = self._camera.to_tracker, self._camera.from_target
        if before == after == NO_ROTATION:
            return q
        return rotations.products(rotations.products(np.array(before), q), np.array(after))

    def correct(self, fixes: Fixes) -> Rows:
        """Known from their stamps on."""
        camera, ready, q = self._camera, np.zeros(len(fixes.t_s), FIX), self.in_frames(fixes.q)
        ready["t_s"], ready["known_s"] = fixes.t_s - camera.stamp_delay_s, fixes.t_s
        noise_deg = NOMINAL_NOISE_DEG
        if camera.noise_deg:
            farthest = np.nan_to_num(fixes.distance_m, nan=math.inf)
            noise_deg = np.interp(farthest, *np.transpose(camera.noise_deg))
        stated_deg = fixes.u_deg / math.sqrt(3)
        ready["noise"] = np.radians(np.where(stated_deg > 0, stated_deg, noise_deg)) ** 2
        ready["systematic"] = math.radians(camera.uncorrected_deg) ** 2
        if self._network and (systematic := camera.systematic):
            views = views_of(fixes, systematic.uses_distance)
            beyond = np.nan_to_num(_apart(views, self._landmarks) / NEAR - 1, nan=1.0).clip(0, 1)
            turns = np.nan_to_num(self._network.predict(views))
            q = rotations.products(rotations.from_vectors(np.radians(turns)), q)
            # Unlearned errors may be larger than the learned ones, which the network goes on with.
            unknown_deg = beyond * 2 * systematic.whole_deg
            ready["systematic"] = np.radians(np.hypot(systematic.left_deg, unknown_deg)) ** 2
            ready["outside"] = beyond > 0
        ready["q"] = q
        return ready
