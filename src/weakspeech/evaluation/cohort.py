"""The corpus under test: measured once, with its folds settled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.ratings.scale import Scale, find_scale
from weakspeech.corpus.wording import count, quoted
from weakspeech.errors import InputError
from weakspeech.evaluation import splits
from weakspeech.evaluation.scored import Scored, median_cut
from weakspeech.features.duplicates import find_duplicates, tie
from weakspeech.features.encoders.source import find_encoder
from weakspeech.features.extract import choose_method
from weakspeech.grouping import first_of, pool, renumber
from weakspeech.pipeline.study import Settings, Study

NEVER_HELD_OUT = -1


@dataclass(frozen=True, eq=False)
class Cohort:
    """Arrays have one row a usable clip, as `study` has. A separate test set follows the training clips."""

    whole: Corpus  # with the unusable clips
    study: Study
    settings: dict[str, Any]  # for every call of `train`
    trained_per: Unit
    speakers: np.ndarray  # those who share audio have one number
    folds: np.ndarray
    duplicates: pd.DataFrame
    group: str | None
    test_from: int = 0  # the row of `whole` at which a separate test set begins

    @property
    def clips(self) -> pd.DataFrame:
        return self.study.corpus.clips

    @cached_property
    def rated(self) -> np.ndarray:
        return ~np.isnan(self.study.labels)

    @cached_property
    def tested(self) -> np.ndarray:
        return self.rated & (self.folds != NEVER_HELD_OUT)

    @cached_property
    def scale(self) -> Scale:
        """What classes are judged on: numbers with no cuts are divided at their median."""
        if self.study.scale.classes:
            return self.study.scale
        ratings = self.study.labels[self.tested][first_of(self.units(self.whole.rated_per)[self.tested])]
        return find_scale(self.whole, cuts=[median_cut(ratings)])

    @cached_property
    def _units(self) -> dict[Unit, np.ndarray]:
        return {per: self.study.corpus.units(per) for per in ("clip", "visit", "speaker")}

    def units(self, per: Unit) -> np.ndarray:
        return self._units[per]

    def ratings(self, rows: np.ndarray, per: Unit) -> Scored:
        """The units that these rated clips make. One with several ratings takes their mean, or the commonest class."""
        rows, labels = np.flatnonzero(rows), self.study.labels
        units, rated_units = renumber(self.units(per)[rows]), self.units(self._rated_per(rows))[rows]
        own, once = rows[first_of(units)], first_of(units * len(labels) + rated_units)
        if self.scale.kind == "unordered":
            rating = pool(np.eye(len(self.scale.classes))[labels[rows][once].astype(int)], units[once]).argmax(1) * 1.0
        else:
            rating = pool(labels[rows][once], units[once])
        covered_by = rated_units[first_of(units)]
        scored = Scored.unanswered(self.scale, own, self.speakers[own], rating)
        return replace(scored, fold=self.folds[own], weight=1 / np.bincount(covered_by)[covered_by])

    def pooled(self, values: np.ndarray, rows: np.ndarray, per: Unit) -> np.ndarray:
        """The mean of each clip's `values` in the units of `ratings(rows, per)`, skipping NaN."""
        return pd.DataFrame(values[rows]).groupby(self.units(per)[rows]).mean().to_numpy()

    def _rated_per(self, rows: np.ndarray) -> Unit:
        return self.trained_per if self.folds[rows[0]] == NEVER_HELD_OUT else self.whole.rated_per


def gather(corpus: Corpus, test: Corpus | None, group: str | None, settings: dict[str, Any]) -> Cohort:
    """Refuse what cannot be tested, if possible before the slow measuring. Then measure, and settle the folds."""
    chosen = Settings(**settings)
    if test is not None and group:
        raise InputError("--test and --group both say who is held out. Give one of them.")
    whole = corpus if test is None else _with_test(corpus, test)
    splits.require_known_speakers(whole)
    group = splits.group_column(corpus, group) if group else None
    scale, people = find_scale(whole, chosen.classes, chosen.cuts), splits.spellings(whole.clips.speaker)
    if test is None:
        splits.require_ratings(corpus, scale.encode(corpus.clips.label), people, scale)
    elif (shared := np.isin(people[len(corpus) :], people[: len(corpus)])).any():
        raise InputError(
            f"{test.name} shares speakers with {corpus.name}: {quoted(test.clips.speaker[shared].unique())}. "
            "Take them out of one or, if they are different people, give them different names."
        )

    language = choose_method(corpus, find_encoder(chosen.encoder), chosen.language, chosen.compute).language
    settings = {**settings, "language": language or None, "memo": None}
    study = Study(whole, Settings(**settings))
    people, usable = people[study.usable], study.corpus
    duplicates = find_duplicates(usable, study.measures, people)
    speakers = tie(people, duplicates["first"].to_numpy(), duplicates["second"].to_numpy())
    if test is None:
        splits.require_ratings(usable, study.labels, speakers, scale, " with usable audio of their own")
        folds = _folds(study, speakers, group)
    else:
        folds = np.where(np.flatnonzero(study.usable) < len(corpus), NEVER_HELD_OUT, 0)
        _require_apart(study, folds, duplicates, test.name)
    start = 0 if test is None else len(corpus)
    return Cohort(whole, study, settings, corpus.rated_per, speakers, folds, duplicates, group, start)


def _folds(study: Study, speakers: np.ndarray, group: str | None) -> np.ndarray:
    groups, labels = speakers, study.labels
    if group:
        sites = splits.spellings(study.corpus.text(group))
        groups = tie(speakers, first_of(sites)[sites], np.arange(len(sites)))
    folds = splits.deal(groups, labels, study.scale, study.settings.seed)
    if group and (unrated := ~np.isin(groups, groups[~np.isnan(labels)])).any():
        folds[unrated] = folds.max() + 1  # so that no rated group is tested without a large unrated one's help
    splits.require_variety(study.corpus, labels, folds, group or "speaker")
    return folds


def _with_test(corpus: Corpus, test: Corpus) -> Corpus:
    """One corpus of both, which is rated as the test set is."""
    for part, option in ((corpus, "--ratings"), (test, "--test-ratings")):
        if part.clips.label.nunique() < 2:
            raise InputError(f"{part.name} needs at least 2 different ratings. Fill in its labels, or give {option}.")
    if len({isinstance(part.clips.label.dropna().iloc[0], str) for part in (corpus, test)}) > 1:
        raise InputError(
            f"One of {corpus.name} and {test.name} is rated in numbers, and one in classes. Use one scale."
        )
    clips = pd.concat([corpus.clips, test.clips], ignore_index=True)
    ratings = None if test.ratings is None else test.ratings.assign(clip=test.ratings["clip"] + len(corpus))
    return replace(
        test,
        clips=clips.fillna(dict.fromkeys([*corpus.metadata, *test.metadata], "")),
        files=np.concatenate([corpus.files, test.files]),
        name=corpus.name,
        sources=(*corpus.sources, *test.sources),
        ratings=ratings,
        rejected=~np.concatenate([corpus.accepted, test.accepted]),
        origins=np.concatenate([part.clips.path if part.origins is None else part.origins for part in (corpus, test)]),
    )


def _require_apart(study: Study, folds: np.ndarray, duplicates: pd.DataFrame, name: str) -> None:
    across = duplicates[folds[duplicates["first"]] != folds[duplicates["second"]]]
    if len(across):
        first, second, kind = across.iloc[0]
        raise InputError(
            f"{name} shares audio with the training set, in {count(len(across), 'clip')}: {study.corpus.where(second)} "
            f"and {study.corpus.where(first)} ({kind}). Take those speakers out of one of them."
        )
    if pd.Series(study.labels[folds == 0]).nunique() < 2:
        raise InputError(f"{name}: the usable clips do not have two different ratings. `weakspeech check` says why.")
