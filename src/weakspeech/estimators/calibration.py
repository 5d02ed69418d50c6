"""From the model's latent value to a rating, its interval, its class and its reliability."""

from dataclasses import dataclass, field

import numpy as np

from weakspeech.estimators.reliability.e_step import e_step, log_sigmoid

LOGISTIC_90 = np.log(19)  # errors are taken as logistic: 90% of them lie within this many scales
NORMAL_90 = 1.645  # likewise for normal errors, in standard deviations
NEAR_SD = 0.5  # reliability is the chance that a rating lies this near to the score
STRANGE_SPREADS = 5  # a clip this far past the usual novelty is as likely as not to be of another kind
BEND_WIDTH = 0.7  # in standard deviations: the link curves over the middle of the scale, and is straight outside it
NOVELTY_RANGE = (-2, 8)  # in spreads: beyond these, novelty changes an interval no further


def bend(latent: np.ndarray) -> np.ndarray:
    """Flat at 0 and of slope 1 far from it, so that a link with less of it than of `latent` keeps rising."""
    return np.hypot(latent, BEND_WIDTH)


def familiarity(novelty: np.ndarray) -> np.ndarray:
    """The probability that audio is of the kind trained on, by the E-step that judges labels."""
    familiar, _ = e_step(-novelty.clip(0), -STRANGE_SPREADS, 0)
    return familiar


@dataclass(frozen=True, eq=False)
class Calibration:
    """Of one rated dimension. It works in standard deviations of the ratings, and `to_scale` leaves them.

    Numbers and ordered classes have one output. Unordered classes have one each.
    """

    centre: float = 0.0
    unit: float = 1.0
    # The least and the greatest rating that the scale allows.
    bounds: np.ndarray = field(default_factory=lambda: np.array([-np.inf, np.inf]))
    # The weights of 1, the latent value and its bend.
    link: np.ndarray = field(default_factory=lambda: np.array([0.0, 1.0, 0.0]))
    # The log of the error's standard deviation: the weights of 1, the estimate and the novelty.
    error: np.ndarray = field(default_factory=lambda: np.zeros(3))
    # Half of the 90% interval, in standard deviations of the error; 0 where no rating has tested it.
    multiplier: float = 0.0
    # (classes, outputs): where each class lies. Empty for numbers.
    codes: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))
    cuts: np.ndarray = field(default_factory=lambda: np.empty(0))
    class_weights: np.ndarray = field(default_factory=lambda: np.ones(1))

    @property
    def outputs(self) -> int:
        return int(self.codes.shape[1])

    @property
    def has_classes(self) -> bool:
        """Whether the ratings themselves are classes, and not numbers with cuts."""
        return len(self.codes) > 0

    def to_scale(self, estimate: np.ndarray) -> np.ndarray:
        return self.centre + self.unit * estimate.clip(*self.bounds)

    def estimate(self, latent: np.ndarray) -> np.ndarray:
        """The expected rating: (units, outputs)."""
        intercept, slope, curvature = self.link
        return (intercept + slope * latent + curvature * bend(latent)).clip(*self.bounds)

    def slope(self, latent: np.ndarray) -> np.ndarray:
        """How fast the expected rating rises with the latent value."""
        _, slope, curvature = self.link
        return slope + curvature * latent / bend(latent)

    def error_inputs(self, estimate: np.ndarray, novelty: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(novelty)), np.tanh(estimate[:, 0]), novelty.clip(*NOVELTY_RANGE)])

    def deviation(self, estimate: np.ndarray, novelty: np.ndarray) -> np.ndarray:
        """The standard deviation of each unit's error."""
        return np.exp(self.error_inputs(estimate, novelty) @ self.error)

    def probabilities(self, estimate: np.ndarray, deviation: np.ndarray) -> np.ndarray:
        """(units, classes), which has no column for plain numbers."""
        if self.has_classes:
            squared_distances = ((estimate[:, None] - self.codes) ** 2).sum(axis=2)
            log_chances = -0.5 * squared_distances / deviation[:, None] ** 2
            chances = np.exp(log_chances - log_chances.max(axis=1, keepdims=True))
        elif len(self.cuts):
            logistic_scale = self.multiplier * deviation[:, None] / LOGISTIC_90
            below_each_cut = np.exp(log_sigmoid((self.cuts - estimate) / logistic_scale))
            chances = np.diff(below_each_cut, prepend=0, append=1) * self.class_weights
        else:
            return np.empty((len(estimate), 0))
        return chances / chances.sum(axis=1, keepdims=True)

    def confidence(self, deviation: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """The chance that a rater would give this class, or a number within NEAR_SD of this one."""
        if self.has_classes:
            return probabilities.max(axis=1)
        if not self.multiplier:
            return np.ones(len(deviation))
        logistic_scale = self.multiplier * deviation / LOGISTIC_90
        return np.tanh(NEAR_SD / logistic_scale / 2)
