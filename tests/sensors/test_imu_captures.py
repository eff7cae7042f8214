"""Real bytes, beside the values that others decoded from them."""

import json
import re

import numpy as np
import pytest

from gaugelet.sensors import vectornav, witmotion, xsens
from tests.support.imus import decoded, new_driver
from tests.support.shared_data import DATA

pytestmark = pytest.mark.usefixtures("shared_data")
CAPTURES = DATA / "captures"
XSENS_NAMES = {
    "PacketCounter": "counter",
    "SampleTimeFine": "time",
    "EulerAngles": "Euler angles",
    "Acceleration": "acceleration",
    "DeltaV": "delta v",
    "RateOfTurn": "rate of turn",
    "DeltaQ": "delta q",
    "LatLon": "latitude and longitude",
    "AltitudeEllipsoid": "altitude",
    "VelocityXYZ": "velocity",
    "RotationMatrix": "rotation matrix",
    "FreeAcceleration": "free acceleration",
    "Quaternion": "quaternion",
    "Temperature": "temperature",
    "PositionECEF": "position",
    "MagneticField": "magnetic field",
    "BaroPressure": "pressure",
}


def single_frames(protocol):
    listed = json.loads((CAPTURES / "frames.json").read_text())
    return [
        (bytes.fromhex(frame["hex"]) if "hex" in frame else frame["text"].encode(), frame["stated"])
        for frame in listed
        if frame["protocol"] == protocol
    ]


def xsens_capture(number):
    """The bytes of each message, and what the other decoder found in it."""
    rest = (CAPTURES / "xsens" / f"mti_{number}.bin").read_bytes()
    text = (CAPTURES / "xsens" / f"mti_{number}.expected.txt").read_text()
    for message in text.split("MTData2\n")[1:]:
        lines = [line.strip() for line in message.strip().splitlines()]
        values = {
            XSENS_NAMES[name]: [float(n) for n in re.findall(r"(?:^|:)(-?\d[-+\d.e]*)", value)]
            for name, value in zip(lines[::2], lines[1::2], strict=True)
            if name in XSENS_NAMES
        }
        size = 5 + rest[3] if rest[3] < 255 else 7 + int.from_bytes(rest[4:6])
        yield rest[:size], values
        rest = rest[size:]


@pytest.mark.parametrize("number", range(1, 6))
def test_every_xsens_value(number):
    for frame, expected in xsens_capture(number):
        found = xsens.fields(frame)
        assert found.keys() == expected.keys()
        for name, values in expected.items():
            assert found[name] == pytest.approx(values, rel=1e-7)


@pytest.mark.parametrize("number", range(1, 5))
def test_xsens_samples_in_each_number_format_pass_over_gnss_messages(number):
    frames, values = zip(*xsens_capture(number), strict=True)
    driver, values = new_driver("xsens"), [v for v in values if "rate of turn" in v]
    samples = decoded(driver, b"".join(frames))
    np.testing.assert_array_equal(samples.gyro_rad_s, [v["rate of turn"] for v in values])
    np.testing.assert_array_equal(samples.accel_m_s2, [v["acceleration"] for v in values])
    np.testing.assert_array_equal(samples.t_s, [v["time"][0] / 1e4 for v in values])
    assert len(values) == 96 and not samples.after_gap.any() and not samples.run.any()
    assert (driver.decoder.lost_frames, driver.decoder.skipped_bytes, driver.problem) == (0, 0, "")


def test_an_xsens_that_sends_no_rate_says_so():
    driver = new_driver("xsens")
    assert not driver.on_data((CAPTURES / "xsens" / "mti_5.bin").read_bytes(), 0.0)
    assert re.search("no rate of turn.*quaternion.*store_outputs", driver.problem)
    assert driver.decoder.skipped_bytes == 0


def test_a_vectornav_field_log_among_other_text():
    log = (CAPTURES / "vectornav" / "vn100_field.bin").read_bytes()
    table = CAPTURES / "vectornav" / "vn100_field.expected.csv"
    expected = np.loadtxt(table, delimiter=",", skiprows=1, usecols=range(29))
    samples = decoded(new_driver("vectornav"), log)
    listed = np.arange(99) != 78  # the other decoder missed one, whose CRC is right too
    np.testing.assert_allclose(samples.accel_m_s2[listed], expected[:, 3:6], rtol=1e-6)
    np.testing.assert_allclose(samples.gyro_rad_s[listed], expected[:, 6:9], rtol=1e-6)
    starts = [found.start() for found in re.finditer(b"\xfa\x14>\x00:\x00", log)]
    values = [sum(vectornav.fields(log[at:]).values(), ()) for at in np.array(starts)[listed]]
    np.testing.assert_allclose(values, expected, rtol=1e-6)


def test_a_damaged_vectornav_log_keeps_its_whole_packets():
    log = (CAPTURES / "vectornav" / "vn100_field_damaged.bin").read_bytes()
    gravity = np.linalg.norm(decoded(new_driver("vectornav"), log).accel_m_s2, axis=1)
    assert gravity == pytest.approx([9.75] * 4, abs=0.05)


def test_the_vectornav_manuals_packets():
    (good, stated), (misprinted, _) = single_frames("vectornav-binary")
    assert vectornav.fields(good)["angles"] == pytest.approx(tuple(stated.values()))
    for packet, complaint in [(good, "only angles"), (misprinted, "baud")]:
        driver = new_driver("vectornav")
        assert not driver.on_data(packet, 0.0) and complaint in driver.problem


def test_vectornav_text():
    *lines, (reply, _) = single_frames("vectornav-ascii")
    driver = new_driver("vectornav")
    samples = decoded(driver, reply, *(line for line, _ in lines))
    numbers = np.array([line[7:-5].split(b",") for line, _ in lines], float)
    np.testing.assert_array_equal(samples.accel_m_s2, numbers[:, 6:9])
    np.testing.assert_array_equal(samples.gyro_rad_s, numbers[:, 9:])
    assert driver.decoder.skipped_bytes == 0


def test_witmotion_frames():
    streams = single_frames("witmotion-11")
    samples = [decoded(new_driver("witmotion"), stream) for stream, _ in streams]
    assert [len(each.t_s) for each in samples] == [1] * 5
    stream, stated = streams[1]
    expected_g = [stated["ax_g"], 7 / 2048, stated["az_g"]]
    np.testing.assert_allclose(samples[1].accel_m_s2[0] / 9.80665, expected_g)
    np.testing.assert_allclose(np.degrees(samples[3].gyro_rad_s), [[0, -2000 / 32768, 0]])
    assert np.isnan(samples[4].accel_m_s2).all()  # the capture begins inside that frame
    found = {}
    for at in range(0, len(stream), 11):
        found |= witmotion.fields(stream[at : at + 11])
    assert found["temperature"] == pytest.approx([stated["temp_c"]])
    assert (found["angles"][2], list(found["rate"])) == (stated["yaw_deg"], stated["gyro"])
    assert list(found["magnetic field"]) == stated["mag"]


def test_witmotion_bluetooth_frames():
    [(stream, stated)] = single_frames("witmotion-20")
    assert witmotion.fields(stream[:20])["angles"][:2] == tuple(stated.values())
    samples = decoded(new_driver("witmotion", frame_bytes=20), stream)
    np.testing.assert_allclose(samples.accel_m_s2[:, 2] / 9.80665 * 2048, [2052, 2051, 2053])
