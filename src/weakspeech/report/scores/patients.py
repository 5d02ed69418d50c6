"""Each patient's visits in time order, with all that their page shows."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.corpus.visits.dates import is_date
from weakspeech.devices import Compute
from weakspeech.features.features import Features
from weakspeech.features.unit_measures import unit_measures
from weakspeech.grouping import first_of
from weakspeech.pipeline import change
from weakspeech.pipeline.card import DOES_NOT_KNOW, UNVALIDATED
from weakspeech.pipeline.scoring import UNFAMILIAR, Scoring
from weakspeech.pipeline.screening import is_another_language
from weakspeech.report.scores.measures import MEASURES, MeasureRow, Word, least_clear_words, measure_rows
from weakspeech.report.scores.scales import ShownScale
from weakspeech.report.scores.study import Study
from weakspeech.report.scores.verdicts import Verdict, judge

MOST_LATER_MEASURED = 5  # visits whose measures fit on paper beside the first visit's
RECORDED = {"vowel_s": "held vowels", "speech_s": "speech", "repetition_s": "repeated syllables"}
# The page says these once, and not beside each visit.
OF_THE_MODEL = {DOES_NOT_KNOW, UNVALIDATED, change.NO_THRESHOLD, change.SAME_DAY_ONLY}


@dataclass(frozen=True, eq=False)
class Visit:
    name: str
    date: str
    doubt: str  # why its place in time is not known, or ""
    recorded: str  # how much there was of each task
    notes: list[str]
    is_doubtful: bool  # whether its audio is a reason not to rely on its scores
    words: list[Word] | None  # the least clear; None where no word was scored


@dataclass(frozen=True)
class Score:
    """Of one visit, on one dimension. NaN where there is none."""

    visit: Visit
    value: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    reliability: float = math.nan
    change: float = math.nan
    detectable: float = math.nan
    verdict: Verdict = Verdict.NOT_JUDGED
    prediction: str = ""
    probability: float = math.nan  # of the predicted class

    @property
    def is_given(self) -> bool:
        return not math.isnan(self.value)

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.lower)

    @property
    def has_change(self) -> bool:
        return not math.isnan(self.change)


@dataclass(frozen=True)
class Course:
    """A patient's scores on one dimension."""

    scale: ShownScale
    scores: list[Score]

    @cached_property
    def placed(self) -> list[Score]:
        """Those whose place in time is known."""
        return [score for score in self.scores if not score.visit.doubt]

    @cached_property
    def latest(self) -> Score:
        """The latest that can be judged against the first, or else the latest that there is."""
        judged = [score for score in self.placed if score.verdict != Verdict.NOT_JUDGED]
        given = [score for score in self.placed if score.is_given or score.prediction]
        return (judged or given or [Score(self.scores[-1].visit)])[-1]


@dataclass(frozen=True)
class Patient:
    name: str
    group: str
    visits: list[Visit]
    courses: list[Course]
    measured: list[Visit]  # the visits that `measures` has a value for
    measures: dict[str, list[MeasureRow]]

    @cached_property
    def results(self) -> list[Verdict]:
        """Each verdict beyond chance or, with none, the one that stands for the rest."""
        latest = {course.latest.verdict for course in self.courses}
        found = [verdict for verdict in Verdict if verdict in latest]
        return [verdict for verdict in found if verdict.is_beyond_chance] or found[:1]

    @property
    def is_doubtful(self) -> bool:
        """Whether a score that is shown or compared in the list of patients is in doubt."""
        return self.visits[0].is_doubtful or any(course.latest.visit.is_doubtful for course in self.courses)


def describe_patients(scoring: Scoring, features: Features, study: Study, compute: Compute) -> list[Patient]:
    columns = [*(measure.column for measure in MEASURES), *RECORDED]
    measures = unit_measures(features, "visit", compute).reindex(columns=columns).to_dict("records")
    visits = _describe_visits(scoring, study, measures, least_clear_words(features))
    scores = [
        [score_of(visit, row, scale) for visit, row in zip(visits, estimates.to_dict("records"), strict=True)]
        for scale, estimates in zip(study.scales, study.estimates, strict=True)
    ]
    names = features.corpus.clips.speaker.to_numpy()[first_of(features.corpus.units("speaker"))]

    patients = []
    in_time_order = study.order.in_time_order
    for speaker, own in pd.Series(in_time_order).groupby(study.order.speaker[in_time_order]):
        rows = own.tolist()
        first, *later = rows
        measured = [first, *later[-MOST_LATER_MEASURED:]]
        patient = Patient(
            name=names[speaker],
            group="" if study.groups is None else study.groups[speaker],
            visits=[visits[row] for row in rows],
            courses=[
                Course(scale, [each[row] for row in rows]) for scale, each in zip(study.scales, scores, strict=True)
            ],
            measured=[visits[row] for row in measured],
            measures=measure_rows([measures[row] for row in measured], scoring.card),
        )
        patients.append(patient)
    return patients


def _describe_visits(
    scoring: Scoring, study: Study, measures: list[dict[str, float]], words: dict[int, list[Word]]
) -> list[Visit]:
    order = study.order
    doubted = np.bincount(scoring.features.units("visit"), scoring.doubts != "", len(order.name)) > 0
    doubted |= is_another_language(scoring.features, scoring.features.corpus.units("visit"))
    visits = []
    for row, notes in enumerate(zip(*(estimates.note for estimates in study.estimates), strict=True)):
        parts = dict.fromkeys(part for note in notes for part in note.split("; ") if part)
        own_notes = [part for part in parts if part not in OF_THE_MODEL and change.HOW_TO_ORDER not in part]
        seconds = {task: measures[row][column] for column, task in RECORDED.items()}
        visit = Visit(
            name=order.name[row],
            date="" if is_date(order.name[row]) else order.date[row],
            doubt=order.doubt[row],
            recorded=", ".join(f"{length:.1f} s of {task}" for task, length in seconds.items() if length > 0),
            notes=own_notes,
            is_doubtful=bool(doubted[row]) or UNFAMILIAR in parts,
            words=words.get(row),
        )
        visits.append(visit)
    return visits


def score_of(visit: Visit, row: dict[str, Any], scale: ShownScale) -> Score:
    """From a row of `Scoring.changes`, which lacks the columns that the model cannot give."""
    numbers = defaultdict(lambda: math.nan, row)
    prediction = row["prediction"] if isinstance(row.get("prediction"), str) else ""
    return Score(
        visit,
        value=numbers["score"],
        lower=numbers["lower"],
        upper=numbers["upper"],
        reliability=numbers["reliability"],
        change=numbers["change"],
        detectable=numbers["detectable_change"],
        verdict=judge(numbers["change"], numbers["detectable_change"], scale.dimension.higher),
        prediction=prediction,
        probability=numbers[f"p_{prediction}"] if prediction else math.nan,
    )
