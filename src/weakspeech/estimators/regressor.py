"""The default model as a scikit-learn estimator, for features and weak scores of any origin."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from weakspeech.errors import InputError
from weakspeech.estimators.calibration import Calibration
from weakspeech.estimators.combinations import WeakPrior, likeliest_combinations
from weakspeech.estimators.distillation import distil
from weakspeech.estimators.gaussian_process import ProcessPrior
from weakspeech.estimators.multi_output import Outputs
from weakspeech.estimators.projection import column_weights, fit_basis, second_moment
from weakspeech.estimators.regression import fit_targets, standardised_target
from weakspeech.estimators.standardiser import fit_standardiser
from weakspeech.grouping import renumber
from weakspeech.priors import PRIORS, Priors


class WeaklySupervisedRegressor(RegressorMixin, BaseEstimator):
    """A Gaussian process on few ratings, whose prior comes from weak scores on many rows. docs/model.md has the model.

    alpha: the weak scores' weight. By default it is set from the data, and 0 uses none.
    reliability: whether to find and discount ratings and weak scores that look wrong.
    priors: the model's constants; by default `Priors()`.

    After `fit`, `weak_weights_` has each weak score's weight, `reliability_` the probability that each rating is no
    slip, and `explained_` the share of the ratings' variance that was explained on held-out groups.
    """

    def __init__(self, *, alpha: float | None = None, reliability: bool = True, priors: Priors | None = None) -> None:
        self.alpha = alpha
        self.reliability = reliability
        self.priors = priors

    def fit(
        self, X: ArrayLike, y: ArrayLike, weak_scores: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """NaN is a missing feature in `X`, an unrated row in `y`, and an abstention in `weak_scores`.

        weak_scores: (rows, scores) on any scale, each expected to rise with `y`. `predict` needs none.
        groups: each row's speaker. The intervals are calibrated on groups that the fit did not see.
        """
        priors = self.priors or PRIORS
        features = validate_data(self, X, dtype=np.float32, ensure_all_finite="allow-nan", ensure_min_samples=2)
        ratings = _ratings(y, len(features))
        weak = _weak_scores(None if self.alpha == 0 else weak_scores, len(features))
        people = np.arange(len(features)) if groups is None else _people(groups, len(features))

        self.standardiser_ = fit_standardiser(lambda rows: features[rows], np.zeros(len(features), int), priors)
        standard, novelty = self._standardise(features)
        self.standardiser_, novelty = self.standardiser_.with_usual_novelty(novelty, people.max() + 1)
        sample = standard[:: len(standard) // priors.basis_clips + 1]
        weights = column_weights(sample, [sample.shape[1]], [1])
        reduced_columns = sample.shape[1] if sample.shape[1] > priors.components else 0
        basis, _ = fit_basis(sample, weights, reduced_columns, priors)
        points = standard @ basis
        weak_directions, belief = self._distil(points, weak, people, priors)

        rated = ~np.isnan(ratings)
        target = standardised_target(ratings[rated], bounds=(-np.inf, np.inf))
        scores = points @ weak_directions
        (fit,) = fit_targets(
            scores[rated],
            points[None, rated].astype(float),
            [target],
            Outputs([self._process_prior(scores, belief, priors)], is_shared=np.array([False])),
            people=people[rated],
            novelty=novelty[rated],
            reliability=self.reliability,
            priors=priors,
        )
        (posterior,) = fit.posteriors
        self.coef_ = basis @ (weak_directions @ posterior.weak + posterior.kernels[0])  # of the standard scores
        self.intercept_ = posterior.intercept
        self.calibration_: Calibration = fit.calibration
        self.weak_weights_, self.alpha_, self.explained_ = posterior.weak, posterior.alpha, fit.explained
        self.reliability_ = np.full(len(ratings), np.nan)
        self.reliability_[rated] = fit.gamma
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's expected rating."""
        estimate, _ = self._estimate(X)
        return self.calibration_.to_scale(estimate[:, 0])

    def predict_interval(self, X: ArrayLike) -> np.ndarray:
        """(rows, 2): the interval that should hold 90% of ratings."""
        estimate, deviation = self._estimate(X)
        half_width = self.calibration_.multiplier * deviation[:, None]
        return self.calibration_.to_scale(estimate + half_width * [-1, 1])

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R squared on the rows that are rated."""
        predictions = self.predict(X)
        ratings = _one_a_row("y", y, len(predictions)).astype(float)
        rated = ~np.isnan(ratings)
        weights = None if sample_weight is None else np.asarray(sample_weight)[rated]
        return float(r2_score(ratings[rated], predictions[rated], sample_weight=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _standardise(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        standard, novelty = self.standardiser_.transform(features, np.zeros(len(features), int))
        return np.nan_to_num(standard), novelty

    def _estimate(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float32, ensure_all_finite="allow-nan", reset=False)
        standard, novelty = self._standardise(features)
        estimate = self.calibration_.estimate((standard @ self.coef_ + self.intercept_)[:, None])
        return estimate, self.calibration_.deviation(estimate, novelty)

    def _distil(
        self, points: np.ndarray, weak: np.ndarray, people: np.ndarray, priors: Priors
    ) -> tuple[np.ndarray, np.ndarray]:
        """The direction of each weak score among the points, of unit variance, and how far each is believed."""
        if not weak.shape[1]:
            return np.empty((points.shape[1], 0)), np.empty(0)
        distilled = distil(
            points,
            weak,
            penalty=np.eye(points.shape[1]),
            ridges=np.full(weak.shape[1], priors.rule_ridge),
            visits=np.arange(len(points)),
            people=people,
            tasks=np.zeros(len(points), int),
            reliability=self.reliability,
            priors=priors,
        )
        return distilled.weights / np.maximum((points @ distilled.weights).std(axis=0), 1e-9), distilled.belief

    def _process_prior(self, scores: np.ndarray, belief: np.ndarray, priors: Priors) -> ProcessPrior:
        inclusion = priors.own_inclusion * belief[None]
        prior = WeakPrior(np.ones(1), inclusion, np.full(inclusion.shape, 1 - priors.reversed_family))
        combinations = likeliest_combinations(prior, second_moment(scores), priors.most_combinations, priors)
        variances = priors.weak_variance, priors.kernel_variances, priors.noise_variances
        return ProcessPrior(combinations, *variances, self.alpha)


def _one_a_row(name: str, values: ArrayLike, rows: int) -> np.ndarray:
    column = column_or_1d(values, warn=True)
    if len(column) != rows:
        raise InputError(f"{name} has {len(column)} entries for {rows} rows of X.")
    return column


def _people(groups: ArrayLike, rows: int) -> np.ndarray:
    names = _one_a_row("groups", np.asarray(groups, dtype=object), rows)
    if any(name is None or name != name for name in names):
        raise InputError("groups has missing values. Give every row its speaker.")
    return renumber(names.astype(str))


def _ratings(y: ArrayLike | None, rows: int) -> np.ndarray:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None. Give NaN where unrated.")
    ratings = _one_a_row("y", check_array(y, ensure_2d=False, dtype=float, ensure_all_finite="allow-nan"), rows)
    if len(np.unique(ratings[~np.isnan(ratings)])) < 2:
        raise InputError("y needs at least two different ratings, with NaN for the rows that are unrated.")
    return ratings


def _weak_scores(weak_scores: ArrayLike | None, rows: int) -> np.ndarray:
    """Standardised. A score that never varies becomes 0 throughout."""
    if weak_scores is None:
        return np.empty((rows, 0))
    weak = check_array(weak_scores, ensure_2d=False, dtype=float, ensure_all_finite="allow-nan")
    if len(weak) != rows:
        raise InputError(f"weak_scores has {len(weak)} rows for {rows} rows of X.")
    scores = np.ma.masked_invalid(weak.reshape(rows, -1))
    is_flat = scores.std(axis=0).filled(0) == 0
    return np.where(is_flat, 0, ((scores - scores.mean(axis=0)) / scores.std(axis=0)).filled(np.nan))
