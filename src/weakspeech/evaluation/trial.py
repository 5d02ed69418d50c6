"""Cross-validation. Every model here comes from the public `train`, on a corpus that lacks the held-out speakers."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import UNITS, Corpus, Unit
from weakspeech.evaluation import baselines
from weakspeech.evaluation.cohort import NEVER_HELD_OUT, Cohort
from weakspeech.evaluation.scored import Scored, class_of
from weakspeech.pipeline.card import Card
from weakspeech.pipeline.model import Model
from weakspeech.pipeline.train import train
from weakspeech.pipeline.unit_table import unit_table
from weakspeech.progress import progress
from weakspeech.rules.rule import Evidence, Rule
from weakspeech.rules.voting import SIGN

ALPHAS = (0.1, 1.0, 10.0)
CURVE_POINTS = 4
FEWEST_RATINGS = 4
ANCHOR_UNITS = 40


@dataclass(frozen=True, eq=False)
class Trial:
    """Each `Scored` but those of `levels` has one row a rating."""

    levels: dict[Unit, Scored]
    baselines: dict[str, Scored]
    curve: dict[tuple[int, bool], Scored]  # by the number of ratings, and whether rules took part
    alphas: dict[float, Scored]
    predictions: pd.DataFrame
    cards: list[Card]  # of each fold's model


def run_trial(cohort: Cohort, *, curves: bool) -> Trial:
    numbers = np.setdiff1d(cohort.folds, NEVER_HELD_OUT)
    sizes = _curve_sizes(cohort, numbers) if curves else []
    parts: dict[str, dict[Any, list[Scored]]] = defaultdict(lambda: defaultdict(list))
    predictions, cards = [], []
    with progress("Testing", len(numbers)) as advance, quietly():
        for number in numbers:
            fold = Fold(cohort, number)
            model = fold.train()
            predictions.append(fold.predictions(model))
            if fold.tested.any():
                cards.append(model.card)
                for kind, key, scored in _contest(fold, model, sizes, ALPHAS if curves else ()):
                    parts[kind][key].append(scored)
            advance(1)
    predictions.append(_unusable_rows(cohort, predictions[-1].columns))
    joined = [
        {key: Scored.join(own) for key, own in parts[kind].items()} for kind in ("level", "baseline", "curve", "alpha")
    ]
    table = pd.concat([part for part in predictions if len(part)]).sort_index().reset_index(drop=True)
    chances = [f"p_{name}" for name in cohort.study.scale.classes]
    table = table.reindex(
        columns=[
            *table.columns.drop([*chances, "reliability", "note"], errors="ignore"),
            *chances,
            "reliability",
            "note",
        ]
    )
    table.loc[table.reliability.notna(), chances] = table[chances].fillna(0)  # of a class that a fold never saw
    return Trial(joined[0], joined[1], joined[2], joined[3], table, cards)


class Fold:
    """One split. Its models share their label-free work, and each rule votes once."""

    def __init__(self, cohort: Cohort, number: int) -> None:
        self.cohort, self.held = cohort, cohort.folds == number
        self.tested = self.held & cohort.rated
        self.corpus: Corpus = replace(cohort.study.corpus.select(~self.held), rated_per=cohort.trained_per)
        self.random = np.random.default_rng([cohort.study.settings.seed, number])
        self.rules = [_remembered(rule) for rule in cohort.study.settings.rules]
        self._settings = {**cohort.settings, "rules": self.rules, "memo": {}}

    def train(self, corpus: Corpus | None = None, **changes: Any) -> Model:
        return train(self.corpus if corpus is None else corpus, **self._settings | changes)

    def predictions(self, model: Model) -> pd.DataFrame:
        """Of every held-out clip, indexed by its row in the whole corpus."""
        rows = np.flatnonzero(self.cohort.study.usable)[self.held]
        return self._predict(model, self.held, "clip").set_axis(rows)

    def score(self, model: Model, per: Unit | None = None) -> Scored:
        """The model's answers to the held-out ratings.

        A model leans towards the mean of its training ratings, which falls when a high rating is held out, so pooled
        folds rank a weak model below chance. Ranks are therefore taken from each model's mean answer to one set of
        clips, the same in every fold. That reads no rating, and leaves models that agree with each other as they were.
        """
        cohort, per = self.cohort, per or self.cohort.whole.rated_per
        answers = self._answers(model, self.tested, per)
        if cohort.test_from:
            return answers
        units = cohort.units(cohort.whole.rated_per)
        rated = np.unique(units[cohort.rated])
        anchors = np.isin(units, np.random.default_rng(0).permutation(rated)[:ANCHOR_UNITS])
        return replace(answers, rank=answers.rank - self._answers(model, anchors, cohort.whole.rated_per).rank.mean(0))

    def _predict(self, model: Model, rows: np.ndarray, per: Unit) -> pd.DataFrame:
        return model.predict(self.cohort.study.corpus.select(rows), per, compute=self.cohort.study.settings.compute)

    def _answers(self, model: Model, rows: np.ndarray, per: Unit) -> Scored:
        scale, scored, own = self.cohort.scale, self.cohort.ratings(rows, per), model.card.scale
        numbers = [] if own.kind == "unordered" else ["score", "lower", "upper"]
        table = self._predict(model, rows, per)
        # A model's rows come in order of first appearance among these clips.
        table = table.iloc[np.argsort(np.argsort(scored.clip))]
        score, lower, upper = table[numbers].reindex(columns=["score", "lower", "upper"]).to_numpy(float).T
        if not own.classes:
            return replace(scored.answered(score[:, None], score, class_of(scale, score)), lower=lower, upper=upper)
        names = [f"p_{name}" for name in scale.classes]
        chances = table[[f"p_{name}" for name in own.classes]].reindex(columns=names, fill_value=0).to_numpy(float)
        order = score if np.isfinite(score).all() else chances @ np.arange(len(names))
        rank = chances if scale.kind == "unordered" else order[:, None]
        scored = scored.answered(rank, score, pd.Index(scale.classes).get_indexer(table.prediction))
        return replace(scored, lower=lower, upper=upper, probabilities=chances)


def _contest(
    fold: Fold, model: Model, sizes: list[int], alphas: tuple[float, ...]
) -> Iterator[tuple[str, Hashable, Scored]]:
    """The model at each level, then its rivals."""
    cohort, has_rules = fold.cohort, bool(fold.cohort.study.rules)
    has_visits = cohort.units("visit").max() > cohort.units("speaker").max()
    for per in UNITS:
        if per != "visit" or has_visits or per == cohort.whole.rated_per:
            yield "level", per, fold.score(model, per)
    yield "baseline", "majority", baselines.majority(cohort, fold.held)
    if has_rules:
        yield "baseline", "rules_only", baselines.rules_only(cohort, fold.held, SIGN[model.card.higher] or 1)
        yield "baseline", "trusted_only", fold.score(fold.train(alpha=0))
        yield "baseline", "shuffled_weak", fold.score(fold.train(rules=_shuffled(fold)))
        for alpha in alphas:
            yield "alpha", alpha, fold.score(fold.train(alpha=alpha))
    yield "baseline", "linear_probe", baselines.linear_probe(cohort, fold.held)
    for size, fewer in zip(sizes, _with_fewer_ratings(fold, sizes), strict=True):
        yield "curve", (size, True), fold.score(fold.train(fewer))
        if has_rules:
            yield "curve", (size, False), fold.score(fold.train(fewer, alpha=0))


def _remembered(rule: Rule) -> Rule:
    cast: list[pd.Series] = []

    def votes(evidence: Evidence) -> pd.Series:
        cast[:] = cast or [pd.Series(rule.votes(evidence), evidence.measures.index)]
        return cast[0]

    return replace(rule, votes=votes)


def _shuffled(fold: Fold) -> list[Rule]:
    """The rules, with each speaker's votes passed to another, task by task. They agree with each other as before."""
    speakers, tasks = fold.corpus.units("speaker"), pd.factorize(fold.cohort.study.tasks[~fold.held])[0]
    givers, takers = (np.lexsort([fold.random.permutation(speakers.max() + 1)[speakers], tasks]) for _ in range(2))
    source = givers[np.argsort(takers)]

    def passed_on(rule: Rule) -> Rule:
        return replace(rule, votes=lambda evidence: np.asarray(rule.votes(evidence))[source])

    return [passed_on(rule) for rule in fold.rules]


def training_ratings(cohort: Cohort, number: int) -> int:
    return len(np.unique(cohort.units(cohort.trained_per)[cohort.rated & (cohort.folds != number)]))


def _curve_sizes(cohort: Cohort, numbers: np.ndarray) -> list[int]:
    """From a handful of ratings to half of what a fold trains on."""
    full = min(training_ratings(cohort, number) for number in numbers)
    fewest = max(FEWEST_RATINGS, len(cohort.study.scale.classes))
    if full <= fewest:
        return []
    most = max(full // 2, fewest)
    points = min(CURVE_POINTS, 1 + int(np.log2(most / fewest)))
    return sorted(set(np.geomspace(most, fewest, points).round().astype(int).tolist()))


def _with_fewer_ratings(fold: Fold, sizes: list[int]) -> Iterator[Corpus]:
    """Nested random samples of the ratings, each with every class or with two different numbers."""
    cohort = fold.cohort
    units, labels = cohort.units(cohort.trained_per)[~fold.held], cohort.study.labels[~fold.held]
    drawn = pd.Series(labels, units).dropna().groupby(level=0).first().sample(frac=1, random_state=fold.random)
    needed = drawn.drop_duplicates().index[: 2 if cohort.scale.kind == "numeric" else None]
    order = np.concatenate([needed, drawn.index.drop(needed)])
    for size in sizes:
        yield fold.corpus.with_labels(fold.corpus.clips.label.where(np.isin(units, order[:size])))


def _unusable_rows(cohort: Cohort, columns: pd.Index) -> pd.DataFrame:
    """The clips' own columns, named as in the predictions' `columns`, and the reason that they have no score."""
    rows = np.flatnonzero(~cohort.study.usable)
    rows = rows[rows >= cohort.test_from]
    given = unit_table(cohort.whole, "clip").iloc[rows]
    given = given.set_axis(columns[: given.shape[1]], axis=1)
    return given.assign(note=cohort.study.audition.everything.notes[rows])


@contextmanager
def quietly() -> Iterator[None]:
    """Without what `train` and `predict` would say again in every fold."""
    log = logging.getLogger("weakspeech")
    log.addFilter(mute := lambda record: False)
    try:
        yield
    finally:
        log.removeFilter(mute)
