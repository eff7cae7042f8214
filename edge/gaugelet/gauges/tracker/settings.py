"""What the tracker gauge is told."""

import math
from typing import Literal

from msgspec import Struct

from gaugelet.errors import InputError

RAD_PER_ARCSEC = math.pi / 648_000
REFERENCE_TEMPERATURE_C = 20.0  # ISO 1


def _within(settings: Struct, **limits: tuple[float, float]) -> None:
    for name, (low, high) in limits.items():
        if (value := getattr(settings, name)) is not None and not low <= value <= high:
            raise InputError(f"{name} must be from {low:g} to {high:g}, not {value!r}")


class Instrument(Struct, frozen=True, kw_only=True):
    """Standard uncertainties; the two parts of the range error add."""

    range_error_um: float = 10.0
    range_error_um_per_m: float = 0.4
    angle_error_arcsec: float = 1.0

    def __post_init__(self) -> None:
        _within(
            self,
            range_error_um=(0, 1e6),
            range_error_um_per_m=(0, 1e4),
            angle_error_arcsec=(0.001, 3600),
        )

    @property
    def errors(self) -> tuple[float, float, float]:
        """In mm, mm per mm and radians."""
        angle = self.angle_error_arcsec * RAD_PER_ARCSEC
        return self.range_error_um / 1e3, self.range_error_um_per_m / 1e6, angle


class TrackerSettings(Struct, frozen=True, kw_only=True):
    instrument: Instrument | None = None  # None: a laser tracker
    reference_error_um: float = 0.0  # of each coordinate
    reference_is_station: bool = False  # measured from their own origin by a like instrument
    fit_scale: bool = False
    temperature_c: float | None = None  # of what carries the references and the points
    expansion_ppm_per_k: float | None = None
    recognize_within_mm: float = 25.0  # 0: by name only
    method: Literal["default", "paper"] = "default"

    def __post_init__(self) -> None:
        _within(
            self,
            reference_error_um=(0, 1e6),
            temperature_c=(-100, 200),
            expansion_ppm_per_k=(-10, 300),
            recognize_within_mm=(0, 1000),
        )
        if (self.temperature_c is None) != (self.expansion_ppm_per_k is None):
            raise InputError("the temperature and the expansion go together")
        if self.method not in ("default", "paper"):
            raise InputError(f"method must be default or paper, not {self.method!r}")

    @property
    def errors(self) -> tuple[float, float, float]:
        return (self.instrument or Instrument()).errors

    @property
    def known_scale(self) -> float:
        """From lengths as measured to lengths at 20 °C."""
        if self.temperature_c is None or self.expansion_ppm_per_k is None:
            return 1.0
        warming = self.temperature_c - REFERENCE_TEMPERATURE_C
        return 1 / (1 + 1e-6 * self.expansion_ppm_per_k * warming)
