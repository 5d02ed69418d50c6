"""The features of a few stretches as other rooms and microphones would have recorded them."""

from dataclasses import replace

import numpy as np

from weakspeech.devices import Compute
from weakspeech.features.copies import ROOMS
from weakspeech.features.extract import clip_jobs, extract
from weakspeech.features.features import Features

# Each is measured once for every room. More of them show no new direction in which a room moves the features.
MOST_STRETCHES = 120
MOST_SECONDS = 400


def room_copies(features: Features, compute: Compute) -> tuple[np.ndarray, Features]:
    """The position of each copy's original among the stretches, and the copies' features."""
    # Chosen by content, so that neither the order of the rows nor a few more of them changes the choice much.
    candidates = np.argsort(features.measures.audio_ids, kind="stable")[:MOST_STRETCHES]
    seconds = np.cumsum(features.measures.take(candidates).table.duration_s.to_numpy())
    chosen = candidates[: np.searchsorted(seconds, MOST_SECONDS)]

    jobs = [replace(job, alteration=room) for job in clip_jobs(features.stretches.select(chosen)) for room in ROOMS]
    measures = extract(jobs, features.method, compute)
    originals = np.repeat(chosen, len(ROOMS))[measures.usable]
    stretches, clip = features.stretches.select(originals), features.clip[originals]
    return originals, replace(features, stretches=stretches, clip=clip, measures=measures.take(measures.usable))
