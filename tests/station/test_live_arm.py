"""The simulated bench into a station's drivers and gauge, in simulated time and without ports."""

import io
import re
from importlib import resources

import numpy as np
import pytest
from rich.console import Console

import gaugelet_models
from gaugelet import InputError, Reason, Status
from gaugelet.station.config import load_station
from gaugelet_sim.arm import tour
from gaugelet_sim.arm.bench import Bench
from gaugelet_sim.devices.gnss import east_north_up_m
from gaugelet_sim.devices.node import during_fault
from tests.support.arm_bench import (
    SIZES_MM,
    joint_errors_deg,
    rms,
    timing_errors_mm,
    tip_errors_mm,
    true_times_s,
)

TEMPLATE = (resources.files("gaugelet.station") / "templates" / "arm.toml").read_text()
EVERY_KEY = re.sub(r"(?m)^# (\w+ = |\[|\]|    \{)", r"\1", TEMPLATE)


def started(tmp_path, text):
    (tmp_path / "station.toml").write_text(text)
    station = load_station(tmp_path / "station.toml")
    return station, station.gauges["arm"].start("arm", station.sensors, tmp_path)


def run(tmp_path, bench, seconds, step_s=0.0093):
    ports = {name: {"serial": "unused"} for name in bench.devices}
    station, live = started(tmp_path, bench.station_text(ports, gaugelet_models.folder("arm")))
    drivers = {name: sensor.new_driver() for name, sensor in station.sensors.items()}
    for now in np.arange(0, seconds, step_s):
        for name, driver in drivers.items():
            if received := bench.devices[name].sent_by(now):
                live.add(name, driver.on_data(received, 1e9 + now), 500 + now)
        live.advance(500 + now)
    for name, driver in drivers.items():
        live.add(name, driver.flush(1e9 + now), 500 + now)
    live.finish()
    return live.take_rows(), drivers, live


def test_a_round_gives_the_true_tip_features_and_place(tmp_path):
    bench = Bench(with_gnss=True, faults=["no-fix"])
    rows, _, _ = run(tmp_path, bench, 10.5)
    poses, features = rows["poses"], rows["features"]
    errors, times = tip_errors_mm(bench, poses), true_times_s(bench, poses)
    assert not np.isnan(errors).any() and (poses["status"] == Status.OK).mean() > 0.9
    assert rms(errors) < 0.6 and joint_errors_deg(bench, poses).max() < 0.0007  # half a count
    np.testing.assert_allclose(poses["unix_s"][400:] - 1e9, times[400:], atol=0.001, rtol=0)

    assert rows["points"]["feature"].tolist()[3:5] == ["top", "bore"] and len(rows["points"]) == 17
    assert abs(features["z_mm"][0] - tour.TOP_MM) < 0.3
    assert features["feature"].tolist() == ["top", *SIZES_MM]
    np.testing.assert_allclose(features["size_mm"][1:], list(SIZES_MM.values()), atol=0.4)

    found = np.column_stack([poses["east_m"], poses["north_m"], poses["up_m"]])
    off_m = np.linalg.norm(found - east_north_up_m(bench.tour.tip_mm(times), times), axis=1)
    assert rms(off_m) < 0.04 and np.nanmax(off_m / poses["u_geo_m"]) < 2.5
    lost = (times % 3 > 1.6) & (times % 3 < 1.8)
    assert (poses["geo_reason"][lost] == Reason.NO_GNSS_FIX).all()
    assert 0.1 < np.isnan(off_m).mean() < 0.2


def test_a_node_per_link_behind_usb_bursts(tmp_path):
    bench = Bench(per_link=True, faults=["bursts"])
    rows, drivers, _ = run(tmp_path, bench, 4, step_s=0.0011)
    poses = rows["poses"][4:-4]
    errors = tip_errors_mm(bench, poses)
    assert (np.diff(poses["sample"]) == 1).all() and not np.isnan(errors[60:]).any()
    assert rms(errors[200:]) < 0.7
    assert 0.05 < rms(timing_errors_mm(bench, poses) / poses["u_mm"]) < 1
    assert not any(driver.decoder.lost_frames for driver in drivers.values())


@pytest.mark.parametrize("per_link", [False, True])
def test_faults_never_give_a_wrong_value(tmp_path, per_link):
    faults = ["lost-frames", "noise", "unplugged", "encoder-error", *["reboot"] * per_link]
    bench = Bench(per_link, faults=faults)
    rows, drivers, _ = run(tmp_path, bench, 6)
    poses = rows["poses"]
    errors, times = tip_errors_mm(bench, poses), true_times_s(bench, poses)
    assert np.nanmax(errors - 3 * poses["u_mm"]) < 2.8  # a joint's play: 0.08° at 2 m
    assert np.nanmax(joint_errors_deg(bench, poses)) < (0.2 if per_link else 0.0007)
    assert (poses["status"] == Status.OK).mean() > 0.3
    assert (np.isnan(errors) == (poses["status"] == Status.INVALID)).all()
    dead = [during_fault(t, 1.0) or during_fault(t, 1.8) for t in times]
    assert np.isnan(errors[dead]).all()
    gaps = np.diff(poses["sample"], prepend=poses["sample"][0] - 1) - 1
    assert gaps.sum() == list(drivers.values())[-1].decoder.lost_frames > 0
    assert (poses["status"][gaps > 0] != Status.OK).all()
    assert len(rows["points"]) == 10


def test_a_touch_in_a_lost_frame_keeps_its_turn(tmp_path):
    bench = Bench()
    node, send = bench.nodes["node1"], bench.nodes["node1"].sent_by
    node.sent_by = lambda now: send(now) * (not 0.5 < now < 0.6)
    rows, _, _ = run(tmp_path, bench, 2.5)
    assert rows["points"]["reason"][0] == Reason.TOUCH_IN_A_LOST_FRAME
    assert np.isnan(rows["points"]["x_mm"]).tolist() == [True, False, False, False]
    assert rows["features"][["points", "reason"]].tolist() == [(3, Reason.POINT_MISSED)]


def test_the_view_shows_no_stale_tip_and_names_stay_text(tmp_path):
    rows, _, live = run(tmp_path, Bench(with_gnss=True), 3)
    rows["features"]["feature"] = "[red]\x1b[2J"
    live.outputs.view.add(rows, now=10)

    def drawn(now):
        console = Console(file=io.StringIO(), width=140)
        console.print(live.outputs.view.panel(now))
        return console.file.getvalue()

    fresh = f"{rows['poses']['x_mm'][-1]:.3f}", "altitude", "bore, 2 of 5"
    assert all(text in drawn(10.5) and text not in drawn(13) for text in fresh)
    assert r"[red]\x1b[2J" in drawn(13)


def with_model(text):
    return text.replace('model = "model"', f'model = "{gaugelet_models.folder("arm")}"')


def test_the_template_starts_with_every_key_uncommented(tmp_path):
    assert started(tmp_path, with_model(TEMPLATE))[0].gauges["arm"].gnss is None
    arm = started(tmp_path, with_model(EVERY_KEY))[0].gauges["arm"]
    assert (arm.gnss.stale_s, len(arm.probe.features)) == (1.5, 5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("zero_count = 0", "zero = 0", "unknown key sensors.node.joints.1.zero"),
        ("direction = 1", "direction = 2", "joints.1.direction cannot be 2"),
        ("direction = 1", "channel = 2", "same channel"),
        ("direction = 1", "mm_per_count = 0.1", "joint 1 turns"),
        ("    { zero_count = 0, direction = 1 },\n", "", "4 joints, its model 5"),
        ('serial = "/dev/ttyACM0"', 'host = "127.0.0.1"', "host and port"),
        ('kind = "arm"', 'kind = "arms"', "did you mean 'arm'"),
        ('sensors = ["gnss"]', 'sensors = ["node"]', "driver 'nmea'"),
        ('sensor = "node"', 'sensor = "gnss"', "no node 'gnss' for its probe"),
        ("ball_radius_mm = 3.0", "", "need ball_radius_mm"),
        (', side = "inside"', "", "'bore'.*inside or outside"),
        ('"inside"', '"insde"', "did you mean 'inside'"),
        ("points = 7", "points = 3", "sphere needs 4"),
        ('["bore", "ball"]', '["bore", "top"]', "'top' is no earlier feature"),
        ("stale_s", "stale", "gauges.arm.gnss.stale; did you mean 'stale_s'"),
        ("35.0, 139.0", "139.0, 35.0", "origin is latitude"),
        ('"points.csv"', '"poses.csv"', "two outputs"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    assert old in EVERY_KEY
    with pytest.raises(InputError, match=message):
        started(tmp_path, with_model(EVERY_KEY.replace(old, new, 1)))
