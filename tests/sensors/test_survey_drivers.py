"""The text-line, GeoCOM and GSI drivers."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaugelet.sensors.geocom import Geocom, parse_reply
from gaugelet.sensors.gsi import GsiDecoder
from gaugelet.sensors.point_lines import PointDecoder
from gaugelet_sim.devices.survey_instruments import GeocomServer, gsi_line, point_line
from gaugelet_sim.tracker.survey import Survey
from tests.conftest import require
from tests.support.shared_data import DATA

GSI = b"110001+0000A110 21.102+10000000 22.102+10000000 31..00+00005000 \r\n"


@pytest.fixture(scope="module")
def captures():
    require((DATA / "captures").is_dir(), "the reference data in ../shared/data")
    return DATA / "captures"


def frames(captures, protocol):
    every = json.loads((captures / "frames.json").read_text())
    return [frame for frame in every if frame["protocol"] == protocol]


def test_a_real_gsi_file_gives_one_point_in_every_unit(captures):
    decoder = GsiDecoder()
    shots = decoder.decode((captures / "leica" / "tps_data.gsi").read_bytes() + b"\n", 0)
    assert [shot.name for shot in shots] == [f"P{n:04}" for n in (1, 2, 3, 4, 7, 10, 11)]
    # East and north as the instrument itself wrote them beside P0007.
    np.testing.assert_allclose([s.xyz_mm[:2] for s in shots], [(-6850.7, -2531.8)] * 7, atol=0.12)
    assert decoder.lost_frames == 1 and shots[4].after_gap  # P0006 has coordinates only


def test_gsi_coordinates_are_read_about_the_stated_station(captures):
    lines = (captures / "leica" / "tps_data.gsi").read_bytes()
    shots = GsiDecoder(station_mm=(0, 0, 1211.7)).decode(lines, 0)
    assert [shot.name for shot in shots] == ["P0006", "P0007"]
    np.testing.assert_allclose(shots[0].xyz_mm, GsiDecoder().decode(lines, 0)[0].xyz_mm, atol=0.1)


def test_a_real_gsi16_line(captures):
    ((frame),) = frames(captures, "gsi16")
    (shot,) = GsiDecoder().decode(frame["text"].encode(), 0)
    stated = np.array([frame["stated"][axis] for axis in "xyz"]) * 1e3
    # The stated height includes those of the instrument and the pole.
    np.testing.assert_allclose(shot.xyz_mm, stated - [0, 0, 1324 - 1300], atol=1e-3)


def test_real_geocom_replies(captures):
    replies = [parse_reply(frame["text"].strip()) for frame in frames(captures, "geocom")]
    assert {reply[:3] for reply in replies} == {(0, 0, 0)}
    assert {"", "1.069995191213058,1.000012316348839"} <= {reply.values for reply in replies}


@pytest.mark.parametrize(
    "line",
    [
        GSI.replace(b"+00005000", b"+0005000"),
        GSI.replace(b"31..00", b"31..02"),
        GSI.replace(b"21.102+10000000", b"21.104+10061000"),
        GSI.replace(b"21.102+1", b"21.102+5"),
        GSI.replace(b"00005000", b"0000 5_0"),
        GSI[:32] + GSI,
        b"*" + GSI,
    ],
)
def test_a_damaged_gsi_line_loses_only_itself(line):
    decoder = GsiDecoder()
    (shot,) = decoder.decode(line + b"410002+00000013 42....+TREE, 12 \r\n" + GSI, 0)
    assert (shot.name, shot.after_gap, decoder.lost_frames) == ("A110", True, 1)
    np.testing.assert_allclose(shot.xyz_mm, (5000, 0, 0), atol=1e-9)


def test_text_lines():
    decoder = PointDecoder()
    text = b"XYZ1,Nest 1,1.5,-2,3e3\nxyz1,,,,\nXYZ2,a,1,2,3\nXYZ1,a,1,2\nPOL1,b,2000,270,270\n"
    first, empty, polar = decoder.decode(text, 7.0)
    assert (first.name, first.xyz_mm, first.unix_s) == ("Nest 1", (1.5, -2, 3000), 7.0)
    assert math.isnan(empty.xyz_mm[0]) and polar.after_gap and decoder.lost_frames == 2
    np.testing.assert_allclose(polar.xyz_mm, (2000, 0, 0), atol=1e-9)
    decoder.restart()
    assert decoder.decode(b"XYZ1,,1,2,3\n", 0)[0].after_gap


def fetching():
    driver = Geocom(every_s=1.0)
    driver.connected(0.0)
    assert driver.to_send(0.0) == b"\n%R1Q,2008,1:1,1\r\n" and driver.to_send(0.1) == b""
    assert not driver.on_data(b"%R1P,0,1:0\r\n", 0)
    assert driver.to_send(0.2) == b"\n%R1Q,2108,2:7000,1\r\n"
    return driver


@pytest.mark.parametrize(("code", "warned"), [(0, False), (1283, True), (1284, True)])
def test_a_geocom_measurement(code, warned):
    driver = fetching()
    (shot,) = driver.on_data(b"%%R1P,0,2:%d,0.0,1.5707963267949,12.5\r\n" % code, 0)
    np.testing.assert_allclose(shot.xyz_mm, (0, 12500, 0), atol=1e-6)
    assert shot.warned == warned and not driver.problem
    assert driver.to_send(0.9) == b"" and b"2008,3" in driver.to_send(1.0)


@pytest.mark.parametrize("head", [b"0,2:1285", b"0,2:1288", b"0,2:1290", b"0,2:1292", b"3081,2:0"])
def test_geocom_failures_give_no_point_whatever_the_values(head):
    driver = fetching()
    assert not driver.on_data(b"%R1P," + head + b",1.0,1.5,12.5\r\n", 0)
    assert "code" in driver.problem and b"2008" in driver.to_send(1.0)


def test_a_late_geocom_reply_is_not_taken_for_the_next():
    driver = fetching()
    assert b"2008,3" in driver.to_send(13.0) and driver.problem == "no reply"
    assert not driver.on_data(b"%R1P,0,2:0,1.0,1.5,12.5\r\n", 0) and driver.to_send(13.1) == b""


def test_the_emulated_instruments_are_read_back():
    survey, driver, shots = Survey(), Geocom(every_s=0), []
    server, readings = GeocomServer(survey.reading, 0, []), list(map(survey.reading, range(20)))
    for step in range(40):
        server.hear(driver.to_send(step), step)
        shots += driver.on_data(server.sent_by(step), 0)
    for decoder, line_of in ((PointDecoder(), point_line), (GsiDecoder(), gsi_line)):
        stream = b"".join(map(line_of, readings, range(20)))
        shots += [
            s for at in range(0, len(stream), 7) for s in decoder.decode(stream[at : at + 7], 0)
        ]
    expected = [reading.xyz_mm for reading in readings] * 3
    np.testing.assert_allclose([shot.xyz_mm for shot in shots], expected, atol=0.006)


SAMPLES = {
    "points": (PointDecoder, b"POL1,a,2000,1e2,90\n"),
    "gsi": (GsiDecoder, GSI),
    "geocom": (lambda: fetching().decoder, b"%R1P,0,2:0,1.0,1.5,12.5\r\n"),
}


@pytest.mark.parametrize("kind", SAMPLES)
@given(
    st.integers(0, 70),
    st.integers(0, 9),
    st.binary(max_size=9) | st.text("019e+-.,: *").map(str.encode),
)
def test_fuzzed_lines_raise_nothing_and_give_nothing_infinite(kind, at, cut, added):
    make, line = SAMPLES[kind]
    decoder = make()
    shots = decoder.decode(line[:at] + added + line[at + cut :] + b"\n", 0)
    assert not any(np.isinf(shot.xyz_mm).any() for shot in shots)
    assert decoder.frames + decoder.lost_frames >= len(shots)


@given(st.integers(0, 45), st.integers(1, 8))
def test_bytes_lost_from_a_gsi_line_never_move_the_point(at, cut):
    for shot in GsiDecoder().decode(GSI[: at + 12] + GSI[at + 12 + cut :], 0):
        np.testing.assert_allclose(shot.xyz_mm, (5000, 0, 0), atol=1e-9)
