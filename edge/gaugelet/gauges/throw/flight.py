"""The motion of an object in the air and off a floor, in the filter's axes."""

import math

import numpy as np

from gaugelet.gauges.throw.parameters import GRAVITY_M_S2, ThrowParameters, up_vector
from gaugelet.gauges.throw.vectors import from_parts, norm, plus, times, triple
from gaugelet.kernels.jit import fusing_kernel, kernel
from gaugelet.kernels.small_algebra import Triple, cross, dot
from gaugelet.records import Row, Rows

WORLD = np.dtype(
    [
        ("axes", float, (3, 3)),  # rows: the filter's axes in the user's frame
        ("up", float, 3),
        ("constant", float, 3),
        ("heading", float, 3),  # of the network's axes; zero where they turn with the throw
        *((name, float) for name in ("drag", "lift", "swerve")),
        ("floor_m", float),  # −∞ without one
        *((name, float) for name in ("restitution", "grip", "bounce_variance")),
        ("floor_corners", float, (2, 3)),  # in the user's frame
    ]
)
_LONGEST_STEP_S, _MOST_STEPS = 0.35, 200
_FLOOR_DEPTH_M = 0.03  # an object further below has gone past the floor's edge
_SLOWEST_BOUNCE_M_S = 0.05


def world_of(parameters: ThrowParameters) -> Rows:
    worlds, forces = np.zeros(1, WORLD), parameters.forces
    world = worlds[0]
    world["axes"] = axes = np.array(parameters.launch.axes if parameters.launch else np.eye(3))
    world["up"], world["constant"] = axes @ up_vector(parameters.up), axes @ forces.constant_m_s2
    world["drag"], world["lift"] = forces.drag_per_m, forces.lift_per_m
    world["swerve"], world["floor_m"] = forces.swerve_per_m, -math.inf
    if parameters.residual and not parameters.residual.turning:
        world["heading"] = axes @ np.roll(up_vector(parameters.up), 1)
    if floor := parameters.floor:
        world["floor_m"], world["floor_corners"] = floor.height_m, floor.corners_m
        world["restitution"], world["grip"] = floor.restitution, floor.grip
        world["bounce_variance"] = floor.spread_m_s**2
    return worlds


@fusing_kernel
def acceleration(world: Row, velocity: Triple, push: Triple) -> Triple:
    """By the forces, and a push that they leave out."""
    up, square = triple(world.up), dot(velocity, velocity)
    speed = math.sqrt(square)
    total = plus(plus(push, 1.0, triple(world.constant)), world.lift * square, up)
    total = plus(total, -world.drag * speed - world.lift * dot(velocity, up), velocity)
    return plus(total, world.swerve * speed, cross(up, velocity))


@fusing_kernel
def _runge_kutta(
    world: Row, position: Triple, velocity: Triple, push: Triple, step_s: float
) -> tuple[Triple, Triple]:
    """Kutta's third-order rule, which is Simpson's for the position."""
    first = acceleration(world, velocity, push)
    second = acceleration(world, plus(velocity, step_s / 2, first), push)
    third = acceleration(world, plus(plus(velocity, -step_s, first), 2 * step_s, second), push)
    moved = plus(plus(position, step_s, velocity), step_s**2 / 6, plus(first, 2.0, second))
    return moved, plus(velocity, step_s / 6, plus(plus(first, 4.0, second), 1.0, third))


@kernel
def hits_floor(world: Row, before: Triple, after: Triple, velocity: Triple) -> bool:
    up = triple(world.up)
    if dot(after, up) >= world.floor_m or dot(velocity, up) > -_SLOWEST_BOUNCE_M_S:
        return False
    place, within = from_parts(world.axes, after), dot(before, up) > world.floor_m - _FLOOR_DEPTH_M
    for axis in range(3):
        within &= world.floor_corners[0, axis] <= place[axis] <= world.floor_corners[1, axis]
    return within


@kernel
def bounced(world: Row, position: Triple, velocity: Triple) -> tuple[Triple, Triple]:
    """The true state of an object that was carried a little way through the floor."""
    up = triple(world.up)
    falling, depth = -dot(velocity, up), world.floor_m - dot(position, up)
    impact = math.sqrt(max(falling**2 - 2 * GRAVITY_M_S2 * depth, 0.0))
    sliding = plus(velocity, falling, up)
    change = plus(times(world.grip - 1, sliding), (1 + world.restitution) * impact, up)
    since_s = min(2 * depth / (falling + impact), 0.05)
    return plus(position, since_s, change), plus(velocity, 1.0, change)


@kernel
def fly(
    world: Row, position: Triple, velocity: Triple, push: Triple, span_s: float
) -> tuple[Triple, Triple, float]:
    """The position and velocity later on, and the time since the first bounce, or 0."""
    left_s, after_bounce_s, up = span_s, 0.0, triple(world.up)
    bending = world.drag + abs(world.lift) + abs(world.swerve)
    for _ in range(_MOST_STEPS):
        step_s = min(left_s, _LONGEST_STEP_S, 0.15 / (bending * (norm(velocity) + 1) + 1e-9))
        height = dot(position, up) - world.floor_m
        if -_FLOOR_DEPTH_M < height < math.inf:  # stop about where free fall would reach the floor
            rising = dot(velocity, up)
            impact = math.sqrt(rising**2 + 2 * GRAVITY_M_S2 * max(height, 0.0))
            fall_s = (rising + impact) / GRAVITY_M_S2
            step_s = min(step_s, fall_s + 0.002 if fall_s < 0.03 else 0.8 * fall_s)
        before = position
        position, velocity = _runge_kutta(world, position, velocity, push, step_s)
        left_s -= step_s
        if hits_floor(world, before, position, velocity):
            position, velocity = bounced(world, position, velocity)
            after_bounce_s = max(after_bounce_s, left_s)
        if not left_s > 0:
            break
    return position, velocity, after_bounce_s
