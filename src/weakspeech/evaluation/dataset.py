"""The data under test: measured once, with its folds settled."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from weakspeech.corpus.corpus import UNITS, Corpus, Unit
from weakspeech.corpus.joining import join
from weakspeech.corpus.ratings.scale import Scale, find_scale
from weakspeech.corpus.visits import VisitOrder, order_visits
from weakspeech.corpus.wording import count, quoted
from weakspeech.errors import InputError
from weakspeech.evaluation import splits
from weakspeech.features.duplicates import find_duplicates, tie
from weakspeech.features.features import Features, measure_stretches
from weakspeech.features.stretches import find_stretches, is_other_voice
from weakspeech.grouping import first_of
from weakspeech.pipeline.config import Config
from weakspeech.pipeline.papers.fit import classifier_config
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
    untested: dict[str, str]  # why each other dimension was left out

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

    @cached_property
    def is_unusable(self) -> np.ndarray:
        """The clips that should have been scored and could not be. A row marked as another voice is not one."""
        return ~self.features.usable & ~is_other_voice(self.corpus)

    @property
    def unrated_training_clips(self) -> int:
        return int((self.is_ever_trained_on & self.features.usable & ~self.rated).sum())

    @cached_property
    def units(self) -> dict[Unit, np.ndarray]:
        return {per: self.corpus.units(per) for per in UNITS}

    @cached_property
    def visit_order(self) -> VisitOrder:
        return order_visits(self.corpus)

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
    everything = np.ones(len(corpus), bool)
    testable, untested = _testable(corpus, lambda own: splits.require_ratings(own, everything, own.people(), config))

    features, config = _measure(data, testable, config)
    people, duplicates = _people(features)
    usable = features.usable
    testable, too_few = _testable(
        testable, lambda own: splits.require_ratings(own, usable, people, config, measured=True)
    )
    folds = _folds(testable, usable, people, group, config)

    def require_variety(own: Corpus) -> None:
        splits.require_variety(own, _encode(own, usable, config)[1], folds, group or "speaker")

    testable, too_alike = _testable(testable, require_variety)
    features, untested = replace(features, corpus=testable), untested | too_few | too_alike
    return Dataset(
        features, config, list(testable.dimensions), corpus.rated_per, people, folds, duplicates, group, untested
    )


def _testable(corpus: Corpus, require: Callable[[Corpus], None]) -> tuple[Corpus, dict[str, str]]:
    """The corpus with only the dimensions that meet `require`, and why each other one does not.

    A form often has one dimension on which nearly everyone gets 0, which should not stop the rest being tested.
    """
    refusals: dict[str, InputError] = {}
    for name in corpus.dimensions:
        try:
            require(corpus.dimension(name))
        except InputError as refusal:
            refusals[name] = refusal
    if len(refusals) == len(corpus.dimensions):
        raise refusals[corpus.dimensions[0]]
    kept = [dimension for dimension in corpus.all_dimensions if dimension.name not in refusals]
    return corpus.with_dimensions(kept), {name: str(refusal) for name, refusal in refusals.items()}


def _measure(data: Any, corpus: Corpus, config: Config) -> tuple[Features, Config]:
    """The features as `train` would take them, and the configuration that it would settle on."""
    check_trainable(corpus, config)
    if config.model != "default" and not isinstance(data, Features):
        config = classifier_config(corpus, config)
    return features_of(data, corpus, config), config


def _encode(corpus: Corpus, usable: np.ndarray, config: Config) -> tuple[Scale, np.ndarray]:
    scale = find_scale(corpus, config.classes, config.cuts)
    return scale, scale.encode(corpus.clips.label.where(usable))


def _people(features: Features) -> tuple[np.ndarray, pd.DataFrame]:
    """Each clip's person, and the pairs of clips that share audio."""
    people = features.corpus.people()
    pairs = find_duplicates(features.stretches, features.measures, people[features.clip])
    pairs = pairs.assign(first=features.clip[pairs["first"]], second=features.clip[pairs["second"]])
    pairs = pairs[pairs["first"] != pairs["second"]].drop_duplicates(["first", "second"], ignore_index=True)
    return tie(people, pairs["first"].to_numpy(), pairs["second"].to_numpy()), pairs


def _folds(corpus: Corpus, usable: np.ndarray, people: np.ndarray, group: str | None, config: Config) -> np.ndarray:
    """Stratified on the dimension that has the most rated speakers."""
    groups = people
    if group:
        sites = splits.spellings(corpus.text(group))
        first_clip_of_site = first_of(sites)[sites]
        groups = tie(people, first_clip_of_site, np.arange(len(sites)))

    rated_groups = corpus.labels[usable].groupby(groups[usable]).first().count()
    scale, labels = _encode(corpus.dimension(rated_groups.idxmax()), usable, config)
    folds = splits.assign_folds(groups, labels, scale, config.seed)
    if group:
        is_unrated_group = ~np.isin(groups, groups[corpus.rated & usable])
        folds[is_unrated_group] = folds.max() + 1  # so that no rated group is tested without a large unrated one's help
    return folds


def _with_test_set(data: Any, corpus: Corpus, test: Corpus, config: Config) -> Dataset:
    splits.require_known_speakers(test)
    for part in (corpus, test):
        if part.labels.nunique().max() < 2:
            raise InputError(
                f"{part.name} needs at least 2 different ratings. Fill in its labels, or give its rating sheet."
            )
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
    untested = {name: "Both sets need two different ratings of it." for name in labels if name not in dimensions}
    folds = np.where(is_test, 0, NEVER_HELD_OUT)
    return Dataset(features, config, dimensions, corpus.rated_per, people, folds, duplicates, None, untested)


def _require_no_shared_audio(whole: Corpus, is_test: np.ndarray, duplicates: pd.DataFrame, test_name: str) -> None:
    across = duplicates[is_test[duplicates["first"]] != is_test[duplicates["second"]]]
    if len(across):
        first, second, kind = across.iloc[0]
        raise InputError(
            f"{test_name} shares audio with the training set, in {count(len(across), 'clip')}: {whole.where(second)} "
            f"and {whole.where(first)} ({kind}). Take those speakers out of one of them."
        )
