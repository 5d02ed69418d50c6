"""Measuring many clips: from the cache where it has them, and on all workers where it does not."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from math import isnan

import numpy as np
import pandas as pd

from weakspeech.corpus.audio.spans import Span
from weakspeech.corpus.audio.waveform import Waveform
from weakspeech.corpus.corpus import Corpus
from weakspeech.features.cache import Cache
from weakspeech.features.encoders.scores import as_spoken
from weakspeech.features.encoders.source import EncoderSource
from weakspeech.features.kinds import stated_kind
from weakspeech.features.record import NAMES, VERSIONS, Job, Method, Record, measure_jobs
from weakspeech.features.workers import Compute, run_batches
from weakspeech.progress import progress

BATCH_CLIPS = 16
LANGUAGE_CLIPS = 24
UNUSABLE_SHOWN = 10

log = logging.getLogger("weakspeech")


@dataclass(frozen=True, eq=False)
class Measures:
    """One row a clip. An unusable clip has NaN values, a zero embedding and a note."""

    values: np.ndarray  # (clips, NAMES), float32
    embedding: np.ndarray  # (clips, width), float16; of no width without an encoder
    audio_ids: np.ndarray  # equal for clips whose decoded samples are equal
    languages: np.ndarray
    notes: np.ndarray

    @property
    def usable(self) -> np.ndarray:
        return np.asarray(self.notes == "")

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.values, columns=list(NAMES))

    def take(self, rows: np.ndarray) -> "Measures":
        return self if rows.dtype == bool and rows.all() else Measures(*(part[rows] for part in vars(self).values()))


def clip_spans(corpus: Corpus) -> list[Span]:
    rows = corpus.clips[["start", "end", "channel"]].to_numpy(float).tolist()
    return [
        Span(None if isnan(start) else start, None if isnan(end) else end, None if isnan(channel) else int(channel))
        for start, end, channel in rows
    ]


def clip_jobs(corpus: Corpus) -> list[Job]:
    rows = zip(corpus.files, clip_spans(corpus), corpus.clips.text.tolist(), corpus.clips.task.tolist(), strict=True)
    return [Job(file, span, as_spoken(text), kind=stated_kind(task)) for file, span, text, task in rows]


def measure_corpus(corpus: Corpus, method: Method, compute: Compute) -> Measures:
    """Measure every clip, and list the unusable ones."""
    measures = extract(clip_jobs(corpus), method, compute)
    if len(unusable := np.flatnonzero(~measures.usable)):
        lines = [f"  {corpus.clips.path.iloc[clip]}: {measures.notes[clip]}" for clip in unusable[:UNUSABLE_SHOWN]]
        more = ["  and more: `weakspeech check` lists them all"] * (len(unusable) > UNUSABLE_SHOWN)
        log.warning("\n".join([f"{len(unusable)} of {len(corpus)} clips cannot be used:", *lines, *more]))
    return measures


def choose_method(corpus: Corpus, encoder: EncoderSource | None, language: str | None, compute: Compute) -> Method:
    """Where no language is given, it is the one that the encoder hears in most of a sample of the clips.

    English counts double, since disordered or accented English is often heard as some other language.
    """
    if language or not encoder:
        return Method(encoder, (language or "").strip().lower())
    places = np.unique(np.linspace(0, len(corpus) - 1, LANGUAGE_CLIPS).astype(int))
    heard = extract(clip_jobs(corpus.select(places)), Method(encoder, "en"), compute).languages
    language = Counter([*filter(None, heard), *heard[heard == "en"]] or ["en"]).most_common(1)[0][0]
    if language != "en":
        log.info('The language sounds like "%s". If it is not, give --language.', language)
    return Method(encoder, language)


def extract(jobs: Sequence[Job], method: Method, compute: Compute) -> Measures:
    """The measures of each job."""
    cache, contents = Cache(), hash_files({job.file for job in jobs})
    rows: dict[bytes, list[int]] = defaultdict(list)
    for row, job in enumerate(jobs):
        rows[cache_key(job, contents[job.file] or job.file, method)].append(row)
    values = np.empty((len(jobs), len(NAMES)), np.float32)
    texts = np.empty((3, len(jobs)), object)
    embedding = np.zeros((len(jobs), 0), np.float16)

    def place(key: bytes, record: Record) -> None:
        nonlocal embedding
        if len(record.embedding) > embedding.shape[1]:
            embedding = np.zeros((len(jobs), len(record.embedding)), np.float16)
        for row in rows.pop(key, []):
            values[row], texts[:, row] = record.values, (record.audio_id, record.language, record.note)
            embedding[row, : len(record.embedding)] = record.embedding

    for key, packed in cache.get(list(rows)):
        place(key, Record.from_bytes(packed))
    keys = {jobs[own[0]]: key for key, own in rows.items()}
    batches = batch_jobs(keys, compute.cores)
    with progress("Measuring", len(keys)) as advance, _share_cores(method, compute, len(batches)):

        def keep(batch: list[Job], records: list[Record]) -> None:
            found = {keys[job]: record for job, record in zip(batch, records, strict=True)}
            # A failure may pass (a disk that was not mounted), and is quick to find again.
            cache.put({key: record.to_bytes() for key, record in found.items() if not record.note})
            for key, record in found.items():
                place(key, record)
            advance(len(batch))

        if batches:
            run_batches(partial(measure_jobs, method=method, device=compute.device), batches, compute, keep)
    return Measures(values, embedding, *texts)


def hash_files(files: Iterable[str]) -> dict[str, str]:
    """A hash of each file's bytes, or "" where it cannot be read."""

    def digest(file: str) -> str:
        if isinstance(file, Waveform):
            return file.digest
        try:
            with open(file, "rb") as content:
                return hashlib.file_digest(content, "sha256").hexdigest()
        except (OSError, ValueError):
            return ""

    return {file: digest(file) for file in files}


def cache_key(job: Job, content: str, method: Method) -> bytes:
    heard = (job.prompt, method.language, method.encoder.id.fingerprint) if method.encoder else ()
    return hashlib.sha256(repr((content, job.span, job.alteration, job.kind, heard, _LAYOUT)).encode()).digest()[:20]


_LAYOUT = hashlib.sha256(repr((VERSIONS, NAMES)).encode()).hexdigest()


def batch_jobs(jobs: Iterable[Job], cores: int) -> list[list[Job]]:
    """The clips of one file stay together, so that it is decoded once, unless they are very many."""
    by_file = defaultdict(list)
    for job in jobs:
        by_file[job.file].append(job)
    size = min(BATCH_CLIPS, -(-sum(map(len, by_file.values())) // cores))
    batches: list[list[Job]] = []
    for own in by_file.values():
        for first in range(0, len(own), 4 * BATCH_CLIPS):
            if not batches or len(batches[-1]) >= size:
                batches.append([])
            batches[-1] += own[first : first + 4 * BATCH_CLIPS]
    return batches


def _share_cores(method: Method, compute: Compute, batches: int) -> AbstractContextManager[None]:
    """Each worker's encoder gets one core, or more where there are fewer batches than cores."""
    if not method.encoder or not batches or compute.scheduler is not None:
        return nullcontext()
    from weakspeech.features.encoders.encoder import threads

    return threads(max(1, compute.cores // batches))
