"""`explain`: all that the scores page shows, as tables."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.read import as_corpus
from weakspeech.corpus.visits import with_dated_visits, with_visits
from weakspeech.devices import LOCAL, Compute
from weakspeech.features.features import Features
from weakspeech.features.screening import not_a_voice
from weakspeech.files import StrPath
from weakspeech.pipeline.model import Model
from weakspeech.pipeline.scoring import Scoring
from weakspeech.report.page import write_text
from weakspeech.report.scores.page import render_scores
from weakspeech.report.scores.patients import describe_patients
from weakspeech.report.scores.study import Study, speaker_groups, study_of
from weakspeech.suffixes import PAGE, check_suffix


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    model: Model
    scoring: Scoring
    features: Features  # of every stretch of a voice, also those of a task that the model cannot score
    groups: pd.Series | None  # each speaker's group, under the column's name
    compute: Compute

    @cached_property
    def _study(self) -> Study:
        return study_of(self.scoring, self.groups)

    @property
    def visits(self) -> pd.DataFrame:
        """As `Model.predict` gives them by visit."""
        return self.scoring.table("visit")

    @property
    def mean_change(self) -> pd.DataFrame:
        """One row for each dimension, group and visit. docs/change.md describes the columns."""
        return self._study.table.copy()

    def save(self, path: StrPath) -> None:
        """Write one HTML file, which holds no audio and needs no network."""
        check_suffix(path, PAGE)
        patients = describe_patients(self.scoring, self.features, self._study, self.compute)
        write_text(path, render_scores(self.model, patients, self._study), self.features.corpus.inputs)

    def save_figure(self, path: StrPath, dimension: str | None = None) -> None:
        """Write the trajectories of one dimension, or of all, as SVG, PNG or PDF."""
        from weakspeech.report.scores.trajectories import save_figure  # loads matplotlib

        save_figure(path, self._study, dimension, self.features.corpus.inputs)


def explain(
    model: Model,
    corpus: Any,
    *,
    visits: Sequence[str] | None = None,
    group: str | None = None,
    compute: Compute = LOCAL,
) -> Explanation:
    """Each patient's scores and measures by visit, who changed beyond chance, and the mean change.

    `corpus` may also be its `Features`. `visits` lists the visits, earliest first, where neither their names nor their
    dates settle the order. `group` names a column that divides the speakers, such as a trial's arm. A recording with
    no speaker is shown by itself, under its file's name.
    """
    data = corpus if isinstance(corpus, Features) else as_corpus(corpus)
    given = data.corpus if isinstance(data, Features) else data
    named = _with_every_speaker_named(with_visits(with_dated_visits(given), visits))
    groups = None if group is None else speaker_groups(named, group)
    features = replace(model.extract_features(data, compute=compute), corpus=named)
    voices = features.without(not_a_voice(features.measures.table))
    return Explanation(model, model.score(features, compute=compute), voices, groups, compute)


def _with_every_speaker_named(corpus: Corpus) -> Corpus:
    """A recording with no speaker takes its file's name, or its whole path where two files have one name."""
    clips = corpus.clips
    names = clips.path.map(os.path.basename)
    recordings = names if names.nunique() == clips.path.nunique() else clips.path
    channels = clips.channel.map(lambda channel: "" if np.isnan(channel) else f", channel {channel:g}").astype(str)
    speakers = clips.speaker.where(clips.speaker != "", recordings + channels)
    given = corpus.given if "speaker" in corpus.given else ("speaker", *corpus.given)
    return replace(corpus, clips=clips.assign(speaker=speakers), given=given)
