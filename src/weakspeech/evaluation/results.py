"""An evaluation's figures, from the dataset to the last interval."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Unit
from weakspeech.corpus.ratings.agreement import Agreement, agreement, icc, kappa
from weakspeech.corpus.ratings.raters import are_classes
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.errors import InputError
from weakspeech.evaluation import metrics
from weakspeech.evaluation.audits import Audit, Covariate, Unusable, audit_confounds, audit_unusable, covariates
from weakspeech.evaluation.change import Change, measure_change
from weakspeech.evaluation.comparison import Comparison, compare, compared_figures, with_exact_chance
from weakspeech.evaluation.cross_validation import CrossValidation, CurvePoint, cross_validate
from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.intervals import Estimate
from weakspeech.evaluation.learning_curve import training_ratings
from weakspeech.evaluation.metrics import Figures
from weakspeech.evaluation.ratings import RatedDimension, rated_dimension
from weakspeech.evaluation.scored import Scored
from weakspeech.evaluation.separation import Separation, measure_separation
from weakspeech.evaluation.subgroups import Subgroup, measure_subgroups, unit_metadata
from weakspeech.pipeline.card import Card, Dimension
from weakspeech.pipeline.label import rule_table
from weakspeech.pipeline.training_set import votes_on
from weakspeech.rules.combining import fit_label_model
from weakspeech.rules.rule import Higher
from weakspeech.rules.votes import VoteMatrix

BASELINE_ORDER = ("as_it_is", "from_nothing", "majority", "rules_only", "trusted_only", "shuffled_weak", "linear_probe")


@dataclass(frozen=True)
class Subset:
    """Figures on only some of the ratings."""

    ratings: int
    speakers: int
    metrics: Figures


@dataclass(frozen=True, eq=False)
class DimensionResults:
    dimension: RatedDimension
    per: Unit  # what one tested rating covers
    held_out: dict[Unit, Scored]
    higher: Higher | None  # None where the models claim no direction
    positive: int | None  # of two classes, the one whose sensitivity is given
    levels: dict[Unit, Figures]
    classes: dict[str, Figures]
    compared: Figures  # the model's own figures, as the comparisons take them
    baselines: dict[str, Comparison]
    rated_audio_only: Comparison | None  # None where there was hardly any unrated audio
    as_it_is: Subset | None  # the model to start from, where there is one and it scores this dimension
    curve: dict[CurvePoint, Comparison]
    alphas: dict[float, Comparison]
    chosen_alpha: float | None  # the median over the folds
    audits: list[Audit]
    beyond_confounds: Estimate
    subgroups: list[Subgroup]
    omitted_groups: dict[str, list[str]]
    unusable: Unusable
    change: Change | None
    raters: Agreement | None
    model_as_rater: float  # the raters' statistic, between the model and their consensus
    random_share: Subset | None
    rules: pd.DataFrame | None

    @property
    def name(self) -> str:
        return self.dimension.name

    @property
    def scale(self) -> Scale:
        return self.dimension.scale

    @property
    def scored(self) -> Scored:
        return self.held_out[self.per]

    @property
    def unscored(self) -> int:
        """How many ratings are of usable audio that the model would not judge."""
        return len(self.dimension.tested[self.per]) - len(self.scored)

    @property
    def metrics(self) -> Figures:
        return self.levels[self.per]

    @property
    def headline(self) -> str:
        """The metric that the summary rests on. It follows from the scale, so that it cannot be picked afterwards."""
        return "r" if self.scale.kind == "numeric" else "uar"

    @property
    def chance(self) -> float:
        return 0 if self.headline == "r" else 1 / len(self.classes)


@dataclass(frozen=True, eq=False)
class Results:
    dataset: Dataset
    dimensions: list[DimensionResults]
    separation: dict[str, Separation]
    predictions: pd.DataFrame
    cards: list[Card]  # of each tested fold's model
    training_ratings: int  # in the mean fold


def compute_results(dataset: Dataset, *, curves: bool, per: Unit | None) -> Results:
    dimensions = [rated_dimension(dataset, name) for name in dataset.dimensions]
    # No fold's model sees these votes: each asks the rules again, on its own training clips.
    votes = votes_on(dataset.features, dataset.config, is_rated=True)
    validation = cross_validate(dataset, dimensions, votes, curves=curves, per=per)
    tried, metadata = covariates(dataset), unit_metadata(dataset)
    results = [_dimension_results(dataset, own, validation, votes, tried, metadata) for own in dimensions]
    separation = measure_separation(
        {own.name: own.scored.centred() for own in results if own.scale.kind != "unordered"}
    )
    ratings = round(np.mean(training_ratings(dataset)))
    return Results(dataset, results, separation, validation.predictions, validation.cards, ratings)


def _dimension_results(
    dataset: Dataset,
    dimension: RatedDimension,
    validation: CrossValidation,
    votes: VoteMatrix,
    tried: list[Covariate],
    metadata: pd.DataFrame,
) -> DimensionResults:
    per, scale, held_out = dataset.corpus.rated_per, dimension.scale, validation.scores[dimension.name]
    scored = held_out.levels[per]
    if not len(scored):
        reason = validation.predictions.note.mode()[0]
        raise InputError(f"{dataset.corpus.name}: no held-out rating could be scored ({reason}). Choose another split.")
    fitted = [own for card in validation.cards for own in card.dimensions if own.name == dimension.name]
    alphas = [own.alpha for own in fitted if own.alpha is not None]
    higher = _agreed_direction(fitted)
    positive = int(higher != "better") if len(scale.classes) == 2 else None
    levels = {level: metrics.measure_all(own, scale, positive) for level, own in held_out.levels.items()}

    comparisons = {variant: compare(scored, other, scale) for variant, other in held_out.variants.items()}
    comparisons["majority"] = with_exact_chance(comparisons["majority"], levels[per]["uar"])

    units = dataset.units[per][scored.clip]
    tried = [replace(own, features=own.features[units]) for own in tried]
    audits, beyond_confounds = audit_confounds(scored.centred(), tried, scale, dataset.config.seed)
    subgroups, omitted_groups = measure_subgroups(scored, metadata, scale)
    ratings = _tested_ratings(dataset, dimension)
    unadapted = held_out.variants.get("as_it_is")
    return DimensionResults(
        dimension=dimension,
        per=per,
        held_out=held_out.levels,
        higher=higher,
        positive=positive,
        levels=levels,
        classes={scale.classes[at]: metrics.measure_class(scored, at) for at in np.unique(scored.rated_class)},
        compared=compared_figures(scored, scale),
        baselines={name: comparisons[name] for name in BASELINE_ORDER if name in comparisons},
        rated_audio_only=comparisons.get("rated_audio_only"),
        as_it_is=_subset(unadapted, scale, positive) if unadapted else None,
        curve={point: own for point, own in comparisons.items() if isinstance(point, CurvePoint)},
        alphas={alpha: own for alpha, own in comparisons.items() if isinstance(alpha, float)},
        chosen_alpha=float(np.median(alphas)) if alphas else None,
        audits=audits,
        beyond_confounds=beyond_confounds,
        subgroups=subgroups,
        omitted_groups=omitted_groups,
        unusable=audit_unusable(dataset, dimension),
        change=_change(dataset, held_out.levels.get("visit")),
        raters=agreement(ratings),
        model_as_rater=_as_rater(ratings, scored),
        random_share=_random_share(dataset, ratings, scored, scale, positive),
        rules=_rule_table(dataset, dimension, votes, higher),
    )


def _subset(scored: Scored, scale: Scale, positive: int | None) -> Subset:
    return Subset(len(scored), scored.speakers, metrics.measure_all(scored, scale, positive))


def _change(dataset: Dataset, visits: Scored | None) -> Change | None:
    if visits is None:
        return None
    order, rows = dataset.visit_order, dataset.units["visit"][visits.clip]
    return measure_change(visits, order.position[rows], order.speaker[rows])


def _agreed_direction(fitted: list[Dimension]) -> Higher | None:
    """What most folds' models claim, unless any claims the opposite."""
    claims = Counter(own.higher for own in fitted)
    higher, folds = claims.most_common(1)[0]
    is_disputed = claims["worse"] and claims["better"]
    return higher if 2 * folds > len(fitted) and not is_disputed else None


def _tested_ratings(dataset: Dataset, dimension: RatedDimension) -> pd.DataFrame | None:
    """Each rater's own ratings of the clips that are tested."""
    ratings = dimension.corpus.ratings
    if ratings is None:
        return None
    ratings = ratings[dataset.is_ever_held_out[ratings["clip"].to_numpy(int)]]
    return ratings if len(ratings) else None


def _as_rater(ratings: pd.DataFrame | None, scored: Scored) -> float:
    if ratings is None:
        return np.nan
    in_classes = are_classes(ratings.label)
    consensus, model = (scored.rated_class, scored.predicted_class) if in_classes else (scored.rating, scored.score)
    table = pd.DataFrame({"clip": scored.clip, "consensus": consensus, "model": model})
    table = table.melt("clip", var_name="rater", value_name="label")
    if table.label.isna().any():
        return np.nan
    return kappa(table) if in_classes else icc(table)


def _random_share(
    dataset: Dataset, ratings: pd.DataFrame | None, scored: Scored, scale: Scale, positive: int | None
) -> Subset | None:
    """The ratings that `review` drew at random: the chosen ones are a biased sample."""
    if ratings is None:
        return None
    units = dataset.units[dataset.corpus.rated_per]
    drawn_units = units[ratings["clip"][ratings.queue == "random"].to_numpy(int)]
    drawn = scored.take(np.isin(units[scored.clip], drawn_units))
    return _subset(drawn, scale, positive) if drawn else None


def _rule_table(
    dataset: Dataset, dimension: RatedDimension, votes: VoteMatrix, higher: Higher | None
) -> pd.DataFrame | None:
    """How each rule fared on all the training data, as `label` shows it. None where no rule votes."""
    scale, clips = dimension.trained_scale, dataset.features.clip
    stretches = np.flatnonzero(dataset.is_ever_trained_on[clips])
    columns = tuple(own for own in votes.columns if own.kind != "class" or scale.classes == votes.scale.classes)
    if not columns:
        return None
    votes = replace(votes, columns=columns).take(stretches)
    labels, units = dimension.labels[clips[stretches]], dataset.units[dataset.trained_per][clips[stretches]]
    model = fit_label_model(votes, scale, labels, higher=higher, units=units, tasks=dataset.features.tasks[stretches])
    return rule_table(votes, model)
