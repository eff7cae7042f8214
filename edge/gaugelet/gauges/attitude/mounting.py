"""How a gyro's unit, axes and clock relate to the camera's, with no first guess.

Between two fixes the camera and the gyro see the same turn. Its size gives the unit and the
clocks' offset, and its axis then gives the rotation from the gyro's axes to the target's.
"""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from gaugelet.gauges.attitude.reckoning import in_order, longest_step_s, reckon
from gaugelet.kernels import rotation_arrays as rotations
from gaugelet.kernels.interpolation import interpolate
from gaugelet.records import Floats, Reason

WIDEST_OFFSET_S, WORST_MISFIT = 3.0, 0.4
DEGREES = math.radians(1)
_UNITS = (1.0, DEGREES, 1 / DEGREES)
_OFFSETS_S = np.linspace(-WIDEST_OFFSET_S, WIDEST_OFFSET_S, 601)
_SPANS_S = (0.45, 1.9, 7.9)  # between the fixes of a turn: the slower it is, the longer
_LEAST_TURN_RAD = math.radians(1.5)
_STILL_RAD = math.radians(0.3)
_FEWEST_TURNS, _MOST_TURNS = 4, 150
_LEARNED_DEG, _LEARNED_SCALE, _LEARNED_OFFSET_S = 6.0, 0.1, 0.12  # by the filter itself


@dataclass(frozen=True)
class Mounting:
    unit: float  # rad/s in one unit of the readings
    axes: Floats  # orthogonal, from the gyro's axes to the target's
    offset_s: float  # the camera's clock minus the IMU's
    scale: float  # what is left of the unit
    misfit: float  # the mean error of a turn, over the usual turn
    plain_misfit: float  # the same for the readings as they are

    @property
    def gain(self) -> Floats:
        return self.unit * self.scale * self.axes

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.axes) < 0)

    @property
    def turned_deg(self) -> float:
        return math.degrees(math.acos(np.clip((np.trace(self.axes) - 1) / 2, -1, 1)))

    def axes_in_words(self) -> str:
        nearest = abs(self.axes).argmax(axis=1)
        entries = self.axes[range(3), nearest]
        if abs(entries).min() < math.cos(math.radians(20)) or (
            (entries > 0).all() and (nearest == range(3)).all()
        ):
            return "mirrored" if self.mirrored else f"turned by {self.turned_deg:.1f}°"
        names = ", ".join(
            "−" * int(e < 0) + "xyz"[i] for i, e in zip(nearest, entries, strict=True)
        )
        return f"{'mirrored' if self.mirrored else 'swapped'}: the target's x, y, z are its {names}"


@dataclass(frozen=True)
class Fault:
    reason: Reason
    message: str


def _misfit(errors: Floats, usual: float) -> Floats:
    """Clipped, so that wrong fixes and gaps count little."""
    return np.fmin(errors / usual, 1.0).mean(axis=-1)


def _turns(t_s: Floats, reckoned: Floats, spans_s: Floats) -> Floats:
    ends = interpolate(t_s, reckoned, spans_s, "slerp", longest_step_s(t_s))
    turns = rotations.products(rotations.inverses(ends[..., 0, :]), ends[..., 1, :])
    return rotations.to_vectors(turns).reshape(*spans_s.shape[:-1], 3)


def _rotation_between(felt: Floats, seen: Floats, usual: float) -> tuple[Floats, Floats]:
    """Kabsch's, reweighted against outliers; and the errors. The least one, if several fit."""
    weights, felt = np.isfinite(felt).all(axis=1) * 1.0, np.nan_to_num(felt)
    for _ in range(8):
        moments = (seen.T * weights) @ felt
        left, sizes, right = np.linalg.svd(moments)
        if sizes[1] < 0.003 * sizes[0]:  # all turns were about one axis
            moments = np.outer(left[:, 0], right[0]) + 1e-6 * np.eye(3)
            left, _, right = np.linalg.svd(moments)
        rotation = left * [1, 1, np.linalg.det(left @ right)] @ right
        errors = np.linalg.norm(seen - felt @ rotation.T, axis=1)
        weights = 1 / (1 + (errors / max(2 * np.median(errors), 0.05 * usual)) ** 2)
    return rotation, errors


def _seen_turns(fix_s: Floats, fix_q: Floats, span_s: float) -> tuple[Floats, Floats]:
    """Each one's start and end, and its rotation vector."""
    picked = np.unique(fix_s // span_s, return_index=True)[1]
    fix_s, fix_q = fix_s[picked], fix_q[picked]
    turns = rotations.products(rotations.inverses(fix_q[:-1]), fix_q[1:])
    return np.column_stack((fix_s[:-1], fix_s[1:])), rotations.to_vectors(turns)


def find_mounting(
    t_s: Floats, gyro: Floats, fix_s: Floats, fix_q: Floats, search_offset: bool = True
) -> Mounting | None:
    """None if the camera saw too few turns."""
    usable = in_order(t_s, gyro)
    t_s, gyro = t_s[usable], gyro[usable]
    if len(t_s) < 2:
        return None
    inside = (fix_s >= t_s[0]) & (fix_s <= t_s[-1])
    for span_s in _SPANS_S:
        spans_s, seen = _seen_turns(fix_s[inside], fix_q[inside], span_s)
        sizes = np.linalg.norm(seen, axis=1)
        moving = np.flatnonzero(sizes > _LEAST_TURN_RAD)
        # Among many slow turns, the few large ones would be those to and from wrong fixes.
        slow = np.count_nonzero(sizes > _LEAST_TURN_RAD / 3) - len(moving)
        if len(moving) >= _FEWEST_TURNS and (len(moving) > slow / 3 or span_s == _SPANS_S[-1]):
            break
    else:
        return None
    still_s = spans_s[sizes < _STILL_RAD, 0][:_MOST_TURNS]
    if len(still_s):  # a large bias would hide a slow turn
        resting = t_s.searchsorted(still_s[:, None] + np.linspace(0, _SPANS_S[0], 20))
        bias = np.median(gyro[resting.clip(max=len(t_s) - 1)], axis=(0, 1))
        gyro = gyro - bias
    moving = moving[:: len(moving) // _MOST_TURNS + 1]
    seen, spans_s = seen[moving], spans_s[moving]
    sizes, offsets_s = np.linalg.norm(seen, axis=1), _OFFSETS_S if search_offset else np.zeros(1)
    usual, found, plain = float(np.median(sizes)), [], 1.0
    for unit, hand in product(_UNITS, (1, -1)):
        felt = _turns(t_s, reckon(t_s, hand * unit * gyro), spans_s - offsets_s[:, None, None])
        if unit == hand == 1:
            errors = np.linalg.norm(felt[len(felt) // 2] - seen, axis=1)
            plain = float(_misfit(errors, usual))
        felt_sizes = np.fmax(np.linalg.norm(felt, axis=2), 1e-12)
        scales = np.median(sizes / felt_sizes, axis=1).clip(0.2, 5)
        scales[abs(scales - 1) < _LEARNED_SCALE] = 1.0
        # Of offsets that fit alike, as in a repeated or a steady motion, the least is meant.
        misfits = _misfit(abs(scales[:, None] * felt_sizes - sizes), usual)
        best = (misfits * (1 + 0.2 * abs(offsets_s))).argmin()
        scale = float(scales[best])
        felt = _turns(t_s, reckon(t_s, hand * unit * scale * gyro), spans_s - offsets_s[best])
        rotation, errors = _rotation_between(felt, seen, usual)
        misfit = float(_misfit(errors, usual))
        found.append((unit, hand * rotation, float(offsets_s[best]), scale, misfit))
    # Turns about one or two axes cannot tell a mirror from a rotation: take the plainer of the two.
    least = min(mounting[-1] for mounting in found)
    alike = [mounting for mounting in found if mounting[-1] <= 1.5 * least + 0.002]
    return Mounting(*min(alike, key=lambda m: (np.linalg.det(m[1]) < 0, m[-1])), plain)


def _other_fault(t_s: Floats, gyro: Floats, fix_s: Floats, fix_q: Floats) -> str | None:
    """One that no mounting of the gyro can stand for."""
    readings = gyro[in_order(t_s, gyro)]
    if (readings == readings[0]).all():
        return "the gyro's readings never change, though the camera sees turns"
    meanings = {
        "are from the world to the target, not the other way": rotations.inverses(fix_q),
        "have their quaternions as x, y, z, w; w must come first": np.roll(fix_q, 1, axis=1),
    }
    for meaning, q in meanings.items():
        found = find_mounting(t_s, gyro, fix_s, q, search_offset=False)
        if found and found.plain_misfit < WORST_MISFIT / 2:
            return f"the fixes {meaning}"
    return None


def diagnose(
    t_s: Floats, gyro: Floats, fix_s: Floats, fix_q: Floats, search_offset: bool = True
) -> Fault | None:
    """What is wrong with the readings, if something else explains the fixes far better."""
    mounting = find_mounting(t_s, gyro, fix_s, fix_q, search_offset)
    if mounting is None:
        return None
    if mounting.misfit > min(WORST_MISFIT, mounting.plain_misfit / 2):
        other = mounting.plain_misfit > WORST_MISFIT and _other_fault(t_s, gyro, fix_s, fix_q)
        return Fault(Reason.SENSORS_DISAGREE, other) if other else None
    cure = "`gaugelet train attitude` makes a model that allows for it"
    if mounting.unit != 1:
        found, meant = ("degrees", "radians")[:: 1 if mounting.unit == DEGREES else -1]
        problem = (
            f"the gyro's rates are in {found} per second, but were taken as {meant} per second"
        )
        return Fault(Reason.GYRO_UNIT_WRONG, problem)
    if mounting.mirrored or mounting.turned_deg > _LEARNED_DEG:
        reason = Reason.IMU_AXES_MIRRORED if mounting.mirrored else Reason.IMU_AXES_TURNED
        return Fault(reason, f"the gyro's axes are {mounting.axes_in_words()}; {cure}")
    if mounting.scale != 1:
        problem = f"the gyro reads {1 / mounting.scale:.2f} times what the camera sees"
        return Fault(Reason.GYRO_UNIT_WRONG, f"{problem}; is its range set right?")
    if abs(mounting.offset_s) > _LEARNED_OFFSET_S:
        problem = f"the camera's clock is {mounting.offset_s:+.2f} s from the IMU's"
        return Fault(Reason.SENSORS_DISAGREE, f"{problem}; {cure}")
    return None
