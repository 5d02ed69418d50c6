from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

import weakspeech as ws
from weakspeech.features.extract import clip_jobs
from weakspeech.features.shifted_prompts import refuse_shifted_prompts

SAID = np.array([f"Sentence {row}" for row in range(60)], object)


@pytest.fixture(scope="module")
def corpus(voices):
    return ws.read(pd.DataFrame({"path": ws.read(voices.training).files[:60], "text": SAID}))


def trials_made(corpus, prompts, right_prompt_misses=0.2):
    """Run the check with a recogniser that knows what each clip says."""
    corpus = replace(corpus, clips=corpus.clips.assign(text=prompts))
    truth, trials = dict(zip(corpus.files, SAID, strict=True)), []

    def missed(jobs):
        trials.extend(jobs)
        return np.array([right_prompt_misses if job.prompt == truth[job.file] else 0.85 for job in jobs])

    jobs = clip_jobs(corpus)
    refuse_shifted_prompts(corpus, jobs, missed(jobs), missed)
    return len(trials) - len(jobs)


@pytest.mark.parametrize(("first", "last"), [(0, 60), (45, 60), (20, 24)])
@pytest.mark.parametrize(("step", "advice"), [(1, "row below.* up one row"), (-1, "row above.* down one row")])
def test_a_shift_in_any_part_of_the_table_is_refused(corpus, first, last, step, advice):
    prompts = SAID.copy()
    prompts[first:last] = np.roll(prompts[first:last], step)
    with pytest.raises(ws.InputError, match=f"from about the DataFrame, row {first}:.*{advice}"):
        trials_made(corpus, prompts)


def test_rows_without_a_prompt_do_not_hide_a_shift(corpus):
    prompts = np.full(60, "", object)
    prompts[::3] = np.roll(SAID[::3], 1)
    with pytest.raises(ws.InputError, match="shifted by a row"):
        trials_made(corpus, prompts)


def test_prompts_that_fit_cost_nothing_and_two_swapped_ones_pass(corpus):
    assert trials_made(corpus, SAID) == 0
    assert trials_made(corpus, SAID[[1, 0, *range(2, 60)]]) == 0


def test_speech_that_fits_no_prompt_passes_after_a_few_trials(corpus):
    assert trials_made(corpus, SAID, right_prompt_misses=0.9) == 6


def test_with_a_real_recogniser_a_shift_is_refused_and_ruined_speech_is_not(say, tmp_path):
    prompts = ["The children are playing", "Please open the window", "We will have dinner today", "It is very cold"]
    for row, prompt in enumerate(prompts):
        soundfile.write(tmp_path / f"clear{row}.wav", say(prompt), 16000)
        soundfile.write(tmp_path / f"ruined{row}.wav", say(prompt)[::-1], 16000)

    def measured(kind, texts):
        paths = [str(tmp_path / f"{kind}{row}.wav") for row in range(4)]
        return ws.measure(ws.read(pd.DataFrame({"path": paths, "text": texts})), language="en")

    assert measured("ruined", prompts).prompt_missed_share.min() > 0.6
    with pytest.raises(ws.InputError, match='wav has "It is very cold", but says "The children are playing"'):
        measured("clear", np.roll(prompts, 1))
