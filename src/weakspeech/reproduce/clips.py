"""A corpus as both experiments need it: usable clips, with their classes, measures and speakers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.dimension import Dimension
from weakspeech.corpus.joining import join
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.wording import count, quoted
from weakspeech.devices import Compute
from weakspeech.errors import InputError
from weakspeech.evaluation.splits import require_known_speakers
from weakspeech.features.extract import clip_jobs
from weakspeech.pipeline.config import Config
from weakspeech.pipeline.papers.class_weights import require_classes
from weakspeech.pipeline.training_set import distinct_people, features_of
from weakspeech.rules.combining import class_indices

UNRATED = -1  # in place of a class index, as `class_indices` gives it


def require_one_rated_dimension(corpus: Corpus) -> None:
    if not corpus.rated.any():
        raise InputError(f"{corpus.name} has no ratings to test against. Fill in a label column, or give `ratings=`.")
    if len(corpus.dimensions) > 1:
        raise InputError(
            f"Both papers' methods learn one dimension, and {corpus.name} has {quoted(corpus.dimensions)}. "
            f'Choose one, as in `dimensions=["{corpus.dimensions[0]}"]`.'
        )


def require_classes_and_speakers(corpus: Corpus, scale: Scale) -> None:
    require_classes(corpus, scale, "Both papers' methods")
    require_known_speakers(corpus.select(corpus.rated))


def measured_clips(corpus: Corpus, scale: Scale, compute: Compute, weak: Corpus | None = None) -> pd.DataFrame:
    """One row for each stretch that training may learn from, in `corpus` and in `weak`, whose ratings are ignored.

    The experiments take each stretch for a clip. Beside every measure, the columns are:

    job: where to read the audio. audio: a hash of its samples. row: the row of the input that it comes from.
    from_weak: whether that row is of `weak`. label: a class index, or `UNRATED`. unit: what one rating covers.
    speaker: the id. person: a number that look-alike ids, and speakers who share any audio, have in common.
    """
    own_rows = len(corpus)
    if weak is not None:
        no_ratings = Dimension(corpus.label_name, np.full(len(weak), np.nan))
        corpus = join(corpus, weak.with_dimensions([no_ratings]))
    features = features_of(corpus, corpus, Config(encoder="none", compute=compute))
    labels = class_indices(scale, scale.encode(corpus.clips.label))[features.clip]
    if (labels == UNRATED).all():
        raise InputError("None of the rated clips can be used. `weakspeech check` says why.")
    return features.measures.table.assign(
        job=pd.Series(clip_jobs(features.stretches), dtype=object),
        audio=features.measures.audio_ids,
        row=features.clip,
        from_weak=features.clip >= own_rows,
        label=labels,
        unit=features.units(corpus.rated_per),
        speaker=features.stretches.clips.speaker,
        person=distinct_people(features),
    )


def stretch_notes(clips: pd.DataFrame) -> Iterator[str]:
    """Say why there are more clips than the input has rows, if there are."""
    split_rows = clips.row[clips.row.duplicated()]
    if len(split_rows):
        yield (
            f"Each of the patient's stretches in {count(split_rows.nunique(), 'whole recording')} counts as a clip. "
            "Other voices are left out."
        )
