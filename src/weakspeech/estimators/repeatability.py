"""How far a score strays by chance when an unchanged speaker is recorded again.

That is far less than its error against raters, most of which belongs to the speaker and cancels in a difference.
"""

from dataclasses import dataclass, replace

import numpy as np

from weakspeech.grouping import pool, renumber
from weakspeech.priors import Priors

FEWEST_COMPARISONS = 10  # of stretches with others of their visit
SEVERITY_LIMIT = 2  # in standard deviations: the trend is not followed further out than training shows it
TREND_PRIOR = 20  # no trend with severity is worth this many stretches
STEPS = 8


@dataclass(frozen=True)
class Repeatability:
    stretch_variance: float  # of one stretch's latent value, at the mean severity and the usual length
    trend: float  # of its logarithm, for each standard deviation of severity
    usual_seconds: float
    day_variance: float | None = None  # of the standardised rating between visits; None where training had no repeats

    def deviation(self, latent: np.ndarray, seconds: np.ndarray, units: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """Of each unit's standardised score. `latent` and `slope` have one row a unit, and the others one a stretch."""
        sizes = np.bincount(units)
        severity = latent.clip(-SEVERITY_LIMIT, SEVERITY_LIMIT)
        each_stretch = self.stretch_variance * np.exp(self.trend * severity) * pool(self.brevity(seconds), units)
        return np.sqrt(slope**2 * each_stretch / sizes + (self.day_variance or 0))

    def brevity(self, seconds: np.ndarray) -> np.ndarray:
        """A stretch's relative variance. It falls more slowly than 1 / length, since one breath is all of a piece."""
        return np.sqrt(self.usual_seconds / seconds)


def fit_repeatability(
    latent: np.ndarray, seconds: np.ndarray, sessions: np.ndarray, priors: Priors
) -> Repeatability | None:
    """From the scatter of the stretches within each of `sessions`, such as one visit's sentences."""
    sessions = renumber(sessions)
    sizes = np.bincount(sessions)[sessions]
    comparisons = len(sessions) - (sessions.max() + 1)
    if comparisons < FEWEST_COMPARISONS:
        return None
    rows = sizes > 1
    start = Repeatability(1.0, 0.0, float(f"{np.median(seconds):.2g}"))
    means = pool(latent, sessions)[sessions][rows]
    squares = (latent[rows] - means) ** 2 * sizes[rows] / (sizes[rows] - 1) / start.brevity(seconds[rows]) + 1e-12

    # Gamma regression of the squares on severity, by Fisher scoring.
    inputs = np.column_stack([np.ones(len(means)), means.clip(-SEVERITY_LIMIT, SEVERITY_LIMIT)])
    ridge = np.diag([0, TREND_PRIOR])
    weights = np.array([np.log(squares.mean()), 0])
    for _ in range(STEPS):
        gradient = inputs.T @ (squares / np.exp(inputs @ weights) - 1) - ridge @ weights
        weights += np.linalg.solve(inputs.T @ inputs + ridge, gradient).clip(-1, 1)
    optimism = 1 + priors.repeat_optimism / (1 + comparisons / priors.repeat_comparisons)
    return replace(start, stretch_variance=float(optimism * np.exp(weights[0])), trend=float(weights[1]))


def day_variance(errors: np.ndarray, sampling_sd: np.ndarray, speakers: np.ndarray, priors: Priors) -> float | None:
    """How much a speaker's error varies among their rated visits, beyond what the choice of stretches explains.

    The arrays have one row a visit. None where too few speakers came twice.
    """
    speakers = renumber(speakers)
    sizes = np.bincount(speakers)
    if (sizes > 1).sum() < priors.fewest_speakers:
        return None
    deviations = errors - pool(errors, speakers)[speakers]
    variance = deviations @ deviations / (len(errors) - len(sizes))
    return max(float(variance - np.mean(sampling_sd[sizes[speakers] > 1] ** 2)), 0.0)
