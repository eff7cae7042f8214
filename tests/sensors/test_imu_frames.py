"""Framing, and the times that devices send."""

import binascii
import struct
from itertools import pairwise

import numpy as np
import pytest

from gaugelet_sim.devices.gnss import sentence
from gaugelet_sim.devices.imu_protocols import mt_data_2, vectornav_packet, xbus
from gaugelet_sim.devices.imus import PROTOCOLS, emulated_imu
from gaugelet_sim.devices.node import Channel, frame
from tests.support.imus import decoded, joined, new_driver, numbered, numbers_of


def wire(protocol, count=24, source=numbered):
    """The bytes of each sample, and a maker of drivers."""
    device = emulated_imu(protocol, source)
    if protocol == "witmotion":
        device.hear(b"\xff\xaa\x69\x88\xb5\xff\xaa\x02\x06\x00", 0)  # as its driver asks
    return [device.sent_by(k / 100) for k in range(count)], lambda: new_driver(**device.settings())


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_where_reads_end_changes_nothing(protocol):
    frames, make = wire(protocol)
    stream = b"".join(frames)
    for size in (1, 7, len(stream)):
        driver = make()
        samples = decoded(driver, *(stream[at : at + size] for at in range(0, len(stream), size)))
        np.testing.assert_allclose(samples.gyro_rad_s, numbered(np.arange(24))[0], atol=6e-4)
        np.testing.assert_allclose(np.diff(samples.t_s), 0.01)
        counts = driver.decoder.frames, driver.decoder.lost_frames, driver.decoder.skipped_bytes
        assert counts == (24, 0, 0) and not samples.after_gap.any()


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_long_backlog_is_decoded_whole(protocol):
    frames, make = wire(protocol, 9000)
    samples = decoded(make(), b"".join(frames))
    assert numbers_of(samples).tolist() == list(range(9000)) and not samples.run.any()
    np.testing.assert_allclose(np.diff(samples.t_s), 0.01)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("lost", [1, 8])
def test_lost_bytes_cost_only_their_frame_and_are_counted(protocol, lost):
    frames, make = wire(protocol, 8)
    checked = len(frames[4]) - 2 * protocol.endswith("text")
    for at in range(11 * (protocol == "witmotion"), checked - lost + 1):
        driver = make()
        samples = decoded(driver, *frames[:4], frames[4][:at] + frames[4][at + lost :], *frames[5:])
        assert numbers_of(samples).tolist() == [0, 1, 2, 3, 5, 6, 7]
        np.testing.assert_allclose(samples.t_s - samples.t_s[0], numbers_of(samples) / 100)
        assert samples.after_gap.nonzero()[0].tolist() == [4]
        assert driver.decoder.lost_frames == 1 and driver.decoder.skipped_bytes > 0


@pytest.mark.parametrize("protocol", ["xsens", "vectornav", "witmotion"])
def test_a_last_byte_that_the_next_frame_happens_to_supply_costs_nothing(protocol):
    frames, make = wire(protocol, 3000)
    i = next(i for i in range(1, 2999) if frames[i][-1] == frames[i][0])
    samples = decoded(make(), frames[i - 1], frames[i][:-1], frames[i + 1])
    assert numbers_of(samples).tolist() == [i - 1, i, i + 1]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_fuzzed_streams_keep_their_whole_frames(protocol):
    """An 8-bit check passes some damage, so a little is allowed for; a CRC passes none."""
    (frames, make), rng, faults = wire(protocol), np.random.default_rng(0), 0
    for _ in range(300):
        pieces = list(frames)
        for i in rng.choice(np.arange(2, 23), 6, replace=False):
            at, cut, added = rng.integers(0, [len(frames[i]), 9, 9])
            filler = [rng.bytes(8), bytes(8), b"\xff" * 8, frames[0][:4] * 2][rng.integers(4)]
            pieces[i] = frames[i][:at] + filler[:added] + frames[i][at + cut :]
        stream = b"".join(pieces)
        cuts = sorted(rng.integers(0, len(stream), 2))
        samples = decoded(make(), *(stream[a:b] for a, b in pairwise([0, *cuts, None])))
        sent = abs(samples.gyro_rad_s[:, None] - numbered(np.arange(24))[0]).max(axis=2) < 1e-3
        whole = [frame in stream for frame in frames]
        faults += (~sent.any(axis=1)).sum() + (whole & ~sent.any(axis=0)).sum()
    assert faults <= (0 if protocol in ("vectornav", "node") else 3)


@pytest.mark.filterwarnings("error")
def test_fuzzed_contents_under_a_good_check_never_raise_and_time_always_rises():
    rng = np.random.default_rng(1)

    def mutated(body):
        body = bytearray(body)
        body[rng.integers(len(body))] = rng.choice([0, 1, 255, rng.integers(256)])
        return bytes(body)

    sealers = {
        "xsens": lambda f: xbus(0x36, mutated(f[4:53])),
        "vectornav": lambda f: vectornav_packet(b"", mutated(f[1:-2])),
        "vectornav-text": lambda f: sentence(mutated(f[1:-5]).decode("latin-1")),
        "witmotion": lambda f: f[:11] + (body := mutated(f[11:21])) + bytes([sum(body) % 256]),
        "node": lambda f: (body := mutated(f[:-4])) + struct.pack("<I", binascii.crc32(body)),
    }
    for protocol, sealed in sealers.items():
        frames, make = wire(protocol, 1500)
        driver, blocks = make(), []
        for k, whole in enumerate(frames):
            sent = [whole, sealed(whole), rng.bytes(30)][rng.integers(3)]
            blocks += driver.on_data(sent, k / 100)
            assert isinstance(driver.problem, str)
        samples = joined([*blocks, *driver.flush(15.0)] or driver.on_data(b"".join(frames) * 6, 16))
        assert ((np.diff(samples.t_s) > 0) | (np.diff(samples.run) > 0)).all()
        assert not np.isinf(samples.gyro_rad_s).any()


def mti(counter, ticks, **more):
    items = {0x1020: struct.pack(">H", counter % 65536), 0x1060: struct.pack(">I", ticks)}
    items = {name: item for name, item in items.items() if name != more.get("without")}
    return mt_data_2(items | {0x8020: struct.pack(">3f", 0, 0, 1)})


@pytest.mark.parametrize("span", [2**32, 864_000_000])
@pytest.mark.parametrize("without", [None, 0x1020])
def test_a_wrap_is_told_from_a_late_frame_beside_it(span, without):
    order, driver = [-3, -2, 0, -1, 1, 1, 2], new_driver("xsens")
    samples = decoded(driver, *(mti(k, 100 * k % span, without=without) for k in order))
    np.testing.assert_allclose(samples.t_s - span / 1e4, [-0.03, -0.02, 0, 0.01, 0.02], atol=1e-9)
    assert not samples.run.any() and driver.decoder.lost_frames == 1


@pytest.mark.parametrize("running_s", [5, 86_000, 400_000])
def test_a_reboot_is_a_restart_however_long_the_device_ran(running_s):
    before = [mti(900 + k, running_s * 10_000 + 100 * k) for k in range(3)]
    driver = new_driver("xsens")
    samples = decoded(driver, *before, *(mti(k, 3000 + 100 * k) for k in range(3)))
    assert samples.run.tolist() == [0, 0, 0, 1, 1] and samples.after_gap[3]
    assert driver.decoder.lost_frames == 0


def test_one_wild_time_costs_only_its_sample():
    ticks = [0, 100, 2_000_000_000, 300, 400]
    samples = decoded(new_driver("xsens"), *map(mti, range(5), ticks))
    assert samples.t_s.tolist() == [0, 0.01, 0.03, 0.04] and not samples.run.any()


@pytest.mark.parametrize(("ran_s", "restarted"), [(700, False), (20, True)])
def test_after_a_replug_the_hosts_clock_tells_whether_the_device_ran_on(ran_s, restarted):
    driver = new_driver("xsens")
    driver.on_data(mti(0, 0), 1e9)
    driver.connected(0.0)
    [block] = driver.on_data(mti(100 * ran_s, 10_000 * ran_s), 1e9 + 700)
    assert (block.restarted, block.after_gap[0]) == (restarted, True)
    assert driver.decoder.lost_frames == (0 if restarted else 69_999)


def test_an_xsens_without_a_time_is_timed_by_its_counter():
    samples = decoded(new_driver("xsens"), *(mti(k, 0, without=0x1060) for k in (-1, 0, 3, 4)))
    np.testing.assert_allclose(np.diff(samples.t_s), [0.01, 0.03, 0.01])


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_gyro_at_its_limit_is_no_reading(protocol):
    rates = np.array([[1.0, 30, 0], [1, 40, 0], [-40, 0, 0], [1, 2, 3]])
    frames, make = wire(protocol, 4, lambda numbers: (rates[numbers], np.ones((len(numbers), 3))))
    assert np.isnan(decoded(make(), *frames).gyro_rad_s).sum(axis=1).tolist() == [0, 3, 3, 0]


def test_vectornav_fields_in_other_places_and_other_lines():
    floats = struct.pack("<9f", *range(1, 10))
    common = vectornav_packet(b"\x01\x28\x01", floats)  # angles, rate, acceleration
    both = vectornav_packet(b"\x03\x20\x02\x01\x00", floats + bytes(8))  # rate, IMU; time
    body = b"VNMAR,+1.0,+2.0,+3.0,+7.0,+8.0,+9.0,+4.0,+5.0,+6.0,T1162704"
    line = b"$%s*%04X\r\n" % (body, binascii.crc_hqx(body, 0))
    for sent, gyro, accel in [(common, 4, 7), (both, 7, 4), (line, 4, 7)]:
        samples = decoded(new_driver("vectornav"), sent)
        assert (samples.gyro_rad_s[0, 0], samples.accel_m_s2[0, 0]) == (gyro, accel)


def test_a_vectornav_that_sends_both_forms_gives_each_sample_once():
    (text, _), (binary, make) = wire("vectornav-text"), wire("vectornav")
    samples = decoded(make(), *map(bytes.__add__, binary, text))
    assert numbers_of(samples).tolist() == list(range(24))


def test_a_node_may_have_joints_and_a_gyro_alone():
    gyro = [Channel(value, 0, kind, 500) for kind, value in [(21, 16384), (19, 0), (20, -8192)]]
    driver = new_driver("node", imu=True, joints=[{"despike": False}])
    joints, imu = driver.on_data(frame([Channel(65536), *gyro], 0, 0), 0.0)
    assert joints.values.tolist() == [[90]] and np.isnan(imu.accel_m_s2).all()
    np.testing.assert_allclose(np.degrees(imu.gyro_rad_s), [[0, -125, 250]])
    assert not driver.on_data(frame([Channel(65536)], 1, 5000), 0.0)
    assert "no angular rate" in driver.problem
