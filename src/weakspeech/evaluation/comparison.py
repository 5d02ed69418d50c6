"""The model against another on the same held-out ratings."""

from dataclasses import dataclass, replace

import numpy as np

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.evaluation.intervals import Estimate, difference
from weakspeech.evaluation.metrics import METRICS, Figures
from weakspeech.evaluation.scored import Scored, on_common_rows

COMPARED = ("r", "uar", "mae")


@dataclass(frozen=True)
class Comparison:
    metrics: Figures  # the other's
    difference: Figures  # the model's less the other's


def compared_figures(scored: Scored, scale: Scale) -> Figures:
    """As every comparison takes them, with each fold's mean taken out of r."""
    centred = scored.centred()
    return {name: centred.estimate(METRICS[name](centred, scale)) for name in COMPARED}


def compare(model: Scored, other: Scored, scale: Scale) -> Comparison:
    model, other = on_common_rows(model.centred(), other.centred())
    if not len(model):
        return Comparison(dict.fromkeys(COMPARED, Estimate()), dict.fromkeys(COMPARED, Estimate()))
    figures, differences = {}, {}
    for name in COMPARED:
        ours, theirs = METRICS[name](model, scale), METRICS[name](other, scale)
        figures[name] = other.estimate(theirs)
        differences[name] = difference(ours, theirs, model.speaker, model.inflation)
    return Comparison(figures, differences)


def with_exact_chance(majority: Comparison, model_uar: Estimate) -> Comparison:
    """One class for everyone has the same UAR in any sample, so that figure has no interval."""
    chance = majority.metrics["uar"].value
    lead = np.array([model_uar.value, model_uar.lower, model_uar.upper]) - chance
    return replace(
        majority,
        metrics=majority.metrics | {"uar": Estimate(chance, chance, chance)},
        difference=majority.difference | {"uar": Estimate(*lead.tolist())},
    )
