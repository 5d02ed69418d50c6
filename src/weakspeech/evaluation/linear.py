"""The plain linear model behind the probe, the rules' baseline and the audits."""

import numpy as np

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.evaluation.scored import Scored, class_of
from weakspeech.grouping import renumber

PENALTIES = np.geomspace(1e-4, 10, 11)  # as shares of the features' total variance
INNER_FOLDS = 5
MOST_DIMENSIONS = 256
LIMIT_SD = 4


def standardised(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Standard scores by the `reference` rows' statistics. A missing value becomes the mean."""
    present = np.isfinite(reference)
    counts = present.sum(0).clip(1).astype(reference.dtype)
    mean = np.where(present, reference, 0).sum(0) / counts
    deviation = np.sqrt((np.where(present, reference - mean, 0) ** 2).sum(0) / counts)
    deviation[deviation <= 1e-5 * (1 + np.abs(mean))] = np.inf
    return np.nan_to_num((values - mean) / deviation).clip(-LIMIT_SD, LIMIT_SD)


def guess(
    known: Scored,
    features: np.ndarray,
    new: Scored,
    new_features: np.ndarray,
    scale: Scale,
    penalties: np.ndarray = PENALTIES,
) -> Scored:
    """Answer `new` by ridge regression on `known`, with the penalty chosen on its held-out speakers.

    Named classes weigh equally. Ranks leave out the intercept, which would only tell of the ratings held out.
    """
    if min(features.shape) > MOST_DIMENSIONS:
        from sklearn.utils.extmath import randomized_svd

        basis = randomized_svd(features, MOST_DIMENSIONS, n_iter=1, random_state=0)[2].T
        features, new_features = features @ basis, new_features @ basis
    weight = np.ones(len(known)) if scale.kind == "numeric" else 1 / np.bincount(known.rated_class)[known.rated_class]
    inner, errors = renumber(known.speaker) % INNER_FOLDS, np.zeros(len(penalties))
    for out in (inner == number for number in np.unique(inner) if inner.any() and len(penalties) > 1):
        guessed = _ridge(features[~out], known.target[~out], weight[~out], features[out], penalties)
        errors += ((guessed - known.target[out]) ** 2).sum(2) @ weight[out]
    both = np.vstack([features, new_features])
    fitted = _ridge(features, known.target, weight, both, penalties)[errors.argmin()]
    answers = fitted[len(known) :]
    rank = answers - fitted.mean(0)
    if scale.kind == "unordered":
        return new.answered(rank, new.score, answers.argmax(1))
    return new.answered(rank, answers[:, 0], class_of(scale, answers[:, 0]))


def _ridge(
    features: np.ndarray, target: np.ndarray, weight: np.ndarray, new: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """(penalties, new rows, outputs)."""
    weight = weight / weight.sum()
    centre, intercept, root = weight @ features, weight @ target, np.sqrt(weight)[:, None]
    left, singular, right = np.linalg.svd(root * (features - centre), full_matrices=False)
    gains = singular / (singular**2 + penalties[:, None] * (singular @ singular) + 1e-12)
    return intercept + ((new - centre) @ right.T) @ (gains[:, :, None] * (left.T @ (root * (target - intercept))))
