"""The default model where there is no trusted label."""

from dataclasses import replace

import numpy as np

from weakspeech.errors import InputError
from weakspeech.pipeline.default.design import Design
from weakspeech.pipeline.default.head import Head
from weakspeech.pipeline.default.outcome import Outcome, as_predictor, plain_head
from weakspeech.pipeline.study import Study
from weakspeech.rules.builtin import FAMILIES, TARGETS


def fit_unrated(study: Study, plan: Design) -> Outcome:
    """The mean of the target's families and the user's own, in standard deviations."""
    families, head = plan.families, plain_head(study)
    wanted = TARGETS.get(study.settings.target or "", ())
    chosen = np.array([name in wanted or name not in FAMILIES for name in families.names], bool)
    if not chosen.any():
        raise InputError(
            f"{study.corpus.name} has no ratings, and no rule for what is to be learned tells its clips apart. "
            "Rate some recordings, choose another --target, or add rules with --rules."
        )
    if study.scale.kind == "unordered":
        mix = np.equal.outer(families.only_for, np.arange(len(study.scale.classes))) * 1.0
    else:
        mix = chosen[:, None] * 1.0
    directions = families.weights @ mix
    directions /= (plan.points @ directions).std(0).clip(1e-9)
    if study.scale.classes:
        head = _weak_classes(study, head, plan.points @ directions)
    blank = np.full(len(study.units), np.nan)
    predictor = as_predictor(study, plan, directions, np.zeros(mix.shape[1]), head)
    return Outcome(
        predictor, None, dict(zip(families.names, (chosen / chosen.sum()).tolist(), strict=True)), None, blank, blank
    )


def _weak_classes(study: Study, head: Head, latent: np.ndarray) -> Head:
    """Place each class where the clips lie that the rules give it."""
    votes = study.ballot.votes.select_dtypes(object)
    if votes.empty:
        raise InputError("With no ratings, --classes needs a rule that votes for them. Add one, or leave it out.")
    rules = [rule for rule in study.rules if rule.name in votes]
    chances = study.ballot.combine(rules, study.direction).predict_proba(votes, study.tasks)
    chances = (chances - chances.min(0)) + 1e-9  # what the votes add to each class, beyond its prior
    codes = chances.T @ latent / chances.sum(0)[:, None]
    variance = (chances * ((latent[:, None] - codes) ** 2).mean(2)).sum() / chances.sum()
    return replace(head, codes=codes, noise=np.array([np.log(variance + 0.01) / 2, 0, 0]))
