"""Table I and Figure 2 of the weak speech supervision paper, with fairer baselines and unseen speakers."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from weakspeech.corpus.ratings.scale import Scale, as_classes, as_cuts, find_scale
from weakspeech.corpus.read import Data, as_corpus
from weakspeech.devices import LOCAL, Compute, choose_device
from weakspeech.errors import InputError
from weakspeech.estimators.cnn.training import Schedule, train_cnn
from weakspeech.features.cepstra import stored_cepstra
from weakspeech.progress import progress
from weakspeech.reproduce import published
from weakspeech.reproduce.clips import check_rated, measured_clips
from weakspeech.reproduce.plots import draw_wss
from weakspeech.reproduce.results import Reproduction, resumed
from weakspeech.reproduce.wss_split import Split, has_papers_speakers, papers_clips, split_clips
from weakspeech.rules.energy import EnergyRule

METRICS = ("accuracy", "precision", "recall", "f1")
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
    classes, cuts = as_classes(classes), as_cuts(cuts)
    if not all(0 < alpha < np.inf for alpha in alphas):
        raise InputError(f"`alphas=` must all be above 0. They are {', '.join(f'{alpha:g}' for alpha in alphas)}.")
    alphas = sorted({float(alpha) for alpha in alphas}) or (QUICK_ALPHAS if quick else published.ALPHAS)
    exact = has_papers_speakers(corpus)
    if exact and not len(classes) and tuple(cuts) in ((), published.UASPEECH_SCALE.cuts):
        classes, cuts = published.UASPEECH_SCALE.classes, published.UASPEECH_SCALE.cuts
    scale = find_scale(corpus, classes, cuts)
    check_rated(corpus, scale)
    exact = exact and weak is not None and scale.cuts == published.UASPEECH_SCALE.cuts
    compute = replace(compute, device=choose_device(compute.device))

    clips = measured_clips(papers_clips(corpus) if exact else corpus, scale, compute, weak)
    split = split_clips(clips, scale, seed, name=corpus.name, has_weak=weak is not None, exact=exact)
    log.info("%s.", split)
    schedule = Schedule(seed=seed, epochs=QUICK_EPOCHS) if quick else Schedule(seed=seed)
    experiment, rows = Experiment(split, scale, schedule, compute), []
    for scenario, budget in enumerate(split.budgets):
        if budget in split.budgets[:scenario]:
            continue
        trusted = split.trusted.head(budget)
        rule = EnergyRule() if exact else EnergyRule.fit(trusted.wss_energy, trusted.label)
        for system, alpha, predicted in experiment.systems(trusted, rule, alphas):
            row = {"trusted": budget, "system": system, "alpha": alpha, **experiment.scores(trusted, predicted)}
            if exact and system in ("trusted only", "weak supervision"):
                figures = published.table_i(scenario, None if system == "trusted only" else alpha) or ()
                row |= {f"published_{metric}": value for metric, value in zip(METRICS, figures, strict=False)}
            rows.append(row)
    return Reproduction(pd.DataFrame(rows), tuple(_notes(split, scale, schedule, exact=exact, quick=quick)), draw_wss)


@dataclass(frozen=True, eq=False)
class Experiment:
    split: Split
    scale: Scale
    schedule: Schedule
    compute: Compute

    @cached_property
    def tested(self) -> pd.DataFrame:
        return pd.concat([self.split.seen, self.split.unseen])

    @cached_property
    def cepstra(self) -> dict[str, np.ndarray]:
        """By audio hash. They are computed only if some run has not finished before."""
        clips = pd.concat([self.split.trusted, self.split.weak, self.tested])
        return dict(zip(clips.audio, stored_cepstra(list(clips.job), self.compute, as_recorded=True), strict=True))

    def systems(
        self, trusted: pd.DataFrame, rule: EnergyRule, alphas: Sequence[float]
    ) -> Iterator[tuple[str, float, np.ndarray]]:
        """Each system's name, its alpha, and its class for each tested clip."""
        weak = self.split.weak.assign(label=rule.vote(self.split.weak.wss_energy))
        shuffled = weak.assign(label=np.random.default_rng(self.schedule.seed).permutation(weak.label))
        control = min(alphas, key=lambda alpha: abs(np.log(alpha / published.FIGURE_ALPHA)))
        runs = [("trusted only", np.nan, weak[:0]), ("equal steps", 0.0, weak), ("shuffled labels", control, shuffled)]
        yield "energy rule", np.nan, rule.vote(self.tested.wss_energy)
        for system, alpha, some in [*runs, *(("weak supervision", alpha, weak) for alpha in alphas)]:
            log.info("%d trusted clips: %s%s", len(trusted), system, f", alpha {alpha:g}" * (alpha > 0))
            yield system, alpha, self._run(trusted, some, replace(self.schedule, alpha=float(np.nan_to_num(alpha))))

    def _run(self, trusted: pd.DataFrame, weak: pd.DataFrame, schedule: Schedule) -> np.ndarray:
        """With alpha 0 the weak clips only set the number of steps."""
        classes, device = len(self.scale.classes), self.compute.device

        def run() -> np.ndarray:
            known, guessed, tested = (
                [self.cepstra[own] for own in part.audio] for part in (trusted, weak, self.tested)
            )
            sets = known, trusted.label, guessed, weak.label
            with progress("Training", schedule.steps_for(known, guessed)) as advance:
                trained = train_cnn(*sets, classes=classes, schedule=schedule, compute=self.compute, advance=advance)
            return trained.predict(tested).classes

        data = [[part.audio, part.label] for part in (trusted, weak)]
        return resumed([data, self.tested.audio, classes, asdict(schedule), device], run)

    def scores(self, trusted: pd.DataFrame, predicted: np.ndarray) -> dict[str, float]:
        """A clip counts as seen only where this budget's trusted clips include its speaker."""
        unseen = np.arange(len(self.tested)) >= len(self.split.seen)
        scores: dict[str, float] = {}
        for side, rows in (("seen", self.tested.speaker.isin(trusted.speaker).to_numpy()), ("unseen", unseen)):
            truth, given = self.tested.label.to_numpy()[rows], predicted[rows].astype(int)
            values = [np.nan] * len(METRICS)
            if rows.any():
                macro = precision_recall_fscore_support(truth, given, average="macro", zero_division=0)
                values = [np.mean(truth == given), *macro[:3]]
            scores |= {f"{side}_{metric}": float(value) for metric, value in zip(METRICS, values, strict=True)}
        return scores


def _notes(split: Split, scale: Scale, schedule: Schedule, *, exact: bool, quick: bool) -> Iterator[str]:
    commonest = split.unseen.label.value_counts(normalize=True)
    yield f"{split}."
    yield f"Classes: {', '.join(scale.classes)}. {schedule.epochs} epochs, seed {schedule.seed}."
    yield (
        "Scores are per clip, and precision, recall and F1 are means over the classes. Always answering "
        f'"{scale.classes[commonest.index[0]]}" has an unseen accuracy of {commonest.iloc[0]:.3f}.'
    )
    yield "The seen columns test speakers that the network trained on. Only the unseen ones speak for new people."
    if exact:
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
