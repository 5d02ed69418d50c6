"""The mel-cepstra of a corpus's clips, computed on all workers and never all held in memory."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from weakspeech.corpus.audio.spans import read_spans
from weakspeech.errors import InputError, UnusableAudio
from weakspeech.features.mel_cepstrum import COEFFICIENTS, mel_cepstrum
from weakspeech.features.record import Job
from weakspeech.features.scheduling import batch_jobs
from weakspeech.features.speech import isolate_speech
from weakspeech.features.workers import Compute, run_batches
from weakspeech.progress import progress

Keep = Callable[[list[list[int]], list[np.ndarray]], None]


def stream_cepstra(jobs: Sequence[Job], compute: Compute, keep: Keep, *, as_recorded: bool = False) -> None:
    """Call `keep` with batches of (frames, 40) arrays, and for each the positions of the jobs that it answers.

    They describe the trimmed speech at a standard level or, as in the paper, the whole clip `as_recorded`.
    """
    positions = defaultdict(list)
    for position, job in enumerate(jobs):
        positions[job].append(position)
    with progress("Mel-cepstra", len(positions)) as advance:

        def hand_over(batch: list[Job], cepstra: list[np.ndarray]) -> None:
            keep([positions[job] for job in batch], cepstra)
            advance(len(batch))

        run_batches(
            partial(_analyse, as_recorded=as_recorded), batch_jobs(positions, compute.cores), compute, hand_over
        )


def stored_cepstra(jobs: Sequence[Job], compute: Compute, *, as_recorded: bool = False) -> list[np.ndarray]:
    """Each job's cepstra, as a view of one nameless temporary file, which goes when the last view does."""
    places = np.zeros((len(jobs), 2), int)
    try:
        with tempfile.TemporaryFile() as file:

            def keep(positions: list[list[int]], cepstra: list[np.ndarray]) -> None:
                for own, frames in zip(positions, cepstra, strict=True):
                    first = file.tell() // frames[0].nbytes
                    places[own] = first, first + len(frames)
                    file.write(frames.data)

            stream_cepstra(jobs, compute, keep, as_recorded=as_recorded)
            file.flush()
            everything = np.asarray(np.memmap(file, np.float32, "r")).reshape(-1, COEFFICIENTS)
    except OSError as error:
        raise InputError(
            f"Cannot keep the mel-cepstra in {tempfile.gettempdir()}: {error.strerror or error}. "
            "They take 115 MB for each hour of audio. Set TMPDIR to a folder with that much room."
        ) from error
    return [everything[first:last] for first, last in places.tolist()]


def _analyse(jobs: Sequence[Job], as_recorded: bool) -> list[np.ndarray]:
    cepstra = []
    for file, own in groupby(jobs, lambda job: job.file):
        for audio in read_spans(file, [job.span for job in own]):
            if isinstance(audio, UnusableAudio):
                raise InputError(f"{file} could be read when this run began, and now cannot: {audio}. Run it again.")
            cepstra.append(mel_cepstrum(audio.samples if as_recorded else isolate_speech(audio.samples)))
    return cepstra
