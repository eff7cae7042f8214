"""The paper's weighted genetic search. Its weights and rates are lost, so these are our own."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from gaugelet.models.network import Network
from gaugelet.records import Floats, Integers
from gaugelet_host.planner.kernels.breeding import describe, mutate
from gaugelet_host.planner.paper.library import input_order, to_polar

_WEIGHTS = np.array([1.0, 0.1, 0.05])  # sensitivity, unevenness, distance
_USUAL_RANGE_SHARE = 2 / 3  # of the farthest candidate's: the distance penalty rises about it
_PARENT_SHARE = 0.2  # these survive, and every other layout is a mutated copy of one
_CROWDING = 1e3  # added to the fitness for each point that breaks the spacing
_STALLED_GENERATIONS = 25
_COMPARABLE, _MOST_TIES = 1.002, 50  # fitnesses that the hull's volume decides between


class Breeding(NamedTuple):
    population: int = 50_000
    generations: int = 100


class Bred(NamedTuple):
    chosen: Integers  # none, if no layout kept the spacing
    sensitivity: float  # as the surrogate has it


def evolve(points: Floats, network: Network, spacing_mm: float, breeding: Breeding) -> Bred:
    """`points` are the candidates, relative to the instrument."""
    order, count = input_order(to_polar(points)), network.inputs // 3
    points, random = points[order], np.random.default_rng(count)
    polar, parents = to_polar(points), max(round(_PARENT_SHARE * breeding.population), 1)
    usual_mm, inputs = _USUAL_RANGE_SHARE * polar[0, 0], np.empty((breeding.population, 3 * count))

    def traits_of(layouts: Integers) -> Floats:
        traits = np.empty((4, len(layouts)))
        describe(layouts, points, polar, spacing_mm, inputs, traits[1:])
        traits[0] = 10 ** network.predict(inputs[: len(layouts)])[:, -1]
        traits[2] = np.logaddexp(0, 10 * (traits[2] / usual_mm - 1)) + 1
        return traits

    layouts = np.sort(random.integers(len(points) - count + 1, size=(breeding.population, count)))
    layouts += np.arange(count)
    traits = traits_of(layouts)
    weights = np.r_[_WEIGHTS / np.maximum(np.median(traits[:3], axis=1), 1e-12), _CROWDING]
    best, stalled = np.inf, 0
    for _ in range(breeding.generations):
        fitness = weights @ traits
        best, stalled = min(best, fitness.min()), 0 if fitness.min() < best else stalled + 1
        if stalled == _STALLED_GENERATIONS:
            break
        fittest = fitness.argpartition(parents - 1)[:parents]
        children = layouts[random.choice(fittest, breeding.population - parents)]
        mutate(
            children, *(random.integers(top, size=len(children)) for top in (count, len(points)))
        )
        layouts = np.r_[layouts[fittest], children]
        traits = np.c_[traits[:, fittest], traits_of(children)]

    fitness = weights @ traits
    ties = fitness.argsort()[:_MOST_TIES]
    ties = ties[(fitness[ties] <= _COMPARABLE * fitness[ties[0]]) & (traits[3, ties] == 0)]
    if not len(ties):
        return Bred(np.zeros(0, int), np.inf)
    winner = max(ties, key=lambda tie: ConvexHull(points[layouts[tie]], qhull_options="QJ").volume)
    return Bred(order[layouts[winner]], float(traits[0, winner]))
