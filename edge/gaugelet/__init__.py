"""Measuring instruments for small Linux computers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gaugelet.errors import InputError
    from gaugelet.gauges.arm.features import probe_circle, probe_distance, probe_plane, probe_sphere
    from gaugelet.gauges.arm.gauge import ArmGauge, measure_arm
    from gaugelet.gauges.attitude.gauge import AttitudeGauge
    from gaugelet.gauges.attitude.recordings import measure_attitude
    from gaugelet.gauges.bar.gauge import BarGauge, measure_bar
    from gaugelet.gauges.bar.settings import BarSettings, BarTolerance
    from gaugelet.gauges.throw.gauge import ThrowGauge, measure_throw
    from gaugelet.gauges.throw.parameters import CatchPlane
    from gaugelet.gauges.tracker.gauge import TrackerGauge, measure_tracker
    from gaugelet.gauges.tracker.settings import Instrument, TrackerSettings
    from gaugelet.kernels.fits import fit_circle, fit_ellipse
    from gaugelet.kernels.interpolation import interpolate
    from gaugelet.kernels.outliers import HampelStream, hampel, moving_mean_outliers
    from gaugelet.models.folder import load_model
    from gaugelet.records import Reason, Status, Verdict, with_text

__all__ = [
    "ArmGauge",
    "AttitudeGauge",
    "BarGauge",
    "BarSettings",
    "BarTolerance",
    "CatchPlane",
    "HampelStream",
    "InputError",
    "Instrument",
    "Reason",
    "Status",
    "ThrowGauge",
    "TrackerGauge",
    "TrackerSettings",
    "Verdict",
    "fit_circle",
    "fit_ellipse",
    "hampel",
    "interpolate",
    "load_model",
    "measure_arm",
    "measure_attitude",
    "measure_bar",
    "measure_throw",
    "measure_tracker",
    "moving_mean_outliers",
    "probe_circle",
    "probe_distance",
    "probe_plane",
    "probe_sphere",
    "with_text",
]

# Loaded on first use, so that `gaugelet --help` and the output process never wait for Numba.
_NAMES_BY_MODULE = {
    "errors": ["InputError"],
    "gauges.arm.features": ["probe_circle", "probe_distance", "probe_plane", "probe_sphere"],
    "gauges.arm.gauge": ["ArmGauge", "measure_arm"],
    "gauges.attitude.gauge": ["AttitudeGauge"],
    "gauges.attitude.recordings": ["measure_attitude"],
    "gauges.bar.gauge": ["BarGauge", "measure_bar"],
    "gauges.bar.settings": ["BarSettings", "BarTolerance"],
    "gauges.throw.gauge": ["ThrowGauge", "measure_throw"],
    "gauges.throw.parameters": ["CatchPlane"],
    "gauges.tracker.gauge": ["TrackerGauge", "measure_tracker"],
    "gauges.tracker.settings": ["Instrument", "TrackerSettings"],
    "kernels.fits": ["fit_circle", "fit_ellipse"],
    "kernels.interpolation": ["interpolate"],
    "kernels.outliers": ["HampelStream", "hampel", "moving_mean_outliers"],
    "models.folder": ["load_model"],
    "records": ["Reason", "Status", "Verdict", "with_text"],
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            globals()[name] = getattr(import_module(f"gaugelet.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'gaugelet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
