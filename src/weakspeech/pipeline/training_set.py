"""All the work of training that reads no rating. Fits on the same clips can share it."""

import logging
import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from weakspeech import defaults
from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.read import as_corpus
from weakspeech.corpus.wording import count
from weakspeech.errors import InputError
from weakspeech.features.duplicates import find_duplicates, tie
from weakspeech.features.encoders.source import EncoderId
from weakspeech.features.extract import UNUSABLE_SHOWN
from weakspeech.features.features import Features, extract_features
from weakspeech.features.screening import not_a_voice
from weakspeech.grouping import renumber
from weakspeech.pipeline.card import Cohort
from weakspeech.pipeline.cohort import describe_cohort, heard_kinds
from weakspeech.pipeline.config import Config
from weakspeech.pipeline.default.design import Design, build_design, with_weak_labels
from weakspeech.pipeline.default.space import fit_space
from weakspeech.pipeline.model import Model
from weakspeech.pipeline.ratings import voting_scale
from weakspeech.rules.rule import Evidence
from weakspeech.rules.votes import RatingState, VoteMatrix, cast_votes, voting_rules
from weakspeech.rules.weak_labels import WeakLabel, weak_labels

# Telling a re-encoded copy from a like voice takes decoding both. Copies are the closest pairs, so these few find them.
MOST_COMPARED = 500
REJECTED = "marked unusable by a rater"

log = logging.getLogger("weakspeech")


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Its arrays have one row a stretch of `features`."""

    features: Features
    units: np.ndarray  # what one rating covers, numbered from 0
    votes: VoteMatrix
    weak: list[WeakLabel]
    cohort: Cohort
    design: Design | None  # of the default model; the papers' models need none


def corpus_of(data: Any, config: Config) -> Corpus:
    """The clips and ratings of whatever was given as data, with no slow work done."""
    corpus = data.corpus if isinstance(data, Features) else as_corpus(data)
    return corpus if config.scale is None else corpus.with_scale(config.scale)


def features_of(data: Any, corpus: Corpus, config: Config) -> Features:
    """The features that may be learned from. `corpus` is what `corpus_of` gave."""
    if isinstance(data, Features):
        _check_same_method(data.method.encoder.id if data.method.encoder else None, data.method.language, config)
        if config.from_model:
            config.from_model.extract_features(data)  # refuses features that it cannot read
        features = replace(data, corpus=corpus)
    elif config.from_model:
        features = _as_model_takes_them(config.from_model, corpus, config)
    else:
        features = extract_features(corpus, encoder=config.encoder, language=config.language, compute=config.compute)
    features = _only_voices(features.without(np.where(corpus.accepted[features.clip], "", REJECTED)))
    features = _without_stray_kinds(features, config)
    if len(features.clip) < 2:
        raise InputError(
            f"{corpus.name} has {count(features.usable.sum(), 'usable clip')}, and learning needs 2 or more. "
            "`weakspeech check` lists any unusable ones."
        )
    return features


def _only_voices(features: Features) -> Features:
    """Noise and tones can be measured, so nothing has named them yet."""
    voices = features.without(not_a_voice(features.measures.table))
    if len(lost := np.flatnonzero(features.usable & ~voices.usable)):
        lines = [f"  {features.corpus.clips.path.iloc[clip]}: {voices.notes[clip]}" for clip in lost[:UNUSABLE_SHOWN]]
        more = [f"  and {len(lost) - len(lines):,} more"] * (len(lost) > len(lines))
        log.warning("\n".join([f"Left out {count(len(lost), 'clip')} with no voice:", *lines, *more]))
    return voices


def prepare(
    features: Features, config: Config, *, to_rate_per: Unit | None = None, people: np.ndarray | None = None
) -> TrainingSet:
    """Of the corpus's ratings it reads only whether there are any, what they cover and their classes' names.

    to_rate_per: prepare for ratings of these units, which are still to come.
    people: each stretch's `distinct_people`, where the caller has already found them.
    """
    corpus = features.corpus
    is_rated = bool(corpus.rated.any() or to_rate_per)
    units = renumber(features.units(to_rate_per or (corpus.rated_per if is_rated else "clip")))
    votes = votes_on(features, config, is_rated=is_rated)
    weak = weak_labels(votes, features.tasks, is_rated=is_rated)
    design = None
    if config.model == "default":
        space = fit_space(features, config.priors, config.compute)
        people = distinct_people(features) if people is None else renumber(people)
        design = build_design(space, features, units, people, weak, config)
    return TrainingSet(features, units, votes, weak, describe_cohort(features, config.priors), design)


def votes_on(features: Features, config: Config, *, is_rated: bool) -> VoteMatrix:
    """`is_rated` is also true where the ratings are still to come."""
    measures, language = features.measures, features.method.language
    visits = features.units("visit")
    evidence = Evidence(features.stretches, measures.table, language, measures.embedding, visits, config.compute)
    corpus = features.corpus
    scale = voting_scale(corpus, config)
    ratings: RatingState = "given" if corpus.rated.any() else "to come" if is_rated else "none"
    rules = voting_rules(config.rules_in_use, ratings, len(corpus.dimensions), config.target)
    return cast_votes(rules, evidence, scale, ratings, has_target=config.target is not None)


def with_votes(training: TrainingSet, votes: VoteMatrix, config: Config) -> TrainingSet:
    """The same rated clips with other votes, such as none or shuffled ones."""
    weak = weak_labels(votes, training.features.tasks, is_rated=True)
    design = training.design and with_weak_labels(training.design, weak, training.features, config)
    return replace(training, votes=votes, weak=weak, design=design)


def distinct_people(features: Features) -> np.ndarray:
    """A number for each stretch, which is shared by all whose ids look alike or who share any audio."""
    people = renumber(features.corpus.people()[features.clip])
    duplicates = find_duplicates(features.stretches, features.measures, people, most_compared=MOST_COMPARED)
    return tie(people, duplicates["first"].to_numpy(), duplicates["second"].to_numpy())


def _without_stray_kinds(features: Features, config: Config) -> Features:
    """Where only a few whole visits hold some kind of task, those stretches would be noise in their visits' means."""
    is_part = np.bincount(features.clip)[features.clip] > 1
    if not is_part.any():
        return features
    is_stray = is_part & ~np.isin(features.kinds, heard_kinds(features, config.priors))
    return features.without(np.where(is_stray, "a task that too few speakers did", ""))


def _as_model_takes_them(model: Model, corpus: Corpus, config: Config) -> Features:
    """With its encoder, and in its language unless another is given."""
    language = (config.language or model.card.language).strip().lower()
    _check_same_method(model.card.encoder, language, config)
    return replace(model, card=replace(model.card, language=language)).extract_features(corpus, compute=config.compute)


def _check_same_method(encoder: EncoderId | None, language: str, config: Config) -> None:
    """Features, or a model to adapt, have settled the encoder and the language. An option must not say otherwise."""
    name = encoder.name if encoder else "none"
    is_same_encoder = config.encoder in (defaults.ENCODER, name) or bool(encoder and os.path.isdir(config.encoder))
    if not is_same_encoder or (config.language or language).strip().lower() != language:
        raise InputError(
            f'The features or the model that you gave use the encoder "{name}" and the language "{language}". '
            "Leave `encoder=` and `language=` out."
        )
