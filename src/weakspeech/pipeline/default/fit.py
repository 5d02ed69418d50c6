"""Fitting the default model to ratings and weak scores together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from weakspeech.estimators.combinations import likeliest_combinations
from weakspeech.estimators.gaussian_process import Posterior, ProcessPrior
from weakspeech.estimators.multi_output import Outputs
from weakspeech.estimators.regression import Target, TargetFit, fit_targets, standardised_target
from weakspeech.estimators.repeatability import day_variance
from weakspeech.features.features import Features
from weakspeech.grouping import first_of, pool, renumber
from weakspeech.pipeline.config import Config
from weakspeech.pipeline.default.design import Design
from weakspeech.pipeline.default.predictor import Readout
from weakspeech.pipeline.default.readout import build_readout, shared_error, stretch_scores
from weakspeech.pipeline.default.weak_scores import specific_prior, weak_prior
from weakspeech.pipeline.ratings import Ratings


@dataclass(frozen=True, eq=False)
class DimensionFit:
    """Its arrays have one row for each of the design's units."""

    readout: Readout
    weak_weights: np.ndarray  # of each weak score
    alpha: float | None
    explained: float | None  # the share of the ratings' variance explained on unseen speakers
    gamma: np.ndarray  # the probability that the unit's rating is no slip; NaN where unrated
    held_out: np.ndarray  # the standardised rating that was expected without the unit's speaker
    expected: np.ndarray  # the same on the ratings' own scale, or the class's index


def fit_rated(design: Design, features: Features, ratings: Sequence[Ratings], config: Config) -> list[DimensionFit]:
    first = first_of(design.units)
    rated = np.flatnonzero(np.any([own.is_rated[first] for own in ratings], axis=0))
    novelty = pool(design.space.novelty, design.units)[rated]
    targets = [_target(own, own.values[first][rated]) for own in ratings]
    fits = fit_targets(
        design.points[rated] @ design.weak.weights,
        (design.points[rated] @ design.kernels).astype(float),
        targets,
        _outputs(design, ratings, config),
        people=design.people[rated],
        novelty=novelty,
        reliability=config.reliability,
        priors=config.priors,
    )
    pairs = zip(targets, fits, strict=True)
    return [_dimension_fit(design, features, rated, novelty, target, fit, config) for target, fit in pairs]


def _target(ratings: Ratings, values: np.ndarray) -> Target:
    scale = ratings.scale
    codes = {
        "numeric": None,
        "ordered": np.arange(len(scale.classes), dtype=float)[:, None],
        "unordered": np.eye(len(scale.classes)),
    }
    return standardised_target(values, bounds=ratings.bounds, cuts=scale.cuts, codes=codes[scale.kind])


def _outputs(design: Design, ratings: Sequence[Ratings], config: Config) -> Outputs:
    """The prior of each output. Two or more dimensions that have an order share a common factor."""
    priors = config.priors

    def whole(own: Ratings, output_class: int | None = None) -> ProcessPrior:
        prior = weak_prior(design.weak, config, own.stated_higher, output_class)
        combinations = likeliest_combinations(prior, design.weak_covariance, priors.most_combinations, priors)
        variances = priors.weak_variance, priors.kernel_variances, priors.noise_variances
        return ProcessPrior(combinations, *variances, config.alpha)

    def specific(own: Ratings) -> ProcessPrior:
        prior = specific_prior(design.weak, own.dimension, own.stated_higher, priors)
        combinations = likeliest_combinations(prior, design.weak_covariance, priors.most_specific_combinations, priors)
        variances = priors.specific_weak_variance, priors.specific_kernel_variances, priors.specific_noise_variances
        return ProcessPrior(combinations, *variances, config.alpha)

    with_order = [own for own in ratings if own.scale.kind != "unordered"]
    is_sharing = len(with_order) > 1
    own_priors, is_shared = [], []
    for own in ratings:
        if own.scale.kind == "unordered":
            own_priors += [whole(own, place) for place in range(len(own.scale.classes))]
            is_shared += [False] * len(own.scale.classes)
        else:
            own_priors.append(specific(own) if is_sharing else whole(own))
            is_shared.append(is_sharing)
    return Outputs(own_priors, np.array(is_shared), whole(with_order[0]) if is_sharing else None)


def _dimension_fit(
    design: Design,
    features: Features,
    rated: np.ndarray,
    novelty: np.ndarray,
    target: Target,
    fit: TargetFit,
    config: Config,
) -> DimensionFit:
    """`rated` holds the units that are rated on any dimension, which are the rows of the other arrays."""
    has_rating = target.weights > 0
    own_units, expected = rated[has_rating], fit.expected[has_rating]
    calibration = fit.calibration
    chances = calibration.probabilities(expected, calibration.deviation(expected, novelty[has_rating]))
    if config.balanced and len(calibration.cuts):
        calibration = replace(calibration, class_weights=1 / chances.mean(axis=0).clip(1e-3))

    directions = np.column_stack([_direction(design, posterior) for posterior in fit.posteriors])
    intercept = np.array([posterior.intercept for posterior in fit.posteriors])
    readout = build_readout(design, features, directions, intercept, calibration, config.priors)
    errors = (target.ratings[has_rating] - expected)[:, 0]
    readout = replace(readout, shared_error=shared_error(errors, renumber(design.people[own_units])))
    if readout.repeatability and features.corpus.rated_per == "visit":
        _, _, sampling_sd = readout.expect(stretch_scores(design, features, directions, intercept), design.units)
        between_days = day_variance(errors, sampling_sd[own_units], design.people[own_units], config.priors)
        readout = replace(readout, repeatability=replace(readout.repeatability, day_variance=between_days))

    gamma, held_out, expected_rating = np.full((3, len(design.points)), np.nan)
    gamma[rated], held_out[own_units] = fit.gamma, expected[:, 0]
    expected_rating[own_units] = (
        chances.argmax(axis=1) if calibration.has_classes else calibration.to_scale(expected[:, 0])
    )
    # Of unordered classes, the one that leans on the rules most shows best which of them count.
    weak_weights = max((posterior.weak for posterior in fit.posteriors), key=lambda weights: np.abs(weights).sum())
    alpha = float(np.mean([posterior.alpha for posterior in fit.posteriors])) if config.alpha is None else config.alpha
    return DimensionFit(readout, weak_weights, alpha, fit.explained, gamma, held_out, expected_rating)


def _direction(design: Design, posterior: Posterior) -> np.ndarray:
    """The posterior mean as weights on the space's own points."""
    by_kernel = design.kernels @ posterior.kernels.astype(np.float32)[:, :, None]
    return design.weak.weights @ posterior.weak + by_kernel.sum(axis=0)[:, 0]
