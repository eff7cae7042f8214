"""The paper's sample library: random layouts, labelled with their exact sensitivity."""

import numpy as np

from gaugelet.kernels.small_algebra import Triple
from gaugelet.records import Flags, Floats, Integers
from gaugelet.records.tracker import from_polar
from gaugelet_host.planner.kernels.information import PACKED, fill_terms, layout_variances

ZENITH_RAD = (np.pi / 4, 3 * np.pi / 4)
_SPACING_SHARE = 300 / 15_000  # of the farthest range: the paper's 300 mm in 15 m
_CLUSTERED_SHARE, _CLUSTER_RAD = 0.02, np.radians(30)


def library_size(count: int) -> int:
    """§2.1.3 prints 10,000, yet wants more for sparse spaces; §2.3.4 has 5·10⁴ to 10⁵."""
    return 50_000 if count <= 10 else 100_000


def to_polar(points: Floats) -> Floats:
    """Range, azimuth from 0 to 2π, and zenith angle."""
    x, y, z = points.T
    azimuth = np.arctan2(x, y) % (2 * np.pi)
    return np.column_stack([np.linalg.norm(points, axis=1), azimuth, np.arctan2(np.hypot(x, y), z)])


def input_order(polar: Floats) -> Integers:
    """By falling range, then falling azimuth."""
    return np.lexsort((-polar[..., 1], -polar[..., 0]), axis=-1)


def station_terms(errors: Triple, points: Floats) -> Floats:
    """For turns about the instrument, as the paper has them."""
    terms = np.zeros((PACKED, len(points)))
    fill_terms(errors, 0.0, points, (0.0, 0.0, 0.0), np.eye(3), terms)
    return terms


def _draw(
    clustered: Flags, count: int, range_mm: tuple[float, float], random: np.random.Generator
) -> Floats:
    low, high = np.transpose([range_mm, (0, 2 * np.pi), ZENITH_RAD])
    width = np.tile(high - low, (len(clustered), 1, 1))
    width[clustered, :, 1:] = _CLUSTER_RAD
    first = low + random.random(width.shape) * (high - low - width)
    return first + width * random.random((len(clustered), count, 3))


def sample_layouts(
    size: int, count: int, range_mm: tuple[float, float], random: np.random.Generator
) -> Floats:
    """Shaped (size, count, 3), in polar form and in the order of a network's inputs."""
    clustered = random.random(size) < _CLUSTERED_SHARE
    polar, crowded = np.empty((size, count, 3)), np.arange(size)
    first, second = np.triu_indices(count, 1)
    while len(crowded):
        polar[crowded] = _draw(clustered[crowded], count, range_mm, random)
        points = from_polar(*np.moveaxis(polar[crowded], -1, 0))
        gaps = np.linalg.norm(points[:, first] - points[:, second], axis=2)
        crowded = crowded[gaps.min(axis=1) <= _SPACING_SHARE * range_mm[1]]
    return np.take_along_axis(polar, input_order(polar)[..., None], axis=1)


def log_labels(errors: Triple, polar: Floats) -> Floats:
    """log₁₀ of the diagonal of Q, then of its trace S."""
    points = from_polar(*polar.reshape(-1, 3).T)
    layouts = np.arange(len(points)).reshape(polar.shape[:2])
    diagonal = layout_variances(station_terms(errors, points), layouts)
    return np.log10(np.column_stack([diagonal, diagonal.sum(axis=1)]))
