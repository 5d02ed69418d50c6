"""A model's scores for a corpus, pooled into the tables that `predict` writes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Unit
from weakspeech.corpus.tables.writing import beside
from weakspeech.devices import Compute
from weakspeech.features.features import Features
from weakspeech.pipeline.card import Card, Dimension
from weakspeech.pipeline.change import with_change
from weakspeech.pipeline.estimates import Estimates, Predictor, StretchScores
from weakspeech.pipeline.screening import doubts, unit_notes, unjudged
from weakspeech.pipeline.unit_table import by_dimension, unit_table

DIGITS = 6
UNFAMILIAR = "unlike the training audio"


@dataclass(frozen=True, eq=False)
class Scoring:
    card: Card
    predictor: Predictor
    features: Features  # of the stretches that the model can judge
    scores: StretchScores
    doubts: np.ndarray  # for each stretch: why its score is not to be relied on, or ""

    def table(self, per: Unit) -> pd.DataFrame:
        """The input's own columns beside the estimates. With several dimensions, a unit has a row for each."""
        units = unit_table(self.features.corpus, per)
        estimates = self.changes() if per == "visit" else self.estimates(per)
        tables = [table.drop(columns="repeat_sd") for table in estimates]
        if len(tables) == 1:
            return beside(units, tables[0])
        return by_dimension(units, tables, [dimension.name for dimension in self.card.dimensions])

    def changes(self) -> list[pd.DataFrame]:
        """The `estimates` of each visit, with the change since its speaker's first."""
        return with_change(self.estimates("visit"), self.card.dimensions, self.features)

    def estimates(self, per: Unit) -> list[pd.DataFrame]:
        """A table for each dimension, with one row for every unit. A unit that cannot be scored has only a note.

        `repeat_sd` is how far the score would stray by chance, were an unchanged speaker recorded again.
        """
        clip_units = self.features.corpus.units(per)
        scored, units = np.unique(clip_units[self.features.clip], return_inverse=True)
        notes = unit_notes(self.features, self.doubts, clip_units)
        dimensions = self.card.dimensions
        if not len(scored):
            blanks = (pd.DataFrame(np.nan, range(len(notes)), _column_names(own)) for own in dimensions)
            return [blank.assign(note=notes) for blank in blanks]

        doubted_share = np.bincount(units, self.doubts != "") / np.bincount(units)
        tables = []
        for dimension, found in zip(dimensions, self.predictor.estimate(self.scores, units), strict=True):
            table = _as_table(found, dimension, doubted_share, balanced=self.card.settings["balanced"])
            table = table.set_axis(scored).reindex(range(len(notes)))
            remarks = np.full((2, len(notes)), "", object)
            remarks[0, scored[found.familiarity < 0.5]] = UNFAMILIAR
            remarks[1, scored] = dimension.caveat
            table["note"] = ["; ".join(filter(None, parts)) for parts in zip(notes, *remarks, strict=True)]
            tables.append(table)
        return tables


def score_features(card: Card, predictor: Predictor, features: Features, compute: Compute) -> Scoring:
    scores = StretchScores(np.empty((0, 0)), np.empty(0), np.empty(0))
    if len(features.clip):
        scores = predictor.score_stretches(features, compute)
    reasons = unjudged(features, card, scores.novelty)
    judged = features.without(reasons)
    return Scoring(card, predictor, judged, scores.take(reasons == ""), doubts(judged, card))


def _column_names(dimension: Dimension) -> Sequence[str]:
    scale = dimension.scale
    numbers = [] if scale.kind == "unordered" else ["score", "lower", "upper"]
    classes = ["prediction", *(f"p_{name}" for name in scale.classes)] if scale.classes else []
    return [*numbers, *classes, "reliability", "repeat_sd"]


def _as_table(found: Estimates, dimension: Dimension, doubted_share: np.ndarray, *, balanced: bool) -> pd.DataFrame:
    scale = dimension.scale
    numbers = {"score": found.score, "lower": found.lower, "upper": found.upper, "repeat_sd": found.repeat_sd}
    numbers |= {f"p_{name}": chances for name, chances in zip(scale.classes, found.probabilities.T, strict=True)}
    numbers["reliability"] = found.reliability * (1 - doubted_share)
    columns = {name: values.round(DIGITS) + 0.0 for name, values in numbers.items()}  # never -0.0
    if scale.classes:
        by_score = scale.cuts and not balanced and not np.isnan(found.score).any()
        index = scale.classify(columns["score"]) if by_score else found.probabilities.argmax(axis=1)
        columns["prediction"] = np.array(scale.classes, dtype=object)[index]
    return pd.DataFrame({name: columns[name] for name in _column_names(dimension)})
