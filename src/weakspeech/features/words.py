"""Each word of each clip, with its clarity. docs/recogniser.md defines it."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.writing import beside
from weakspeech.errors import InputError
from weakspeech.features.clip_work import Request, Result
from weakspeech.features.encoders.source import EncoderSource
from weakspeech.features.extract import choose_method, clip_jobs, measure_corpus
from weakspeech.features.record import Job, Method
from weakspeech.features.scheduling import measure_requests
from weakspeech.features.stretches import find_stretches
from weakspeech.features.workers import Compute

Word = tuple[str, float]  # as it is written, and its clarity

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
    found = dict(zip(prompted, _prompt_words(stretches.corpus.select(prompted), method, compute), strict=True))
    found |= dict(zip(unprompted, _heard_words([jobs[row] for row in unprompted], method, compute), strict=True))

    rows = [
        (clip, word, clarity, found[stretch][1])
        for stretch, clip in enumerate(stretches.clip)
        for word, clarity in found[stretch][0]
    ]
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


def prompt_clarity(prompt: str, clarity: np.ndarray) -> list[Word]:
    """A prompt's words beside the clip's `Measures.clarity`. NaN for a word that was not scored."""
    words = prompt.split()
    padded = np.pad(clarity, (0, len(words) - len(clarity)), constant_values=np.nan)
    return list(zip(words, padded.tolist(), strict=True))


def _prompt_words(corpus: Corpus, method: Method, compute: Compute) -> list[tuple[list[Word], str]]:
    """Each clip's words, and why it is unusable."""
    if not len(corpus):
        return []
    measures = measure_corpus(corpus, method, compute)
    clips = zip(corpus.clips.text, measures.clarity, measures.notes, strict=True)
    return [(prompt_clarity(prompt, clarity), note) for prompt, clarity, note in clips]


def _heard_words(jobs: Sequence[Job], method: Method, compute: Compute) -> list[tuple[list[Word], str]]:
    """What someone said may be private, so it is never cached, and these clips are transcribed on every call."""
    heard: dict[Job, list[Word]] = {}

    def keep(results: list[Result]) -> None:
        for result in results:
            if result.note:
                log.warning("%s cannot be used: %s", result.job.file, result.note)
            elif result.encoded:
                pairs = zip(result.encoded.words, result.encoded.clarity.tolist(), strict=True)
                heard[result.job] = [(word, clarity) for word, clarity in pairs if word]

    if jobs:
        measure_requests([Request(job, None, encode=True) for job in dict.fromkeys(jobs)], method, compute, keep)
    return [(heard.get(job, []), "") for job in jobs]
