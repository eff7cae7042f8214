"""A slow sensor's stamps in terms of a fast sensor's clock.

Arrival times give the clocks' offset to a millisecond or so. A gauge that refines it from the
motion needs it to hold still, so it moves only when it must, and says by how much.
"""

import math
from collections import deque

_WINDOW = 12  # readings
_PLAY_S = 0.001
_JUMP_S, _JUMP_READINGS = 0.5, 3
_WANDER_S = 4e-5  # in a second: what drift within the play amounts to
_MOST_SLIP_S = 0.05


class StampOffset:
    def __init__(self) -> None:
        self.offset_s = math.nan  # the slow sensor's clock minus the fast one's
        self._recent: deque[float] = deque(maxlen=_WINDOW)
        self._strays: list[float] = []
        self._last_s = math.nan

    def observe(self, sent_s: float, arrived_s: float) -> float | None:
        """`sent_s` is on the slow clock and `arrived_s` on the fast one.

        Returns by how much the offset may have slipped; None if this stamp cannot be right.
        """
        seen_s, before_s = sent_s - arrived_s, self.offset_s
        if abs(seen_s - before_s) > _JUMP_S:
            self._strays = [s for s in self._strays if abs(s - seen_s) < _JUMP_S / 2] + [seen_s]
            if len(self._strays) < _JUMP_READINGS or arrived_s - self._last_s < _JUMP_S:
                return None if seen_s > before_s else 0.0  # a late one still has its stamp
            self._recent.clear()
            self.offset_s = math.nan
        self._strays.clear()
        self._recent.append(seen_s)
        # Delays only lower it. The very highest could be a damaged stamp.
        likeliest_s = sorted(self._recent)[-2 if len(self._recent) > 3 else -1]
        if math.isnan(self.offset_s):
            self.offset_s = likeliest_s
        self.offset_s = min(max(self.offset_s, likeliest_s - _PLAY_S), likeliest_s + _PLAY_S)
        since_s, self._last_s = arrived_s - self._last_s, arrived_s
        if math.isnan(before_s):
            return 0.0
        wander_s = _WANDER_S * math.sqrt(max(since_s, 0.0))
        return min(math.hypot(self.offset_s - before_s, wander_s), _MOST_SLIP_S)
