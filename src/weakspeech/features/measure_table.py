"""`measure`: the table of a corpus's measures."""

import pandas as pd

from weakspeech import defaults
from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.writing import beside
from weakspeech.features.encoders.source import find_encoder
from weakspeech.features.extract import choose_method, measure_corpus
from weakspeech.features.words import word_table
from weakspeech.features.workers import LOCAL, Compute
from weakspeech.files import StrPath


def measure(
    corpus: Corpus,
    per: str = "clip",
    *,
    encoder: StrPath = defaults.ENCODER,
    language: str | None = None,
    compute: Compute = LOCAL,
) -> pd.DataFrame:
    """One row a clip: its own columns but `label`, then every measure and a `note`. docs/measures.md lists them."""
    if per == "word":
        return word_table(corpus, find_encoder(encoder), language, compute)
    measures = measure_corpus(corpus, choose_method(corpus, find_encoder(encoder), language, compute), compute)
    own = [column for column in corpus.given if column != "label"]
    return beside(corpus.clips[own], measures.table.assign(note=measures.notes))
