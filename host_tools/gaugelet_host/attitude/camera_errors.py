"""The camera's noise, and a quantized network for its error by angle and distance."""

from typing import Any, NamedTuple

import numpy as np

from gaugelet.gauges.attitude.camera import NEAR, Fixes, views_of
from gaugelet.gauges.attitude.parameters import Systematic
from gaugelet.records import Floats
from gaugelet_host.attitude.frames import Errors
from gaugelet_host.networks.export import export_network
from gaugelet_host.networks.training import Recipe, train_network

_FEWEST_FIXES, _MOST_LANDMARKS = 100, 1500
_RUN, _FOLDS = 10, 5  # every fifth run of ten fixes is held out
_WORTH = 0.93  # of the held-out error without a network, or less
_WRONG = 6.0  # times the usual error
_MAD_TO_SIGMA = 1.4826
_RECIPE = Recipe(hidden=(12,), learning_rate=0.01, patience=500, label="camera")


class CameraErrors(NamedTuple):
    noise_deg: list[tuple[float, float]]
    systematic: Systematic | None
    network: bytes | None
    scores: dict[str, Any]
    uncorrected_deg: float = 0.0


def _rms(turns_deg: Floats) -> float:
    return float(np.sqrt((turns_deg**2).sum(axis=1).mean()))


def noise_by_distance(fixes: Fixes, turns_deg: Floats) -> list[tuple[float, float]]:
    """From the change between successive errors, which leaves out what is smooth."""
    changes, distance_m = (
        np.diff(turns_deg, axis=0) / np.sqrt(2),
        np.nan_to_num(fixes.distance_m[1:]),
    )
    groups = np.round(3 * np.log(np.maximum(distance_m, 0.01)))
    members = [group == groups for group in np.unique(groups) if (group == groups).sum() >= 20]
    table = []
    for member in members or [np.ones(len(groups), bool)]:
        by_axis = _MAD_TO_SIGMA * np.median(abs(changes[member]), axis=0)
        noise_deg = max(float(np.sqrt(np.mean(by_axis**2))), 1e-4)
        table.append((float(np.median(distance_m[member])), noise_deg))
    return table


def _landmarks(views: Floats) -> Floats:
    """Each next one is the view farthest from all before."""
    chosen, apart = [0], np.linalg.norm(views - views[0], axis=1)
    while apart.max() > NEAR / 3 and len(chosen) < _MOST_LANDMARKS:
        chosen.append(int(apart.argmax()))
        apart = np.minimum(apart, np.linalg.norm(views - views[chosen[-1]], axis=1))
    return views[chosen]


def _noise_deg2(table: list[tuple[float, float]], distance_m: Floats) -> float:
    """The mean square over all three axes."""
    return 3 * float(np.mean(np.interp(np.nan_to_num(distance_m), *np.transpose(table)) ** 2))


def learn_camera_errors(errors: Errors) -> CameraErrors:
    sizes, known = np.linalg.norm(errors.turns_deg, axis=1), np.isfinite(errors.fixes.distance_m)
    by_distance = bool(known.mean() > 0.5)
    right = (sizes <= _WRONG * np.quantile(sizes, 0.75)) & (known == by_distance)
    fixes, turns_deg = Fixes(*(values[right] for values in errors.fixes)), errors.turns_deg[right]
    noise_deg = noise_by_distance(fixes, turns_deg)
    held = np.arange(len(turns_deg)) // _RUN % _FOLDS == _FOLDS // 2
    scores: dict[str, Any] = {"fixes": len(turns_deg), "camera_rms_deg": _rms(turns_deg)}
    smooth_deg = max(_rms(turns_deg) ** 2 - _noise_deg2(noise_deg, fixes.distance_m), 0.0) ** 0.5
    if len(turns_deg) < _FEWEST_FIXES:
        return CameraErrors(noise_deg, None, None, scores, smooth_deg)
    views = views_of(fixes, by_distance)
    # An input that only carries noise would be stretched until the network learned that noise.
    shaken = views + np.random.default_rng(0).normal(0, NEAR / 20, views.shape) * (
        views.std(0) < NEAR / 10
    )
    held_out = views[held], turns_deg[held]
    network = train_network(shaken[~held], turns_deg[~held], held_out, _RECIPE)
    exported = export_network(network, shaken, held_out, "int8")
    plain = _rms(turns_deg[held])
    scores |= {"held_out_plain_deg": plain, "held_out_network_deg": exported.error}
    if exported.error > _WORTH * plain:
        return CameraErrors(noise_deg, None, None, scores, smooth_deg)
    learned = network.predict(views)
    noise_deg = noise_by_distance(fixes, turns_deg - learned)
    # What the noise leaves of the held-out error; but at least what so few fixes can resolve.
    noise = _noise_deg2(noise_deg, fixes.distance_m[held])
    weights = sum(layer.weights.size for layer in network.layers)
    left = max(exported.error**2 - noise, noise * weights / 3 / len(views))
    systematic = Systematic(
        uses_distance=by_distance,
        landmarks=_landmarks(views).round(4).tolist(),
        left_deg=float(np.sqrt(left)),
        whole_deg=_rms(learned),
    )
    return CameraErrors(noise_deg, systematic, exported.content, scores)
