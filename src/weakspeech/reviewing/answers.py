"""The sheet's rows as answers about a corpus's units."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from weakspeech.corpus.audio.waveform import Waveform
from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.ratings.covers import covered_clips
from weakspeech.corpus.ratings.journal import answer_times
from weakspeech.corpus.tables.values import cell_text, fold, refuse
from weakspeech.corpus.wording import count
from weakspeech.errors import InputError
from weakspeech.grouping import first_of
from weakspeech.reviewing.form import Form
from weakspeech.reviewing.sheet import IDENTITY, Sheet

# Where the rows of one answer differ, as when a question is left blank, the first of these is the answer's status.
STATUSES = ("unusable", "rated", "replaced", "skipped")

Identity = tuple[str, ...]  # a row's cells in the columns of `IDENTITY`


@dataclass(frozen=True)
class Answer:
    """What a rater said of one listening."""

    unit: int
    rater: str  # folded
    status: str
    queue: str
    rows: tuple[int, ...] = ()  # one a question; none where it comes from another sheet


class Asked(NamedTuple):
    """The cells by which a row records its question."""

    per: str
    dimension: str
    text: str
    scale: str


class AnswerStore:
    """Reads everyone's answers, and writes one rater's. Use it within `sheet.current()`."""

    def __init__(self, sheet: Sheet, corpus: Corpus, per: Unit, form: Form, rater: str) -> None:
        self.sheet, self.corpus, self.per, self.form, self.rater = sheet, corpus, per, form, rater
        self.units = corpus.units(per)
        self._first_clips = first_of(self.units)
        self._unit_of: dict[Identity, int | None] = {}  # None where it is not in this corpus
        self._cells_read: pd.DataFrame | None = None
        self._answers: list[Answer] = []
        self._from_other_sheets = self._read_corpus()

    @property
    def answers(self) -> list[Answer]:
        """Everyone's, oldest first, without those that were undone."""
        if self._cells_read is not self.sheet.cells:
            self._answers = [*self._from_other_sheets, *self._read_sheet()]
            self._cells_read = self.sheet.cells
        return self._answers

    @property
    def own(self) -> list[Answer]:
        """This rater's, in this sheet."""
        rater = fold(self.rater)
        return [answer for answer in self.answers if answer.rater == rater and answer.rows]

    def labels(self, answer: Answer) -> list[str]:
        return self.sheet.cells.label[list(answer.rows)].tolist()

    def add(self, unit: int, status: str, queue: str, labels: Sequence[str]) -> None:
        """Write a row for each question. A question that is left blank in a rating counts as skipped."""
        shared = dict(zip(IDENTITY, self._identity(unit), strict=True))
        shared |= {"unit": self.per, "rater": self.rater, "queue": queue, "time": self._now()}
        rows = []
        for question, label in zip(self.form.questions, labels, strict=True):
            asked = {"dimension": question.dimension, "question": question.text, "scale": str(question.scale)}
            is_blank = status == "rated" and not label
            rows.append(shared | asked | {"label": label, "status": "skipped" if is_blank else status})

        cells = self.sheet.cells.copy()
        if queue == "doubted":  # a second listen takes the place of the rater's first rating, whose row stays
            answered = [row["dimension"] for row in rows if row["status"] != "skipped"]
            cells.loc[self._own_rows(unit, "rated") & cells.dimension.isin(answered), "status"] = "replaced"
        self.sheet.save(pd.concat([cells, pd.DataFrame(rows, dtype=object)], ignore_index=True).fillna(""))

    def undo(self) -> Answer:
        """Withdraw the rater's last answer."""
        last, cells = self.own[-1], self.sheet.cells.copy()
        if last.queue == "doubted":
            cells.loc[self._own_rows(last.unit, "replaced"), "status"] = "rated"
        cells.loc[list(last.rows), "status"] = "undone"
        self.sheet.save(cells)
        return last

    def _own_rows(self, unit: int, status: str) -> pd.Series:
        """A mask of this rater's rows about a unit that have the status."""
        cells = self.sheet.cells
        rows = [row for answer in self.own if answer.unit == unit for row in answer.rows]
        return (_statuses(cells) == status) & cells.index.isin(rows)

    def _now(self) -> str:
        """Later than every answer so far, even by another computer's clock, since the times give their order."""
        times = answer_times(self.sheet.cells).dropna()
        now = datetime.now(UTC)
        if len(times):
            now = max(now, times.max().to_pydatetime() + timedelta(milliseconds=1))
        return now.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def _identity(self, unit: int) -> Identity:
        """A unit is named by its first clip, and as before where it has a row: a spreadsheet may have respelt it."""
        for identity in self._identities():
            if self._unit_of.get(identity) == unit:
                return identity
        first = self._first_clips[unit]
        clip, file = self.corpus.clips.iloc[first], self.corpus.files[first]
        if isinstance(file, Waveform):
            file = clip.path
        elif os.path.splitdrive(file)[0].lower() == self.sheet.path.drive.lower():
            file = os.path.relpath(file, self.sheet.path.parent)
        span = [cell_text(clip[column]) for column in ("start", "end", "channel")]
        visit = "" if self.per == "speaker" else clip.visit
        identity = (file.replace(os.sep, "/"), *span, clip.speaker, visit)
        self._unit_of[identity] = unit
        return identity

    def _identities(self) -> list[Identity]:
        return list(map(tuple, self.sheet.cells[list(IDENTITY)].to_numpy(object)))

    def _read_corpus(self) -> list[Answer]:
        if self.corpus.ratings is None:
            return []
        ratings = self.corpus.ratings
        complete = ratings[is_fully_rated(self.corpus)[ratings["clip"]]]
        given = complete[["clip", "rater", "queue"]].to_numpy(object)
        return [Answer(int(self.units[clip]), fold(rater), "rated", queue) for clip, rater, queue in given]

    def _read_sheet(self) -> list[Answer]:
        cells, identities = self.sheet.cells, self._identities()
        self._check_same_form()
        statuses = _statuses(cells).to_numpy(object)
        unknown = ~np.isin(statuses, [*STATUSES, "undone"])
        if unknown.any():
            advice = f"Unknown statuses. Write one of {', '.join(STATUSES)} or, to withdraw an answer, undone"
            refuse(unknown, statuses, self.sheet.table().where("status"), advice)
        if not self._unit_of.keys() >= set(identities):
            self._match(identities)

        times, raters, labels, queues = cells[["time", "rater", "label", "queue"]].to_numpy(object).T
        rows_of = defaultdict(list)
        for row in np.argsort(times, kind="stable").tolist():
            unit = self._unit_of[identities[row]]
            is_emptied = statuses[row] == "rated" and not labels[row]
            if unit is not None and statuses[row] != "undone" and not is_emptied:
                rows_of[times[row], unit, fold(raters[row])].append(row)
        return [
            Answer(unit, rater, min(statuses[rows], key=STATUSES.index), queues[rows[0]], tuple(rows))
            for (_, unit, rater), rows in rows_of.items()
        ]

    def _check_same_form(self) -> None:
        """One sheet rates one unit by one form, or its ratings would not mean one thing."""
        for per, dimension, text, scale in asked_so_far(self.sheet.cells):
            if per != self.per:
                difference = f"rates each {per}, and this would rate each {self.per}. Use the same `per=`"
            elif not (difference := self.form.difference(dimension, text, scale)):
                continue
            raise InputError(f"{self.sheet.name} {difference}, or give `output=` another name.")

    def _match(self, identities: list[Identity]) -> None:
        """Find the unit of each row."""
        covers = dict(zip(identities, covered_clips(self.corpus, self.sheet.table()), strict=True))
        if strange := [identity for identity, cover in covers.items() if not cover and identity not in self._unit_of]:
            logging.getLogger("weakspeech").warning(
                '%s names %s outside %s, such as "%s". Their rows are kept.',
                *(self.sheet.name, count(len(strange), self.per), self.corpus.name, strange[0][0]),
            )
        self._unit_of |= {identity: int(self.units[cover[0]]) if cover else None for identity, cover in covers.items()}


def is_fully_rated(corpus: Corpus) -> np.ndarray:
    """Whether each clip came with a label on every dimension. Any other still needs a listening."""
    return corpus.labels.notna().all(axis=1).to_numpy()


def asked_so_far(cells: pd.DataFrame) -> list[Asked]:
    """What the sheet's standing rows have fixed, each once, in the order in which it was first asked."""
    in_order = cells.sort_values("time", kind="stable")
    rows = in_order[["status", "unit", "dimension", "question", "scale"]].to_numpy(object).tolist()
    distinct = dict.fromkeys(map(tuple, rows))
    standing = (Asked(*asked) for status, *asked in distinct if fold(status) != "undone")
    return list(dict.fromkeys(asked for asked in standing if asked.per and asked.scale))


def _statuses(cells: pd.DataFrame) -> pd.Series:
    """Each row's status, however it was typed. A blank one is a rating."""
    spellings = {text: fold(text) or "rated" for text in set(cells.status)}
    return cells.status.map(spellings).astype(object)
