"""The mel-cepstra of a corpus's clips, computed on all workers and never all held in memory."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from weakspeech.corpus.audio.spans import read_spans
from weakspeech.devices import Compute
from weakspeech.errors import InputError, UnusableAudio
from weakspeech.features.mel_cepstrum import COEFFICIENTS, mel_cepstrum
from weakspeech.features.record import Job
from weakspeech.features.scheduling import batch_jobs
from weakspeech.features.workers import run_batches
from weakspeech.measures.speech import isolate_speech
from weakspeech.progress import progress

Consumer = Callable[[list[list[int]], list[np.ndarray]], None]
FRAME_BYTES = COEFFICIENTS * np.dtype(np.float32).itemsize


def stream_cepstra(jobs: Sequence[Job], compute: Compute, consume: Consumer, *, as_recorded: bool = False) -> None:
    """Call `consume` with batches of (frames, 40) arrays, and for each the positions of the jobs that it answers.

    They describe the trimmed speech at a standard level or, as in the paper, the whole clip `as_recorded`.
    """
    positions = defaultdict(list)  # a job that is listed twice is analysed once
    for position, job in enumerate(jobs):
        positions[job].append(position)
    with progress("Mel-cepstra", len(positions)) as advance:

        def on_batch(batch: list[Job], cepstra: list[np.ndarray]) -> None:
            consume([positions[job] for job in batch], cepstra)
            advance(len(batch))

        analyse = partial(_analyse, as_recorded=as_recorded)
        run_batches(analyse, batch_jobs(positions, compute.cores), compute, on_batch)


def stored_cepstra(jobs: Sequence[Job], compute: Compute, *, as_recorded: bool = False) -> list[np.ndarray]:
    """Each job's cepstra, as a view of one nameless temporary file, which goes when the last view does."""
    frame_ranges = np.zeros((len(jobs), 2), int)
    try:
        with tempfile.TemporaryFile() as file:

            def append(positions: list[list[int]], cepstra: list[np.ndarray]) -> None:
                for job_positions, frames in zip(positions, cepstra, strict=True):
                    start = file.tell() // FRAME_BYTES
                    frame_ranges[job_positions] = start, start + len(frames)
                    file.write(frames.data)

            stream_cepstra(jobs, compute, append, as_recorded=as_recorded)
            file.flush()
            all_frames = np.asarray(np.memmap(file, np.float32, "r")).reshape(-1, COEFFICIENTS)
    except OSError as error:
        raise InputError(
            f"Cannot keep the mel-cepstra in {tempfile.gettempdir()}: {error.strerror or error}. "
            "They take 115 MB for each hour of audio. Set TMPDIR to a folder with that much room."
        ) from error
    return [all_frames[start:end] for start, end in frame_ranges.tolist()]


def _analyse(jobs: Sequence[Job], as_recorded: bool) -> list[np.ndarray]:
    cepstra = []
    for file, file_jobs in groupby(jobs, lambda job: job.file):
        for audio in read_spans(file, [job.span for job in file_jobs]):
            if isinstance(audio, UnusableAudio):
                raise InputError(f"{file} could be read when this run began, and now cannot: {audio}. Run it again.")
            samples = audio.samples if as_recorded else isolate_speech(audio.samples)
            cepstra.append(mel_cepstrum(samples))
    return cepstra
