"""The scores page, from its patients and its study."""

import base64
import datetime
import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from weakspeech.corpus.tables.writing import as_plain_text
from weakspeech.pipeline.model import Model
from weakspeech.report.page import render
from weakspeech.report.scores import chart, sentences
from weakspeech.report.scores.patients import Patient
from weakspeech.report.scores.scales import ShownScale
from weakspeech.report.scores.study import ALL, LATEST, Study
from weakspeech.report.scores.verdicts import Verdict

# With more patients, their pages are stored compressed, and each is unpacked when it is opened.
MOST_UNPACKED = 100
PAGE_BREAK = "<!-- next patient -->"  # no user's text can hold it, since "<" is escaped


@dataclass(frozen=True)
class StudySection:
    scale: ShownScale
    rows: list[Any]  # of the study's table
    figures: dict[Any, str]


def render_scores(model: Model, patients: Sequence[Patient], study: Study) -> str:
    has_verdicts = any(patient.results != [Verdict.NOT_JUDGED] for patient in patients)
    shared = {
        "card": model.card,
        "model_name": model.card.name or Path(model.file or "").name,
        "patients": patients,
        "scales": study.scales,
        "group": None if study.groups is None else study.groups.name,
        "has_verdicts": has_verdicts,
        "today": datetime.date.today().isoformat(),
        "sentences": sentences,
        "Verdict": Verdict,
    }
    pages = render("scores/patients.html", chart=chart, page_break=PAGE_BREAK, **shared).split(PAGE_BREAK)[:-1]
    is_packed = len(pages) > MOST_UNPACKED
    sections = [_study_section(study, scale) for scale in study.shown_scales if study.means(scale).speakers.max() > 1]
    return render(
        "scores/scores.html",
        pages=[] if is_packed else pages,
        packed=_base64(gzip.compress(json.dumps(pages).encode(), compresslevel=6, mtime=0)) if is_packed else "",
        answers=_answers(patients, study),
        sections=sections,
        study_csv=_base64(as_plain_text(study.table, typed=False).to_csv(index=False).encode("utf-8-sig")),
        ALL=ALL,
        LATEST=LATEST,
        **shared,
    )


def _answers(patients: Sequence[Patient], study: Study) -> dict[str, list[str]]:
    """The opening sentences, by their questions. They speak of the first dimension whose change can be shown."""
    scale = (study.shown_scales or study.scales)[0]
    courses = [patient.courses[study.scales.index(scale)] for patient in patients]
    changed, left_out = sentences.who_changed(courses), sentences.who_was_not_judged(courses)
    by_chance = sentences.BY_CHANCE + (" on each dimension." if len(study.scales) > 1 else ".")
    said = [changed, by_chance, left_out] if changed else [left_out]
    answers = {"Who changed?": list(filter(None, said))}
    if study.shown_scales:
        means = study.means(scale)
        (overall,) = means[(means.group == ALL) & (means.visit == LATEST)].itertuples()
        answers["Did the group change?"] = [sentences.mean_change(overall, scale)]
    return answers


def _study_section(study: Study, scale: ShownScale) -> StudySection:
    from weakspeech.report.scores.trajectories import page_figures  # loads matplotlib

    means = study.means(scale)
    is_repeat = means.drop(columns="visit").duplicated() & (means.visit == LATEST)  # everyone came to the last visit
    return StudySection(scale, list(means[~is_repeat].itertuples()), page_figures(study, scale))


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
