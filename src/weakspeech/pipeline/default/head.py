"""From the model's latent value to a rating, its interval, its class and its reliability."""

from dataclasses import dataclass

import numpy as np

from weakspeech.pipeline.reliability.e_step import e_step

LOGISTIC_95 = np.log(19)  # errors are taken as logistic: 90% of them lie within this many scales
NEAR_SD = 0.5  # reliability is the chance that a rating lies this near to the score
STRANGE_SPREADS = 5  # a clip this far past the usual novelty is as likely as not to be of another kind


def sigmoid(logit: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logit / 2)


def bend(latent: np.ndarray) -> np.ndarray:
    """Flat at 0 and of slope 1 far from it, so that a link with less of it than of `latent` keeps rising."""
    return np.hypot(latent, 0.7)


@dataclass(frozen=True, eq=False)
class Head:
    """Works in standard deviations of the ratings, which `centre` and `unit` turn into the user's scale."""

    centre: float
    unit: float
    bounds: np.ndarray  # the least and greatest rating that the scale allows, standardised
    link: np.ndarray  # the weights of 1, the latent value and its bend
    noise: np.ndarray  # the log of the error's deviation: the weights of 1, the estimate and the novelty
    reach: float  # half of the 90% interval, in deviations of the error; 0 where no label has tested it
    codes: np.ndarray  # (classes, outputs): where each class lies. Empty for numbers.
    cuts: np.ndarray  # standardised
    class_weights: np.ndarray
    usual_novelty: np.ndarray  # its centre and spread in training

    def estimate(self, latent: np.ndarray) -> np.ndarray:
        """(units, outputs)."""
        return (self.link[0] + self.link[1] * latent + self.link[2] * bend(latent)).clip(*self.bounds)

    def noise_inputs(self, estimate: np.ndarray, novelty: np.ndarray) -> np.ndarray:
        unusual = (novelty - self.usual_novelty[0]) / self.usual_novelty[1]
        return np.column_stack([np.ones(len(novelty)), np.tanh(estimate[:, 0]), unusual.clip(-2, 8)])

    def deviation(self, estimate: np.ndarray, novelty: np.ndarray) -> np.ndarray:
        return np.exp(self.noise_inputs(estimate, novelty) @ self.noise)

    def familiarity(self, novelty: np.ndarray) -> np.ndarray:
        """The probability that audio is of the kind trained on, by the E-step that judges labels."""
        unusual = ((novelty - self.usual_novelty[0]) / self.usual_novelty[1]).clip(0)
        return e_step(-unusual, -STRANGE_SPREADS, 0)[0]

    def probabilities(self, estimate: np.ndarray, deviation: np.ndarray) -> np.ndarray:
        """(units, classes), which has no column for plain numbers."""
        if len(self.codes):
            logit = -0.5 * ((estimate[:, None] - self.codes) ** 2).sum(2) / deviation[:, None] ** 2
            chance = np.exp(logit - logit.max(1, keepdims=True))
        elif len(self.cuts):
            below = sigmoid((self.cuts - estimate) * LOGISTIC_95 / (self.reach * deviation[:, None]))
            chance = np.diff(below, prepend=0, append=1) * self.class_weights
        else:
            return np.empty((len(estimate), 0))
        return chance / chance.sum(1, keepdims=True)

    def confidence(self, deviation: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """The chance that a rater would give this class, or a number within NEAR_SD of this one."""
        if len(self.codes):
            return probabilities.max(1)
        return np.tanh(NEAR_SD * LOGISTIC_95 / (2 * self.reach * deviation)) if self.reach else np.ones(len(deviation))
