"""What passes between drivers, gauges and outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[Any]  # a structured array
Row: TypeAlias = Any  # one element of a structured array

MOST_HEADS = 4
MOST_PROFILE_POINTS = 1_000_000


class Status(IntEnum):
    OK = 0
    DEGRADED = 1
    INVALID = 2


class Verdict(IntEnum):
    """In rising order of severity, so that the maximum combines several."""

    PASS = 0
    UNDECIDED = 1
    FAIL = 2


class Reason(IntEnum):
    """Why a result is not ok. Of several reasons, the highest is reported."""

    NONE = 0
    FRAMES_LOST = 1
    SOME_SECTIONS_UNSURE = 2
    SHORT_ARC = 3
    FEW_POINTS = 4
    SEVERAL_BARS = 5
    HEAD_MISSING = 6
    HEADS_DISAGREE = 7
    NOT_SEEN_FROM_END_TO_END = 8
    OUTSIDE_THE_CALIBRATED_RANGE = 9
    HEAD_ANGLES_UNCHECKED = 10
    IMU_AXES_UNCHECKED = 11
    VERY_UNCERTAIN = 12
    NO_RECENT_FIX = 13
    SETTLING = 14
    FIX_REJECTED = 15
    ENCODER_WARNING = 16
    POINT_MISSED = 17
    POINTS_OFF_THE_SHAPE = 18
    UNLIKE_THE_TRAINING_THROWS = 19
    UNLIKE_FREE_FLIGHT = 20
    TIME_OUT_OF_ORDER = 21
    STRAY_MARKER = 22
    MARKER_LOST = 23
    INSTRUMENT_WARNING = 25
    REFERENCES_UNCHECKED = 26
    SCALE_DIFFERS = 27
    REFERENCES_DISAGREE = 28
    REFERENCE_OR_STATION_MOVED = 29
    REFERENCE_MOVED = 30
    # From here on there is no value.
    NO_BAR_IN_VIEW = 32
    TOO_FEW_POINTS = 33
    POINTS_DO_NOT_FIX_THE_SHAPE = 34
    HEADS_NOT_ALIGNED = 35
    NO_SURE_SECTION = 36
    NO_JOINT_READING = 37
    NOT_ROUND = 38
    NO_CAMERA_FIX = 39
    NO_GYRO_READING = 40
    TIME_REPEATED = 41
    TIME_RAN_BACKWARD = 42
    TIME_JUMPED = 43
    SENSORS_DISAGREE = 44
    GYRO_UNIT_WRONG = 45
    IMU_AXES_TURNED = 46
    IMU_AXES_MIRRORED = 47
    TOUCH_IN_A_LOST_FRAME = 48
    SIDE_UNKNOWN = 49
    NO_TILT = 50
    NO_HEADING = 51
    NO_GNSS_FIX = 52
    NOT_IN_FLIGHT = 53
    TRACK_LOST = 54
    NO_USABLE_TIME = 55
    NOT_ORIENTED = 61
    REFERENCES_IN_A_LINE = 62
    REFERENCES_DO_NOT_MATCH = 63
    FRAME_MIRRORED = 64
    NO_POINT_READING = 65


FIRST_INVALID_REASON = Reason.NO_BAR_IN_VIEW


def status_of(reason: Any) -> Any:
    """The Status code of a Reason code, or of each in an array."""
    return (reason > Reason.NONE) * 1 + (reason >= FIRST_INVALID_REASON)


def _words(codes: type[IntEnum]) -> NDArray[np.str_]:
    names = {int(code): code.name for code in codes if code.name != "NONE"}
    return np.array([names.get(i, "").lower().replace("_", " ") for i in range(max(names) + 1)])


WORDS = {"status": _words(Status), "reason": _words(Reason), "verdict": _words(Verdict)}
WORDS |= {"geo_status": WORDS["status"], "geo_reason": WORDS["reason"]}


@cache
def _worded(coded: np.dtype) -> tuple[np.dtype, np.dtype, np.dtype]:
    """The type with words; and views of both types in which neighbouring numbers are one field."""
    names = coded.names or ()
    worded = np.dtype(
        [(name, WORDS[name].dtype if name in WORDS else coded[name]) for name in names]
    )
    runs: list[list[int]] = []  # offset in each type, and size
    for name in names:
        if name not in WORDS:
            source, target = (dtype.fields[name][1] for dtype in (coded, worded))  # type: ignore[index]
            if runs and (source, target) == (runs[-1][0] + runs[-1][2], runs[-1][1] + runs[-1][2]):
                runs[-1][2] += coded[name].itemsize
            else:
                runs.append([source, target, coded[name].itemsize])
    layout: Any = {
        "names": [str(run[0]) for run in runs],
        "formats": [f"V{run[2]}" for run in runs],
    }
    source_view, target_view = (
        np.dtype(layout | {"offsets": [run[side] for run in runs], "itemsize": dtype.itemsize})
        for side, dtype in enumerate((coded, worded))
    )
    return worded, source_view, target_view


def with_text(rows: Rows) -> Rows:
    """The same rows with words in place of their status, reason and verdict codes."""
    dtype, source_view, target_view = _worded(rows.dtype)
    worded = np.zeros(rows.shape, dtype)
    worded.view(target_view)[...] = rows.view(source_view)
    for name in WORDS.keys() & set(dtype.names or ()):
        codes, words = rows[name], WORDS[name]
        if words[0]:
            worded[name] = words[0]
        unusual = np.nonzero(np.atleast_1d(codes))
        np.atleast_1d(worded[name])[unusual] = words[np.atleast_1d(codes)[unusual]]
    return worded


def raw(rows: Rows) -> Rows:
    """The rows as plain bytes, which NumPy copies far faster than field by field."""
    return rows.view(f"V{rows.itemsize}")


def join_rows(blocks: Sequence[Rows], dtype: np.dtype) -> Rows:
    blocks = [block for block in blocks if len(block)]
    if len(blocks) == 1:
        return blocks[0]
    return np.concatenate([*map(raw, blocks)]).view(dtype) if blocks else np.zeros(0, dtype)


STAMP = np.dtype(
    [
        ("profile", np.int64),  # the sensor's frame number, or the profile's place in a file
        ("t_s", np.float64),  # on the sensor's clock
        ("unix_s", np.float64),  # on the station's wall clock, when the bytes arrived
        ("y_mm", np.float64),  # travel along the bar
        ("after_gap", np.bool_),  # frames were lost just before this one
    ],
    align=True,
)


def plain_stamps(count: int, first: int = 0) -> Rows:
    """Stamps for profiles that are only numbered."""
    stamps = np.zeros(count, STAMP)
    stamps["profile"] = np.arange(first, first + count)
    stamps["t_s"] = stamps["unix_s"] = stamps["y_mm"] = np.nan
    return stamps


@dataclass(frozen=True, slots=True)
class Profiles:
    """A block of laser profiles, shaped (sections, heads, points). NaN is no return.

    `x_mm` has a single section where all share it. A driver's blocks have a single head.
    """

    x_mm: Floats
    z_mm: Floats
    stamps: Rows

    def __len__(self) -> int:
        return len(self.z_mm)

    def __getitem__(self, sections: slice) -> "Profiles":
        x_mm = self.x_mm if len(self.x_mm) == 1 else self.x_mm[sections]
        return Profiles(x_mm, self.z_mm[sections], self.stamps[sections])

    def copy(self) -> "Profiles":
        return Profiles(self.x_mm.copy(), self.z_mm.copy(), self.stamps.copy())


def join_profiles(blocks: Sequence[Profiles]) -> Profiles:
    """One block after another, the narrower ones padded with no-returns."""
    blocks = [block for block in blocks if len(block)] or blocks[:1]
    if len(blocks) == 1:
        return blocks[0]
    stamps = join_rows([block.stamps for block in blocks], STAMP)
    shared = blocks[0].x_mm
    if all(len(block.x_mm) == 1 and np.array_equal(block.x_mm, shared) for block in blocks):
        return Profiles(shared, np.concatenate([block.z_mm for block in blocks]), stamps)
    shape = (len(stamps), blocks[0].z_mm.shape[1], max(block.z_mm.shape[2] for block in blocks))
    x_mm, z_mm = np.full(shape, np.nan), np.full(shape, np.nan)
    start = 0
    for block in blocks:
        place = np.s_[start : start + len(block), :, : block.z_mm.shape[2]]
        x_mm[place], z_mm[place] = block.x_mm, block.z_mm
        start += len(block)
    return Profiles(x_mm, z_mm, stamps)


JOINT_STAMP = np.dtype(
    [
        ("sample", np.int64),  # the node's sequence number
        ("t_s", np.float64),  # on the node's clock
        ("unix_s", np.float64),  # on the station's wall clock
        ("missed_touches", np.int64),  # of the probe, in frames lost just before this one
        ("touch", np.bool_),  # the probe touched at this sample
        ("warned", np.bool_),  # an encoder raised its warning
        ("after_gap", np.bool_),
    ],
    align=True,
)


@dataclass(frozen=True, slots=True)
class Joints:
    """A block of one node's joint readings, shaped (samples, joints). NaN is no reading."""

    values: Floats  # degrees or mm
    stamps: Rows
    cycles: Floats  # per joint, the travel after which its encoder repeats
    period_s: float
    restarted: bool  # the node's clock has nothing to do with that of earlier blocks


@dataclass(frozen=True, slots=True)
class Navigation:
    """What a GNSS receiver or compass last said of one quantity. NaN: it says it does not know."""

    quantity: Literal["fix", "heading", "tilt"]
    # fix: latitude°, longitude°, altitude m, geoid separation m, GGA quality, HDOP
    # heading: degrees from true north; tilt: pitch°, roll°
    values: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class SensorHealth:
    name: str
    problem: str  # empty while all is well
    frames: int
    lost_frames: int
    skipped_bytes: int
