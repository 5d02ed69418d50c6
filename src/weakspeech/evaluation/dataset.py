"""The data under test: measured once, with its folds settled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from weakspeech.corpus.corpus import UNITS, Corpus, Unit
from weakspeech.corpus.joining import join
from weakspeech.corpus.ratings.scale import find_scale
from weakspeech.corpus.wording import count, quoted
from weakspeech.errors import InputError
from weakspeech.evaluation import splits
from weakspeech.features.duplicates import find_duplicates, tie
from weakspeech.features.features import Features, measure_stretches
from weakspeech.features.stretches import find_stretches
from weakspeech.grouping import first_of
from weakspeech.pipeline.config import Config
from weakspeech.pipeline.papers.fit import classifier_config
from weakspeech.pipeline.ratings import rated_dimensions
from weakspeech.pipeline.train import check_trainable
from weakspeech.pipeline.training_set import corpus_of, features_of

NEVER_HELD_OUT = -1  # the fold of the training clips, where there is a separate test set


@dataclass(frozen=True, eq=False)
class Dataset:
    """Arrays have one row a clip, usable or not. A separate test set follows the training clips."""

    features: Features
    config: Config
    dimensions: list[str]  # those that are tested
    trained_per: Unit  # what one training rating covers; `corpus.rated_per` is that of the tested ones
    people: np.ndarray  # those whose ids look alike, or who share audio, have one number
    folds: np.ndarray
    duplicates: pd.DataFrame  # first, second, kind
    group: str | None

    @property
    def corpus(self) -> Corpus:
        return self.features.corpus

    @property
    def has_test_set(self) -> bool:
        return bool((self.folds == NEVER_HELD_OUT).any())

    @property
    def is_ever_held_out(self) -> np.ndarray:
        return np.asarray(self.folds != NEVER_HELD_OUT)

    @property
    def is_ever_trained_on(self) -> np.ndarray:
        return ~self.is_ever_held_out if self.has_test_set else self.is_ever_held_out

    @cached_property
    def rated(self) -> np.ndarray:
        """Whether each clip is usable, and rated on any dimension."""
        return self.corpus.rated & self.features.usable

    @property
    def unrated_training_clips(self) -> int:
        return int((self.is_ever_trained_on & self.features.usable & ~self.rated).sum())

    @cached_property
    def units(self) -> dict[Unit, np.ndarray]:
        return {per: self.corpus.units(per) for per in UNITS}

    @cached_property
    def levels(self) -> list[Unit]:
        """The units by which figures are given. Visits are left out where they are only the speakers again."""
        has_visits = self.units["visit"].max() > self.units["speaker"].max()
        return [per for per in UNITS if per != "visit" or has_visits or per == self.corpus.rated_per]

    def unit_means(self, values: np.ndarray, per: Unit) -> np.ndarray:
        """From one row a stretch to one for each of `units[per]`, skipping NaN."""
        units, stretches = self.units[per][self.features.clip], np.arange(len(values))
        shape = self.units[per].max() + 1, len(values)
        membership = csr_array((np.ones(len(values), values.dtype), (units, stretches)), shape)
        is_known = np.isfinite(values)
        with np.errstate(invalid="ignore"):
            if is_known.all():
                return membership @ values / membership.sum(axis=1)[:, None]
            return membership @ np.where(is_known, values, 0) / (membership @ is_known)


def build_dataset(data: Any, test: Any, group: str | None, config: Config) -> Dataset:
    """Refuse what cannot be tested, if possible before the slow measuring. Then measure, and settle the folds."""
    if test is not None and group:
        raise InputError("`test=` and `group=` both say who is held out. Give one of them.")
    corpus = corpus_of(data, config)
    splits.require_known_speakers(corpus)
    if test is not None:
        return _with_test_set(data, corpus, corpus_of(test, config), config)

    group = splits.group_column(corpus, group) if group else None
    dimensions = rated_dimensions(corpus) or [corpus.dimensions[0]]
    everything = np.ones(len(corpus), bool)
    for name in dimensions:
        splits.require_ratings(_dimension(corpus, name), everything, corpus.people(), config)

    features, config = _measure(data, corpus, config)
    people, duplicates = _people(features)
    for name in dimensions:
        splits.require_ratings(_dimension(corpus, name), features.usable, people, config, measured=True)
    folds = _folds(features, dimensions, people, group, config)
    return Dataset(features, config, dimensions, corpus.rated_per, people, folds, duplicates, group)


def _measure(data: Any, corpus: Corpus, config: Config) -> tuple[Features, Config]:
    """The features as `train` would take them, and the configuration that it would settle on."""
    check_trainable(corpus, config)
    if config.model != "default" and not isinstance(data, Features):
        config = classifier_config(corpus, config)
    return features_of(data, corpus, config), config


def _dimension(corpus: Corpus, name: str) -> Corpus:
    """One dimension, which messages name where there are several."""
    own = corpus.dimension(name)
    return replace(own, name=f"{corpus.name} ({name})") if len(corpus.dimensions) > 1 else own


def _people(features: Features) -> tuple[np.ndarray, pd.DataFrame]:
    """Each clip's person, and the pairs of clips that share audio."""
    people = features.corpus.people()
    pairs = find_duplicates(features.stretches, features.measures, people[features.clip])
    pairs = pairs.assign(first=features.clip[pairs["first"]], second=features.clip[pairs["second"]])
    pairs = pairs[pairs["first"] != pairs["second"]].drop_duplicates(["first", "second"], ignore_index=True)
    return tie(people, pairs["first"].to_numpy(), pairs["second"].to_numpy()), pairs


def _folds(features: Features, names: list[str], people: np.ndarray, group: str | None, config: Config) -> np.ndarray:
    """Stratified on the dimension that has the most rated speakers."""
    groups = people
    if group:
        sites = splits.spellings(features.corpus.text(group))
        first_clip_of_site = first_of(sites)[sites]
        groups = tie(people, first_clip_of_site, np.arange(len(sites)))

    corpora = [_dimension(features.corpus, name) for name in names]
    scales = [find_scale(own, config.classes, config.cuts) for own in corpora]
    labels = [scale.encode(own.clips.label.where(features.usable)) for own, scale in zip(corpora, scales, strict=True)]
    fullest = np.argmax([len(np.unique(groups[~np.isnan(own)])) for own in labels])
    folds = splits.assign_folds(groups, labels[fullest], scales[fullest], config.seed)
    if group:
        is_unrated_group = ~np.isin(groups, groups[features.corpus.rated & features.usable])
        folds[is_unrated_group] = folds.max() + 1  # so that no rated group is tested without a large unrated one's help
    for own, own_labels in zip(corpora, labels, strict=True):
        splits.require_variety(own, own_labels, folds, group or "speaker")
    return folds


def _with_test_set(data: Any, corpus: Corpus, test: Corpus, config: Config) -> Dataset:
    splits.require_known_speakers(test)
    for part, option in ((corpus, "`ratings=`"), (test, "its rating sheet (`test_ratings=`)")):
        if part.labels.nunique().max() < 2:
            raise InputError(f"{part.name} needs at least 2 different ratings. Fill in its labels, or give {option}.")
    whole = replace(join(corpus, test), rated_per=test.rated_per)
    is_test = np.arange(len(whole)) >= len(corpus)
    people = whole.people()
    is_shared = np.isin(people[is_test], people[~is_test])
    if is_shared.any():
        raise InputError(
            f"{test.name} shares speakers with {corpus.name}: {quoted(test.clips.speaker[is_shared].unique())}. "
            "Take them out of one or, if they are different people, give them names that do not look alike."
        )

    training, config = _measure(data, corpus, config)
    if training.own is not None:
        raise InputError("`test=` cannot take features of your own. Put both sets in one corpus, and use `group=`.")
    # The test set is measured in the training set's language, as `predict` would measure it.
    measured = measure_stretches(whole, find_stretches(whole, config.compute), training.method, config.compute)
    features = features_of(measured, whole, config)
    people, duplicates = _people(features)
    _require_no_shared_audio(whole, is_test, duplicates, test.name)

    labels = whole.labels
    varies_in_training = labels[~is_test & features.usable].nunique() > 1
    varies_in_test = labels[is_test & features.usable].nunique() > 1
    dimensions = list(labels.columns[varies_in_training & varies_in_test])
    if not dimensions:
        name = test.name if varies_in_training.any() else corpus.name
        raise InputError(f"{name}: the usable clips do not have two different ratings. `weakspeech check` says why.")
    folds = np.where(is_test, 0, NEVER_HELD_OUT)
    return Dataset(features, config, dimensions, corpus.rated_per, people, folds, duplicates, None)


def _require_no_shared_audio(whole: Corpus, is_test: np.ndarray, duplicates: pd.DataFrame, test_name: str) -> None:
    across = duplicates[is_test[duplicates["first"]] != is_test[duplicates["second"]]]
    if len(across):
        first, second, kind = across.iloc[0]
        raise InputError(
            f"{test_name} shares audio with the training set, in {count(len(across), 'clip')}: {whole.where(second)} "
            f"and {whole.where(first)} ({kind}). Take those speakers out of one of them."
        )
