"""The few-label protocol: hold a fold of speakers out, keep a budget of ratings in the rest, and score the fold.

DATA is a folder of corpora, each with a clips.csv whose `fold` column holds speaker-disjoint folds.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

import weakspeech as ws
from weakspeech.grouping import first_of

CUTS = {"pvqd": 30, "speechocean": 6.5}  # other corpora are labelled 0 or 1


@dataclass
class Fold:
    training: ws.Corpus
    held_out: ws.Corpus
    cut: float
    memo: dict = field(default_factory=dict)
    measures: dict = field(default_factory=dict)

    def keep(self, units):
        """The training corpus with only these units' ratings."""
        kept = np.isin(self.training.units(self.training.rated_per), units)
        return self.training.with_labels(self.training.clips.label.where(kept))

    def draw(self, budget, seed):
        """Half of the budget comes from each side of the cut."""
        if budget == "all":
            return self.training
        labels, random = ratings(self.training), np.random.default_rng(seed)
        sides = np.flatnonzero(labels >= self.cut), np.flatnonzero(labels < self.cut)
        return self.keep(np.concatenate([random.choice(side, budget // 2, replace=False) for side in sides]))

    def train(self, corpus, **settings):
        scale = {"cuts": [self.cut], "balanced": True} if corpus.clips.label.notna().any() else {}
        return ws.train(corpus, **scale, **settings, memo=self.memo)

    def score(self, model):
        """The model's figures on the held-out speakers."""
        corpus, key = self.held_out, (model.card.encoder, model.card.prompts)
        if key not in self.measures:
            self.measures[key] = model.measure(corpus)
        found = model.predictor.estimate(corpus, self.measures[key], corpus.units(corpus.rated_per), ws.Compute())
        truth = ratings(corpus)
        figures = {"r": np.corrcoef(found.score, truth)[0, 1]}
        if model.card.validated:
            high, said_high = truth >= self.cut, found.probabilities.argmax(1) == 1
            error, kept = np.abs(found.score - truth), found.reliability >= np.quantile(found.reliability, 0.2)
            figures["uar"] = (said_high[high].mean() + (~said_high[~high]).mean()) / 2
            figures["coverage"] = ((found.lower - 1e-6 <= truth) & (truth <= found.upper + 1e-6)).mean()
            figures["error_kept"] = error[kept].mean() / error.mean()
            figures["cautioned"] = bool(model.card.caveat)
        return figures


def ratings(corpus):
    return corpus.clips.label.to_numpy(float)[first_of(corpus.units(corpus.rated_per))]


def read_folds(data, name, *, prompts=True):
    corpus = ws.read(Path(data) / name / "clips.csv")
    if name == "voiced":
        corpus = corpus.with_labels((corpus.clips.label != "healthy") * 1.0)
    if not prompts:
        corpus = replace(corpus, clips=corpus.clips.assign(text=""))
    folds = corpus.clips.fold.to_numpy()
    return [Fold(corpus.select(folds != k), corpus.select(folds == k), CUTS.get(name, 0.5)) for k in np.unique(folds)]
