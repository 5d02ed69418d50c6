"""The few-label protocol: hold a fold of speakers out, keep a budget of ratings in the rest, and score the fold.

DATA is a folder of corpora, each with a clips.csv whose `fold` column holds speaker-disjoint folds.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

import weakspeech as ws
from weakspeech.defaults import ENCODER
from weakspeech.grouping import first_of
from weakspeech.pipeline.train import fit
from weakspeech.pipeline.training_set import prepare

CUTS = {"pvqd": 30, "speechocean": 6.5}  # other corpora are labelled 0 or 1
FIRST_DRAW, DRAWS = 100, 12


@dataclass
class Fold:
    training: ws.Features
    held_out: ws.Features
    cut: float
    prepared: dict = field(default_factory=dict)

    def keep(self, units):
        """The training corpus with only these units' ratings."""
        corpus = self.training.corpus
        return corpus.keep_ratings(np.isin(corpus.units(corpus.rated_per), units))

    def draw(self, budget, seed):
        """Half of the budget comes from each side of the cut."""
        if budget == "all":
            return self.training.corpus
        labels, random = ratings(self.training.corpus).iloc[:, 0], np.random.default_rng(seed)
        sides = np.flatnonzero(labels >= self.cut), np.flatnonzero(labels < self.cut)
        return self.keep(np.concatenate([random.choice(side, budget // 2, replace=False) for side in sides]))

    def train(self, corpus, config):
        """As `ws.train` does, but draws with one configuration share the work that reads no rating."""
        if config not in self.prepared:
            self.prepared = {config: prepare(self.training.with_corpus(corpus), config)}
        return fit(self.prepared[config], corpus, config)

    def estimates(self, model):
        return model.score(self.held_out).estimates(self.held_out.corpus.rated_per)

    def figures(self, model):
        """Of the model's first dimension, on the held-out speakers."""
        found, truth = self.estimates(model)[0], ratings(self.held_out.corpus).iloc[:, 0]
        figures = {"r": found.score.fillna(found.score.mean()).corr(truth)}
        if model.card.scale.cuts:
            figures["uar"] = uar(truth >= self.cut, found.prediction == model.card.scale.classes[1])
        if model.card.validated:
            error, kept = (found.score - truth).abs(), found.reliability >= found.reliability.quantile(0.2)
            figures["coverage"] = truth.between(found.lower - 1e-6, found.upper + 1e-6).mean()
            figures["error_kept"] = error[kept].mean() / error.mean()
            figures["cautioned"] = bool(model.card.caveat)
        return figures


def draws(folds, budget):
    """Each fold in turn, with its training corpus at this budget, and the draw's seed."""
    for number, fold in enumerate(folds):
        for seed in range(FIRST_DRAW + number, FIRST_DRAW + (len(folds) if budget == "all" else DRAWS), len(folds)):
            yield fold, fold.draw(budget, seed), seed


def uar(is_high, said_high):
    return (said_high[is_high].mean() + (~said_high[~is_high]).mean()) / 2


def ratings(corpus):
    """One row a rated unit, and one column a dimension."""
    return corpus.labels.iloc[first_of(corpus.units(corpus.rated_per))].reset_index(drop=True)


def read_corpus(data, name, *, prompts=True, every_dimension=False):
    corpus = ws.read(Path(data) / name / "clips.csv")
    if name == "voiced":
        corpus = corpus.with_labels((corpus.clips.label != "healthy") * 1.0)
    if every_dimension:
        scales = pd.read_csv(Path(data) / name / "scales.csv", index_col=0)
        corpus = corpus.with_labels(scales.loc[corpus.clips[scales.index.name]].reset_index(drop=True))
    return corpus if prompts else replace(corpus, clips=corpus.clips.assign(text=""))


def read_folds(data, name, *, encoder=ENCODER, **reading):
    features = ws.extract_features(read_corpus(data, name, **reading), encoder=encoder, language="en")
    folds = features.corpus.clips.fold.to_numpy()
    return [
        Fold(features.select(folds != k), features.select(folds == k), CUTS.get(name, 0.5)) for k in np.unique(folds)
    ]
