"""Measuring many clips: from the cache where it has them, and on all workers where it does not."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import isnan

import numpy as np
import pandas as pd

from weakspeech.corpus.audio.spans import Span
from weakspeech.corpus.audio.waveform import Waveform
from weakspeech.corpus.corpus import Corpus
from weakspeech.devices import Compute
from weakspeech.features.cache import Cache
from weakspeech.features.clip_work import Request, Result
from weakspeech.features.encoders import scores
from weakspeech.features.encoders.prompts import as_spoken
from weakspeech.features.encoders.source import EncoderSource
from weakspeech.features.record import ACOUSTIC_NAMES, NAMES, AcousticPart, CacheKeys, EncoderPart, Job, Method
from weakspeech.features.scheduling import measure_requests
from weakspeech.features.shifted_prompts import refuse_shifted_prompts
from weakspeech.measures import acoustics
from weakspeech.measures.kinds import stated_kind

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
    clarity: np.ndarray  # for each clip, an array of its words' clarities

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
    """Measure every clip, refuse prompts that are in the wrong rows, and list the unusable clips."""
    jobs, missed = clip_jobs(corpus), NAMES.index("prompt_missed_share")
    measures = extract(jobs, method, compute)
    refuse_shifted_prompts(
        corpus, jobs, measures.values[:, missed], lambda trials: extract(trials, method, compute).values[:, missed]
    )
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
        log.info('The language sounds like "%s". If it is not, give `language=`.', language)
    return Method(encoder, language)


def extract(jobs: Sequence[Job], method: Method, compute: Compute) -> Measures:
    """The measures of each job."""
    cache, keys, table = Cache(), CacheKeys(method), _Table(len(jobs))
    contents = {file: digest or file for file, digest in hash_files({job.file for job in jobs}).items()}
    rows_by_keys: dict[tuple[bytes, bytes], list[int]] = defaultdict(list)
    for row, job in enumerate(jobs):
        encoder_key = keys.encoder(job, contents[job.file]) if method.encoder else b""
        rows_by_keys[keys.acoustic(job, contents[job.file]), encoder_key].append(row)
    clips = {jobs[rows[0]]: _Clip(rows, *own_keys) for own_keys, rows in rows_by_keys.items()}

    def keep(results: list[Result]) -> None:
        entries = {}
        for result in results:
            clip = clips[result.job]
            table.notes[clip.rows] = result.note  # never cached: a failure may pass, as when a disk was not mounted
            if result.acoustic and not clip.acoustic:
                table.add_acoustic(clip, result.acoustic)
                entries[clip.acoustic_key] = result.acoustic.to_bytes()
            if result.encoded:
                table.add_encoded(clip, result.encoded)
                entries[clip.encoder_key] = result.encoded.to_bytes()
        cache.put(entries)

    def missing() -> list[Request]:
        usable = ((job, clip) for job, clip in clips.items() if not table.notes[clip.rows[0]])
        requests = (Request(job, clip.acoustic, bool(method.encoder) and clip.needs_encoder) for job, clip in usable)
        return [request for request in requests if request.encode or not request.acoustic]

    _read_cache(cache, clips.values(), table)
    # There is a second round only where new acoustics take a vowel for speech, or speech for a vowel.
    while requests := missing():
        measure_requests(requests, method, compute, keep)
    return table.measures()


@dataclass(slots=True)
class _Clip:
    """The rows that ask for the same measures, and what is known of them so far."""

    rows: list[int]
    acoustic_key: bytes
    encoder_key: bytes  # empty without an encoder
    acoustic: AcousticPart | None = None
    encoded_with_words: bool | None = None  # None until it has been encoded

    @property
    def needs_encoder(self) -> bool:
        if self.encoded_with_words is None:
            return True
        return self.acoustic is not None and self.acoustic.has_words != self.encoded_with_words


class _Table:
    """The rows of `Measures`, filled in as their parts arrive, so that no embedding is held twice."""

    def __init__(self, rows: int) -> None:
        self.acoustic = np.full((rows, len(ACOUSTIC_NAMES)), np.nan, np.float32)
        self.scores = np.full((rows, len(scores.NAMES)), np.nan, np.float32)
        self.embedding = np.zeros((rows, 0), np.float16)
        self.audio_ids, self.languages, self.notes = np.full((3, rows), "", object)
        self.clarity = np.empty(rows, object)
        self.clarity.fill(np.empty(0, np.float32))

    def add_acoustic(self, clip: _Clip, part: AcousticPart) -> None:
        clip.acoustic = part
        for row in clip.rows:
            self.acoustic[row], self.audio_ids[row] = part.values, part.audio_id

    def add_encoded(self, clip: _Clip, part: EncoderPart) -> None:
        clip.encoded_with_words = part.has_words
        if not self.embedding.size:
            self.embedding = np.zeros((len(self.embedding), len(part.embedding)), np.float16)
        for row in clip.rows:
            self.scores[row], self.embedding[row] = part.scores, part.embedding
            self.clarity[row], self.languages[row] = part.clarity, part.language

    def measures(self) -> Measures:
        voice, recording = np.split(self.acoustic, [len(acoustics.NAMES)], axis=1)
        values = np.hstack([voice, self.scores, recording])
        unusable = self.notes != ""  # one of its parts may have come from the cache before the other failed
        values[unusable], self.embedding[unusable] = np.nan, 0
        return Measures(values, self.embedding, self.audio_ids, self.languages, self.notes, self.clarity)


def _read_cache(cache: Cache, clips: Iterable[_Clip], table: _Table) -> None:
    by_acoustic_key, by_encoder_key = defaultdict(list), defaultdict(list)  # clips may share one part, or the other
    for clip in clips:
        by_acoustic_key[clip.acoustic_key].append(clip)
        if clip.encoder_key:
            by_encoder_key[clip.encoder_key].append(clip)
    for key, packed in cache.get(by_acoustic_key):
        for clip in by_acoustic_key[key]:
            table.add_acoustic(clip, AcousticPart.from_bytes(packed))
    for key, packed in cache.get(by_encoder_key):
        for clip in by_encoder_key[key]:
            table.add_encoded(clip, EncoderPart.from_bytes(packed))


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

    files = list(files)
    with ThreadPoolExecutor() as pool:  # a slow disk or a network answers many requests in the time of one
        return dict(zip(files, pool.map(digest, files), strict=True))
