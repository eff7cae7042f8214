import struct

import numpy as np
import pytest

from gaugelet.timing.alignment import JointAligner
from gaugelet_sim.devices.imus import emulated_imu
from gaugelet_sim.devices.node import Channel, frame
from tests.support.imus import RECORDINGS, decoded, new_driver, recording
from tests.support.nodes import TURN

K = np.arange(200)


def through_imu(gyro, lost=(), accel=None, **keys):
    """Frame by frame, which must agree with one read. Times count from the first sample."""
    accel = np.ones_like(gyro) if accel is None else accel
    device = emulated_imu("vectornav", lambda numbers: (gyro[numbers], accel[numbers]))
    frames = [device.sent_by(k / 100) for k in range(len(gyro))]
    frames = [sent for k, sent in enumerate(frames) if k not in lost]
    singly = decoded(new_driver("vectornav", **keys), *frames)
    for name, column in vars(decoded(new_driver("vectornav", **keys), b"".join(frames))).items():
        np.testing.assert_allclose(getattr(singly, name), column, atol=1e-9)
    singly.t_s -= 12
    return singly


def through_node(counts, touch=None, flags=0, lost=(), joint=(), **keys):
    frames = [
        frame([Channel(round(count) % TURN, flags)], k, 5000 * k, probe=3 * (k == touch))
        for k, count in enumerate(counts)
        if k not in lost
    ]
    results = []
    for pieces in (frames, [b"".join(frames)]):
        driver = new_driver("node", joints=[dict(joint)], **keys)
        blocks = [block for piece in pieces for block in driver.on_data(piece, 0.0)]
        blocks += driver.flush(0.0)
        results.append(
            [np.concatenate([getattr(b, n) for b in blocks]) for n in ("values", "stamps")]
        )
    np.testing.assert_allclose(results[0][0], results[1][0], atol=1e-9)
    assert results[0][1].tolist() == results[1][1].tolist()
    return results[0][0][:, 0] * TURN / 360, results[0][1]


def test_an_imus_spikes_go_from_the_chosen_channels_and_a_step_stays():
    clean = np.sin(K / 20)[:, None] + (K > 150)[:, None] * [3.0, 3, 3]
    gyro = clean + 5 * np.isin(K, [0, 50, 90, 91, 199])[:, None]
    samples = through_imu(gyro, despike=True, despike_channels=["gx", "gz"])
    np.testing.assert_allclose(samples.t_s, K / 100, atol=1e-9)
    np.testing.assert_allclose(samples.gyro_rad_s[:, ::2], clean[:, ::2], atol=0.13)
    np.testing.assert_allclose(samples.gyro_rad_s[:, 1], gyro[:, 1], atol=1e-6)
    np.testing.assert_allclose(through_imu(gyro).gyro_rad_s, gyro, atol=1e-6)


def test_frames_without_a_checksum_are_despiked_unasked_and_the_delay_is_stated():
    frames = [struct.pack("<BB9h", 0x55, 0x61, *[9 + 4096 * (k == 20)] * 9) for k in range(40)]
    driver, raw = (new_driver("witmotion", frame_bytes=20, despike=d) for d in (None, False))
    assert (
        np.ptp(decoded(driver, *frames).gyro_rad_s)
        < 1e-9
        < np.ptp(decoded(raw, *frames).gyro_rad_s)
    )
    assert (driver.note, raw.note) == (
        "readings are delayed by 3 samples (30 ms) for despiking",
        "",
    )


@pytest.mark.parametrize("keys", [{"despike": True}, {"resample_hz": 30}, {"resample_hz": 70}])
def test_the_stated_delay_is_the_longest(keys):
    device = emulated_imu("xsens", lambda numbers: np.zeros((2, len(numbers), 3)))
    driver, delays_ms = new_driver("xsens", **keys), []
    for k in range(300):
        for block in driver.on_data(device.sent_by(k / 100), 0.0):
            assert block.t_s[-1] + block.held_s == pytest.approx(12 + k / 100)
            delays_ms.append(1e3 * (12 + k / 100 - block.t_s[0]))
    stated_ms = float(driver.note.split(" ms")[0].replace("(", " ").split()[-1])
    assert 0.8 * stated_ms < max(delays_ms) < stated_ms + 0.01


@pytest.mark.parametrize("name", RECORDINGS)
def test_real_motion_is_no_spike(name, shared_data):
    gyro, accel = recording(name)
    device = emulated_imu("vectornav", lambda numbers: (gyro[numbers], accel[numbers]))
    samples = decoded(new_driver("vectornav", despike=True), device.sent_by(len(gyro) / 100 - 0.01))
    changes_deg = np.degrees(abs(samples.gyro_rad_s - gyro)) / 100
    assert changes_deg.max() < 1e-4
    np.testing.assert_allclose(samples.accel_m_s2, accel, atol=1e-4)


def test_a_lower_rate_keeps_the_turn_and_does_not_alias():
    gyro = (K / 100 + np.cos(np.pi * K / 2))[:, None] * [1.0, 1, 1]  # a ramp, and 25 Hz
    samples = through_imu(gyro, resample_hz=25)
    np.testing.assert_allclose(samples.t_s, np.arange(1, 50) / 25, atol=1e-9)
    np.testing.assert_allclose(samples.gyro_rad_s[:, 0], samples.t_s, atol=1e-6)


def test_a_higher_rate_interpolates_but_not_across_a_gap_or_a_nan():
    gyro = np.random.default_rng(0).normal(size=(200, 3))
    gyro[150] = np.nan
    samples = through_imu(gyro, lost=[100], resample_hz=250)
    expected_s = np.array([t for t in np.arange(498) / 250 if not 0.99 < t < 1.01])
    np.testing.assert_allclose(samples.t_s, expected_s, atol=1e-9)
    expected = np.interp(expected_s, K / 100, gyro[:, 0])
    np.testing.assert_allclose(samples.gyro_rad_s[:, 0], expected, atol=1e-6)
    assert samples.t_s[samples.after_gap] == pytest.approx([1.012])


@pytest.mark.parametrize("start", [5000, TURN // 2 - 100, TURN // 4 - 100])
@pytest.mark.parametrize("error", [64, 4096, TURN // 2])
def test_a_flipped_bit_of_an_unchecked_encoder_is_no_reading(start, error):
    path = start + 2 * K
    counts = path + error * np.isin(K, [30, 50, 120])
    found, stamps = through_node(counts)
    assert np.isnan(found).nonzero()[0].tolist() == [30, 50, 120]
    assert np.nanmax(abs((found - path + 9) % TURN - 9)) < 1e-6
    assert stamps["sample"].tolist() == K.tolist()


def test_a_small_spike_in_fast_motion_is_found():
    found, _ = through_node(40_000 + 30_000 * np.sin(K / 40) + 128 * (K == 125))
    assert np.isnan(found).nonzero()[0].tolist() == [125]


def test_despiking_follows_the_checksum_unless_told():
    counts = 5000 + 900 * (K == 50)
    cases = [({"flags": 4}, 0), ({"flags": 4, "despike": True}, 1), ({"despike": False}, 0)]
    cases += [({"despike": False, "joint": {"despike": True}}, 1)]
    for keys, spikes in cases:
        assert np.isnan(through_node(counts, **keys)[0]).sum() == spikes


@pytest.mark.parametrize(
    "path",
    [
        400 * abs(K - 100),
        400 * np.maximum(100 - K, 0),
        400 * np.maximum(100 - K, 0) - 60 * (K == 100),
        100 * (K == 100),
        3000 * np.sin(K / 2),
        TURN // 2 - 5000 - (K % 5 == 0),
    ],
    ids=["tap", "stop", "overshoot", "jolt", "shaking", "trembling across the wrap"],
)
def test_a_touch_and_the_motion_around_it_stay(path):
    found, stamps = through_node(5000 + path, touch=100)
    np.testing.assert_allclose((found - np.round(5000 + path) + 9) % TURN, 9, atol=1e-6)
    assert stamps["t_s"][stamps["touch"]].tolist() == [0.5]


def test_a_spike_at_a_touch_is_no_point():
    assert np.isnan(through_node(5000 + 4096 * (K == 100), touch=100)[0][100])


@pytest.mark.parametrize("rate_hz", [30, 200, 500])
def test_resampled_joints_cross_the_wrap_and_keep_a_touch_at_its_instant(rate_hz):
    found, stamps = through_node(TURN // 2 + 70 * (K - 90.5), 101, lost=[40], resample_hz=rate_hz)
    t_s, grid_s = stamps["t_s"], np.arange(0.995 * rate_hz + 0.01) / rate_hz
    np.testing.assert_allclose((found - 70 * (200 * t_s - 90.5)) % TURN, TURN // 2)
    np.testing.assert_allclose(t_s, np.union1d(grid_s[abs(grid_s - 0.2) > 0.0049], [0.505]))
    assert t_s[stamps["touch"]].tolist() == [0.505] and stamps["after_gap"].sum() == 1


def test_a_despiked_node_stays_aligned_with_one_that_is_not():
    drivers = [new_driver("node", joints=[{}], despike=despike) for despike in (True, False)]
    aligner, rows = JointAligner([1, 1], leader=0, u_delay_s=0.0), []
    for k in range(200):
        for node, driver in enumerate(drivers):
            for block in driver.on_data(frame([Channel(9 + 100 * k)], k, 5000 * k), k / 200):
                aligner.add(node, block, k / 200)
        rows.append(aligner.take(k / 200))
    for row in filter(None, rows[100:]):
        np.testing.assert_allclose(row.values[:, 0], row.values[:, 1], atol=1e-6)
        np.testing.assert_allclose(row.stamps["unix_s"], row.stamps["t_s"], atol=1e-9)
    assert rows[-1]
