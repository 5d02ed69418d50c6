"""The plain linear model behind the probe, the rules' baseline and the audits."""

from dataclasses import replace

import numpy as np

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.estimators.cross_validation import cross_val_predict, deal_folds
from weakspeech.evaluation.scored import Scored

PENALTIES = np.geomspace(1e-4, 10, 11)  # as shares of the features' total variance
INNER_FOLDS = 5
LIMIT_SD = 4  # so that one wild value does not decide a fit


def standardised(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Standard scores by the `reference` rows' statistics. A missing value becomes the mean, and a constant 0."""
    if not np.isfinite(reference).all():
        reference = np.ma.masked_invalid(reference)
    mean = np.ma.filled(reference.mean(axis=0), 0)
    deviation = np.ma.filled(reference.std(axis=0), 0)
    deviation[deviation <= 1e-5 * (1 + np.abs(mean))] = np.inf
    scores = (values - mean) / deviation
    scores[np.isnan(scores)] = 0
    return scores.clip(-LIMIT_SD, LIMIT_SD)


def ridge_answers(
    training: Scored,
    features: np.ndarray,
    test: Scored,
    test_features: np.ndarray,
    scale: Scale,
    penalties: np.ndarray = PENALTIES,
) -> Scored:
    """Answer `test` by ridge regression, with the penalty chosen on held-out training speakers.

    Named classes weigh equally.
    """
    weights = np.ones(len(training))
    if scale.kind != "numeric":
        weights = 1 / np.bincount(training.rated_class)[training.rated_class]

    def fit_predict(fitted: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        return _ridge_path(features[fitted], training.target[fitted], weights[fitted], features[held_out], penalties)

    best = 0
    if len(penalties) > 1 and training.speakers > 1:
        predicted = cross_val_predict(fit_predict, deal_folds(training.speaker, INNER_FOLDS))
        squared_errors = ((predicted - training.target[:, None]) ** 2).sum(axis=2)
        best = (weights @ squared_errors).argmin()

    all_features = np.vstack([features, test_features])
    predicted = _ridge_path(features, training.target, weights, all_features, penalties[[best]])[:, 0]
    answers = predicted[len(training) :]
    if scale.kind == "unordered":
        answered = replace(test, ranking=answers, predicted_class=answers.argmax(axis=1))
    else:
        answered = test.with_scores(answers[:, 0], scale)
    return answered.with_fold_mean(predicted.mean(axis=0))


def _ridge_path(
    features: np.ndarray, target: np.ndarray, weights: np.ndarray, new_features: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """(new rows, penalties, outputs), all from one SVD. Importing scikit-learn for this would cost a second."""
    weights = weights / weights.sum()
    feature_means, target_means = weights @ features, weights @ target
    root_weights = np.sqrt(weights)[:, None]
    left, singular, right = np.linalg.svd(root_weights * (features - feature_means), full_matrices=False)
    total_variance = singular @ singular
    gains = singular / (singular**2 + penalties[:, None] * total_variance + 1e-12)

    rotated_target = left.T @ (root_weights * (target - target_means))
    rotated_features = (new_features - feature_means) @ right.T
    return target_means + np.einsum("rc,pc,co->rpo", rotated_features, gains, rotated_target)
