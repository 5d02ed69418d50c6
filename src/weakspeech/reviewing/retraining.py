"""Retraining as ratings arrive: which ratings the model doubts, and whether more of them still help."""

import logging
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.labelling import add_ratings
from weakspeech.corpus.tables.tables import Table
from weakspeech.errors import InputError
from weakspeech.pipeline.label import doubted_ratings
from weakspeech.pipeline.study import Settings, Study
from weakspeech.pipeline.train import train

FEWEST_SPEAKERS = 12
FOLDS = 4
WORTHWHILE = 0.05  # of the error: a doubling of the ratings that gains less is not worth the time
GROWTH = 0.05  # the change in the number of ratings after which the gain is measured again
PAUSE_S = 1.0  # after an answer, the page's requests go first

log = logging.getLogger("weakspeech")


@dataclass(frozen=True)
class GainSummary:
    verdict: str = "Too early to tell"
    detail: str = f"This is measured once {FEWEST_SPEAKERS} speakers have ratings that differ."


@dataclass(frozen=True)
class Gain:
    """The share of the error on unseen speakers that a doubling of the ratings removed, with its 90% interval."""

    share: float
    lower: float
    upper: float

    def summary(self) -> GainSummary:
        verdict = "Not clear yet"
        if self.upper < WORTHWHILE:
            verdict = "Not by much any more"
        elif self.lower > 0:
            verdict = "Yes, they still do"
        share, lower, upper = (f"{round(-100 * value):+d}%" for value in (self.share, self.lower, self.upper))
        detail = f"Twice the ratings changed the error on unseen speakers by {share} (90% interval {upper} to {lower})."
        return GainSummary(verdict, detail.replace("-", "\N{MINUS SIGN}").replace("+0%", "0%"))


def doubling_gain(corpus: Corpus, settings: dict[str, Any], stop: threading.Event | None = None) -> Gain | None:
    """Score each rated speaker by a model of the other folds' ratings, and by models of each half of those.

    Both are judged on the same ratings, so a change in the kind of unit being rated does not pass for a gain.
    """
    speakers, labels = corpus.units("speaker"), corpus.clips.label
    rated = np.random.default_rng(settings.get("seed", 0)).permutation(np.unique(speakers[labels.notna()]))
    if len(rated) < FEWEST_SPEAKERS:
        return None

    def errors(known: np.ndarray, unseen: np.ndarray) -> pd.Series:
        model = train(corpus.with_labels(labels.where(np.isin(speakers, known))), **settings)
        rows = np.isin(speakers, unseen) & labels.notna().to_numpy()
        found = model.predict(corpus.select(rows), compute=Settings(**settings).compute)
        scale, units = model.card.scale, corpus.units(corpus.rated_per)[rows]
        truth = scale.encode(labels[rows])[:, None]
        if scale.kind == "unordered":
            gaps = found[[f"p_{name}" for name in scale.classes]] - (truth == np.arange(len(scale.classes)))
        else:
            gaps = found[["score"]] - truth
        by_unit = gaps.groupby([speakers[rows], units]).mean().dropna()
        return ((by_unit**2).sum(axis=1) ** 0.5).groupby(level=0).mean()

    pairs = []
    for unseen in (rated[fold::FOLDS] for fold in range(FOLDS)):
        if stop and stop.is_set():
            return None
        known = rated[~np.isin(rated, unseen)]
        try:
            halved = (errors(known[::2], unseen) + errors(known[1::2], unseen)) / 2
            pairs.append(pd.DataFrame({"halved": halved, "saved": halved - errors(known, unseen)}))
        except InputError:  # a half whose ratings are all the same
            return None
    table = pd.concat(pairs)
    if not table.halved.mean() > 0:
        return None
    shares = table.saved / table.halved.mean()
    margin = shares.sem() * stats.t.ppf(0.95, len(shares) - 1)
    return Gain(shares.mean(), shares.mean() - margin, shares.mean() + margin)


class Retrainer:
    """Works on the newest sheet in a thread of its own. Requests read only its last results."""

    def __init__(self, corpus: Corpus, settings: dict[str, Any]) -> None:
        self.corpus, self.settings = corpus, settings
        self.gain_summary = GainSummary()
        self.doubted_clips: list[int] = []
        self._measured_at = 0
        self._newest: Table | None = None
        self._wanted, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def start(self) -> None:
        log.addFilter(self._is_for_the_user)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._wanted.set()
        self._thread.join()
        log.removeFilter(self._is_for_the_user)

    def request(self, sheet: Table) -> None:
        self._newest = sheet
        self._wanted.set()

    def learn(self, sheet: Table) -> None:
        try:
            corpus = add_ratings(self.corpus, [sheet], None)
            self.doubted_clips = doubted_ratings(Study(corpus, Settings(**self.settings))).index.tolist()
        except InputError:  # the ratings so far are all the same, or tied
            self.doubted_clips, self.gain_summary, self._measured_at = [], GainSummary(), 0
            return
        ratings = len(set(corpus.units(corpus.rated_per)[corpus.clips.label.notna()]))
        if abs(ratings - self._measured_at) > GROWTH * self._measured_at:
            gain = doubling_gain(corpus, self.settings, self._closed)
            self.gain_summary, self._measured_at = (gain.summary(), ratings) if gain else (GainSummary(), 0)

    def _work(self) -> None:
        while self._wanted.wait() and not self._closed.wait(PAUSE_S):
            self._wanted.clear()
            try:
                if self._newest and not self._closed.is_set():
                    self.learn(self._newest)
            except Exception:
                log.exception("Retraining failed. Ratings are still being saved.")
                self.gain_summary = GainSummary(
                    "Unknown", "Retraining failed: the terminal says why. Ratings are still saved."
                )
            if self._closed.is_set():
                return

    def _is_for_the_user(self, record: logging.LogRecord) -> bool:
        """Each trial model would repeat its cautions in the terminal."""
        return record.thread != self._thread.ident or record.levelno >= logging.ERROR
