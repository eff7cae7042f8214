"""All that the gauge knows of one object, as one record, and the limits that its parts share."""

import numpy as np

from gaugelet.gauges.throw.bank import BANK, BLEND
from gaugelet.gauges.throw.flight import WORLD, world_of
from gaugelet.gauges.throw.history import HISTORY
from gaugelet.gauges.throw.hypotheses import HYPOTHESES, hypotheses_of
from gaugelet.gauges.throw.parameters import TIE_S, ThrowParameters
from gaugelet.records import Rows

SAME_INSTANT_S, LONGEST_SWAP_S, STILL_M_S, MOVED_M = 1e-5, 0.3 + TIE_S, 0.3, 0.07
CONFIRMED = 5  # samples before a track is trusted against rivals
_CACHE_LINE = 64

ESTIMATE = np.dtype(
    [
        *BLEND,  # at the last accepted sample
        *((f"plain_{name}", float, 3) for name in "pva"),
        ("t_s", float),  # of the row
        ("coasted_s", float),  # since that sample
        ("age_s", float),  # of the track by then
        ("likelihood", float),
        ("excess_m_s2", float),  # of the acceleration over the forces', where that was checked
        ("throw", np.int64),
        ("samples", np.int64),  # accepted on this track
        ("reason", np.int64),
        ("used", np.int64),  # whether this row's sample was accepted
    ]
)
WAITING = 3  # rejected samples in a row that can start a new track
_TRACK = np.dtype(
    [
        *(
            (name, float)
            for name in ("first_s", "last_s", "row_s", "period_s", "grid_s", "rival_since_s")
        ),
        *((name, float, 3) for name in ("first_place", "rival_from")),
        ("waiting_s", float, WAITING),
        ("waiting_places", float, (3, WAITING)),
        *(
            (name, np.int64)
            for name in ("waiting", "samples", "throw", "moved", "flying", "fresh", "on_grid")
        ),
        ("checked", np.int64),  # whether it has been tested for free flight
        ("paced", np.int64),  # whether the filters were started with its speed in mind
    ]
)
_SETTINGS = np.dtype(
    [
        *((name, float) for name in ("window_s", "slack_m_s2", "delay_s")),
        *((name, np.int64) for name in ("continuous", "unknown_drag")),
    ]
)

_STATE = np.dtype(
    [
        ("bank", BANK),
        ("spare", BANK),  # to go back to if a sample is rejected
        ("guesses", HYPOTHESES),
        ("world", WORLD),
        ("history", HISTORY),
        ("track", _TRACK),
        ("estimate", ESTIMATE),
        ("settings", _SETTINGS),
    ]
)


def new_state(parameters: ThrowParameters, continuous: bool = False) -> Rows:
    room = np.zeros(_STATE.itemsize + _CACHE_LINE, np.uint8)  # vectors load faster aligned
    state = room[-room.ctypes.data % _CACHE_LINE :][: _STATE.itemsize].view(_STATE)
    state["world"], state["guesses"] = world_of(parameters), hypotheses_of(parameters)
    delay_s = parameters.paper.period_s if parameters.paper else 0.0
    unknown_drag = state["guesses"]["u_drag"].any()
    state["settings"] = (
        parameters.window_s,
        parameters.slack_m_s2,
        delay_s,
        continuous,
        unknown_drag,
    )
    state["track"]["fresh"] = True
    return state
