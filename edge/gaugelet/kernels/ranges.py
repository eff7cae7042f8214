"""A profiler's 16-bit ranges in millimetres."""

import math

from gaugelet.kernels.jit import kernel
from gaugelet.records import Floats, Integers

_NO_RETURN = -0x8000


@kernel
def scale_ranges(raw: Integers, per_point: int, scale: float, offset: float, z_mm: Floats) -> None:
    """A point is z alone, or x and z."""
    if per_point == 1:
        for i in range(len(z_mm)):
            z_mm[i] = math.nan if raw[i] == _NO_RETURN else raw[i] * scale + offset
        return
    for i in range(len(z_mm)):
        x, z = raw[2 * i], raw[2 * i + 1]
        z_mm[i] = math.nan if min(x, z) == _NO_RETURN else z * scale + offset
