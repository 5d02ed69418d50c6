"""How much of a clip's features comes from which prompt was read, and not from who read it."""

import numpy as np

from weakspeech.grouping import pool, renumber

ROUNDS = 8  # the two sets of effects settle in one round where everyone reads every prompt, and in a few otherwise
NO_EFFECT_PRIOR = 0.1  # in clips. It is weak, since words differ far more than two renditions of one word do.


def prompt_effects(values: np.ndarray, prompts: np.ndarray, visits: np.ndarray, tasks: np.ndarray) -> np.ndarray:
    """(prompts, columns): each prompt's effect in `values = visit's effect + prompt's effect`, by backfitting.

    `prompts` numbers each row's prompt from 0, with -1 for a row that has none or a rare one. Only differences within
    one visit and task count, so a prompt is not blamed for the speakers who happened to read it.
    """
    effects = np.zeros((prompts.max() + 1, values.shape[1]), values.dtype)
    if not len(effects):
        return effects
    sessions = renumber(visits * (tasks.max() + 1) + tasks)
    prompted = prompts >= 0
    # A clip that is alone in its visit says nothing about its prompt.
    compared = np.bincount(sessions)[sessions] > 1
    evidence = np.bincount(prompts[prompted], compared[prompted])
    # The prior draws a prompt with little evidence towards no effect, and keeps the effects centred on 0.
    scale = (np.bincount(prompts[prompted]) / (evidence + NO_EFFECT_PRIOR)).astype(values.dtype)[:, None]

    for _ in range(ROUNDS):
        offsets = effects[prompts] * prompted[:, None]
        session_means = pool(values - offsets, sessions)[sessions]
        deviations = (values - session_means) * compared[:, None]
        effects = scale * pool(deviations[prompted], prompts[prompted])
    return effects
