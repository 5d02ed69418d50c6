"""Whether a model of several dimensions tells them apart, or only hears overall severity.

Clinical dimensions correlate so strongly that one severity score, written under each name, follows all of them well.
So each dimension's score is tested against its rating with overall severity held fixed.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from weakspeech.evaluation.intervals import Estimate
from weakspeech.evaluation.metrics import partial_correlation, residuals
from weakspeech.evaluation.scored import Scored

FALSE_ALARMS = 0.05  # the chance of telling any dimension apart by luck, shared among them
LEAST_OWN_VARIANCE = 0.005  # the share of a dimension's score variance below which it is the overall score again


@dataclass(frozen=True)
class Separation:
    r: Estimate  # of the dimension's scores with its ratings, beyond overall severity
    found: bool  # surely above zero, allowing for the number of dimensions


def measure_separation(scores: dict[str, Scored]) -> dict[str, Separation]:
    """`scores` holds the dimensions that have an order. Only units rated on two or more of them count."""
    if len(scores) < 2:
        return {}
    ratings = _normal_scores({name: pd.Series(own.rating, own.clip) for name, own in scores.items()})
    answers = _normal_scores({name: pd.Series(own.ranking[:, 0], own.clip) for name, own in scores.items()})
    signs = _common_directions(ratings)
    overall_rating, overall_score = (ratings * signs).mean(axis=1), (answers * signs).mean(axis=1)
    shared_units = ratings.index[ratings.count(axis=1) > 1]

    separation = {}
    for name, scored in scores.items():
        scored = scored.take(np.isin(scored.clip, shared_units))
        units = scored.clip
        scored = replace(
            scored, target=ratings.loc[units, [name]].to_numpy(), ranking=answers.loc[units, [name]].to_numpy()
        )
        level = 1 - FALSE_ALARMS / len(scores)
        separation[name] = _beyond_severity(scored, _curve(overall_rating[units]), _curve(overall_score[units]), level)
    return separation


def _beyond_severity(scored: Scored, overall_rating: np.ndarray, overall_score: np.ndarray, level: float) -> Separation:
    """The lesser of two partial correlations, since each alone can mislead.

    With only the overall score held fixed, a dimension would gain by being a better measure of severity. With the
    overall rating held fixed too, it would gain by the others' skill, since that mean includes its own rating.
    """
    if not len(scored):
        return Separation(Estimate(), found=False)
    if residuals(scored.ranking, overall_score).var() <= LEAST_OWN_VARIANCE * scored.ranking.var():
        scored = replace(scored, ranking=np.zeros_like(scored.ranking))
    held_fixed = overall_score, np.hstack([overall_score, overall_rating])
    figures = [partial_correlation(scored, own) for own in held_fixed]
    if not all(figure.known for figure in figures):
        return Separation(Estimate(), found=False)
    is_found = all(partial_correlation(scored, own, level).lower > 0 for own in held_fixed)
    return Separation(min(figures, key=lambda figure: figure.value), is_found)


def _normal_scores(columns: dict[str, pd.Series]) -> pd.DataFrame:
    """By rank, so that a dimension's skew or range does not set it apart."""
    table = pd.DataFrame(columns)
    return ndtri(table.rank() / (table.count() + 1))


def _common_directions(ratings: pd.DataFrame) -> np.ndarray:
    """+1 or -1 for each dimension, so that all rise together: the signs of the first principal component."""
    _, components = np.linalg.eigh(ratings.corr().fillna(0))
    return np.where(components[:, -1] < 0, -1, 1)


def _curve(overall: pd.Series) -> np.ndarray:
    """With its square, for a dimension that only departs from normal at high severity."""
    return np.column_stack([overall, overall**2])
