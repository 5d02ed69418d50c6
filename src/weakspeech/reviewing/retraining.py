"""Retraining as ratings arrive: which ratings the model doubts, and whether more of them still help."""

import logging
import threading
from dataclasses import replace

import numpy as np

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.ratings.labelling import add_ratings
from weakspeech.corpus.tables.tables import Table
from weakspeech.errors import InputError
from weakspeech.pipeline.config import Config
from weakspeech.pipeline.label import doubted_ratings
from weakspeech.pipeline.train import check_trainable
from weakspeech.pipeline.training_set import TrainingSet
from weakspeech.reviewing.gain import GainSummary, doubling_gain, learnable

GROWTH = 0.05  # the change in the number of ratings after which the gain is measured again
PAUSE_S = 1.0  # after an answer, the page's requests go first
FAILED = GainSummary("Unknown", "Retraining failed: the terminal says why. Ratings are still saved.")

log = logging.getLogger("weakspeech")


class Retrainer:
    """Works on the newest sheet in a thread of its own. Requests read only its last results.

    `training` holds all the work that reads no rating, so that none of it is repeated.
    """

    def __init__(self, training: TrainingSet, corpus: Corpus, per: Unit, config: Config) -> None:
        self.training, self.corpus, self.per, self.config = training, corpus, per, config
        self.gain_summary = GainSummary()
        self.doubted_clips: list[int] = []
        self._ratings_at_last_gain = 0
        self._newest: Table | None = None
        self._wanted, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._wanted.set()
        self._thread.join()

    def request(self, sheet: Table) -> None:
        self._newest = sheet
        self._wanted.set()

    def retrain(self, sheet: Table) -> None:
        rated = add_ratings(self.corpus, [sheet], None)
        rated = rated.keep_ratings(self._is_in_usable_unit(rated))
        corpus = learnable(replace(rated, rated_per=self.per))
        if corpus is None:
            self.doubted_clips, self.gain_summary, self._ratings_at_last_gain = [], GainSummary(), 0
            return
        check_trainable(corpus, self.config)
        # A model that is being adapted has no say here, or the second listens would show the rater where it disagrees.
        own_config = replace(self.config, from_model=None)
        self.doubted_clips = doubted_ratings(self.training, corpus, own_config).index.tolist()

        ratings = len(np.unique(corpus.units(self.per)[corpus.rated]))
        if abs(ratings - self._ratings_at_last_gain) > GROWTH * self._ratings_at_last_gain:
            gain = doubling_gain(self.training, corpus, self.config, self._closed.is_set)
            self.gain_summary = gain.summary() if gain else GainSummary()
            self._ratings_at_last_gain = ratings if gain else 0

    def _is_in_usable_unit(self, corpus: Corpus) -> np.ndarray:
        units = corpus.units(self.per)
        return np.isin(units, units[self.training.features.usable & corpus.accepted])

    def _work(self) -> None:
        last_refusal = ""
        while not self._closed.is_set() and self._wanted.wait() and not self._closed.wait(PAUSE_S):
            self._wanted.clear()
            try:
                if self._newest and not self._closed.is_set():
                    self.retrain(self._newest)
            except InputError as error:  # `train` would refuse the sheet too, so the user should hear of it now
                if str(error) != last_refusal:
                    log.warning("Cannot learn from the ratings as they stand: %s", error)
                last_refusal, self.gain_summary = str(error), FAILED
                self._ratings_at_last_gain = 0
            except Exception:
                log.exception("Retraining failed. Ratings are still being saved.")
                self.gain_summary = FAILED
