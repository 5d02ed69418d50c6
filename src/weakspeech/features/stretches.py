"""The stretches of each recording that are to be measured."""

from dataclasses import dataclass

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.features.workers import Compute


@dataclass(frozen=True, eq=False)
class Stretches:
    """The patient's stretches, in the order of the clips that they come from."""

    corpus: Corpus  # one row a stretch, with its own `start`, `end` and `task`, and its clip's other columns
    clip: np.ndarray  # for each stretch, the row of the user's corpus that it comes from
    left_out_s: np.ndarray  # for each of the user's rows, the seconds of other voices that were left out
    notes: np.ndarray  # for each of the user's rows, why it has no stretch; "" where it has any


def find_stretches(corpus: Corpus, compute: Compute) -> Stretches:
    """Each row is one stretch."""
    return Stretches(corpus, np.arange(len(corpus)), np.zeros(len(corpus)), np.full(len(corpus), "", object))
