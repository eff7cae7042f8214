"""Result rows, a tile at a time: worked out side by side on the stack, then copied out."""

import math

import numpy as np

from gaugelet.gauges.attitude import track as tracks
from gaugelet.gauges.attitude.doubt import square_error, unchecked_reason
from gaugelet.gauges.attitude.track import attitude, put, triple, turn_ahead
from gaugelet.kernels.jit import fusing_kernel, kernel
from gaugelet.kernels.rotations import from_small_vector, product, to_angles
from gaugelet.kernels.scratch import scratch
from gaugelet.kernels.small_algebra import dot, higher, mix
from gaugelet.records import FIRST_INVALID_REASON, Floats, Reason, Row, Rows

VALUES = ("qw", "qx", "qy", "qz", "azimuth_deg", "pitch_deg", "roll_deg", "u_deg")
ROW = np.dtype(
    [
        *((name, np.float64) for name in ("t_s", *VALUES)),
        ("status", np.uint8),
        ("reason", np.uint8),
    ],
    align=True,
)

# A tile's quantities. The quaternion comes first.
SQUARE_ERROR, REASON = 4, 5

VERY_UNCERTAIN_DEG, _USELESS_DEG = 2.0, 30.0
MISSED_FIXES, LEAST_WAIT_S = 3.5, 2.5  # after which the last fix is not recent


@kernel
def write_invalid(row: Row, reason: int) -> None:
    row["qw"] = row["qx"] = row["qy"] = row["qz"] = row["u_deg"] = math.nan
    row["azimuth_deg"] = row["pitch_deg"] = row["roll_deg"] = math.nan
    row["status"], row["reason"] = 2, reason


@fusing_kernel
def write_rows(tile: Floats, rows: Rows) -> None:
    """All but the time."""
    derived = scratch((4, 128), np.float64)
    for i in range(len(rows)):
        put(derived, 0, i, to_angles((tile[0, i], tile[1, i], tile[2, i], tile[3, i])))
        derived[3, i] = math.degrees(math.sqrt(tile[SQUARE_ERROR, i]))
    for i in range(len(rows)):
        row, reason, u_deg = rows[i], int(tile[REASON, i]), derived[3, i]
        if not u_deg < VERY_UNCERTAIN_DEG:
            vague = Reason.VERY_UNCERTAIN if u_deg < _USELESS_DEG else Reason.NO_CAMERA_FIX
            reason = max(reason, vague.value)
        if reason >= FIRST_INVALID_REASON.value:
            write_invalid(row, reason)
            continue
        row["qw"], row["qx"], row["qy"], row["qz"] = tile[0, i], tile[1, i], tile[2, i], tile[3, i]
        row["azimuth_deg"], row["pitch_deg"], row["roll_deg"] = triple(derived, 0, i)
        row["u_deg"], row["status"], row["reason"] = u_deg, reason > 0, reason


@fusing_kernel
def describe(
    state: Row, node: Row, track: Floats, first: int, back: int, least: int, rows: Rows
) -> None:
    """Rows for the samples from `first` on, each from the sample `back` before its own."""
    tile = scratch((6, 128), np.float64)
    form, anchor_s = state["form"], track[tracks.TIME, node["sample"]]
    standing, shifted = float(max(node["standing"], least)), 1.0 - state["at_samples"]
    stale_s = state["fix_s"] + max(MISSED_FIXES * state["interval_s"], LEAST_WAIT_S)
    for i in range(len(rows)):
        sample = first + i - back
        t_s, sample_s = (
            track[tracks.TIME, np.uint64(first + i)],
            track[tracks.TIME, np.uint64(sample)],
        )
        offset_s = node["offset_s"] + node["drift"] * (t_s - anchor_s)
        ahead_s = (t_s - sample_s) - shifted * offset_s
        turn, change = (
            triple(track, tracks.TURN, sample),
            triple(track, tracks.ACCELERATION, sample),
        )
        before = triple(track, tracks.ACCELERATION, max(first - back, 1) - 1 + i)
        foreseen = mix(state["foresight"][0], change, state["foresight"][1], before)
        ahead = turn_ahead(track, sample, ahead_s, node["shape_s2"])
        put(tile, 0, i, mix(1.0, ahead, ahead_s * ahead_s, foreseen))
        square = square_error(form, sample_s - anchor_s, turn, triple(track, tracks.RATE, sample))
        square += 3 * state["gyro_factor"] * track[tracks.GYRO_NOISE, np.uint64(sample)]
        square += 3 * track[tracks.GAP_NOISE, np.uint64(sample)] + node["steady"]
        shaking = (dot(change, change) + dot(before, before)) / 2
        square += ahead_s**4 * (state["shortfall"][0] + shaking * state["shortfall"][1])
        reason = unchecked_reason(state, turn, square)
        reason = float(Reason.NO_RECENT_FIX.value) if t_s > stale_s else reason
        tile[SQUARE_ERROR, i], tile[REASON, i] = square, higher(reason, standing)
        tile[3, i] = t_s + (1 - shifted) * offset_s
    for i in range(len(rows)):
        rows[i]["t_s"] = tile[3, i]
    for i in range(len(rows)):
        q = product(attitude(track, first + i - back), from_small_vector(triple(tile, 0, i)))
        tile[0, i], tile[1, i], tile[2, i], tile[3, i] = q
    write_rows(tile, rows)
