"""How far an utterance lies from other speakers' renditions of the same prompt."""

from math import ceil

import numpy as np
import pandas as pd

from weakspeech.features.encoders.prompts import spoken_letters
from weakspeech.grouping import first_of, pool, renumber
from weakspeech.rules.rule import Evidence

FEWEST_OTHERS = 3  # speakers, for their mean to stand for the prompt
MOST_COLUMNS = 512  # of the embedding, evenly spread: more give the same distance


def rendition_distance(evidence: Evidence) -> np.ndarray:
    """The log mean square of the gap between a stretch's standardised embedding and the mean of the other speakers'.

    NaN without an encoder, without a prompt, or where too few others read it.
    """
    distances = np.full(len(evidence.measures), np.nan)
    codes, texts = evidence.corpus.clips.text.factorize()
    keys = np.array([spoken_letters(text, evidence.language) for text in texts], object)[codes]
    speakers = evidence.corpus.units("speaker")
    readers = pd.Series(speakers).groupby(keys).transform("nunique").to_numpy()
    rows = np.flatnonzero((keys != "") & (readers > FEWEST_OTHERS))
    width = evidence.embedding.shape[1]
    if not width or not len(rows):
        return distances

    embedding = evidence.embedding[:, :: ceil(width / MOST_COLUMNS)][rows].astype(np.float32)
    embedding /= embedding.std(axis=0) + 1e-6
    prompts = renumber(keys[rows])
    renditions = renumber(prompts * (speakers.max() + 1) + speakers[rows])  # one for each speaker of each prompt

    own_means = pool(embedding, renditions)
    prompt_means = pool(own_means, prompts[first_of(renditions)])
    counts = readers[rows, None]
    others_means = (counts * prompt_means[prompts] - own_means[renditions]) / (counts - 1)
    distances[rows] = np.log(np.mean((embedding - others_means) ** 2, axis=1) + 1e-9)
    return distances
