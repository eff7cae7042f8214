import re
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gaugelet.errors import InputError
from gaugelet.sensors.camera import CameraSettings
from gaugelet_sim.devices.camera import FORMS, EmulatedCamera
from gaugelet_sim.devices.wiring import text_line

FLAT_MM = [[-100, -100, 0], [100, -100, 0], [100, 100, 0], [-100, 100, 0], [0, 40, 0]]
DEEP_MM = [*FLAT_MM, [30, -20, 90], [-50, 10, 60]]
INTRINSICS = {"focal_px": [3000, 3000], "center_px": [640, 480]}


def new_driver(**keys):
    table = {"driver": "camera", "serial": "unused", **keys}
    return msgspec.convert(table, CameraSettings).new_driver()


def error_deg(fix, turn):
    return np.degrees((Rotation.from_quat(fix.q, scalar_first=True) * turn.inv()).magnitude())


def pixels(points_mm, turn, place_mm):
    """A pinhole camera whose x is up and whose y is to the right."""
    up, right, ahead = (turn.apply(points_mm) + place_mm).T
    return np.column_stack([640 + 3000 * right / ahead, 480 - 3000 * up / ahead])


def solved(driver, image):
    return driver.on_data(text_line("PIX1", "", "", *np.ravel(image)), 0.0)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_emulated_attitude(form):
    turns = Rotation.random(30, rng=0)
    images = [(k, q, 4.0 + k / 10) for k, q in enumerate(turns.as_quat(scalar_first=True))]
    images += [(30, None, 4.0), None]
    camera = EmulatedCamera(images.__getitem__, form=form, clock_offset_s=100)
    driver = new_driver(**camera.settings())
    assert camera.sent_by(0.079) == b""
    for k in range(30):
        [fix] = driver.on_data(camera.sent_by(k + 0.081), 0.0)
        assert (fix.t_s, fix.age_s) == (100 + k, 0.081)
        assert fix.distance_m == pytest.approx(4 + k / 10, abs=0.001)
        assert error_deg(fix, turns[k]) < (0.01 if form == "pixels" else 1e-5)
    assert not driver.on_data(camera.sent_by(31), 0.0) and camera.ended
    assert (driver.problem, driver.decoder.lost_frames) == ("target not seen", 0)


def test_optional_fields_and_the_order_of_the_angles():
    lines = b"ang1, , ,20,30,40\r\nFIX1,5,,0,0,0.707,0.707,,0.1\nFIX1,5,,1,0,0,0\nFIX1,6,,,,,\n"
    angles, quaternion = new_driver().on_data(lines, 0.0)
    assert error_deg(angles, Rotation.from_euler("YXZ", [30, 20, 40], degrees=True)) < 1e-9
    assert np.isnan([angles.t_s, angles.age_s, angles.distance_m, angles.u_deg]).all()
    assert quaternion.q == pytest.approx((0, 0, 0.5**0.5, 0.5**0.5)) and quaternion.u_deg == 0.1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("FIX2,0,0,1,0,0,0", "tag"),
        ("FIX1,0,0,1,0,0", "6 to 8 fields"),
        ("FIX1,0,0,0,0,0,0", "length 0"),
        ("FIX1,0,0,1,,0,0", "missing"),
        ("FIX1,0,80,1,0,0,0", "age is 80"),
        ("ANG1,0,0,1,0,0,-4", "above zero"),
        ("ANG1,0,0,4000,0,0", "360"),
        ("ANG1,0,0,inf,0,0", "not a usable number"),
        ("PIX1,0,0,1,2", "need points_mm"),
    ],
)
def test_a_bad_line_gives_no_fix_and_says_why(line, message):
    driver = new_driver()
    assert not driver.on_data(line.encode() + b"\n", 0.0)
    assert message in driver.problem and driver.decoder.lost_frames == 1


@pytest.mark.parametrize(
    ("points_mm", "distance_mm", "most_tilt_deg", "least_share"),
    [
        (DEEP_MM, 4000, 50, 1),
        (FLAT_MM, 1500, 50, 0.8),
        (FLAT_MM, 8000, 60, 0),
        (FLAT_MM, 3000, 6, 0.5),
    ],
)
def test_a_solved_fix_is_as_good_as_it_says(points_mm, distance_mm, most_tilt_deg, least_share):
    rng, driver = np.random.default_rng(0), new_driver(points_mm=points_mm, **INTRINSICS)
    ratios = []
    for _ in range(150):
        turn = Rotation.from_rotvec(rng.uniform(-1, 1, 3) * most_tilt_deg / 1.4, degrees=True)
        image = rng.normal(pixels(points_mm, turn, [100, -200, distance_mm]), 0.2)
        ratios += [error_deg(fix, turn) / fix.u_deg for fix in solved(driver, image)]
    assert len(ratios) >= 150 * least_share and max(ratios, default=0) < 4.5
    assert not least_share or 0.7 < np.sqrt(np.mean(np.square(ratios))) < 1.3


def test_a_distant_flat_target_is_refused_as_ambiguous():
    driver, turn = new_driver(points_mm=FLAT_MM, **INTRINSICS), Rotation.from_rotvec([0.3, 0, 0])
    assert not solved(driver, pixels(FLAT_MM, turn, [0, 0, 12000]))
    assert "34° apart fit the points alike" in driver.problem


def test_missing_swapped_and_senseless_points():
    driver, turn = new_driver(points_mm=DEEP_MM, **INTRINSICS), Rotation.from_rotvec([0.3, 0.2, 1])
    image = pixels(DEEP_MM, turn, [0, 0, 3000])
    [whole] = solved(driver, image)
    [partial] = solved(driver, np.where(np.arange(7)[:, None] < 2, np.nan, image))
    assert error_deg(partial, turn) < 1e-3 and partial.u_deg > whole.u_deg
    assert partial.distance_m == pytest.approx(3, abs=1e-5)
    for sent, message in [
        (np.where(np.arange(7)[:, None] < 4, np.nan, image), "too few"),
        (image[[1, 0, 2, 3, 4, 5, 6]], "miss the target's"),
        (0 * image, "no fix"),
        (image[:6], "12 numbers for 7 points"),
    ]:
        assert not solved(driver, sent) and message in driver.problem


@pytest.mark.filterwarnings("error")
def test_fuzzed_lines_never_raise():
    rng, driver = np.random.default_rng(0), new_driver(points_mm=FLAT_MM, **INTRINSICS)
    words = ["", "0", "1", "-1", "nan", "1e11", "640", "1e-300", "x", "\xff", "480.5"]
    for _ in range(1500):
        tag, count = [("FIX1", 6), ("ANG1", 5), ("PIX1", 12), ("NONE1", 0)][rng.integers(4)]
        fields = rng.choice(words[: rng.choice([8, 11])], count + rng.choice([0, 0, 0, 1]))
        for fix in driver.on_data(",".join([tag, *fields]).encode("latin-1") + b"\n", 0.0):
            assert np.linalg.norm(fix.q) == pytest.approx(1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"points_mm": FLAT_MM}, "go together"),
        ({"points_mm": FLAT_MM[:3], **INTRINSICS}, "4 or more"),
        ({"points_mm": [[k, 2 * k, 0] for k in range(5)], **INTRINSICS}, "one line"),
        ({"points_mm": FLAT_MM, "distortion": [0.1], **INTRINSICS}, "distortion has 4"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        new_driver(**keys)


def test_only_pixels_need_opencv(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    assert new_driver().on_data(b"FIX1,,,1,0,0,0\n", 0.0)
    with pytest.raises(InputError, match="extra `camera`"):
        new_driver(points_mm=FLAT_MM, **INTRINSICS)


def test_the_documented_lines():
    page = (Path(__file__).parents[2] / "docs" / "sensors.md").read_text()
    driver = new_driver()
    fixes = driver.on_data(re.search(r"```text\n(.*?)```", page, re.DOTALL)[1].encode(), 0.0)
    assert fixes[0].q == pytest.approx(fixes[1].q, abs=1e-4) and driver.problem == "target not seen"
