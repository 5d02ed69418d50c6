"""Adapting a model: its scores are corrected, and blended with those of a model of the local ratings alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.dimension import UNNAMED
from weakspeech.corpus.ratings.dimension_names import same_dimension
from weakspeech.corpus.ratings.vocabulary import SCALE_WORDS, meaning
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError
from weakspeech.estimators.adaptation import Line, fit_correction, local_share
from weakspeech.estimators.calibration import NORMAL_90, Calibration
from weakspeech.estimators.cross_validation import cross_val_predict, deal_folds
from weakspeech.grouping import first_of
from weakspeech.pipeline.adapted.predictor import AdaptedPredictor, Blend, Term
from weakspeech.pipeline.card import Card, Dimension
from weakspeech.pipeline.config import Config
from weakspeech.pipeline.default.design import Design
from weakspeech.pipeline.default.fit import DimensionFit
from weakspeech.pipeline.default.predictor import DefaultPredictor
from weakspeech.pipeline.model import Model
from weakspeech.pipeline.ratings import Ratings, dimension_scales
from weakspeech.pipeline.training_set import TrainingSet
from weakspeech.priors import Priors
from weakspeech.rules.rule import SIGN, Higher

# GRBAS's names and initials that differ from CAPE-V's for the same quality. Asthenia has no counterpart.
GRBAS_AS_CAPE_V = {"grade": "severity", "g": "severity", "r": "roughness", "b": "breathiness", "s": "strain"}


def check_adaptable(base: Model, corpus: Corpus, config: Config) -> None:
    if config.model != "default" or base.card.kind not in ("default", "adapted"):
        raise InputError(
            "`from_model=` adapts only the default model, and neither paper's. Use it as `rules=` instead."
        )
    if corpus.labels.nunique().max() < 2:
        raise InputError(
            f"{corpus.name} has no ratings to adapt the model to, or none that differ. "
            "Rate a few recordings that differ, or predict with the model as it is."
        )
    scales = [*(dimension.scale for dimension in base.card.dimensions), *dimension_scales(corpus, config).values()]
    if any(scale.kind == "unordered" for scale in scales):
        raise InputError(
            "`from_model=` needs numbers or ordered classes, in both models. Give the order with `classes=`."
        )
    if all(place is None for place in matching_dimensions(base.card, corpus.dimensions)):
        names = [dimension.name for dimension in base.card.dimensions]
        raise InputError(
            f"{corpus.name} is rated for {quoted(corpus.dimensions)}, and the model scores {quoted(names)}. "
            "Give your ratings the names of the dimensions that they stand for."
        )


def matching_dimensions(card: Card, names: Sequence[str]) -> list[int | None]:
    """For each of these rated dimensions, the place of the model's own that it stands for, if any.

    They are matched by name, GRBAS's with CAPE-V's too. A lone rating that matches none is taken for the model's first
    dimension, its overall one.
    """
    own = [dimension.name for dimension in card.dimensions]
    as_cape_v = [_cape_v_name(name) for name in own]
    matches = [same_dimension(name, own) for name in names]
    for place, name in enumerate(names):
        counterpart = same_dimension(_cape_v_name(name), as_cape_v)
        if counterpart and not matches[place]:
            matches[place] = own[as_cape_v.index(counterpart)]
    if not any(matches) and (len(names) == 1 or own == [UNNAMED]):
        matches[0] = own[0]
    return [None if match is None else own.index(match) for match in matches]


def _cape_v_name(name: str) -> str:
    return GRBAS_AS_CAPE_V.get(" ".join(meaning(name) - SCALE_WORDS), name)


def as_blends(model: Model) -> AdaptedPredictor:
    predictor = model.predictor
    assert isinstance(predictor, DefaultPredictor | AdaptedPredictor)
    return predictor if isinstance(predictor, AdaptedPredictor) else AdaptedPredictor.of(predictor)


def adapt(
    base: Model,
    local: Model,
    training: TrainingSet,
    ratings: Sequence[Ratings],
    fits: Sequence[DimensionFit],
    config: Config,
) -> Model:
    """`local` is the model of these ratings alone, and `fits` are its dimensions' fits."""
    old, new = as_blends(base), as_blends(local)
    assert training.design is not None
    scores = old.score_stretches(training.features, config.compute)
    places = matching_dimensions(base.card, [own.dimension for own in ratings])

    blends, dimensions = [], []
    for index, (rated, fit, dimension) in enumerate(zip(ratings, fits, local.card.dimensions, strict=True)):
        calibration = replace(fit.readout.calibration, multiplier=NORMAL_90)
        blend = Blend(calibration, (Term(member=len(old.members), readout=index),))
        if (place := places[index]) is not None:
            old_dimension, old_blend = base.card.dimensions[place], old.blends[place]
            estimate, deviation, _ = old.expect(old_blend, scores, training.units)
            nominal = _nominal_line(old_dimension, old_blend.calibration, rated, calibration)
            values = rated.values[first_of(training.units)]
            blend, explained = _blend(
                old_blend, blend, estimate[:, 0], deviation, values, fit, nominal, training.design, config.priors
            )
            dimension = _adapted_dimension(dimension, old_dimension, rated, blend, explained, config.priors)
        blends.append(blend)
        dimensions.append(dimension)
    predictor = AdaptedPredictor((*old.members, *new.members), tuple(blends))
    return Model(_adapted_card(base.card, local.card, dimensions), predictor, base.encoder_folder)


def _blend(
    old: Blend,
    new: Blend,
    scores: np.ndarray,
    deviations: np.ndarray,
    values: np.ndarray,
    fit: DimensionFit,
    nominal: Line,
    design: Design,
    priors: Priors,
) -> tuple[Blend, float]:
    """The blend, and the share of the ratings' variance that it explains on unseen speakers. One row a unit."""
    rated, scale = ~np.isnan(values), new.calibration
    scores, deviations = scores[rated], deviations[rated]
    ratings = (values[rated] - scale.centre) / scale.unit

    def fit_predict(training: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        if not len(training):  # every rating is of one speaker
            return nominal.offset + nominal.slope * scores[held_out]
        own = fit_correction(scores[training], deviations[training], ratings[training], nominal, priors)
        return own.predict(scores[held_out])

    corrected = cross_val_predict(fit_predict, deal_folds(design.people[rated], priors.folds, ratings))
    local = fit.held_out[rated]
    share = local_share(corrected, local, ratings, priors)
    errors = ratings - (1 - share) * corrected - share * local

    correction = fit_correction(scores, deviations, ratings, nominal, priors)
    line, kept = correction.line, 1 - share
    # A local model of a few ratings has a very wide interval, so its variance counts only by the square of its share.
    kept_variance = 1 - share**2
    old = old.rescaled(
        offset=kept * line.offset,
        slope=kept * line.slope,
        variance_ratio=kept_variance * correction.error_scale**2,
        added_variance=kept_variance * correction.line_variance,
    )
    new = new.rescaled(offset=0, slope=share, variance_ratio=share**2, added_variance=0)
    blend = Blend(scale, (*old.terms, *new.terms), old.offset, old.added_variance)
    return blend, float(1 - errors @ errors / (ratings @ ratings))


def _nominal_line(old: Dimension, old_scale: Calibration, ratings: Ratings, scale: Calibration) -> Line:
    """From the model's standardised score to the standardised local rating, if the raters are as strict as its own."""
    offset, slope = onto_local_scale(old, ratings)
    return Line((offset + slope * old_scale.centre - scale.centre) / scale.unit, slope * old_scale.unit / scale.unit)


def onto_local_scale(old: Dimension, ratings: Ratings) -> tuple[float, float]:
    """The offset and the slope from the model's scores to the local ratings' numbers.

    Where both scales have stated ends, the ends correspond. Otherwise the numbers are taken to mean the same.
    """
    old_ends = (0, len(old.scale.classes) - 1) if old.scale.kind == "ordered" else old.bounds
    ends = ratings.bounds if ratings.scale.kind == "ordered" else ratings.stated_bounds
    offset, slope = 0.0, 1.0
    if old_ends and ends:
        is_reversed = SIGN[old.higher] * SIGN[ratings.stated_higher] < 0
        slope, offset = np.polyfit(old_ends, ends[::-1] if is_reversed else ends, 1)
    return offset, slope


def _adapted_dimension(
    local: Dimension, old: Dimension, ratings: Ratings, blend: Blend, explained: float, priors: Priors
) -> Dimension:
    old_weight = sum(term.weight for term in blend.terms[:-1])
    by_sign: dict[int, Higher] = {1: "worse", -1: "better"}
    inherited = by_sign.get(SIGN[old.higher] * int(np.sign(old_weight)))
    # A few ratings cannot show that a model which knew its own corpus knows nothing here.
    is_too_early = old.knows and local.ratings < priors.ratings_to_doubt
    knows = is_too_early or priors.is_beyond_chance(explained, local.ratings)
    higher = ratings.stated_higher or ((inherited or local.higher) if knows else None)
    repeated_visits = local.repeated_visits if blend.terms[-1].weight > 0.5 else old.repeated_visits
    return replace(local, higher=higher, explained=explained, knows=knows, repeated_visits=repeated_visits)


def _adapted_card(old: Card, local: Card, dimensions: Sequence[Dimension]) -> Card:
    """It judges what either model heard, and compares measures with the local cohort's where that is large enough."""
    kinds = tuple(sorted({*old.trained_on.kinds, *local.trained_on.kinds}))
    ranges = old.cohort | {kind: own for kind, own in local.cohort.items() if own}
    return replace(
        local,
        kind="adapted",
        dimensions=tuple(dimensions),
        trained_on=replace(local.trained_on, kinds=kinds, ranges=ranges),
        adapted_from=old.name or old.adapted_from or f"a model of {old.trained_on.speakers:,} speakers",
        credit=old.credit,
    )
