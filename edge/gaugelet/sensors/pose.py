"""A target's attitude from its feature points in an image, by OpenCV."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from gaugelet.errors import InputError
from gaugelet.kernels.rotations import Quaternion, from_vector
from gaugelet.records import Floats
from gaugelet.sensors.driver import StreamSettings

Positive = Annotated[float, Meta(gt=0, le=1e9)]
Finite = Annotated[float, Meta(ge=-1e9, le=1e9)]
_FEWEST_POINTS = 4
_MISFIT = 4.0  # times u_px, in the residuals' RMS per degree of freedom
_DECISIVE = 25.0  # χ² by which one pose must beat another: noise does that once in 3 million
_MOST_U_DEG = 2.0  # beyond, the error is no longer linear in the pixels'
# OpenCV's camera has x to the right and y down; ours has x up and y to the right.
_FROM_OPENCV = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])


class OpticsSettings(StreamSettings, frozen=True, kw_only=True):
    """Of a camera that sends pixels."""

    points_mm: Annotated[list[tuple[Finite, Finite, Finite]], Meta(max_length=256)] | None = None
    focal_px: tuple[Positive, Positive] | None = None
    center_px: tuple[Finite, Finite] | None = None
    distortion: tuple[Finite, ...] = ()  # OpenCV's: k1, k2, p1, p2, k3 and so on
    u_px: Positive = 0.2  # of a point, along one axis

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.points_mm and self.focal_px and self.center_px):
            if self.points_mm or self.focal_px or self.center_px or self.distortion:
                raise InputError("points_mm, focal_px and center_px go together")
            return
        if len(self.distortion) not in (0, 4, 5, 8, 12, 14):
            raise InputError("distortion has 4, 5, 8, 12 or 14 numbers, as OpenCV gives them")
        if len(set(self.points_mm)) < max(len(self.points_mm), _FEWEST_POINTS):
            raise InputError(f"points_mm needs {_FEWEST_POINTS} or more points, all different")
        if _on_a_line(np.array(self.points_mm)):
            raise InputError("points_mm lie on one line, about which the target could turn unseen")


def _on_a_line(points: Floats) -> bool:
    extents = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return bool(extents[1] < 1e-3 * extents[0])


class _Pose(NamedTuple):
    square_px: float  # the residuals' sum of squares
    rotation: Floats
    place_mm: Floats  # of the points' centre


class PoseSolver:
    def __init__(self, optics: OpticsSettings) -> None:
        try:
            import cv2
        except ImportError:
            raise InputError(
                "a camera that sends pixels needs OpenCV: install gaugelet with its extra "
                '`camera`, as by pip install ".[camera]"'
            ) from None
        self._cv2, self._u_px = cv2, optics.u_px
        assert optics.points_mm and optics.focal_px and optics.center_px
        (fx, fy), (cx, cy) = optics.focal_px, optics.center_px
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]])
        self._camera = matrix, np.array(optics.distortion or [0.0] * 4, float)
        self._points_mm, self.points = np.array(optics.points_mm, float), len(optics.points_mm)
        from_vector((0.0, 0.0, 0.0))  # loads the kernel, and OpenCV's first solve is slow too
        ahead_mm = np.array([0, 0, 10 * abs(self._points_mm).max()])
        with suppress(InputError):
            self.solve(self._projected(self._points_mm, ahead_mm)[0].tolist())

    def solve(self, pixels: Sequence[float]) -> tuple[Quaternion, float, float]:
        """The attitude, the distance in m and u_deg. Raises InputError with the cause."""
        image = np.reshape(pixels, (-1, 2))
        seen = ~np.isnan(image).any(axis=1)
        image, points = image[seen], self._points_mm[seen]
        if len(points) < _FEWEST_POINTS or _on_a_line(points):
            raise InputError(f"the {len(points)} points seen are too few, or on a line")
        center_mm = points.mean(axis=0)
        points = points - center_mm
        try:
            best, *rivals = self._poses(points, image)
        except (self._cv2.error, ValueError):
            raise InputError("no pose fits the points") from None
        scatter_px = math.sqrt(best.square_px / (image.size - 6))
        if not scatter_px <= _MISFIT * self._u_px:
            raise InputError(
                f"the points miss the target's by {scatter_px:.2g} px; are the intrinsics and "
                "the points' order right?"
            )
        u_px = max(scatter_px, self._u_px)
        u_rad = u_px * self._rad_per_px(points, best)
        for rival in rivals:
            if rival.square_px - best.square_px < _DECISIVE * u_px**2:
                apart = self._cv2.Rodrigues(rival.rotation @ best.rotation.T)[0]
                u_rad = max(u_rad, math.hypot(*apart.ravel()))
        if not (u_deg := math.degrees(u_rad)) <= _MOST_U_DEG:
            raise InputError(f"attitudes {min(u_deg, 180):.0f}° apart fit the points alike")
        x, y, z = self._cv2.Rodrigues(_FROM_OPENCV @ best.rotation)[0].ravel().tolist()
        distance_mm = math.hypot(*(best.place_mm - best.rotation @ center_mm))
        return from_vector((x, y, z)), distance_mm / 1e3, u_deg

    def _poses(self, points: Floats, image: Floats) -> list[_Pose]:
        """Best first. From afar, a flat target looks the same tilted either way: both are tried."""
        cv2 = self._cv2
        flatness = np.linalg.svd(points, full_matrices=False)[2][2]
        _, turns, places, _ = cv2.solvePnPGeneric(
            points, image, *self._camera, flags=cv2.SOLVEPNP_SQPNP
        )
        poses = []
        for turn, place in zip(turns, places, strict=True):
            pose = self._refined(points, image, cv2.Rodrigues(turn)[0], place.ravel())
            sight = pose.place_mm / np.linalg.norm(pose.place_mm)
            mirrored = _mirror(sight) @ pose.rotation @ _mirror(flatness)
            poses += [pose, self._refined(points, image, mirrored, pose.place_mm)]
        ahead = (p for p in poses if ((points @ p.rotation.T + p.place_mm)[:, 2] > 0).all())
        return sorted(ahead, key=lambda pose: pose.square_px)

    def _refined(self, points: Floats, image: Floats, rotation: Floats, place_mm: Floats) -> _Pose:
        """Gauss–Newton, by small turns: OpenCV's own refinement stops early on distant targets."""
        best = _Pose(math.inf, rotation, place_mm)
        step: Floats = np.zeros(6)
        for _ in range(30):
            found, jacobian = self._projected(points @ rotation.T, place_mm)
            misses = image.ravel() - found
            gain = best.square_px - misses @ misses
            if gain > 0:
                best = _Pose(float(misses @ misses), rotation, place_mm)
                step = np.linalg.lstsq(jacobian, misses)[0]
            else:
                step = step / 4
            if abs(gain) < 1e-4 * self._u_px**2:
                break
            rotation = self._cv2.Rodrigues(step[:3])[0] @ best.rotation
            place_mm = best.place_mm + step[3:]
        return best

    def _projected(self, turned_mm: Floats, place_mm: Floats) -> tuple[Floats, Floats]:
        """The pixels, and their derivatives by a further turn and by the place."""
        pixels, jacobian = self._cv2.projectPoints(turned_mm, np.zeros(3), place_mm, *self._camera)
        return np.ravel(pixels), np.asarray(jacobian, float)[:, :6]

    def _rad_per_px(self, points: Floats, pose: _Pose) -> float:
        jacobian = self._projected(points @ pose.rotation.T, pose.place_mm)[1]
        _, gains, directions = np.linalg.svd(jacobian, full_matrices=False)
        return float(np.linalg.norm(directions[:, :3] / np.maximum(gains, 1e-30)[:, None]))


def _mirror(normal: Floats) -> Floats:
    return np.eye(3) - 2 * np.outer(normal, normal)
