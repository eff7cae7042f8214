"""An arm gauge as part of a station: its nodes' blocks in; poses, points and features out."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gaugelet.errors import InputError
from gaugelet.gauges.arm.chain import outline
from gaugelet.gauges.arm.gauge import TIP, ArmGauge
from gaugelet.gauges.arm.georeference import GEO, Georeference
from gaugelet.gauges.arm.probing import FEATURE, LABEL, FeatureSequence
from gaugelet.models.folder import load_model
from gaugelet.outputs.arm_view import ArmView
from gaugelet.outputs.messages import GaugeOutputs
from gaugelet.records import (
    Floats,
    Joints,
    Navigation,
    Reason,
    Row,
    Rows,
    Status,
    join_rows,
    status_of,
)
from gaugelet.sensors.node import NodeSettings
from gaugelet.station.kinds import ArmStation
from gaugelet.station.live import row_kinds
from gaugelet.timing.alignment import Aligned, JointAligner

_TIMES = [("sample", np.int64), ("t_s", np.float64), ("unix_s", np.float64)]


def _typed(dtype: np.dtype) -> list[tuple[str, Any]]:
    return [(name, dtype[name]) for name in dtype.names or ()]


def _joint_columns(name: str, nodes: list[NodeSettings], gauge: ArmGauge) -> list[str]:
    """Refuses a model of another arm."""
    if not all(node.joints for node in nodes):
        raise InputError(f"gauges.{name}: each of its sensors needs joints")
    slides = [joint.mm_per_count is not None for node in nodes for joint in node.joints]
    if len(slides) != gauge.joints:
        raise InputError(
            f"gauges.{name}: its sensors list {len(slides)} joints, its model {gauge.joints}"
        )
    for joint in np.flatnonzero(slides != gauge.prismatic):
        cure = "turns: take out its" if slides[joint] else "slides: set its"
        raise InputError(f"gauges.{name}: in the model, joint {joint + 1} {cure} mm_per_count")
    return [f"q{joint}_{'mm' if slide else 'deg'}" for joint, slide in enumerate(slides, 1)]


class LiveArm:
    def __init__(
        self, name: str, settings: ArmStation, nodes: list[NodeSettings], folder: Path
    ) -> None:
        model = load_model(folder / settings.model)
        # The twin answers what-if questions without disturbing the gauge's record of backlash.
        self._gauge, self._twin = ArmGauge(model), ArmGauge(model)
        self._joints = _joint_columns(name, nodes, self._gauge)
        self._nodes, self._latest = settings.sensors, np.full(self._gauge.joints, np.nan)
        leader = self._nodes.index(settings.probe.sensor or self._nodes[-1])
        counts = [len(node.joints) for node in nodes]
        self._aligner = JointAligner(counts, leader, settings.u_delay_ms / 1e3)
        self._sequence, self._touches = FeatureSequence(settings.probe), 0
        self._earth = Georeference(settings.gnss) if settings.gnss else None

        pose = [*_TIMES, *((joint, np.float64) for joint in self._joints), *_typed(TIP)]
        pose += _typed(GEO) if self._earth else []
        point = [("point", np.int64), *LABEL, *pose]
        self._types = {"poses": np.dtype(pose), "points": np.dtype(point), "features": FEATURE}
        self._rows: dict[str, list[Rows]] = {kind: [] for kind in self._types}
        columns = {kind: dtype.names or () for kind, dtype in self._types.items()}
        touches = {feature.name: feature.touches for feature in settings.probe.features}
        view = ArmView(name, self._joints, touches)
        self.outputs = GaugeOutputs(view, row_kinds(settings, folder, columns))

    def warm_up(self) -> None:
        self._gauge.warm_up()
        self._twin.warm_up()

    def add(self, sensor: str, blocks: Sequence[Any], now: float) -> None:
        for block in blocks:
            if isinstance(block, Joints):
                self._aligner.add(self._nodes.index(sensor), block, now)
            elif isinstance(block, Navigation) and self._earth:
                self._earth.add(block, now)

    def advance(self, now: float) -> None:
        if aligned := self._aligner.take(now):
            poses, stamps = self._poses(aligned), aligned.stamps
            self._rows["poses"].append(poses)
            self._latest = aligned.values[-1]
            for i in np.flatnonzero(stamps["touch"] | (stamps["missed_touches"] > 0)):
                for _ in range(stamps["missed_touches"][i]):
                    self._touch(_unseen(poses[i]))
                if stamps["touch"][i]:
                    self._touch(poses[i])

    def finish(self) -> None:
        self.advance(math.inf)

    def take_rows(self) -> dict[str, Rows]:
        taken, self._rows = self._rows, {kind: [] for kind in self._types}
        return {kind: join_rows(blocks, self._types[kind]) for kind, blocks in taken.items()}

    def sketch(self) -> dict[str, Any]:
        """The links as they now stand, from the base to the tip."""
        return {"joints": outline(self._gauge.parameters.geometry, self._latest).tolist()}

    def _poses(self, aligned: Aligned) -> Rows:
        tips = self._gauge.push(aligned.values, aligned.stamps["after_gap"])
        if len(aligned.slips):
            tips["u_mm"] = np.hypot(tips["u_mm"], self._u_timing_mm(aligned))
        tips["reason"] = np.maximum(
            tips["reason"], aligned.stamps["warned"] * Reason.ENCODER_WARNING
        )
        tips["status"] = status_of(tips["reason"])
        poses = np.empty(len(tips), self._types["poses"])
        for column, values in zip(self._joints, aligned.values.T, strict=True):
            poses[column] = values
        parts = [aligned.stamps[[name for name, _ in _TIMES]], tips]
        parts += [self._earth.locate(tips, aligned.host_s)] if self._earth else []
        for part in parts:
            for column in part.dtype.names or ():
                poses[column] = part[column]
        return poses

    def _u_timing_mm(self, aligned: Aligned) -> Floats:
        """How far the tip moves if each node's clock is off by its uncertainty."""
        trials = np.concatenate((aligned.values, *(aligned.values + aligned.slips)))
        tips = self._twin.push(trials, np.ones(len(trials), bool))
        places = np.array([tips["x_mm"], tips["y_mm"], tips["z_mm"]])
        places = places.reshape(3, -1, len(aligned.values))
        return np.sqrt(((places[:, 1:] - places[:, :1]) ** 2).sum(axis=(0, 1)))

    def _touch(self, pose: Row) -> None:
        self._touches += 1
        point = (self._touches, *self._sequence.label, *pose.item())
        self._rows["points"].append(np.array([point], self._types["points"]))
        self._rows["features"].append(self._sequence.touch(pose))


def _unseen(next_pose: Row) -> Row:
    """The row of a touch whose own sample was lost."""
    pose = next_pose.copy()
    for name in pose.dtype.names[len(_TIMES) :]:
        if name.endswith("status"):
            pose[name] = Status.INVALID
        else:
            pose[name] = Reason.TOUCH_IN_A_LOST_FRAME if name.endswith("reason") else math.nan
    return pose
