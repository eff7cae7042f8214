"""How many points: the fewest that meet a required uncertainty, or else the knee of the curve."""

import numpy as np

from gaugelet.errors import InputError
from gaugelet_host.planner.site import COUNTS, Layout, NoRoomError, Site

_MOST_FOR_A_REQUIREMENT = 50


def knee(counts: list[int], values: list[float]) -> int:
    """Where the curve lies farthest below its chord."""
    chord = np.interp(counts, [counts[0], counts[-1]], [values[0], values[-1]])
    return counts[int((chord - values).argmax())] if len(counts) > 2 else counts[-1]


def _refuse_the_unreachable(site: Site, required_um: float) -> None:
    worst = int(site.objective.own_mm2.argmax())
    if (own_um := 1e3 * np.sqrt(site.objective.own_mm2[worst])) >= required_um:
        raise InputError(
            f"station {site.station.name!r} cannot reach {required_um:g} µm with any layout: at "
            f"target {site.station.targets.names[worst]!r} the instrument's own error is "
            f"{own_um:.1f} µm; move the station closer"
        )


def choose_by_targets(site: Site, count: int | None) -> tuple[dict[int, Layout], int]:
    """The layouts that were looked at, by their size, and the size to take."""
    if count:
        return {count: site.best_layout(count)}, count
    layouts, required_um = dict[int, Layout](), site.scene.rules.required_u_um
    if required_um:
        _refuse_the_unreachable(site, required_um)
    limit = f"the limit is {_MOST_FOR_A_REQUIREMENT} points"
    for size in range(COUNTS[0], _MOST_FOR_A_REQUIREMENT + 1) if required_um else COUNTS:
        try:
            layouts[size] = site.best_layout(size)
        except NoRoomError as error:
            if not layouts and size >= len(site.reusable.names):
                raise
            limit = str(error)
            if layouts:
                break
        else:
            if required_um and site.objective.worst_u_um(layouts[size].xyz_mm) <= required_um:
                return layouts, size
    if not layouts:
        raise site.no_room("sees only points that lie in one line")
    if required_um:
        reached_um = site.objective.worst_u_um(layouts[max(layouts)].xyz_mm)
        raise InputError(
            f"station {site.station.name!r} reaches {reached_um:.1f} µm with {max(layouts)} "
            f"points, not the required {required_um:g} µm; {limit}"
        )
    curve = [site.objective.layout_rie_um(layout.xyz_mm) for layout in layouts.values()]
    return layouts, knee(list(layouts), curve)
