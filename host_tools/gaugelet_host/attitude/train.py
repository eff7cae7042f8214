"""`gaugelet train attitude`."""

import argparse
import math
from collections.abc import Iterator

import numpy as np

from gaugelet.cli.measure_attitude import read_recording
from gaugelet.cli.options import say, say_assumed
from gaugelet.errors import InputError
from gaugelet.gauges.attitude.camera import usable_fixes
from gaugelet.gauges.attitude.gauge import parameters_of
from gaugelet.gauges.attitude.mounting import Mounting
from gaugelet.gauges.attitude.parameters import Camera, Imu, Rotation
from gaugelet.kernels import rotation_arrays as rotations
from gaugelet.models.folder import Model, save_model
from gaugelet.tables.attitude import read_attitudes
from gaugelet.tables.table import read_table
from gaugelet_host.attitude.calibrate import calibrate, calibrate_by_paper


def _size_deg(q: Rotation) -> float:
    return math.degrees(np.linalg.norm(rotations.to_vectors(np.array(q))))


def _about_imu(imu: Imu, rough: Mounting) -> Iterator[str]:
    left, scales, right = np.linalg.svd(np.array(imu.gain) / rough.unit)
    axes = Mounting(rough.unit, left @ right, imu.offset_s, 1.0, 0.0, 0.0).axes_in_words()
    yield f"The gyro's axes are {axes}."
    if rough.unit != 1:
        unit = "degrees" if rough.unit < 1 else "radians"
        yield f"Its rates are in {unit} per second, not as named; the model allows for that."
    bias = ", ".join(f"{-value:.3f}" for value in np.degrees(imu.bias_rad_s))
    yield (
        f"Scale error up to {abs(1 / scales - 1).max():.2%}; bias {bias} °/s; "
        f"camera's clock {1e3 * imu.offset_s:+.1f} ms."
    )
    if (turned := np.linalg.matrix_rank(imu.turns_seen, tol=1.0)) < 3:
        yield (
            f"The target turned about {turned} of three axes. Turns about another are degraded "
            "until the camera has checked them."
        )


def _about_model(model: Model, camera: Camera) -> Iterator[str]:
    scores = model.scores
    if "camera_rms_deg" in scores:
        yield (
            f"The camera is turned by {_size_deg(camera.to_tracker):.2f}° from the tracker, and "
            f"the target by {_size_deg(camera.from_target):.2f}° from the table; stamps are "
            f"{1e3 * camera.stamp_delay_s:.0f} ms late."
        )
    if "target" in scores:
        yield (
            f"6-{scores['hidden']}-3 network ({scores['precision']}) against {scores['target']}: "
            f"MSE {scores['mse_deg2']:.2g} deg², R {scores['r']:.6f} on the test samples."
        )
    elif "held_out_plain_deg" in scores:
        yield (
            f"Held-out fixes are off by {scores['held_out_plain_deg']:.3f}° RMS, and by "
            f"{scores['held_out_network_deg']:.3f}° after the int8 network, which is "
            f"{'kept' if model.networks else 'not worth keeping'}."
        )
    elif scores:
        yield f"Fixes are off by {scores['camera_rms_deg']:.3f}° RMS, but too few for a network."
    else:
        yield "Without --truth, the camera's systematic error stays as it is."


def run(options: argparse.Namespace) -> int:
    if options.method != "paper" and (options.target or options.hidden):
        raise InputError("--target and --hidden go with --method paper")
    recording, truth, camera = read_recording(options), None, None
    if options.truth:
        table = read_table(options.truth, options.decimal)
        truth = usable_fixes(*read_attitudes(table))
        say_assumed(table.assumed)
    if options.camera_angles:
        if not np.isfinite(options.camera_angles).all():
            raise InputError("--camera-angles must be three numbers")
        camera = Camera(to_tracker=tuple(rotations.from_angles(options.camera_angles)[0].tolist()))
    given = recording.t_s, recording.gyro, recording.fixes, truth, camera
    try:
        if options.method == "paper":
            model, mounting = calibrate_by_paper(*given, options.target, options.hidden or 11)
        else:
            model, mounting = calibrate(*given)
    except InputError as error:
        raise recording.error(error) from None
    save_model(model, options.out)
    parameters = parameters_of(model)
    lines = [*(_about_imu(parameters.imu, mounting) if parameters.imu else ())]
    say("\n".join([*lines, *_about_model(model, parameters.camera), f"Wrote {options.out}"]))
    return 0
