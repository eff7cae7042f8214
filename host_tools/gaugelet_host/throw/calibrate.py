"""From recorded throws to a model."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from gaugelet.errors import InputError
from gaugelet.gauges.throw.parameters import (
    HORIZON_S,
    NETWORK,
    ThrowParameters,
    Up,
    check_horizon,
    untrained,
)
from gaugelet.models.folder import Model
from gaugelet_host.throw.forces import find_up
from gaugelet_host.throw.paper import train_paper
from gaugelet_host.throw.physics import fit_physics, is_calm
from gaugelet_host.throw.recordings import FEWEST_SAMPLES, Throw, cleaned, follow, misses, scored
from gaugelet_host.throw.residual import train_residual

FEWEST_THROWS, MOST_SAMPLES = 3, 200_000


def _usable(throws: Sequence[Throw], horizon_s: float, up: Up | None) -> tuple[list[Throw], Up]:
    seen = [t.part(np.isfinite(t.t_s) & (abs(t.xyz_m).sum(axis=1) > 0)) for t in throws]
    seen = [throw.part(abs(throw.xyz_m).sum(axis=1) < 1e12) for throw in seen]
    seen = [throw for throw in seen if len(np.unique(throw.t_s)) >= FEWEST_SAMPLES]
    if len(seen) >= FEWEST_THROWS:
        rough = cleaned(seen, untrained(horizon_s, up or "z"))
        # Where the filter can follow nothing, the raw samples show why.
        found = find_up(rough if 2 * len(rough) > len(seen) else seen)
        up = up or found
        seen = rough if up == "z" else cleaned(seen, untrained(horizon_s, up))
    if not up or len(seen) < FEWEST_THROWS:
        raise InputError(
            f"training needs {FEWEST_THROWS} or more throws, each with {FEWEST_SAMPLES} or more "
            f"positions at rising times; found {len(seen)}"
        )
    if not any(np.isfinite(throw.at(throw.t_s[2:] + horizon_s)).any() for throw in seen):
        raise InputError(f"no throw lasts longer than the horizon of {horizon_s:g} s")
    return seen[:: -(-sum(len(throw.t_s) for throw in seen) // MOST_SAMPLES)], up


def _with_filter(
    throws: list[Throw], start: ThrowParameters, scores: dict[str, Any]
) -> ThrowParameters:
    parameters = fit_physics(throws, start)
    followed = follow(throws, parameters)
    square, variance = scored(followed, misses(followed, throws, start.horizon_s))
    scores["filter_m"] = square**0.5
    if parameters.noise and not is_calm(parameters.noise):
        # The recording that predictions are compared with has noise of its own.
        third = np.concatenate([np.diff(throw.xyz_m, 3, axis=0) for throw in throws])
        of_recording = 3 * (1.48 * np.median(abs(third))) ** 2 / 20
        scale = np.sqrt(max(square - of_recording, square / 4) / variance)
        return replace(parameters, u_scale=float(scale))
    return parameters


def calibrate(
    recorded: Sequence[Throw],
    horizon_s: float = HORIZON_S,
    method: Literal["default", "paper"] = "default",
    up: Up | None = None,
    with_network: bool = True,
) -> Model:
    throws, up = _usable(recorded, check_horizon(horizon_s), up)
    parameters, networks = untrained(horizon_s, up), {}
    scores: dict[str, Any] = {}
    if method == "paper":
        paper, networks = train_paper(throws, horizon_s, up)
        parameters = replace(parameters, paper=paper)
        scores |= {f"{name}_m": error for name, error in paper.errors_m.items()}
    else:
        parameters = _with_filter(throws, parameters, scores)
        rough = parameters.noise and not is_calm(parameters.noise)
        if with_network and rough and (trained := train_residual(throws, parameters)):
            scores["network_m"] = trained.error_m
            parameters = replace(parameters, residual=trained.residual)
            networks = {NETWORK: trained.content} if trained.residual else {}
    places = np.concatenate([throw.xyz_m for throw in throws])
    covered = {
        "throws": len(throws),
        "samples": len(places),
        "lowest_m": places.min(axis=0).tolist(),
        "highest_m": places.max(axis=0).tolist(),
        "longest_s": max(float(np.ptp(throw.t_s)) for throw in throws),
    }
    # Through JSON, so that the model equals itself after saving and loading.
    stored = msgspec.json.decode(msgspec.json.encode(parameters))
    return Model("throw", stored, covered, scores, networks=networks)
