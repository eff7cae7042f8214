"""Emulated IMUs into their drivers, with commands going back, in simulated time."""

import msgspec
import numpy as np
import pytest

from gaugelet_sim.devices.imus import PROTOCOLS, emulated_imu
from tests.support.imus import joined, new_driver, numbered, numbers_of, played, time_errors_s


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_bursts_stalls_and_wraps_drop_nothing_and_bend_no_time(protocol):
    device = emulated_imu(protocol, numbered, faults=["bursts", "counter-wrap"])
    samples, driver = played(device, 5, stalls=[(0.3, 0.5), (2.2, 3.4), (4, 4.03)])
    numbers = numbers_of(samples)
    assert numbers.tolist() == list(range(len(numbers))) and len(numbers) > 496
    np.testing.assert_allclose(samples.accel_m_s2, numbered(numbers)[1], atol=0.003)
    np.testing.assert_allclose(np.diff(samples.t_s), 0.01, atol=1e-7)
    assert not (samples.after_gap.any() or samples.run.any() or driver.problem)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_losses_and_a_reboot_leave_every_time_right(protocol):
    device = emulated_imu(protocol, numbered, faults=["noise", "lost-frames", "reboot"], seed=3)
    samples, driver = played(device, 10.5)
    steps, same_run = np.diff(numbers_of(samples)), np.diff(samples.run) == 0
    assert samples.run[-1] == 1 and len(steps) > 880
    assert abs(time_errors_s(samples, 100)).max() < 1e-6
    assert (samples.after_gap[1:] == (steps > 1)).all()
    lost = (steps - 1)[same_run].sum()  # an Xsens also counts its GNSS messages
    assert lost <= driver.decoder.lost_frames <= lost + 4 * (protocol == "xsens")


@pytest.mark.parametrize("seed", range(3))
def test_samples_that_vanish_behind_bursts_displace_only_their_neighbours(seed):
    faults = ["bursts", "lost-frames", "noise"]
    samples, _ = played(emulated_imu("witmotion", numbered, 100, faults, seed), 8)
    errors_s = abs(time_errors_s(samples, 100))
    assert not samples.run.any() and errors_s.max() < 0.0101 and (errors_s > 1e-6).mean() < 0.04


@pytest.mark.parametrize("true_hz", [10, 50, 97, 101, 200])
def test_the_true_rate_of_a_device_without_a_clock_is_measured(true_hz):
    device = emulated_imu("witmotion", numbered, true_hz, ["bursts"])
    samples, driver = played(device, 6, rate_hz=100, send_commands=False)
    assert (np.diff(numbers_of(samples)) == 1).all() and len(samples.t_s) > 5.9 * true_hz
    np.testing.assert_allclose(np.diff(samples.t_s), 1 / true_hz, rtol=0.004)
    assert ("rate_hz is 100" in driver.problem) == (abs(true_hz - 100) > 10)


@pytest.mark.parametrize(("first_hz", "then_hz"), [(100, 200), (100, 50), (50, 100)])
def test_a_change_of_rate_is_a_restart(first_hz, then_hz):
    device, driver, blocks = emulated_imu("witmotion", numbered, 200), new_driver("witmotion"), []
    for k in range(1800):
        if (sent := device.sent_by(k / 200)) and k % (
            200 / (first_hz if k < 800 else then_hz)
        ) == 0:
            blocks += driver.on_data(sent, k / 200)
    samples = joined(blocks)
    assert samples.run[-1] == 1 and blocks[-1].period_s == pytest.approx(1 / then_hz, rel=0.003)
    assert abs(time_errors_s(samples, 200)).max() < 0.07


@pytest.mark.parametrize(("every_s", "jitter_s"), [(0.016, 0.01), (0.05, 0.03)])
def test_a_jittery_link_suggests_no_losses(every_s, jitter_s):
    device, driver, blocks = emulated_imu("witmotion", numbered), new_driver("witmotion"), []
    sent_s = np.arange(0, 30, every_s)
    delays_s = np.random.default_rng(0).exponential(jitter_s, len(sent_s))
    for t_s, now in zip(sent_s, np.maximum.accumulate(sent_s + delays_s), strict=True):
        blocks += driver.on_data(device.sent_by(t_s), now)
    samples = joined(blocks)
    assert len(samples.t_s) > 2950 and not (samples.after_gap.any() or samples.run.any())


@pytest.mark.parametrize("jump_s", [-3600, 3600])
def test_setting_the_hosts_clock_puts_no_jump_into_the_times(jump_s):
    device, driver, blocks = emulated_imu("witmotion", numbered), new_driver("witmotion"), []
    for k in range(500):
        blocks += driver.on_data(device.sent_by(k / 100), 1e9 + k / 100 + jump_s * (k > 200))
    samples = joined(blocks)
    assert len(samples.t_s) > 480 and abs(time_errors_s(samples, 100)).max() < 1e-6


@pytest.mark.parametrize("protocol", ["xsens", "vectornav"])
def test_a_device_with_a_clock_may_have_another_rate(protocol):
    samples, driver = played(
        emulated_imu(protocol, numbered, 50), 1, rate_hz=100, send_commands=False
    )
    assert driver.decoder.lost_frames == 0 and not samples.after_gap[4:].any()
    assert "sends 50 samples a second" in driver.problem


@pytest.mark.parametrize("protocol", PROTOCOLS[:4])
def test_a_new_device_is_set_up_and_again_after_a_reboot(protocol):
    device, heard = emulated_imu(protocol, numbered, faults=["factory-settings", "reboot"]), []
    hear = device.hear
    device.hear = lambda command, t_s: (heard.append(command), hear(command, t_s))
    samples, driver = played(device, 11)
    assert set(range(150, 745)) | set(range(950, 1095)) <= set(numbers_of(samples).tolist())
    assert abs(time_errors_s(samples, 100)).max() < 1e-6 and not driver.problem
    # Only the Xsens, whose settings ask for it, has anything stored: once.
    stores = [c for c in heard if c.startswith((b"\xfa\xff\xc0", b"$VNWNV", b"\xff\xaa\x00"))]
    assert len(stores) == (protocol == "xsens")


def commands(driver, seconds=0.9):
    return [command for now in np.arange(0, seconds, 0.05) if (command := driver.to_send(now))]


def test_the_commands_are_the_manuals():
    assert commands(new_driver("xsens")) == [bytes.fromhex("faff1000f1")]
    assert [command[:-5] for command in commands(new_driver("vectornav", rate_hz=50))] == [
        b"$VNWRG,06,0",
        b"$VNWRG,75,1,16,05,0001,000C",
    ]
    assert b"".join(commands(new_driver("witmotion"))).hex() == "ffaa6988b5ffaa020600ffaa030900"


def test_nothing_is_stored_unasked_or_without_end():
    for asked, stores in [(False, 0), (True, 3)]:
        sent = commands(new_driver("xsens", store_outputs=asked), 30)
        assert sum(command[2] == 0xC0 for command in sent) == stores


@pytest.mark.parametrize("driver", ["xsens", "vectornav", "witmotion"])
def test_a_driver_can_be_told_to_send_nothing(driver):
    assert not commands(new_driver(driver, send_commands=False), 5)


def test_a_device_that_stops_or_refuses_is_shown():
    device, driver = emulated_imu("vectornav", numbered), new_driver("vectornav")
    driver.on_data(device.sent_by(1), 0.0)
    assert driver.problem == ""
    device.hear(b"$VNWRG,06,99*00\r\n", 1)
    driver.on_data(device.sent_by(1), 0.0)
    commands(driver, 2.5)
    assert driver.problem == "no samples; it says $VNERR,03"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"driver": "witmotion", "baud": 9600}, "100 Hz needs over 22000 baud"),
        ({"driver": "vectornav", "output": "text"}, "needs over 122000 baud"),
        ({"driver": "vectornav", "rate_hz": 60}, "offers 10, 16"),
        ({"driver": "xsens", "store_outputs": True, "send_commands": False}, "needs send_commands"),
        ({"driver": "xsens", "despike_channels": ["gx"]}, "needs despike"),
        ({"driver": "node"}, "joints.*imu"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        new_driver(**keys)
