"""Weak labels as directions of the space, and how far each is believed before any rating is seen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from weakspeech.estimators.combinations import WeakPrior
from weakspeech.estimators.distillation import blend_with_inputs, distil
from weakspeech.features.features import Features
from weakspeech.grouping import renumber
from weakspeech.pipeline.config import Config
from weakspeech.pipeline.default.space import Space
from weakspeech.priors import Priors
from weakspeech.rules.builtin import ACOUSTIC_FAMILIES, FAMILIES
from weakspeech.rules.rule import SIGN, Higher
from weakspeech.rules.weak_labels import WeakLabel


@dataclass(frozen=True, eq=False)
class WeakScores:
    labels: Sequence[WeakLabel]
    weights: np.ndarray  # (components, labels)
    belief: np.ndarray  # 0 to 1, by how well the audio predicts each label


def distil_weak_labels(
    labels: Sequence[WeakLabel], space: Space, features: Features, people: np.ndarray, config: Config
) -> WeakScores:
    if not labels:
        return WeakScores([], np.empty((space.points.shape[1], 0)), np.empty(0))
    priors = config.priors
    ridges = [priors.acoustic_ridge if label.family in ACOUSTIC_FAMILIES else priors.rule_ridge for label in labels]
    values = np.column_stack([label.values for label in labels])
    distilled = distil(
        space.points,
        values,
        penalty=space.penalty,
        ridges=np.array(ridges),
        visits=renumber(features.units("visit")),
        people=people,
        tasks=renumber(features.tasks),
        reliability=config.reliability,
        priors=priors,
    )
    inputs = [space.components_of([name for rule in label.rules for name in rule.reads]) for label in labels]
    distilled = blend_with_inputs(distilled, space.points, values, inputs, priors)
    return WeakScores(labels, distilled.weights, distilled.belief)


def weak_prior(weak: WeakScores, config: Config, higher: Higher | None, output_class: int | None = None) -> WeakPrior:
    """One hypothesis for each thing that the ratings may be of, and each way that their scale may run.

    `output_class` is the unordered class that the output stands for, which may be the worse one or not.
    """
    priors = config.priors
    targets = [config.target] if config.target else list(priors.inclusion)
    applies = np.array([label.share * (label.only_for in (None, output_class)) for label in weak.labels])
    probability, inclusion, rising = [], [], []
    for target, direction in product(targets, (1, -1)):
        is_worse = priors.higher_is_worse[target] if higher is None else float(higher == "worse")
        is_worse = is_worse if output_class is None else 0.5
        probability.append((is_worse if direction == SIGN["worse"] else 1 - is_worse) / len(targets))

        usual = priors.inclusion[target]
        chances = [usual.get(own.family, 0) if own.family in FAMILIES else priors.own_inclusion for own in weak.labels]
        inclusion.append(chances * applies * weak.belief)

        signs = np.array([{"worse": direction, "rating": 1, "unknown": 0}[label.sense] for label in weak.labels])
        rising.append(0.5 + signs * (0.5 - priors.reversed_family))
    return WeakPrior(np.array(probability), np.array(inclusion), np.array(rising))


def specific_prior(weak: WeakScores, dimension: str, higher: Higher | None, priors: Priors) -> WeakPrior:
    """For what sets one dimension apart. Any family may do that, but one that its name points to is likelier."""
    named = (own for pattern, own in priors.named_families.items() if re.search(pattern, dimension, re.IGNORECASE))
    family, usual_higher = next(named, ("", None))
    is_named = np.array([label.family == family for label in weak.labels], bool)
    shares = np.array([label.share for label in weak.labels])
    inclusion = np.where(is_named, priors.named_inclusion, priors.specific_inclusion) * shares * weak.belief
    rising = 0.5 + is_named * SIGN[higher or usual_higher] * (0.5 - priors.reversed_family)
    return WeakPrior(np.ones(1), inclusion[None], rising[None])
