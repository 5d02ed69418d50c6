"""Whether higher ratings are worse or better, going by the rules that follow them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, logsumexp

from weakspeech.rules.builtin import QUALITY_FAMILIES
from weakspeech.rules.rule import Higher
from weakspeech.rules.weak_labels import WeakLabel

FEWEST_UNITS = 4  # below this, a correlation has no standard error
USUAL_VALIDITY = 0.7  # the spread of Fisher's z between ratings and a family that bears on them
UNRELATED = 0.1  # the prior odds that no family does, which keeps a lack of evidence from looking like evidence
CLEAR_ODDS = 4  # for a direction to be claimed


def find_direction(weak: Sequence[WeakLabel], units: np.ndarray, ratings: np.ndarray) -> Higher | None:
    """None where the evidence is not clear. `units` and `ratings` have one row a stretch, with NaN for unrated.

    Each family counts by its Bayes factor, which grows with the number of rated units that it votes on.
    """
    is_rated = ~np.isnan(ratings)
    overall = [label for label in weak if label.family not in QUALITY_FAMILIES and label.share == 1]
    directed = [label.values[is_rated] for label in overall if label.sense == "worse"]
    by_unit = pd.DataFrame(np.column_stack([ratings[is_rated], *directed])).groupby(units[is_rated]).mean()
    correlations = by_unit.corr("spearman", min_periods=FEWEST_UNITS).to_numpy()[0, 1:]
    counts = by_unit.count().to_numpy()[1:]
    known = ~np.isnan(correlations)
    if not known.any():
        return None

    precision = np.sqrt(counts[known] - 3)
    z = np.arctanh(correlations[known].clip(-0.99, 0.99)) * precision
    worse, better = (_log_evidence(side * z, USUAL_VALIDITY * precision) for side in (1, -1))
    if abs(worse - better) < np.log(CLEAR_ODDS):
        return None
    return "worse" if worse > better else "better"


def _log_evidence(z: np.ndarray, prior_sd: np.ndarray) -> float:
    """That some family rises with the ratings: the mean Bayes factor of a half-normal effect against none."""
    shrinkage = prior_sd**2 / (1 + prior_sd**2)
    log_factors = np.log(2 * np.sqrt(1 - shrinkage)) + shrinkage * z**2 / 2 + log_ndtr(z * np.sqrt(shrinkage))
    return float(np.logaddexp(logsumexp(log_factors) - np.log(len(z)), np.log(UNRELATED)))
