"""What every gauge promises. A new gauge adds its cases to CASES."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pytest
from numba.core import event

import gaugelet_models
from gaugelet import (
    ArmGauge,
    AttitudeGauge,
    BarGauge,
    BarSettings,
    BarTolerance,
    Status,
    load_model,
)
from gaugelet_sim.arm.board import hole_board
from gaugelet_sim.arm.rig import Rig
from gaugelet_sim.bar.optics import Profiler
from gaugelet_sim.bar.shapes import Bar
from tests.gauges.throw.contract_case import throw_case
from tests.gauges.tracker.contract_case import tracker_case
from tests.support.arms import tips_of
from tests.support.attitudes import errors_deg, waved
from tests.support.bars import as_block, mastered_ring, scanned


@dataclass
class Case:
    make: Callable
    gaps: np.ndarray  # a flag for each sample
    feed: Callable  # (gauge, slice of samples, their gap flags) -> rows
    finish: Callable  # gauge -> last rows, summaries
    covered: Callable  # rows -> whether each one's 95% interval holds the truth


def bar_case(heads=1, method="default"):
    alone = [Profiler(supports=method == "default")], None
    ring, model = mastered_ring(heads) if heads > 1 else alone
    bars = [Bar(length_mm=120, tilt_deg=1), Bar(length_mm=2), Bar(length_mm=140, bow_mm=0.2)]
    settings = BarSettings(method=method, tolerance=BarTolerance(max_diameter_mm=20.01))
    profiles = as_block(*scanned(bars, ring, 0.5))

    def feed(gauge, part, gaps):
        block = profiles[part].copy()
        block.stamps["after_gap"] = gaps
        return gauge.feed(block)

    return Case(
        lambda: BarGauge(settings, model),
        np.zeros(len(profiles), bool),
        feed,
        lambda gauge: (gauge.finish(), gauge.take_bars()),
        lambda rows: abs(rows["diameter_mm"] - 20) <= 1.96 * rows["u_diameter_mm"],
    )


def arm_case():
    model, (readings, holes) = load_model(gaugelet_models.folder("arm")), hole_board(Rig(), seed=3)
    return Case(
        lambda: ArmGauge(model),
        np.zeros(len(readings), bool),
        lambda gauge, part, gaps: gauge.push(readings[part], gaps),
        lambda gauge: (gauge.push(readings[:0]),) * 2,
        # 95% of errors that are alike in three dimensions lie within 1.61 times their RMS.
        lambda rows: np.linalg.norm(tips_of(rows) - holes, axis=1) <= 1.61 * rows["u_mm"],
    )


def attitude_case():
    recording, settled = waved(seconds=100), 1500

    def feed(gauge, part, gaps, start=settled):
        t_s, gyro = recording.t_s[start:][part], recording.gyro_rad_s[start:][part]
        come = np.isin(recording.fix_s, t_s)
        gauge.add_fixes(recording.fix_s[come], recording.fix_q[come])
        return gauge.push(t_s, gyro, gaps)

    def make():
        feed(gauge := AttitudeGauge(), slice(settled), None, start=0)
        return gauge

    return Case(
        make,
        np.zeros(len(recording.t_s) - settled, bool),
        feed,
        lambda gauge: (gauge.push([], []),) * 2,
        lambda rows: errors_deg(rows, recording.truth[settled:]) <= 1.61 * rows["u_deg"],
    )


CASES = {
    "bar": bar_case,
    "bar, four heads": lambda: bar_case(4),
    "bar, paper": lambda: bar_case(method="paper"),
    "arm": arm_case,
    "throw": lambda: throw_case(Case),
    "throw, network": lambda: throw_case(Case, "network"),
    "throw, paper": lambda: throw_case(Case, "paper"),
    "attitude": attitude_case,
    "tracker": lambda: Case(**tracker_case()),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return CASES[request.param]()


def run(case, gauge=None, sizes=(10**6,), start=0):
    gauge, rows = gauge or case.make(), []
    for size in itertools.cycle(sizes):
        part = slice(start, start := start + size)
        rows.append(case.feed(gauge, part, case.gaps[part]))
        if start >= len(case.gaps):
            break
    last, summaries = case.finish(gauge)
    return np.concatenate([*rows, last]), summaries


def assert_same(found, expected):
    for rows, expected_rows in zip(found, expected, strict=True):
        for name in rows.dtype.names:
            np.testing.assert_allclose(rows[name], expected_rows[name], 1e-9, 1e-12, err_msg=name)


@pytest.mark.parametrize("sizes", [(1,), (3, 0, 50), (247,)])
def test_block_size_does_not_change_results(case, sizes):
    assert_same(run(case, sizes=sizes), run(case))


@pytest.mark.parametrize("cut", [4, 100, 248, 300])
def test_a_restored_snapshot_continues_as_an_unbroken_run(case, cut):
    first, second = case.make(), case.make()
    before = case.feed(first, slice(cut), case.gaps[:cut])
    assert second.restore(first.snapshot())
    after, summaries = run(case, second, start=cut)
    assert_same((np.concatenate([before, after]), summaries), run(case))


def test_another_builds_snapshot_is_not_taken(case, monkeypatch):
    snapshot = case.make().snapshot()
    monkeypatch.setattr("gaugelet.gauges.snapshots.build_name", lambda: "another")
    assert not case.make().restore(snapshot)


def test_a_gap_shows_in_the_status(case):
    rows, _ = run(replace(case, gaps=np.arange(len(case.gaps)) == 50))
    assert rows["status"][49:52].tolist() == [Status.OK, Status.DEGRADED, Status.OK]


def test_nothing_compiles_after_warm_up(case):
    gauge = case.make()
    gauge.warm_up()
    with event.install_recorder("numba:compiler_lock") as recorder:
        run(case, gauge, (1, 7))
    assert not recorder.buffer


def test_the_interval_holds_the_truth(case):
    rows, _ = run(case)
    share = case.covered(rows)[rows["status"] == Status.OK].mean()
    assert 0.90 <= share <= 0.99
