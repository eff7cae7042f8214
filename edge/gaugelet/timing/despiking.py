"""A Hampel filter over several channels of a stream, which spares what could be real."""

import numpy as np

from gaugelet.kernels.outliers import hampel
from gaugelet.records import Floats, Rows


class Despiker:
    """Answers for each sample `half_window` samples late, whatever the blocks' sizes."""

    def __init__(self, half_window: int, threshold: float) -> None:
        self._half, self._threshold = half_window, threshold
        self._values: Floats | None = None  # raw: the windows' past, then the unanswered
        self._stamps: Rows  # of the unanswered
        hampel(np.zeros((1, 4 * half_window)), half_window, threshold)  # loads the kernels

    @property
    def holding(self) -> bool:
        return self._values is not None

    def push(
        self, values: Floats, stamps: Rows, cycles: Floats | None = None, last: bool = False
    ) -> tuple[Floats, Rows, Floats]:
        """The samples that are due, their stamps, and how far each outlier is from its median.

        That is 0 for the rest. For channels that repeat after `cycles` it has no sign.
        """
        if self._values is not None:
            values = np.concatenate((self._values, values))
            stamps = np.concatenate((self._stamps, stamps), dtype=stamps.dtype)
        due = len(stamps) if last else max(len(stamps) - self._half, 0)
        rows = slice(len(values) - len(stamps), len(values) - len(stamps) + due)
        self._values = None if last else values[max(rows.stop - self._half, 0) :]
        self._stamps = stamps[due:]
        if cycles is None:
            return values[rows], stamps[:due], self._excess(values.T)[:, rows].T
        # As points on a circle, where the encoder's zero is no step.
        phases = values.T * (2 * np.pi / cycles[:, None])
        chords = np.hypot(*self._excess(np.array([np.cos(phases), np.sin(phases)]))[..., rows])
        return values[rows], stamps[:due], chords.T * (cycles / (2 * np.pi))

    def _excess(self, channels: Floats) -> Floats:
        return channels - hampel(channels, self._half, self._threshold).values
