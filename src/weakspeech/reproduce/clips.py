"""A corpus as both experiments need it: usable clips, with classes, measures and who said them."""

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import STANDARD, Corpus
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.errors import InputError
from weakspeech.evaluation.splits import require_known_speakers
from weakspeech.features.duplicates import find_duplicates, tie
from weakspeech.features.extract import clip_jobs, measure_corpus
from weakspeech.features.record import Method
from weakspeech.features.workers import Compute
from weakspeech.pipeline.papers.class_weights import require_classes
from weakspeech.rules.combining import class_indices


def check_rated(corpus: Corpus, scale: Scale) -> None:
    """Refuse, before any slow work, a corpus on which there is nothing to test."""
    rated = corpus.clips.label.notna()
    if not rated.any():
        raise InputError(f"{corpus.name} has no ratings to test against. Fill in a label column, or give `ratings=`.")
    require_classes(corpus, scale, "Both papers' methods")
    require_known_speakers(corpus.select(rated.to_numpy()))


def measured_clips(corpus: Corpus, scale: Scale, compute: Compute, extra: Corpus | None = None) -> pd.DataFrame:
    """One row a usable clip of `corpus` or of the `extra` one, whose ratings are ignored.

    The columns are every measure, `job`, `audio` (a hash of the samples), `extra`, `speaker`, `unit` (what a rating
    covers), `label` (a class index, or -1) and `person`, which also joins look-alike ids and shared audio.
    """
    corpus = corpus.select(corpus.accepted)
    labels, own = class_indices(scale, scale.encode(corpus.clips.label)), len(corpus)
    if extra is not None:
        extra = extra.select(extra.accepted)
        both = pd.concat([corpus.clips[list(STANDARD)], extra.clips[list(STANDARD)]], ignore_index=True)
        corpus = Corpus(both, np.concatenate([corpus.files, extra.files]), STANDARD, corpus.rated_per)
    measures, rows = measure_corpus(corpus, Method(None, ""), compute), np.arange(len(corpus))
    if not measures.usable[:own][labels >= 0].any():
        raise InputError("None of the rated clips can be used. `weakspeech check` says why.")
    clips = measures.table.assign(
        job=pd.Series(clip_jobs(corpus), dtype=object),
        audio=measures.audio_ids,
        extra=rows >= own,
        speaker=corpus.clips.speaker,
        unit=corpus.units(corpus.rated_per),
        label=np.pad(labels, (0, len(corpus) - own), constant_values=-1),
        person=corpus.people(),
    )[measures.usable]
    people = clips.person.to_numpy()
    twins = find_duplicates(corpus.select(measures.usable), measures.take(measures.usable), people)
    return clips.assign(person=tie(people, twins["first"].to_numpy(), twins["second"].to_numpy()))
