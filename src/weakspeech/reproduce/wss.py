"""Table I and Figure 2 of the weak speech supervision paper, with fairer baselines and unseen speakers."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from weakspeech.corpus.ratings.scale import Scale, as_classes, as_cuts, find_scale
from weakspeech.corpus.read import Data, as_corpus
from weakspeech.devices import LOCAL, Compute, choose_device
from weakspeech.errors import InputError
from weakspeech.estimators.cnn.training import Schedule
from weakspeech.reproduce import published
from weakspeech.reproduce.clips import (
    measured_clips,
    require_classes_and_speakers,
    require_one_rated_dimension,
    stretch_notes,
)
from weakspeech.reproduce.plots import draw_wss
from weakspeech.reproduce.results import Reproduction
from weakspeech.reproduce.wss_split import Split, has_papers_speakers, papers_clips, require_complete, split_clips
from weakspeech.reproduce.wss_systems import METRICS, TRUSTED_ONLY, WEAK_SUPERVISION, Experiment
from weakspeech.rules.energy import EnergyRule

QUICK_EPOCHS = 2
QUICK_ALPHAS = (0.1, 1.0)

log = logging.getLogger("weakspeech")


def reproduce_wss(
    corpus: Data,
    weak: Data | None = None,
    *,
    classes: Sequence[str] = (),
    cuts: Sequence[float] = (),
    alphas: Sequence[float] = (),
    quick: bool = False,
    seed: int = 0,
    compute: Compute = LOCAL,
) -> Reproduction:
    """Train the paper's network with three budgets of trusted clips, for each alpha and each baseline.

    weak: the recordings for the energy rule to label. By default, those of some of the corpus's own speakers.
    alphas: by default the paper's 13. quick: 2 epochs and 2 alphas, to see that it runs.
    """
    corpus = as_corpus(corpus)
    weak = None if weak is None else as_corpus(weak)
    alphas = _checked_alphas(alphas) or (QUICK_ALPHAS if quick else published.ALPHAS)
    require_one_rated_dimension(corpus)

    classes, cuts = as_classes(classes), as_cuts(cuts)
    papers_scale = published.UASPEECH_SCALE
    is_uaspeech = has_papers_speakers(corpus)
    if is_uaspeech and not len(classes) and tuple(cuts) in ((), papers_scale.cuts):
        classes, cuts = papers_scale.classes, papers_scale.cuts
    scale = find_scale(corpus, classes, cuts)
    require_classes_and_speakers(corpus, scale)
    as_published = is_uaspeech and weak is not None and scale.cuts == papers_scale.cuts
    compute = replace(compute, device=choose_device(compute.device))  # a missing one is refused before the wait

    clips = measured_clips(papers_clips(corpus) if as_published else corpus, scale, compute, weak)
    split = split_clips(clips, seed, has_weak=weak is not None, as_published=as_published)
    require_complete(split, scale, corpus.name, has_weak=weak is not None)
    log.info("%s.", split)

    schedule = Schedule(seed=seed, epochs=QUICK_EPOCHS) if quick else Schedule(seed=seed)
    experiment = Experiment(split, len(scale.classes), schedule, compute)
    table = pd.DataFrame(_table_rows(experiment, alphas, as_published=as_published))
    notes = [*_notes(split, scale, schedule, as_published=as_published, quick=quick), *stretch_notes(clips)]
    return Reproduction(table, tuple(notes), draw_wss)


def _checked_alphas(alphas: Sequence[float]) -> list[float]:
    """Each once, in rising order."""
    if not np.iterable(alphas) or not all(isinstance(alpha, Real) and 0 < alpha < np.inf for alpha in alphas):
        raise InputError(f"`alphas=` takes a list of numbers above 0, as in `alphas=[0.1, 1]`. It has {alphas!r}.")
    return sorted({float(alpha) for alpha in alphas})


def _table_rows(experiment: Experiment, alphas: Sequence[float], *, as_published: bool) -> Iterator[dict[str, object]]:
    """One row for each budget of trusted clips and each system."""
    budgets = experiment.split.budgets
    for budget in dict.fromkeys(budgets):  # a very small corpus may give two scenarios the same budget
        trusted = experiment.split.trusted.head(budget)
        rule = EnergyRule() if as_published else EnergyRule.fit(trusted.wss_energy, trusted.label)
        for system, alpha, predicted in experiment.predictions(trusted, rule, alphas):
            row = {"trusted": budget, "system": system, "alpha": alpha, **experiment.metrics(trusted, predicted)}
            if as_published and system in (TRUSTED_ONLY, WEAK_SUPERVISION):
                figures = published.table_i(budgets.index(budget), None if system == TRUSTED_ONLY else alpha)
                row |= {f"published_{metric}": value for metric, value in zip(METRICS, figures, strict=False)}
            yield row


def _notes(split: Split, scale: Scale, schedule: Schedule, *, as_published: bool, quick: bool) -> Iterator[str]:
    class_shares = split.unseen.label.value_counts(normalize=True)
    yield f"{split}."
    yield f"Classes: {', '.join(scale.classes)}. {schedule.epochs} epochs, seed {schedule.seed}."
    yield (
        "Scores are per clip, and precision, recall and F1 are means over the classes. Always answering "
        f'"{scale.classes[class_shares.idxmax()]}" has an unseen accuracy of {class_shares.max():.3f}.'
    )
    yield "The seen columns test speakers that the network trained on. Only the unseen ones speak for new people."
    if as_published:
        yield (
            "The speakers and the rule's threshold are the paper's. The published columns are its Table I: seen "
            "speakers, homeService as the weak corpus, and an F1 that is not a mean over the classes."
        )
    else:
        yield "The energy rule's threshold and direction are fitted on each budget's trusted clips."
    if (split.weak.speaker == "").any():
        yield "Some weak clips name no speaker. The unseen columns hold only if no tested speaker is among them."
    if quick:
        yield "This was a quick run, whose networks are hardly trained. It says nothing about the method."
