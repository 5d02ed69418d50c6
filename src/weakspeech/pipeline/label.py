"""Weak labels for a corpus, with how each rule fared and which ratings deserve a second listen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.tables.writing import beside
from weakspeech.errors import InputError
from weakspeech.grouping import first_of
from weakspeech.pipeline.config import Config, takes_config
from weakspeech.pipeline.default.fit import fit_rated
from weakspeech.pipeline.ratings import Ratings, dimension_ratings, dimension_scales
from weakspeech.pipeline.train import rated_higher, unrated_higher
from weakspeech.pipeline.training_set import TrainingSet, corpus_of, features_of, prepare
from weakspeech.pipeline.unit_table import by_dimension, unit_table
from weakspeech.rules.combining import fit_label_model
from weakspeech.rules.label_model import LabelModel
from weakspeech.rules.votes import VoteMatrix

DOUBTED_BELOW = 0.5
DOUBTS_SHOWN = 20
DIGITS = 6
UNIT_COLUMNS = {"speaker": ["speaker"], "visit": ["speaker", "visit"], "clip": ["path", "start", "speaker"]}


@dataclass(frozen=True, eq=False)
class Labelling:
    """With several dimensions, each table has a `dimension` column."""

    clips: pd.DataFrame  # the input's columns but `label`; vote_<rule>, weak_label, reliability, note
    rules: pd.DataFrame  # rule, family, coverage, agreement, direction, weight
    doubted: pd.DataFrame  # ratings likelier to be slips than not, worst first; the index is the unit's first clip

    def __str__(self) -> str:
        text = self.rules.to_string(index=False, float_format="{:.2f}".format, na_rep="-")
        if self.doubted.empty:
            return text
        doubts = self.doubted.head(DOUBTS_SHOWN).to_string(index=False, float_format="{:.2f}".format)
        return f"{text}\n\nRatings that deserve a second listen ({len(self.doubted)}):\n{doubts}"


@takes_config
def label(data: Any, *, config: Config) -> Labelling:
    """Each rule's vote on each clip, and their combination. The data and the options are those of `train`."""
    corpus = corpus_of(data, config)
    dimension_scales(corpus, config)  # refuses a mistake before the slow work
    config = replace(config, model="default", from_model=None)
    training = prepare(features_of(data, corpus, config), config)
    if not training.votes.columns:
        raise InputError(f"No rule votes on any clip of {corpus.name}. Choose another `target=`, or add `rules=`.")

    ratings = dimension_ratings(corpus, training.features.clip, config)
    ratings = [own for own in ratings if _votes_for(own, training.votes).columns]
    models = label_models(training, ratings, config)
    tables = [_weak_labels(training, *own) for own in models]
    clips = unit_table(corpus, "clip")
    clips = (
        by_dimension(clips, tables, [own.dimension for own in ratings]) if len(tables) > 1 else beside(clips, tables[0])
    )
    rules = _stacked([rule_table(votes, model) for votes, _, model in models], ratings)
    return Labelling(clips, rules.reset_index(drop=True), doubted_ratings(training, corpus, config))


def label_models(
    training: TrainingSet, ratings: Sequence[Ratings], config: Config
) -> list[tuple[VoteMatrix, Scale, LabelModel]]:
    """For each dimension: the votes that apply to it, its scale, and the label model that its ratings give."""
    votes, units, tasks = training.votes, training.units, training.features.tasks
    if not ratings:
        blank, higher = np.full(len(units), np.nan), unrated_higher(training, config)
        return [
            (votes, votes.scale, fit_label_model(votes, votes.scale, blank, higher=higher, units=units, tasks=tasks))
        ]
    found = []
    for own in ratings:
        own_votes, higher = _votes_for(own, votes), rated_higher(own, training)
        model = fit_label_model(own_votes, own.scale, own.values, higher=higher, units=units, tasks=tasks)
        found.append((own_votes, own.scale, model))
    return found


def rule_table(votes: VoteMatrix, model: LabelModel) -> pd.DataFrame:
    table = model.summary()[["rule", "coverage", "agreement", "direction", "weight"]]
    table.insert(1, "family", [rule.family for rule in votes.rules])
    return table


def doubted_ratings(training: TrainingSet, corpus: Corpus, config: Config) -> pd.DataFrame:
    """Each rating's reliability is its gamma in the default model, judged without its own speaker's ratings."""
    first_clips = training.features.clip[first_of(training.units)]
    units = corpus.clips.loc[first_clips, [key for key in UNIT_COLUMNS[corpus.rated_per] if key in corpus.given]]
    ratings = dimension_ratings(corpus, training.features.clip, config)
    if not ratings or training.design is None:
        return units.assign(rating=np.nan, expected=np.nan, reliability=np.nan).iloc[:0]

    tables = []
    for own, fit in zip(ratings, fit_rated(training.design, training.features, ratings, config), strict=True):
        expected = fit.expected
        if own.scale.kind != "numeric":
            expected = np.array(own.scale.classes, dtype=object)[np.nan_to_num(expected).astype(int)]
        tables.append(units.assign(rating=corpus.labels[own.dimension], expected=expected, reliability=fit.gamma))
    table = _stacked(tables, ratings)
    return table[table.reliability < DOUBTED_BELOW].sort_values("reliability")


def _votes_for(ratings: Ratings, votes: VoteMatrix) -> VoteMatrix:
    """A rule that names classes says nothing of a dimension that has other ones, or none."""
    if ratings.scale.classes == votes.scale.classes:
        return votes
    return replace(votes, columns=tuple(column for column in votes.columns if column.kind != "class"))


def _weak_labels(training: TrainingSet, votes: VoteMatrix, scale: Scale, model: LabelModel) -> pd.DataFrame:
    """One row a clip. A clip of several stretches has the mean of their numbers, and the commonest of their classes."""
    features, cells = training.features, votes.to_frame()
    stretches = cells.add_prefix("vote_").assign(
        weak_label=model.predict(cells, features.tasks), reliability=model.reliability(cells, features.tasks)
    )
    if len(stretches) == features.usable.sum():
        clips = stretches.set_axis(features.clip)
    else:
        pooling = {name: "mean" if stretches[name].dtype.kind == "f" else _commonest for name in stretches}
        clips = stretches.groupby(features.clip).agg(pooling)
    if scale.cuts and clips.weak_label.dtype.kind == "f":
        classes = np.array([*scale.classes, None])[scale.classify(clips.weak_label)]
        clips.insert(clips.columns.get_loc("reliability"), "weak_class", classes)
    return clips.round(DIGITS).reindex(range(len(features))).assign(note=features.notes)


def _commonest(names: pd.Series) -> str | None:
    return next(iter(names.mode()), None)


def _stacked(tables: list[pd.DataFrame], ratings: Sequence[Ratings]) -> pd.DataFrame:
    """One table, which names each row's dimension where there are several."""
    if len(tables) > 1:
        for table, own in zip(tables, ratings, strict=True):
            table.insert(0, "dimension", own.dimension)
    return pd.concat(tables)
