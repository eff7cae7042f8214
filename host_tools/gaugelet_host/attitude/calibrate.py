"""From a recording, and perhaps its truth, to a model of either method."""

import math
from typing import Any

import msgspec
import numpy as np
from msgspec import structs

from gaugelet.errors import InputError
from gaugelet.gauges.attitude.camera import NOMINAL_NOISE_DEG, FixCorrector, Fixes
from gaugelet.gauges.attitude.mounting import Mounting
from gaugelet.gauges.attitude.paper import near, paper_angles
from gaugelet.gauges.attitude.parameters import (
    CAMERA_NETWORK,
    PAPER_NETWORK,
    AttitudeParameters,
    Camera,
)
from gaugelet.gauges.attitude.reckoning import finite, longest_step_s
from gaugelet.kernels import rotation_arrays as rotations
from gaugelet.kernels.interpolation import interpolate
from gaugelet.models.folder import Model
from gaugelet.records import Floats
from gaugelet_host.attitude import paper
from gaugelet_host.attitude.camera_errors import learn_camera_errors
from gaugelet_host.attitude.frames import align_camera, errors_of
from gaugelet_host.attitude.imu import mounting_of, refine_imu, rough_imu


def _model(
    parameters: AttitudeParameters, fixes: Fixes, scores: dict[str, Any], networks: dict[str, bytes]
) -> Model:
    names = "azimuth_deg", "pitch_deg", "roll_deg", "distance_m"
    columns = zip(names, (*rotations.to_angles(fixes.q).T, fixes.distance_m), strict=True)
    ranges = {name: [float(v.min()), float(v.max())] for name, v in columns if np.isfinite(v).all()}
    plain = msgspec.json.decode(msgspec.json.encode(parameters))
    return Model("attitude", plain, ranges, scores, networks=networks)


def calibrate(
    t_s: Floats,
    gyro: Floats,
    fixes: Fixes,
    truth: Fixes | None = None,
    camera: Camera | None = None,
) -> tuple[Model, Mounting]:
    """`camera` gives the frames where there is no truth to find them from."""
    camera, networks, scores = camera or Camera(), {}, {}
    if truth:
        camera = align_camera(fixes, truth)
        found = learn_camera_errors(errors_of(fixes, truth, camera))
        camera = structs.replace(
            camera,
            noise_deg=found.noise_deg,
            systematic=found.systematic,
            uncorrected_deg=found.uncorrected_deg,
        )
        networks, scores = {CAMERA_NETWORK: found.network} if found.network else {}, found.scores
    parameters = AttitudeParameters(camera=camera)
    corrected = FixCorrector(camera, _model(parameters, fixes, {}, networks)).correct(fixes)
    mounting = mounting_of(t_s, gyro, corrected)
    parameters = structs.replace(parameters, imu=rough_imu(mounting))
    imu, _ = refine_imu(parameters, t_s, gyro, corrected)
    return _model(structs.replace(parameters, imu=imu), fixes, scores, networks), mounting


def calibrate_by_paper(
    t_s: Floats,
    gyro: Floats,
    fixes: Fixes,
    truth: Fixes | None = None,
    camera: Camera | None = None,
    target: str | None = None,
    hidden: int = paper.HIDDEN,
    optimizer: paper.Optimizer = "levenberg-marquardt",
) -> tuple[Model, Mounting]:
    """The frames and the mounting are found as for the default: the paper calibrates them too."""
    target = target or ("truth" if truth else "neighbourhood")
    camera = align_camera(fixes, truth) if truth else camera or Camera()
    corrected = FixCorrector(camera).correct(fixes)
    mounting = mounting_of(t_s, gyro, corrected)
    parameters = AttitudeParameters(camera=camera, imu=rough_imu(mounting))
    imu, _ = refine_imu(parameters, t_s, gyro, corrected)
    inputs = np.asarray(
        paper_angles(t_s + imu.offset_s, finite(gyro) @ np.transpose(imu.gain), corrected).inputs,
        np.float64,
    )
    if target != "truth":
        targets = inputs[:, 3:] if target == "imu" else paper.neighbourhood_targets(inputs)
    elif truth:
        true = interpolate(truth.t_s, truth.q, t_s, "slerp", longest_step_s(truth.t_s))
        targets = np.asarray(near(rotations.to_angles(true), inputs[:, :3]), np.float64)
    else:
        raise InputError("--target truth needs --truth")
    fusion = paper.train_fusion(inputs, targets, hidden, optimizer)
    apart = 3 * np.nanmean((targets - inputs[:, :3]) ** 2)
    if target == "truth":
        # Test samples share their fixes with the training ones, and the network learns the noise
        # of those by heart: Mallows's 2p/n.
        unseen = apart * min(2 * (10 * hidden + 3) / (3 * len(corrected)), 1.0)
    else:  # agreeing with such a target says nothing of the target's own error
        unseen = apart + 3 * NOMINAL_NOISE_DEG**2
    u_deg = math.sqrt(fusion.paper.u_deg**2 + unseen)
    parameters = structs.replace(
        parameters, imu=imu, paper=structs.replace(fusion.paper, u_deg=u_deg)
    )
    scores = {"target": target, "hidden": hidden, "precision": fusion.exported.precision}
    scores |= {"mse_deg2": fusion.mse_deg2, "r": fusion.r}
    return _model(parameters, fixes, scores, {PAPER_NETWORK: fusion.exported.content}), mounting
