import numpy as np
import pytest

from gaugelet.records import JOINT_STAMP, Joints
from gaugelet.timing.alignment import JointAligner
from gaugelet.timing.clock import DeviceClock
from tests.support.arrivals import clock_errors_s, varying_s

PERIOD_S, SPEED = 0.005, 200.0


@pytest.mark.parametrize("drift", [0, 1e-4, -1e-4, 0.01, -0.01])
def test_the_clock_fit_ignores_bursts_and_stalls(drift):
    rng, clock = np.random.default_rng(0), DeviceClock()
    true_s = 1000 + np.arange(8000) * PERIOD_S * (1 + drift)
    device_s = 7 + np.arange(8000) * PERIOD_S
    bursts = np.ceil(true_s / 0.016) * 0.016
    bursts = np.where(true_s % 5 > 4.4, np.ceil(true_s / 5) * 5 + 0.3 * 0.016, bursts)
    errors = []
    for arrival in np.unique(bursts):
        these = bursts == arrival
        clock.observe(device_s[these], PERIOD_S, arrival + rng.exponential(3e-4))
        errors.append(abs(clock.host_s(device_s[these]) - true_s[these]).max())
    assert max(errors[300:]) < 0.0012
    assert errors[-1] < clock.u_s < 0.003


@pytest.mark.parametrize(
    ("link", "settled_s"),
    [
        ({"timer_s": 1e-3, "stalls": True}, 5),
        ({"burst_s": 0.01613, "drift": -1e-4}, 20),
        ({"stalls": True}, 45),  # in step: the arrivals show the drift only every 20 s
        ({"drift": -1e-4}, 45),
        ({"rate_hz": 250}, 85),
        ({"wander": 1e-4, "drift": 0.005, "burst_s": 0}, 5),  # an RC oscillator that warms up
    ],
)
def test_the_clock_varies_by_under_half_a_millisecond(link, settled_s):
    t_s, errors_s, u_s = clock_errors_s(130, **link)
    assert varying_s(t_s, errors_s, settled_s) < 5e-4
    assert np.sqrt(np.mean((errors_s / u_s)[t_s > 1] ** 2)) < 2


def test_the_clock_follows_a_lasting_change_of_delay():
    clock = DeviceClock()
    for t_s in np.arange(0, 200, 0.05):
        clock.observe([t_s], 0.05, t_s + 0.02 * (t_s > 150))
    assert clock.host_s(200.0) == pytest.approx(200.02, abs=1e-4)


def block(true_s, offset_s, restarted=False, after_gap=False):
    """A joint that turns steadily through its encoder's zero."""
    stamps = np.zeros(len(true_s), JOINT_STAMP)
    stamps["t_s"], stamps["after_gap"][0] = true_s + offset_s, after_gap
    values = (SPEED * true_s[:, None] + 180) % 360 - 180
    return Joints(values, stamps, np.array([360.0]), PERIOD_S, restarted)


def aligned(lost=(), restart_at=None, count=500):
    aligner, taken = JointAligner([1, 1], leader=1, u_delay_s=0.0), []
    for i in range(count):
        now = np.array([i * PERIOD_S])
        aligner.add(1, block(now, 50), now[0])
        taken.append(aligner.take(now[0]))
        if i not in lost:
            offset_s = -3 if restart_at is None or i < restart_at else -9
            own = block(now + 0.002, offset_s, i == restart_at, i - 1 in lost)
            aligner.add(0, own, now[0] + 0.002)
    taken.append(aligner.take())
    return np.concatenate([part.values for part in taken if part])


def test_nodes_agree_across_the_wrap():
    values = aligned()
    assert np.ptp(values[60:, 1]) > 355
    np.testing.assert_allclose((values[60:, 0] - values[60:, 1] + 180) % 360, 180, atol=1e-6)


@pytest.mark.parametrize("restart_at", [None, 300])
def test_a_gap_is_never_bridged(restart_at):
    values = aligned(lost={100, *range(200, 300)}, restart_at=restart_at)
    missing = 60 + np.flatnonzero(np.isnan(values[60:, 0]))
    assert missing[:103].tolist() == [100, 101, *range(200, 301)]
    assert len(missing) == pytest.approx(153 if restart_at else 103, abs=bool(restart_at))
    np.testing.assert_allclose(values[360:, 0], values[360:, 1], atol=1e-6)


def test_a_backlog_from_before_the_start_is_not_taken_for_the_present():
    aligner = JointAligner([1, 1], leader=0, u_delay_s=0.0)
    for now in np.arange(100)[:, None] * PERIOD_S:
        aligner.add(1, block(now, 0), now[0])
        if now == 80 * PERIOD_S:
            aligner.add(0, block(now - 20, 0), now[0])
    assert np.isnan(aligner.take().values[:, 0]).all()


def test_a_silent_node_holds_rows_back_only_briefly():
    aligner = JointAligner([1, 1], leader=0, u_delay_s=0.0)
    aligner.add(0, block(np.array([0.0]), 0), 0.0)
    aligner.take(0.9)
    aligner.add(0, block(np.array([1.0]), 0), 1.0)
    assert aligner.take(1.1) is None
    assert np.isnan(aligner.take(1.3).values).tolist() == [[False, True]]
