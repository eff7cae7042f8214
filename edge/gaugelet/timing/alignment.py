"""The joints of several free-running nodes at the instants of one of them."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gaugelet.records import Floats, Joints, Rows
from gaugelet.timing.clock import DeviceClock
from gaugelet.timing.counters import shortest_step
from gaugelet.timing.matching import PATIENCE_S

_KEPT_S = 5.0  # of a follower's samples, for a leader whose own arrive late


@dataclass(frozen=True, slots=True)
class HeldJoints(Joints):
    held_s: float  # how long the driver held the last sample, which is no delay of the link's


@dataclass(frozen=True, slots=True)
class Aligned:
    values: Floats  # (samples, joints); NaN where a node has no sample on both sides
    stamps: Rows  # the leader's, with `unix_s` moved from arrival to sampling
    host_s: Floats
    slips: Floats  # (followers, samples, joints): the travel within each one's timing uncertainty


class _Follower:
    """A node's recent samples. Each row holds the step that led to it from the row before."""

    def __init__(self, joints: int) -> None:
        columns = [("host_s", float), ("u_s", float), ("warned", bool)]
        vectors = [(name, float, (joints,)) for name in ("value", "step", "speed")]
        self._rows = np.zeros(1, [*columns, *vectors])
        self._rows["host_s"], self._rows["value"], self._rows["step"] = -1e18, np.nan, np.nan

    @property
    def latest_s(self) -> float:
        return self._rows["host_s"][-1]

    def add(self, block: Joints, host_s: Floats, u_s: float) -> None:
        rows = np.zeros(len(host_s), self._rows.dtype)
        # A better fit of the clock may move time back a little.
        rows["host_s"], rows["u_s"] = np.maximum(host_s, self.latest_s), u_s
        rows["value"], rows["warned"] = block.values, block.stamps["warned"]
        before = np.concatenate((self._rows["value"][-1:], block.values[:-1]))
        before[block.stamps["after_gap"]] = np.nan
        with np.errstate(invalid="ignore"):
            rows["step"] = shortest_step(block.values - before, block.cycles)
        rows["speed"] = rows["step"] / block.period_s
        old = max(int(self._rows["host_s"].searchsorted(host_s[0] - _KEPT_S)) - 1, 0)
        kept = self._rows[old:]
        self._rows = np.frombuffer(kept.tobytes() + rows.tobytes(), rows.dtype)

    def at(self, host_s: Floats) -> tuple[Floats, Rows]:
        """The values at these times, and the rows that follow them."""
        times = self._rows["host_s"]
        after = times.searchsorted(host_s, "right")
        inside = (after > 0) & (after < len(times))
        after = np.minimum(after, len(times) - 1)
        rows, share = self._rows[after], np.full(len(host_s), np.nan)
        np.divide(rows["host_s"] - host_s, rows["host_s"] - times[after - 1], share, where=inside)
        return rows["value"] - share[:, None] * rows["step"], rows


class JointAligner:
    """The leader's samples are never interpolated, so a probe's touch keeps its instant."""

    def __init__(self, joints: Sequence[int], leader: int, u_delay_s: float) -> None:
        """`joints` per node. `u_delay_s` is the doubt about how the nodes' least delays differ."""
        ends = np.cumsum(joints).tolist()
        self._columns = list(map(slice, [0, *ends], ends))
        self._leader, self._u_delay_s = leader, u_delay_s
        self._clocks = [DeviceClock() for _ in joints]
        self._followers = {node: _Follower(n) for node, n in enumerate(joints) if node != leader}
        self._waiting: deque[tuple[float, Floats, Rows, Floats]] = deque()

    def add(self, node: int, block: Joints, now: float) -> None:
        if block.restarted:
            self._clocks[node] = DeviceClock()
        clock = self._clocks[node]
        held_s = block.held_s if isinstance(block, HeldJoints) else 0.0
        clock.observe(block.stamps["t_s"], block.period_s, now - held_s)
        host_s = clock.host_s(block.stamps["t_s"])
        if self._followers and not clock.caught_up:
            block = replace(block, values=np.full_like(block.values, np.nan))
        if node == self._leader:
            stamps = block.stamps.copy()
            stamps["unix_s"] -= now - host_s
            self._waiting.append((now, block.values, stamps, host_s))
        else:
            self._followers[node].add(block, host_s, clock.u_s)

    def take(self, now: float = math.inf) -> Aligned | None:
        """The samples that every node has passed, or that have waited long enough."""
        passed_s = min((node.latest_s for node in self._followers.values()), default=math.inf)
        ready = []
        while self._waiting:
            arrival, *parts = self._waiting[0]
            overdue = arrival <= now - PATIENCE_S
            count = len(parts[2]) if overdue else int(parts[2].searchsorted(passed_s))
            if count:
                ready.append([part[:count] for part in parts])
            if count < len(parts[2]):
                self._waiting[0] = arrival, parts[0][count:], parts[1][count:], parts[2][count:]
                break
            self._waiting.popleft()
        return self._aligned(*map(np.concatenate, zip(*ready, strict=True))) if ready else None

    def _aligned(self, own: Floats, stamps: Rows, host_s: Floats) -> Aligned:
        values = np.empty((len(own), self._columns[-1].stop))
        values[:, self._columns[self._leader]] = own
        slips = np.zeros((len(self._followers), *values.shape))
        u_shared_s = math.hypot(self._u_delay_s, self._clocks[self._leader].u_s)
        for slip, (node, follower) in zip(slips, self._followers.items(), strict=True):
            values[:, self._columns[node]], rows = follower.at(host_s)
            u_s = np.hypot(rows["u_s"], u_shared_s)
            slip[:, self._columns[node]] = rows["speed"] * u_s[:, None]
            stamps["warned"] |= rows["warned"]
        return Aligned(values, stamps, host_s, slips)
