"""`measure`: the table of a corpus's measures."""

from typing import Literal, get_args

import pandas as pd

from weakspeech import defaults
from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.read import Data, as_corpus
from weakspeech.corpus.tables.writing import beside
from weakspeech.devices import LOCAL, Compute
from weakspeech.errors import InputError
from weakspeech.features.encoders.source import find_encoder
from weakspeech.features.features import Features, extract_features
from weakspeech.features.unit_measures import unit_measures
from weakspeech.features.words import word_table
from weakspeech.files import StrPath
from weakspeech.pipeline.unit_table import require_speakers, unit_table

Per = Literal["clip", "word", "visit", "speaker"]


def measure(
    corpus: Data | Features,
    per: Per = "clip",
    *,
    encoder: StrPath = defaults.ENCODER,
    language: str | None = None,
    compute: Compute = LOCAL,
) -> pd.DataFrame:
    """One row a clip, word, visit or speaker: its own columns but the ratings, then the measures and a `note`.

    docs/measures.md lists them. `Features` are measured already, and keep their own encoder and language.
    """
    if per not in get_args(Per):
        raise InputError(f'Cannot measure per "{per}". Use clip, word, visit or speaker.')
    if isinstance(corpus, Features):
        if per == "word":
            return word_table(corpus.corpus, corpus.method.encoder, corpus.method.language, compute)
        return beside(_own_columns(corpus.corpus, per), unit_measures(corpus, per, compute))

    clips = as_corpus(corpus)
    if per == "word":
        return word_table(clips, find_encoder(encoder), language, compute)
    own = _own_columns(clips, per)  # before the slow work, since it may refuse
    features = extract_features(clips, encoder=str(encoder), language=language, compute=compute)
    return beside(own, unit_measures(features, per, compute))


def _own_columns(corpus: Corpus, per: Unit) -> pd.DataFrame:
    """Where no speaker is named, each whole recording is a visit, known by its path."""
    clips = corpus.clips
    are_nameless_recordings = (clips.speaker == "").all() and clips.start.isna().all() and clips.end.isna().all()
    if per == "visit" and are_nameless_recordings:
        return unit_table(corpus, "clip")
    require_speakers(corpus, per)
    return unit_table(corpus, per)
