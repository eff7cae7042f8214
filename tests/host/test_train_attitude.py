from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gaugelet import AttitudeGauge, InputError
from gaugelet.gauges.attitude.gauge import parameters_of
from gaugelet_host.attitude.calibrate import calibrate, calibrate_by_paper
from gaugelet_host.attitude.paper import neighbourhood_targets
from gaugelet_sim.attitude import motion
from gaugelet_sim.attitude.rig import Recording, Rig, training_programme
from tests.support.attitudes import (
    errors_deg,
    for_training,
    measured,
    rms,
    rotation,
    turntable_errors_deg,
    turntable_training,
    waved,
)


@pytest.fixture(scope="module")
def model():
    return calibrate(*for_training(turntable_training()))[0]


@pytest.fixture(scope="module")
def paper_model():
    return calibrate_by_paper(*for_training(turntable_training()))[0]


def run_to(azimuth_deg, pitch_deg, distance_m):
    stops = [motion.Stop(0, 0, 5, distance_m), motion.Stop(azimuth_deg, pitch_deg, 3, distance_m)]
    return Rig(seed=4).record(motion.Programme(stops))


def test_the_papers_tables_2_and_3(model, paper_model):
    ours, papers = turntable_errors_deg(model), turntable_errors_deg(paper_model)
    assert ours.max() <= 0.1 and papers.max() < 0.5
    assert (ours.mean(axis=(0, 1, 2)) <= papers.mean(axis=(0, 1, 2)) / 2).all()


def test_the_network_is_quantized_and_the_noise_is_the_cameras(model):
    assert model.network("camera", 4, 3).precision == "int8"
    np.testing.assert_allclose(parameters_of(model).camera.noise_deg, [[4, 0.02], [8, 0.04]], 0.1)


@pytest.mark.parametrize("place", [(40, 40, 8), (0, 70, 4), (0, 40, 20)])
def test_a_view_that_was_not_calibrated_is_degraded(model, place):
    recording = run_to(*place)
    last = measured(recording, model=model)[-1:]
    assert last["reason"] == "outside the calibrated range"
    assert errors_deg(last, recording.truth[-1:]) < 3 * last["u_deg"]


def test_a_model_that_corrects_by_distance_needs_it(model):
    with pytest.raises(InputError, match="need distance_m"):
        measured(run_to(0, 20, 4)._replace(distance_m=None), model=model)


def test_no_network_is_kept_for_a_camera_without_a_systematic_error():
    recording = Rig(systematic=False).record(training_programme())
    assert not calibrate(*for_training(recording))[0].networks


@pytest.mark.parametrize("seed", range(4))
def test_any_mounting_unit_and_clock_offset_is_found(seed):
    axes = Rotation.random(rng=seed).as_matrix() * (-1) ** seed * (1, 57.3)[seed // 2]

    def remounted(recording):
        return recording._replace(gyro_rad_s=np.roll(recording.gyro_rad_s, -70, axis=0) @ axes.T)

    found, _ = calibrate(*for_training(remounted(waved(seed, 60)), with_truth=False))
    np.testing.assert_allclose(parameters_of(found).imu.gain @ axes * 1.002, np.eye(3), atol=0.002)
    other = waved(seed + 10)
    cured, plain = (
        rms(errors_deg(rows, other.truth)[500:])
        for rows in (measured(remounted(other), model=found), measured(other))
    )
    assert cured < 1.05 * plain


@pytest.mark.parametrize("target_turn", [[0, 0, 0], [100, -40, 20]])
def test_turned_frames_and_late_stamps_are_found(target_turn):
    camera, target = Rotation.from_rotvec([[20, 130, -40], target_turn], degrees=True)

    def as_seen(recording):
        q = (camera * rotation(recording.fix_q) * target).as_quat(scalar_first=True)
        return recording._replace(fix_q=q, fix_s=recording.fix_s + 0.083)

    found, _ = calibrate(*for_training(as_seen(waved(1, 90))))
    assert parameters_of(found).camera.stamp_delay_s == pytest.approx(0.083, abs=0.001)
    other = as_seen(waved(2))
    assert rms(errors_deg(measured(other, model=found), other.truth)[500:]) < 0.1


def test_turns_about_one_axis_leave_the_others_unchecked():
    stops = [motion.Stop(angle, 0, 2, 4) for angle in (0, 40, 0, 40, 0)]
    spun = Rotation.from_euler("x", 90, degrees=True).as_matrix()
    found, _ = calibrate(*for_training(Rig(axes=spun).record(motion.Programme(stops)), False))
    other = Rig(axes=spun).record(motion.Programme([stops[0]] * 3 + [motion.Stop(0, 10, 0, 4)]))
    rows = measured(other, model=found)
    assert (errors_deg(rows, other.truth) < 1 + 3 * rows["u_deg"])[rows["status"] == "ok"].all()
    assert "imu axes unchecked" in rows["reason"]


def swung(*places, distance_m=8, seed=0, speed=1.0):
    stops = [motion.Stop(*place, 3, distance_m) for place in ((0, 0), *places)]
    return Rig(seed).record(motion.Programme(stops, speed))


def test_truth_about_one_axis_does_not_twist_the_frames():
    found, _ = calibrate(*for_training(swung((0, 50), (0, 0), (0, 30), (0, 0))))
    other = swung((55, 0))
    assert np.nanmax(errors_deg(measured(other, True, found), other.truth)) < 0.35


def test_an_error_that_no_network_takes_out_is_in_the_uncertainty():
    places = (0, 50), (50, 0), (-50, 0), (0, -50)
    found, other = calibrate(*for_training(swung(*places)))[0], swung(*places, seed=1)
    rows = measured(other, True, found)
    assert not found.networks
    assert 0.7 < rms(errors_deg(rows, other.truth)) / rms(rows["u_deg"]) < 1.3


def test_a_few_fixes_without_a_distance_do_not_cost_the_others_theirs():
    distance_m = turntable_training().distance_m.copy()
    distance_m[::100] = np.nan
    found, _ = calibrate(*for_training(turntable_training()._replace(distance_m=distance_m)))
    assert parameters_of(found).camera.systematic.uses_distance


def test_runs_with_pauses_between_them_are_pooled():
    runs = [swung(place, seed=k) for k, place in enumerate(motion.STOPS_DEG * 3)]
    runs = [r._replace(t_s=r.t_s + 30 * k, fix_s=r.fix_s + 30 * k) for k, r in enumerate(runs)]
    joined = Recording(*map(np.concatenate, zip(*runs, strict=True)))
    assert abs(parameters_of(calibrate(*for_training(joined, False))[0]).imu.offset_s) < 0.003


def test_a_slow_table_is_enough_to_find_the_mounting():
    slow = swung((30, 0), (30, 30), (0, 0), speed=0.2)
    axes = np.eye(3)[[1, 2, 0]]
    found, _ = calibrate(*for_training(slow._replace(gyro_rad_s=slow.gyro_rad_s @ axes.T), False))
    np.testing.assert_allclose(parameters_of(found).imu.gain, axes.T, atol=0.02)


def test_the_papers_uncertainty_allows_for_noise_learned_by_heart():
    found, other = calibrate_by_paper(*for_training(swung((30, 30))))[0], swung((30, 30), seed=1)
    rows = measured(other, model=found)
    ok = rows["status"] == "ok"
    assert ok.any() and (errors_deg(rows, other.truth) < 4 * rows["u_deg"])[ok].all()


def test_the_papers_method_goes_through_180_degrees():
    stops = [motion.Stop(0, pitch, 3, 4) for pitch in (150, 210, 150, 210, 150)]
    one, other = (Rig(seed, systematic=False).record(motion.Programme(stops)) for seed in (0, 1))
    rows = measured(other, model=calibrate_by_paper(*for_training(one))[0])
    assert np.nanmax(errors_deg(rows, other.truth)) < 1 and np.nanmax(abs(rows["pitch_deg"])) <= 180


def test_recordings_that_teach_nothing_are_refused():
    still, one, other = waved(still_s=99), waved(1), waved(2)
    with pytest.raises(InputError, match="hardly turned"):
        calibrate(*for_training(still))
    with pytest.raises(InputError, match="no mounting"):
        calibrate(*for_training(one._replace(gyro_rad_s=other.gyro_rad_s), False))
    with pytest.raises(InputError, match="from the truth in any frame"):
        calibrate(*for_training(one._replace(truth=other.truth)))


def test_the_papers_table_1_keeps_its_order(paper_model):
    test = Rig(seed=3).record(motion.Programme(motion.out_and_back([8], 1)))
    given = for_training(turntable_training(), with_truth=False)
    by_search, by_imu = calibrate_by_paper(*given)[0], calibrate_by_paper(*given, target="imu")[0]
    errors = [
        rms(errors_deg(measured(test, model=m), test.truth)[100:-100])
        for m in (paper_model, by_search, by_imu)
    ]
    assert by_search.scores["target"] == "neighbourhood" and errors == sorted(errors)


def test_the_papers_method_does_not_vouch_for_a_quick_motion(paper_model):
    recording = waved()
    rows = measured(recording, model=paper_model)
    assert (errors_deg(rows, recording.truth) < 4 * rows["u_deg"])[rows["status"] == "ok"].all()
    with pytest.raises(InputError, match="needs whole files"):
        AttitudeGauge(paper_model)


def test_the_neighbourhood_target_by_hand():
    inputs = np.repeat([[0.0, 10], [1, 11.25], [2, 12.5], [3, 12.5], [4, 12.5]], 3, axis=1)
    np.testing.assert_allclose(neighbourhood_targets(inputs)[:, 0], [0, 1.25, 2.25, 2, 4])


def test_a_model_of_another_gauge_is_refused(model):
    with pytest.raises(InputError, match="for the arm gauge"):
        AttitudeGauge(replace(model, gauge="arm"))
