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
from gaugelet_host.throw.physics import fit_physics
from gaugelet_host.throw.recordings import (
    FEWEST_SAMPLES,
    Throw,
    cleaned,
    follow,
    misses,
    scored,
    some_of,
)
from gaugelet_host.throw.residual import train_residual
from gaugelet_host.throw.wobble import fit_wobble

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
    seen = some_of(seen, MOST_SAMPLES)
    if not any(throw.outlasts(horizon_s) for throw in seen):
        raise InputError(f"no throw lasts longer than the horizon of {horizon_s:g} s")
    return seen, up


def calibrate(
    recorded: Sequence[Throw],
    horizon_s: float = HORIZON_S,
    method: Literal["default", "paper"] = "default",
    up: Up | None = None,
    with_network: bool = True,
) -> Model:
    throws, up = _usable(recorded, check_horizon(horizon_s), up)
    parameters = untrained(horizon_s, up)
    networks: dict[str, bytes] = {}
    scores: dict[str, Any] = {}
    if method == "paper":
        paper, networks = train_paper(throws, horizon_s, up)
        parameters = replace(parameters, paper=paper)
        scores |= {f"{name}_m": error for name, error in paper.errors_m.items()}
    else:
        parameters, calm = fit_physics(throws, parameters)
        followed = follow(throws, parameters)
        scores["filter_m"] = scored(followed, misses(followed, throws, horizon_s))[0] ** 0.5
        if not with_network:
            scores["no_network"] = "none was wanted"
        elif calm:
            scores["no_network"] = "the physics leaves only noise"
        elif trained := train_residual(throws, parameters):
            scores["network_m"] = trained.error_m
            parameters = replace(parameters, residual=trained.residual)
            networks = {NETWORK: trained.content} if trained.residual else {}
        else:
            scores["no_network"] = "too few throws last beyond the horizon"
    places = np.concatenate([throw.xyz_m for throw in throws])
    covered = {
        "throws": len(throws),
        "samples": len(places),
        "lowest_m": places.min(axis=0).tolist(),
        "highest_m": places.max(axis=0).tolist(),
        "longest_s": max(float(np.ptp(throw.t_s)) for throw in throws),
    }

    def model_of(found: ThrowParameters) -> Model:
        # Through JSON, so that the model equals itself after saving and loading.
        stored = msgspec.json.decode(msgspec.json.encode(found))
        return Model("throw", stored, covered, scores, networks=networks)

    if method != "paper" and not calm:
        parameters = replace(parameters, wobble=fit_wobble(throws, model_of(parameters), horizon_s))
    return model_of(parameters)
