"""Finding prompts that have slipped by a row, as they do when one cell of a sheet is deleted.

A prompt that fits badly proves nothing, since the speech may be very hard to follow. The proof is that several clips
close together fit a neighbouring row's prompt, always on the same side.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.errors import InputError
from weakspeech.features.record import Job

MissedShare = Callable[[Sequence[Job]], np.ndarray]  # measures each job's `prompt_missed_share`

BAD_FIT = 0.6  # of the words missed: 95% of sentences under a wrong prompt miss more, and 5% of accented ones
BETTER_BY = 0.25  # more than one wrong prompt beats another by being the likelier text
FEWEST_CLIPS = 3  # one or two may be the speaker's own slip
MOST_GOOD_BETWEEN = 1  # clips that fit, within one run of those that do not
# Each trial encodes a clip again. These bound the cost on a corpus of very severe speech, all of which fits badly.
MOST_RUNS, FIRST_TRIALS, MOST_TRIALS = 8, 3, 12


def refuse_shifted_prompts(corpus: Corpus, jobs: Sequence[Job], missed: np.ndarray, measure: MissedShare) -> None:
    """`missed` is each job's `prompt_missed_share`. Where the prompts fit, nothing more is measured."""
    prompted = np.flatnonzero([bool(job.prompt) for job in jobs])  # a neighbour is the next row that has a prompt
    own_jobs, own_missed = [jobs[row] for row in prompted.tolist()], missed[prompted]
    for run in _bad_runs(own_missed):
        for step in (-1, 1):
            fitting = _fitting_a_neighbour(run, step, own_jobs, own_missed, measure)
            if len(fitting):
                first, example = prompted[run[0]], prompted[fitting[0]]
                raise InputError(_message(corpus, first, example, prompted[fitting[0] + step]))


def _bad_runs(missed: np.ndarray) -> list[np.ndarray]:
    """The runs of neighbours whose prompts fit badly, those with the most words missed first."""
    bad = np.flatnonzero(missed > BAD_FIT)
    runs = np.split(bad, np.flatnonzero(np.diff(bad) > 1 + MOST_GOOD_BETWEEN) + 1)
    long_runs = [run for run in runs if len(run) >= FEWEST_CLIPS]
    return sorted(long_runs, key=lambda run: -missed[run].sum())[:MOST_RUNS]


def _fitting_a_neighbour(
    run: np.ndarray, step: int, jobs: Sequence[Job], missed: np.ndarray, measure: MissedShare
) -> np.ndarray:
    """Those of a sample of the run that fit the prompt `step` rows on, if half of them do. Otherwise none."""
    differing = [clip for clip in run if 0 <= clip + step < len(jobs) and jobs[clip + step].prompt != jobs[clip].prompt]
    if len(differing) < FEWEST_CLIPS:
        return run[:0]

    def trial(count: int) -> tuple[np.ndarray, np.ndarray]:
        clips = np.array([part[len(part) // 2] for part in np.array_split(differing, min(count, len(differing)))])
        other = measure([replace(jobs[clip], prompt=jobs[clip + step].prompt) for clip in clips])
        return clips, other < np.minimum(BAD_FIT, missed[clips] - BETTER_BY)

    clips, fits = trial(FIRST_TRIALS)
    if fits.any():
        clips, fits = trial(MOST_TRIALS)
    return clips[fits] if fits.sum() >= max(FEWEST_CLIPS, len(clips) / 2) else run[:0]


def _message(corpus: Corpus, first: int, example: int, neighbour: int) -> str:
    side, direction = ("above", "down") if neighbour < example else ("below", "up")
    own_prompt, other_prompt = corpus.clips.text.iloc[[example, neighbour]]
    return (
        f"The prompts are shifted by a row, from about {corpus.where(first)}: clips say the prompt of the row {side}. "
        f'{corpus.clips.path.iloc[example]} has "{own_prompt}", but says "{other_prompt}". '
        f"Move those prompts {direction} one row, or leave them blank."
    )
