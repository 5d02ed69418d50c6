"""An evaluation's figures, from the corpus to the last interval."""

import statistics
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.ratings.agreement import Agreement, agreement, icc, kappa
from weakspeech.corpus.ratings.raters import are_classes
from weakspeech.evaluation import metrics
from weakspeech.evaluation.audits import Audit, Unusable, audit_confounds, audit_unusable, suspects
from weakspeech.evaluation.change import Change, measure_change
from weakspeech.evaluation.cohort import Cohort, gather
from weakspeech.evaluation.intervals import Estimate, difference
from weakspeech.evaluation.scored import Scored
from weakspeech.evaluation.subgroups import Subgroup, measure_subgroups
from weakspeech.evaluation.trial import Trial, quietly, run_trial, training_ratings
from weakspeech.pipeline.label import label
from weakspeech.rules.rule import Higher

COMPARED = ("r", "uar", "mae")

Figures = dict[str, Estimate]


@dataclass(frozen=True)
class Rival:
    metrics: Figures
    difference: Figures  # the model's less the rival's


@dataclass(frozen=True)
class Share:
    """Some of the ratings, measured apart."""

    ratings: int
    speakers: int
    metrics: Figures


@dataclass(frozen=True, eq=False)
class Findings:
    cohort: Cohort
    trial: Trial
    higher: Higher | None  # None where nothing shows it
    positive: int | None  # of two classes, the one whose sensitivity is given
    levels: dict[Unit, Figures]
    classes: dict[str, Figures]
    baselines: dict[str, Rival]
    curve: dict[tuple[int, bool], Rival]
    alphas: dict[float, Rival]
    training_ratings: int  # in the mean fold
    audits: list[Audit]
    beyond_confounds: Estimate
    subgroups: list[Subgroup]
    unusable: Unusable
    change: Change | None
    raters: Agreement | None
    model_as_rater: float  # the raters' statistic, between the model and their consensus
    random_share: Share | None
    rules: pd.DataFrame | None

    @property
    def per(self) -> Unit:
        return self.cohort.whole.rated_per

    @property
    def scored(self) -> Scored:
        return self.trial.levels[self.per]

    @property
    def metrics(self) -> Figures:
        return self.levels[self.per]

    @property
    def headline(self) -> str:
        """The metric that verdicts rest on. It follows from the scale, so that it cannot be picked afterwards."""
        return "r" if self.cohort.scale.kind == "numeric" else "uar"

    @property
    def chance(self) -> float:
        return 0 if self.headline == "r" else 1 / len(self.classes)


def find(corpus: Corpus, test: Corpus | None, group: str | None, curves: bool, settings: dict[str, Any]) -> Findings:
    cohort = gather(corpus, test, group, settings)
    trial, scale = run_trial(cohort, curves=curves), cohort.scale
    higher = statistics.mode(card.higher for card in trial.cards)
    scored = trial.levels[cohort.whole.rated_per]
    positive = int(higher != "better") if len(scale.classes) == 2 else None
    ours = {name: metrics.METRICS[name](scored, scale) for name in COMPARED}

    def rivals(answers: dict[Any, Scored]) -> dict[Any, Rival]:
        theirs = {key: {name: metrics.METRICS[name](own, scale) for name in COMPARED} for key, own in answers.items()}
        return {
            key: Rival(
                {name: scored.estimate(own[name]) for name in COMPARED},
                {name: difference(ours[name], own[name], scored.speaker, scored.inflation) for name in COMPARED},
            )
            for key, own in theirs.items()
        }

    levels = {per: metrics.measure_all(own, scale, positive) for per, own in trial.levels.items()}
    baselines = rivals(trial.baselines)
    majority, mine = baselines["majority"], levels[cohort.whole.rated_per]["uar"]
    chance = majority.metrics["uar"].value  # which one class for everyone scores exactly, in any sample
    majority.metrics["uar"] = Estimate(chance, chance, chance)
    majority.difference["uar"] = Estimate(*(number - chance for number in astuple(mine)))
    audits, beyond = audit_confounds(scored, suspects(cohort), scale, cohort.study.settings.seed)
    visits = trial.levels.get("visit")
    return Findings(
        cohort=cohort,
        trial=trial,
        higher=higher,
        positive=positive,
        levels=levels,
        classes={scale.classes[at]: metrics.measure_class(scored, at) for at in np.unique(scored.rated_class)},
        baselines=baselines,
        curve=rivals(trial.curve),
        alphas=rivals(trial.alphas),
        training_ratings=round(np.mean([training_ratings(cohort, at) for at in np.unique(cohort.folds[scored.clip])])),
        audits=audits,
        beyond_confounds=beyond,
        subgroups=measure_subgroups(cohort, scored),
        unusable=audit_unusable(cohort),
        change=None if visits is None else measure_change(visits, cohort.clips),
        raters=agreement(cohort.whole.ratings),
        model_as_rater=_as_rater(cohort, scored),
        random_share=_random_share(cohort, scored, positive),
        rules=_rule_table(corpus, cohort),
    )


def _as_rater(cohort: Cohort, scored: Scored) -> float:
    if cohort.whole.ratings is None:
        return np.nan
    in_classes = are_classes(cohort.whole.ratings.label)
    pair = (scored.rated_class, scored.predicted_class) if in_classes else (scored.rating, scored.score)
    table = pd.DataFrame(np.column_stack(pair)).stack().rename_axis(["clip", "rater"]).reset_index(name="label")
    return np.nan if table.label.isna().any() else (kappa if in_classes else icc)(table)


def _random_share(cohort: Cohort, scored: Scored, positive: int | None) -> Share | None:
    """The ratings that `review` drew at random: the chosen ones are a biased sample."""
    ratings, units = cohort.study.corpus.ratings, cohort.units(cohort.whole.rated_per)
    if ratings is None:
        return None
    own = scored.take(np.isin(units[scored.clip], units[ratings["clip"][ratings.queue == "random"].to_numpy(int)]))
    return Share(len(own), own.speakers, metrics.measure_all(own, cohort.scale, positive)) if len(own) else None


def _rule_table(corpus: Corpus, cohort: Cohort) -> pd.DataFrame | None:
    """How each rule fared on the whole training corpus, or None where none votes."""
    if not cohort.study.ballot.votes.notna().any(axis=None):
        return None
    with quietly():
        return label(corpus, **cohort.settings).rules
