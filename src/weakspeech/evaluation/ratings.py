"""One dimension's ratings, as the rows that a model's scores are judged against."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.ratings.scale import Scale, find_scale
from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.scored import Scored, median_cut
from weakspeech.grouping import first_of, pool, renumber


@dataclass(frozen=True, eq=False)
class RatedDimension:
    name: str
    corpus: Corpus  # rated on this dimension alone
    trained_scale: Scale
    scale: Scale  # the same, but numbers that have no cuts are divided at their median
    labels: np.ndarray  # one a clip, as `Scale.encode` gives them: NaN where unrated or unusable
    training: Scored  # every rating that some fold trains on
    tested: dict[Unit, Scored]  # at each level, with no answers yet


def rated_dimension(dataset: Dataset, name: str) -> RatedDimension:
    corpus, config = dataset.corpus.dimension(name), dataset.config
    trained_scale = find_scale(corpus, config.classes, config.cuts)
    labels = np.where(dataset.features.usable, trained_scale.encode(corpus.clips.label), np.nan)
    is_tested = ~np.isnan(labels) & dataset.is_ever_held_out
    is_trained_on = ~np.isnan(labels) & dataset.is_ever_trained_on

    scale = trained_scale
    if not scale.classes:
        one_clip_each = first_of(dataset.units[corpus.rated_per][is_tested])
        scale = find_scale(corpus, cuts=[median_cut(labels[is_tested][one_clip_each])])

    def rows(is_included: np.ndarray, per: Unit, rated_per: Unit) -> Scored:
        return _unit_ratings(dataset, scale, labels, np.flatnonzero(is_included), per, rated_per)

    training = rows(is_trained_on, dataset.trained_per, dataset.trained_per)
    tested = {per: rows(is_tested, per, corpus.rated_per) for per in dataset.levels}
    return RatedDimension(name, corpus, trained_scale, scale, labels, training, tested)


def with_answers(blank: Scored, table: pd.DataFrame, rows: np.ndarray, scale: Scale) -> Scored:
    """Fill in `blank` from these rows of a model's table. A row that the model could not score is dropped."""
    is_answered = pd.notna(table["score" if "prediction" not in table else "prediction"].to_numpy()[rows])
    blank, rows = blank.take(is_answered), rows[is_answered]

    def column(name: str, if_absent: float) -> np.ndarray:
        return table[name].to_numpy(float)[rows] if name in table else np.full(len(rows), if_absent)

    score = column("score", np.nan)
    blank = replace(blank, lower=column("lower", np.nan), upper=column("upper", np.nan))
    if "prediction" not in table:
        return blank.with_scores(score, scale)

    # A class that the fold's training speakers lacked has no column.
    probabilities = np.column_stack([column(f"p_{name}", 0.0) for name in scale.classes])
    if scale.kind == "unordered":
        ranking = probabilities
    elif np.isfinite(score).all():
        ranking = score[:, None]
    else:  # a classifier gives no score, so its expected class ranks the rows
        ranking = probabilities @ np.arange(len(scale.classes))[:, None]
    predicted_class = pd.Index(scale.classes).get_indexer(table.prediction.to_numpy()[rows])
    return replace(blank, ranking=ranking, score=score, predicted_class=predicted_class, probabilities=probabilities)


def _unit_ratings(
    dataset: Dataset, scale: Scale, labels: np.ndarray, clips: np.ndarray, per: Unit, rated_per: Unit
) -> Scored:
    """The units that these rated clips make. One with several ratings takes their mean, or the commonest class."""
    units = renumber(dataset.units[per][clips])
    rating_ids = dataset.units[rated_per][clips]
    is_new_rating = ~pd.MultiIndex.from_arrays([units, rating_ids]).duplicated()
    ratings, their_units = labels[clips][is_new_rating], units[is_new_rating]
    if scale.kind == "unordered":
        class_shares = pool(np.eye(len(scale.classes))[ratings.astype(int)], their_units)
        rating = class_shares.argmax(axis=1).astype(float)
    else:
        rating = pool(ratings, their_units)

    first = first_of(units)
    rows_sharing_the_rating = np.bincount(rating_ids[first])[rating_ids[first]]
    scored = Scored.unanswered(scale, clips[first], dataset.people[clips[first]], rating)
    scored = replace(scored, fold=dataset.folds[scored.clip], weight=1 / rows_sharing_the_rating)
    return scored.take(np.argsort(scored.clip))
