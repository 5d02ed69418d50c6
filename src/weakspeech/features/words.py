"""Each word of each clip, with its clarity. docs/recogniser.md defines it."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.writing import beside
from weakspeech.devices import Compute
from weakspeech.errors import InputError
from weakspeech.features.clip_work import Request, Result
from weakspeech.features.encoders.source import EncoderSource
from weakspeech.features.extract import choose_method, clip_jobs, measure_corpus
from weakspeech.features.record import Job, Method
from weakspeech.features.scheduling import measure_requests
from weakspeech.features.stretches import find_stretches

WordRow = tuple[str, float, str]  # the word as it is written, its clarity, and why its clip is unusable

log = logging.getLogger("weakspeech")


def word_table(corpus: Corpus, encoder: EncoderSource | None, language: str | None, compute: Compute) -> pd.DataFrame:
    """One row a word: its clip's own columns but the ratings, then `position`, `word`, `clarity` and `note`."""
    if not encoder:
        raise InputError("Words need a recogniser, so `encoder=` cannot be none.")
    stretches = find_stretches(corpus, compute)
    method = choose_method(stretches.corpus, encoder if len(stretches.corpus) else None, language, compute)
    jobs = clip_jobs(stretches.corpus)
    has_prompt = np.array([bool(job.prompt) for job in jobs], bool)
    prompted, unprompted = np.flatnonzero(has_prompt).tolist(), np.flatnonzero(~has_prompt).tolist()
    prompt_words = _prompt_words(stretches.corpus.select(prompted), method, compute)
    heard_words = _heard_words([jobs[row] for row in unprompted], method, compute)
    by_stretch = dict(zip(prompted + unprompted, prompt_words + heard_words, strict=True))

    rows = [(clip, *word) for stretch, clip in enumerate(stretches.clip) for word in by_stretch[stretch]]
    words = pd.DataFrame(rows, columns=["clip", "word", "clarity", "note"]).astype({"clip": int, "clarity": float})
    if words.clarity.isna().all():
        raise InputError(
            f"No word of {corpus.name} could be scored. Words need speech, and an encoder that recognises "
            f'the language "{method.language}", such as openai/whisper-base.'
        )
    if wordless := len(corpus) - words["clip"].nunique():
        log.info("%s of %s clips have no words, and so no rows.", wordless, len(corpus))
    words.insert(0, "position", words.groupby("clip").cumcount() + 1)
    own_columns = [column for column in corpus.given if column not in ("label", *corpus.dimensions)]
    own = corpus.clips[own_columns].iloc[words.pop("clip")].reset_index(drop=True)
    return beside(own, words.round({"clarity": 6}))


def prompt_clarity(prompt: str, clarity: np.ndarray) -> list[tuple[str, float]]:
    """A prompt's words beside the clip's `Measures.clarity`. NaN for a word that was not scored."""
    words = prompt.split()
    padded = np.pad(clarity, (0, len(words) - len(clarity)), constant_values=np.nan)
    return list(zip(words, padded.tolist(), strict=True))


def _prompt_words(corpus: Corpus, method: Method, compute: Compute) -> list[list[WordRow]]:
    if not len(corpus):
        return []
    measures = measure_corpus(corpus, method, compute)
    clips = zip(corpus.clips.text, measures.clarity, measures.notes, strict=True)
    return [[(*word, note) for word in prompt_clarity(prompt, clarity)] for prompt, clarity, note in clips]


def _heard_words(jobs: Sequence[Job], method: Method, compute: Compute) -> list[list[WordRow]]:
    """What someone said may be private, so it is never cached, and these clips are transcribed on every call."""
    heard: dict[Job, list[WordRow]] = {}

    def keep(results: list[Result]) -> None:
        for result in results:
            if result.note:
                log.warning("%s cannot be used: %s", result.job.file, result.note)
            elif result.encoded:
                pairs = zip(result.encoded.words, result.encoded.clarity.tolist(), strict=True)
                heard[result.job] = [(word, clarity, "") for word, clarity in pairs if word]

    if jobs:
        measure_requests([Request(job, None, encode=True) for job in dict.fromkeys(jobs)], method, compute, keep)
    return [heard.get(job, []) for job in jobs]
