"""Choosing what to rate: the units whose ratings would most reduce the model's uncertainty about all the others."""

import logging
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.ratings.units import mixes_with_ratings
from weakspeech.corpus.wording import count
from weakspeech.errors import InputError
from weakspeech.grouping import first_of
from weakspeech.pipeline.default.design import design
from weakspeech.pipeline.default.process import INTERCEPT_VARIANCE, candidate_sums
from weakspeech.pipeline.study import Settings, Study
from weakspeech.pipeline.unit_table import require_speakers

WEAK_VARIANCE = 0.6
POINT_VARIANCE = 0.5
NOISE_VARIANCE = 0.25
MOST_CANDIDATES = 20_000


class Chooser:
    """Ranks a corpus's units, numbered as by `corpus.units(per)`. It matters which are rated, but not how."""

    def __init__(self, corpus: Corpus, per: Unit, settings: Settings) -> None:
        require_speakers(corpus, per)
        # One rating, or several alike, say nothing yet about the rules.
        telling = corpus if corpus.clips.label.nunique() > 1 else corpus.with_labels(np.full(len(corpus), np.nan))
        everyone, study = corpus.units(per), Study(telling, settings)
        self.usable_clips = study.usable
        self.units, units = np.unique(everyone[study.usable], return_inverse=True)  # those with usable audio
        self.rated = set(everyone[corpus.clips.label.notna()].tolist())
        plan = design(study, units)
        weak = plan.points @ plan.families.weights.astype(np.float32)
        sums = candidate_sums(plan.weak_covariance, plan.families.inclusion, np.ones(len(plan.families.facing)))
        chances = softmax(sums.log_prior)
        prior = WEAK_VARIANCE * (sums.weights.T * chances) @ sums.weights + np.diag(sums.loose)
        parts = weak @ np.linalg.cholesky(prior), plan.points @ (plan.maps[-1] * POINT_VARIANCE**0.5).astype(np.float32)
        # Under the prior, the weights of these features are independent and of unit variance.
        self._features = np.hstack([*parts, np.full((len(weak), 1), INTERCEPT_VARIANCE**0.5)], dtype=np.float32)
        self._moment = (self._features.T @ self._features).astype(float) / len(weak)
        self._severity = pd.Series(weak @ (chances @ sums.weights) * study.direction).rank(pct=True).to_numpy()
        self._has_rules = bool(weak.shape[1])
        self._recordings = pd.factorize(study.measures.audio_ids[first_of(units)])[0]

    def ranked(self, rated: Collection[int] = (), passed: Collection[int] = ()) -> Iterator[tuple[int, str]]:
        """Yield units, best first, with the reason. Each counts as rated for the next; the `passed` are left out."""
        known = np.isin(self.units, [*self.rated, *rated])
        seen = self._features[known].astype(float)
        covariance = np.linalg.inv(np.eye(seen.shape[1]) + seen.T @ seen / NOISE_VARIANCE)
        open_units = np.flatnonzero(~known & ~np.isin(self.units, list(passed)))
        shares = -(-len(open_units) // MOST_CANDIDATES)
        for share in range(shares):
            rows = open_units[share::shares]
            features = self._features[rows]
            links = features @ covariance.astype(np.float32)  # each candidate's covariance with the weights
            variance = np.einsum("ij,ij->i", links, features, dtype=float)
            reach = np.einsum("ij,ij->i", links @ self._moment.astype(np.float32), links, dtype=float)
            taken = np.zeros(len(rows), bool)
            copies = np.isin(self._recordings[rows], self._recordings[known])
            for _ in rows:
                gain = reach / (variance + NOISE_VARIANCE)
                best = int(np.where(taken, -np.inf, np.where(copies, -1, gain)).argmax())
                yield (
                    int(self.units[rows[best]]),
                    self._reason(rows[best], gain[best] / (covariance * self._moment).sum()),
                )
                taken[best] = True
                copies |= self._recordings[rows] == self._recordings[rows[best]]
                step = covariance @ features[best] / np.sqrt(variance[best] + NOISE_VARIANCE)
                pulled = self._moment @ step
                along, across = (features @ np.column_stack([step, covariance @ pulled]).astype(np.float32)).T
                reach += along * (along * (step @ pulled) - 2 * across)
                variance -= along**2
                covariance -= np.outer(step, step)

    def _reason(self, row: int, gain: float) -> str:
        worth = f"would remove {max(gain, 0):.1%} of the model's uncertainty"
        if not self._has_rules:
            return worth
        third = ("milder", "middle", "more severe")[min(int(3 * self._severity[row]), 2)]
        return f"in the {third} third by the rules; {worth}"


def suggest(corpus: Corpus, n: int, per: Unit | None = None, **settings: Any) -> pd.DataFrame:
    """The `n` units to rate next, best first, as a sheet with a blank `label` that `read(ratings=...)` takes back.

    `per` is by default the unit of the ratings so far, or the clip. The settings are those of `train`.
    """
    per = per or corpus.rated_per
    if n < 1:
        raise InputError(f"-n must be 1 or more. It is {n}.")
    if not mixes_with_ratings(corpus, per):
        logging.getLogger("weakspeech").warning(
            "Caution: %s has one rating a %s, and ratings of each %s cannot be mixed with those. Leave --per out.",
            *(corpus.name, corpus.rated_per, per),
        )
    chooser = Chooser(corpus, per, Settings(**settings))
    if n > (left := len(set(chooser.units.tolist()) - chooser.rated)):
        raise InputError(
            f"{corpus.name} has {count(left, 'unrated ' + per)} with usable audio. Ask for no more than that."
        )
    units, reasons = zip(*islice(chooser.ranked(), n), strict=True)
    usable = np.flatnonzero(chooser.usable_clips)
    clips = usable[first_of(corpus.units(per)[usable])][np.searchsorted(chooser.units, units)]
    keys = {"speaker": ("path", "speaker"), "visit": ("path", "speaker", "visit")}
    wanted = keys.get(per, ("path", "start", "end", "channel", "speaker", "visit"))
    sheet = corpus.clips.loc[clips, [column for column in wanted if column in corpus.given]].reset_index(drop=True)
    return sheet.assign(unit=per, reason=reasons, label="")
