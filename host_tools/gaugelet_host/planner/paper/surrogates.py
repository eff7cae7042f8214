"""One network for each number of points, from a layout in polar form to its log sensitivity."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from gaugelet.gauges.tracker.settings import Instrument
from gaugelet.models.folder import Model
from gaugelet.models.network import Network
from gaugelet.records import Floats
from gaugelet_host.networks.dense import DenseNetwork
from gaugelet_host.networks.export import export_network
from gaugelet_host.networks.recipe import Recipe
from gaugelet_host.networks.training import initial_layers
from gaugelet_host.planner.paper.conjugate import minimize
from gaugelet_host.planner.paper.library import library_size, log_labels, sample_layouts

OUTPUTS = 7
INDEPENDENT_LAYOUTS = 5000


class SurrogateParameters(msgspec.Struct, frozen=True):
    instrument: Instrument
    range_mm: tuple[float, float]


class Effort(NamedTuple):
    epochs: int = 500
    samples: int | None = None  # None: as in the paper
    seed: int = 0


class Score(NamedTuple):
    """Of the exported file, on S of layouts that were drawn afresh."""

    r2: float  # of log S
    median_error: float  # relative
    precision: str


def network_name(count: int) -> str:
    return f"points_{count:02}"


def hidden_widths(count: int) -> tuple[int, ...]:
    """Two layers to 8 points and three above, as in the paper, whose widths are lost."""
    inputs = 3 * count
    return (3 * inputs, inputs) if count <= 8 else (2 * inputs, inputs, math.ceil(inputs / 2))


def _examples(
    size: int, count: int, about: SurrogateParameters, random: np.random.Generator
) -> tuple[Floats, Floats]:
    polar = sample_layouts(size, count, about.range_mm, random)
    return polar.reshape(size, -1), log_labels(about.instrument.errors, polar)


def score(network: Network, about: SurrogateParameters, random: np.random.Generator) -> Score:
    x, y = _examples(INDEPENDENT_LAYOUTS, network.inputs // 3, about, random)
    errors = network.predict(x)[:, -1] - y[:, -1]
    r2 = 1 - np.mean(errors**2) / y[:, -1].var()
    return Score(float(r2), float(np.median(abs(10**errors - 1))), network.precision)


def _train_one(count: int, about: SurrogateParameters, effort: Effort) -> tuple[bytes, Score]:
    random = np.random.default_rng([effort.seed, count])
    x, y = _examples(effort.samples or library_size(count), count, about, random)
    cuts = [round(share * len(x)) for share in (0.7, 0.85)]
    training, validation, test = map(slice, [0, *cuts], [*cuts, None])
    x_mean, x_spread = x[training].mean(axis=0), x[training].std(axis=0)
    y_mean, y_spread = y[training].mean(axis=0), y[training].std(axis=0)
    given, wanted = (x - x_mean) / x_spread, (y - y_mean) / y_spread
    layers = minimize(
        initial_layers(3 * count, OUTPUTS, Recipe(hidden_widths(count), seed=effort.seed)),
        (given[training], wanted[training]),
        (given[validation], wanted[validation]),
        effort.epochs,
    )
    layers[0] = layers[0].after(1 / x_spread, -x_mean / x_spread)
    layers[-1] = layers[-1].before(y_spread, y_mean)
    trained = DenseNetwork(tuple(layers), "tanh")
    content = export_network(trained, x[training], (x[test], y[test])).content
    return content, score(Network(content), about, random)


def train_surrogates(
    counts: Iterable[int],
    about: SurrogateParameters,
    effort: Effort,
    on_trained: Callable[[int, Score], None],
) -> Model:
    networks, scores = {}, {}
    for count in counts:
        networks[network_name(count)], found = _train_one(count, about, effort)
        scores[network_name(count)] = found._asdict()
        on_trained(count, found)
    trained_range = {"range_mm": about.range_mm, "elevation_deg": (-45, 45)}
    return Model("tracker", msgspec.to_builtins(about), trained_range, scores, networks=networks)
