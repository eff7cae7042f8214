"""A Hampel filter over several channels of a stream, which spares what could be real."""

import numpy as np

from gaugelet.kernels.outliers import hampel
from gaugelet.records import Floats, Rows
from gaugelet.timing.counters import shortest_step


def _wrapped(differences: Floats, cycles: Floats | None) -> Floats:
    return differences if cycles is None else shortest_step(differences, cycles)


class Despiker:
    """Answers for each sample `half_window` samples late, whatever the blocks' sizes."""

    def __init__(self, half_window: int, threshold: float) -> None:
        self._half, self._threshold = half_window, threshold
        # No spike that is short enough to be found bends its signal by less than this share of it.
        self._least_bend = min(0.5, 8 / (half_window + 1) ** 2)
        self._values: Floats | None = None  # raw: the windows' past, then the unanswered
        self._stamps: Rows  # of the unanswered
        self._excess(np.zeros((9, 1)), np.zeros((8, 1)), None)  # loads the kernels

    @property
    def holding(self) -> bool:
        return self._values is not None

    def push(
        self, values: Floats, stamps: Rows, smallest: Floats, cycles: Floats | None = None
    ) -> tuple[Floats, Rows, Floats]:
        """The samples that are due, their stamps, and how far each spike is out of line.

        That is 0 for the rest, and for outliers up to their channel's `smallest`. Where channels
        repeat after `cycles`, its sign means nothing. An empty block ends the stream.
        """
        ended = not len(stamps)
        if self._values is not None:
            values = np.concatenate((self._values, values))
            stamps = np.concatenate((self._stamps, stamps), dtype=stamps.dtype)
        due = len(stamps) if ended else max(len(stamps) - self._half, 0)
        rows = slice(len(values) - len(stamps), len(values) - len(stamps) + due)
        self._values = None if ended else values[max(rows.stop - self._half, 0) :]
        self._stamps = stamps[due:]
        steps = _wrapped(values[1:] - values[:-1], cycles)
        if (abs(steps[1:] - steps[:-1]) <= self._least_bend * smallest).all():
            return values[rows], stamps[:due], np.zeros((due, len(smallest)))
        excess = self._excess(values, steps, cycles)[rows]
        return values[rows], stamps[:due], np.where(abs(excess) > smallest, excess, 0.0)

    def _excess(self, values: Floats, steps: Floats, cycles: Floats | None) -> Floats:
        if cycles is None:
            excess = self._off_median(values, self._half)
        else:  # as points on a circle, where the encoder's zero is no step
            phases = values * (2 * np.pi / cycles)
            x, y = (self._off_median(part(phases), self._half) for part in (np.cos, np.sin))
            excess = np.hypot(x, y) * (cycles / (2 * np.pi))
        # Fast motion hides a spike among the values, but not among the steps: out, and back again.
        jumps = self._off_median(steps, self._half - 1)
        out, back = jumps[:-1], jumps[1:]
        left = _wrapped(out + back, cycles)
        lone = 2 * abs(left) < np.minimum(abs(out), abs(back))
        np.copyto(excess[1:-1], out - left / 2, where=lone)
        return excess

    def _off_median(self, values: Floats, half_window: int) -> Floats:
        return values - hampel(values.T, half_window, self._threshold).values.T
