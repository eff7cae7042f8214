"""The instrument's pose from its measurements of reference points."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gaugelet.gauges.tracker.evidence import MOTION, Misfit, motion_of
from gaugelet.gauges.tracker.noise import covariances
from gaugelet.gauges.tracker.rigid import fit_majority, fit_rigid, span_a_plane
from gaugelet.gauges.tracker.settings import RAD_PER_ARCSEC, TrackerSettings
from gaugelet.kernels.jit import kernel
from gaugelet.kernels.rotations import from_vector, to_matrix
from gaugelet.kernels.small_algebra import Triple
from gaugelet.records import FIRST_INVALID_REASON, Flags, Floats, Reason

_SURELY_MOVED = 0.8  # the probability from which a reference is named and left out
_MIRRORED_LOG_ODDS = 15.0  # out of reach of noise on references in one plane
_MOST_SCALE = 0.06  # more is another unit, not a temperature
_SCATTER_NOISES = 4  # more scatter than this is reported
_SCATTER_IS_THE_INSTRUMENTS = 0.5  # a probability: residuals cannot tell whose scatter it is
_UPRIGHT = math.cos(math.radians(5))
_MISMATCH_NOISES, _MISMATCH_SHARE = 10, 2e-3  # more than both, of the noise and the field's radius


@dataclass(frozen=True)
class Registration:
    """A measured point p lies at scale · rotation @ p + position_mm in the reference frame."""

    reason: Reason
    used: Flags  # for each reference that was measured
    rotation: Floats
    position_mm: Floats
    scale: float
    centre_mm: Floats
    covariance: Floats  # of three turns about the centre, three shifts and the scale
    scatter_mm: float  # of each reference coordinate, beyond the stated errors
    # By how much each reference's mean square error shrinks because it pulled the fit to itself.
    pull_mm2: Floats
    free_scale: float = math.nan  # what the references would have it be
    log_evidence: float = -math.inf
    unstated_mm2: float = 0.0  # expected of every measured point, in view of the scatter

    @property
    def valid(self) -> bool:
        return self.reason < FIRST_INVALID_REASON

    @property
    def upright(self) -> bool:
        return bool(self.rotation[2, 2] > _UPRIGHT)

    @property
    def upside_down(self) -> bool:
        return bool(self.rotation[2, 2] < -_UPRIGHT)

    @property
    def quaternion(self) -> Floats:
        """w, x, y, z, with w ≥ 0: the leading eigenvector of Bar-Itzhack's matrix."""
        if not self.valid:
            return np.full(4, np.nan)
        turn, trace = self.rotation, np.trace(self.rotation)
        matrix = np.zeros((4, 4))
        matrix[:, 0] = trace, *(turn - turn.T)[[2, 0, 1], [1, 2, 0]]
        matrix[1:, 1:] = turn + turn.T - trace * np.eye(3)
        leading = np.linalg.eigh(matrix)[1][:, -1]
        return leading * math.copysign(1, leading[0])

    def place(self, measured: Floats) -> Floats:
        return self.scale * measured @ self.rotation.T + self.position_mm

    @property
    def u_position_mm(self) -> float:
        lever = np.r_[self.position_mm - self.centre_mm, 1]
        return math.sqrt(lever @ self.variance_form() @ lever)

    @property
    def u_rotation_arcsec(self) -> float:
        return math.sqrt(self.covariance[:3, :3].trace()) / RAD_PER_ARCSEC

    def variance_form(self) -> Floats:
        """F, such that the pose's mean square error at l from the centre is (l, 1)' F (l, 1)."""
        return (MOTION @ self.covariance).reshape(4, -1) @ MOTION.reshape(4, -1).T


def failed(reason: Reason, count: int = 0) -> Registration:
    square, triple, used = np.full((7, 7), np.nan), np.full(3, np.nan), np.zeros(count, bool)
    return Registration(
        reason, used, np.diag(triple), triple, np.nan, triple, square, np.nan, np.zeros(count)
    )


@kernel
def _turn(vector: Triple) -> tuple[Triple, Triple, Triple]:
    return to_matrix(from_vector(vector))


class _Fit:
    """Weighted least squares by Gauss–Newton, about the references' centre to keep all digits."""

    def __init__(self, measured: Floats, reference: Floats, settings: TrackerSettings) -> None:
        self.settings, self.count = settings, len(measured)
        self.measured, self.centre = measured, np.sort(reference, axis=0)[len(reference) // 2]
        self.reference = reference - self.centre
        self.own_noise = covariances(settings.errors, measured)
        self.reference_noise = (settings.reference_error_um / 1e3) ** 2 * np.eye(3)
        if settings.reference_is_station:
            self.reference_noise = self.reference_noise + covariances(settings.errors, reference)
        squares = (self.own_noise + self.reference_noise).trace(axis1=1, axis2=2)
        self.noise_mm = math.sqrt(np.sort(squares)[len(squares) // 2] / 3)
        self.rotation: Floats = np.eye(3)
        self.position: Floats = np.zeros(3)
        self.scale = settings.known_scale

    def spans(self, subsets: Flags) -> Flags:
        return span_a_plane(self.reference, subsets, self.noise_mm)

    def placed(self) -> Floats:
        return self.scale * self.measured @ self.rotation.T + self.position

    def noise(self) -> Floats:
        return self.rotation @ self.own_noise @ self.rotation.T

    def solve(self, used: Flags, scatter_mm: float) -> Registration:
        free, covariance = 6 + self.settings.fit_scale, np.zeros((7, 7))
        for _ in range(10):
            placed, noise = self.placed(), self.noise()
            motion = motion_of(placed)[:, :, :free]
            weights = np.linalg.inv(noise + self.reference_noise + scatter_mm**2 * np.eye(3))
            pulls = (used[:, None, None] * weights @ motion).reshape(-1, free)
            covariance[:free, :free] = np.linalg.inv(pulls.T @ motion.reshape(-1, free))
            step = covariance[:, :free] @ pulls.T @ (self.reference - placed).ravel()
            turn = np.array(_turn((step[0], step[1], step[2])))
            self.rotation, self.scale = turn @ self.rotation, self.scale * (1 + step[6])
            self.position = (1 + step[6]) * turn @ self.position + step[3:6]
            if abs(step[[0, 1, 2, 6]]).max() < 1e-6:  # what is left is of the order of its square
                break
        gains = motion @ covariance[:free, :free] @ pulls.reshape(motion.shape).mT
        pull_mm2 = 2 * (gains * noise).sum(axis=(1, 2))
        unchecked = not self.spans(used & ~np.eye(self.count, dtype=bool)).all()
        reason = Reason.REFERENCES_UNCHECKED if unchecked else Reason.NONE
        pose = self.rotation, self.position + self.centre, float(self.scale), self.centre
        return Registration(reason, used, *pose, covariance, scatter_mm, pull_mm2)

    def plain(self) -> Registration:
        """The paper's fit, which trusts every reference and the stated errors."""
        self.rotation, self.position = fit_rigid(self.scale * self.measured, self.reference)
        found = self.solve(np.ones(self.count, bool), 0.0)
        misses = math.sqrt(np.mean((self.placed() - self.reference) ** 2))
        return self.judged(found, misses)

    def robust(self) -> Registration:
        start = fit_majority(self.scale * self.measured, self.reference, self.noise_mm)
        self.rotation, self.position = start
        residuals, noise = self.reference - self.placed(), self.noise() + self.reference_noise
        misfit = Misfit(self.reference, residuals, noise, self.settings.fit_scale)
        explanations = misfit.explain(self.noise_mm)
        chances = explanations.probabilities()
        used = chances.sum(axis=1) @ ~explanations.sound < _SURELY_MOVED
        chosen, variant = (
            explanations.of(used) or misfit.weigh(used[None]),
            int(self.settings.fit_scale),
        )
        scatter_mm, free_scale = chosen.scatter_mm[0, variant], 1 + chosen.steps[0, 1, 6]
        # Each other explanation widens the uncertainty by its distance, times its probability.
        others = (explanations.steps - chosen.steps[0, variant]).reshape(-1, 7)
        doubt = (chances.ravel() * others.T) @ others
        scale_differs = not variant and chances[:, 1].sum() > 0.5
        unexplained_mm = chosen.scatter_mm[0, 1] if scale_differs else scatter_mm
        if self.mismatched(used, unexplained_mm):
            found = failed(Reason.REFERENCES_DO_NOT_MATCH, self.count)
            return replace(found, log_evidence=explanations.total())
        found = self.solve(used, float(scatter_mm))
        found = replace(
            found,
            reason=Reason.SCALE_DIFFERS if scale_differs else found.reason,
            covariance=found.covariance + doubt,
            free_scale=float(free_scale * self.settings.known_scale),
            log_evidence=explanations.total(),
            unstated_mm2=_SCATTER_IS_THE_INSTRUMENTS * 3 * float(unexplained_mm) ** 2,
        )
        return self.judged(found, unexplained_mm)

    def mismatched(self, used: Flags, scatter_mm: float) -> bool:
        radius = math.sqrt(self.reference[used].var(axis=0).sum())
        return not scatter_mm <= max(_MISMATCH_NOISES * self.noise_mm, _MISMATCH_SHARE * radius)

    def judged(self, found: Registration, scatter_mm: float) -> Registration:
        if self.mismatched(found.used, scatter_mm) or not abs(found.scale - 1) < _MOST_SCALE:
            return failed(Reason.REFERENCES_DO_NOT_MATCH, self.count)
        if scatter_mm > _SCATTER_NOISES * self.noise_mm:
            return replace(found, reason=Reason.REFERENCES_DISAGREE)
        return found


def register(measured: Floats, reference: Floats, settings: TrackerSettings) -> Registration:
    """From pairs of finite points, `measured` relative to the instrument."""
    if len(measured) < 3:
        return failed(Reason.NOT_ORIENTED, len(measured))
    fit, everything = _Fit(measured, reference, settings), np.ones((1, len(measured)), bool)
    if not fit.spans(everything)[0] or not span_a_plane(measured, everything, 0.0)[0]:
        return failed(Reason.REFERENCES_IN_A_LINE, fit.count)
    try:
        if settings.method == "paper":
            return fit.plain()
        found = fit.robust()
        if found.valid and found.used.all() and not found.scatter_mm and not found.upside_down:
            return found
        # In a left-handed frame, references in one plane still fit; the rest seem to have moved.
        mirrored = _Fit(measured * [1, -1, 1], reference, settings).robust()
    except np.linalg.LinAlgError:
        return failed(Reason.REFERENCES_DO_NOT_MATCH, fit.count)
    log_odds = mirrored.log_evidence - found.log_evidence if mirrored.valid else -math.inf
    if log_odds > _MIRRORED_LOG_ODDS:
        return failed(Reason.FRAME_MIRRORED, fit.count)
    if found.upside_down and log_odds > -_MIRRORED_LOG_ODDS:  # as a mirrored floor makes it seem
        return replace(found, reason=max(found.reason, Reason.REFERENCES_UNCHECKED))
    return found
