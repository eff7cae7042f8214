"""Where and how fast the throws start, and how much that varies."""

from collections.abc import Sequence

import numpy as np

from gaugelet.gauges.throw.flight import fly, world_of
from gaugelet.gauges.throw.parameters import Launch, ThrowParameters, up_vector
from gaugelet.records import Floats
from gaugelet_host.throw.forces import Arc, bending

_LATEST_START_S = 0.5  # a first sample later than this is on some other clock
_FEWEST = 3


def _launch_of(arc: Arc, parameters: ThrowParameters) -> tuple[Floats, Floats]:
    """The position and velocity at time zero, and their variances from the noise."""
    first_s = float(arc.t_s[0])
    line = np.column_stack([np.ones(len(arc.t_s)), arc.t_s])
    straight = arc.xyz_m - bending(arc, parameters.forces, parameters.up)
    (position, velocity), squares = np.linalg.lstsq(line, straight)[:2]
    # Back to time zero, at the acceleration that the arc starts with.
    still = (0.0, 0.0, 0.0)
    later = fly(world_of(parameters)[0], still, tuple(velocity.tolist()), still, 0.001)[1]
    pull = (np.array(later) - velocity) / 0.001
    state = np.array([position + pull * first_s**2 / 2, velocity - pull * first_s])
    return state, np.diag(np.linalg.inv(line.T @ line)) * squares.mean() / (len(line) - 2)


def _spread(values: Floats, noise: float) -> Floats:
    """Of the next throw about the mean of these. Scatter that noise can explain is not counted."""
    count = len(values)
    scatter = values.var(axis=0, ddof=1)
    excess = np.maximum(scatter - noise, 0)
    # Few throws leave room for some true spread below the noise.
    doubt = noise * np.sqrt(2 / (count - 1))
    real = excess**3 / (excess**2 + 9 * doubt**2 + 1e-60) + doubt / 4
    return np.sqrt(real * (1 + 2 / count) + scatter / count)


def fit_launch(arcs: Sequence[Arc], parameters: ThrowParameters) -> Launch | None:
    first_arcs = {arc.throw: arc for arc in reversed(arcs)}.values()
    found = [_launch_of(arc, parameters) for arc in first_arcs if abs(arc.t_s[0]) < _LATEST_START_S]
    if len(found) < max(_FEWEST, len(first_arcs) / 2):
        return None
    states, variances = map(np.array, zip(*found, strict=True))
    position, velocity = states.mean(axis=0)
    up = np.array(up_vector(parameters.up))
    # The small parts keep a dropped or upright throw from having no direction.
    along = velocity + 1e-6 * np.roll(up, 1)
    along /= np.linalg.norm(along)
    sideways = np.cross(up, along)
    sideways /= np.linalg.norm(sideways)
    axes = np.array([along, sideways, np.cross(along, sideways)])
    of_position, of_velocity = (
        _spread(states[:, i] @ axes.T, variances[:, i].mean()).tolist() for i in (0, 1)
    )
    return Launch(
        tuple(position.tolist()),
        tuple(velocity.tolist()),
        axes.tolist(),
        tuple(of_position),
        tuple(of_velocity),
    )
