"""The sheet's rows as answers about a corpus's units."""

import logging
import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.ratings.sheets import covered_clips
from weakspeech.corpus.tables.tables import cell_text
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import count
from weakspeech.errors import InputError
from weakspeech.grouping import first_of
from weakspeech.reviewing.form import Form
from weakspeech.reviewing.sheet import IDENTITY, Sheet


@dataclass(frozen=True)
class Answer:
    unit: int
    rater: str  # folded
    status: str  # rated, skipped, unusable or replaced
    queue: str
    row: int | None = None  # None where it comes from another sheet


class AnswerStore:
    """Reads and writes one rater's answers. Use it within `sheet.current()`."""

    def __init__(self, sheet: Sheet, corpus: Corpus, per: Unit, form: Form, rater: str) -> None:
        self.sheet, self.corpus, self.per, self.form, self.rater = sheet, corpus, per, form, rater
        self.units = corpus.units(per)
        self._first_clips = first_of(self.units)
        self._unit_of: dict[tuple[str, ...], int | None] = {}  # by a row's identity; None if not in this corpus
        self._read: pd.DataFrame | None = None
        self._answers: list[Answer] = []
        given = [] if corpus.ratings is None else corpus.ratings[["clip", "rater", "queue"]].to_numpy(object)
        self._earlier = [Answer(int(self.units[clip]), fold(name), "rated", queue) for clip, name, queue in given]

    @property
    def answers(self) -> list[Answer]:
        """Everyone's, oldest first, without those that were undone."""
        if self._read is not self.sheet.cells:
            self._answers, self._read = [*self._earlier, *self._from_sheet()], self.sheet.cells
        return self._answers

    @property
    def own(self) -> list[Answer]:
        """This rater's, in this sheet."""
        rater = fold(self.rater)
        return [answer for answer in self.answers if answer.rater == rater and answer.row is not None]

    def add(self, unit: int, status: str, queue: str, label: str) -> None:
        """A second listen takes the place of the rater's first rating, whose row stays."""
        corrects = queue == "doubted" and status != "skipped"
        cells = self._restated(unit, "rated", "replaced") if corrects else self.sheet.cells.copy()
        row = dict(zip(IDENTITY, self._identity(unit), strict=True))
        row |= {"unit": self.per, "rater": self.rater, "label": label, "scale": str(self.form)}
        row |= {"status": status, "queue": queue, "time": self._now()}
        self.sheet.save(pd.concat([cells, pd.DataFrame([row], dtype=object)], ignore_index=True).fillna(""))

    def undo(self) -> Answer:
        last = self.own[-1]
        cells = self._restated(last.unit, "replaced", "rated") if last.queue == "doubted" else self.sheet.cells.copy()
        cells.loc[last.row, "status"] = "undone"
        self.sheet.save(cells)
        return last

    def _restated(self, unit: int, old: str, new: str) -> pd.DataFrame:
        cells = self.sheet.cells.copy()
        cells.loc[[answer.row for answer in self.own if (answer.unit, answer.status) == (unit, old)], "status"] = new
        return cells

    def _now(self) -> str:
        """No two rows have one time, so the times keep their order in a sheet that has been sorted."""
        now, taken = datetime.now(UTC), set(self.sheet.cells.time)
        while (text := now.isoformat(timespec="milliseconds").replace("+00:00", "Z")) in taken:
            now += timedelta(milliseconds=1)
        return text

    def _identity(self, unit: int) -> tuple[str, ...]:
        """A unit is named by its first clip, and as before where it has a row: a spreadsheet may have respelt it."""
        for identity in self._identities():
            if self._unit_of.get(identity) == unit:
                return identity
        at = self._first_clips[unit]
        clip, file = self.corpus.clips.iloc[at], self.corpus.files[at]
        if os.path.splitdrive(file)[0].lower() == self.sheet.path.drive.lower():
            file = os.path.relpath(file, self.sheet.path.parent)
        spans = (cell_text(clip[column]) for column in ("start", "end", "channel"))
        identity = (file.replace(os.sep, "/"), *spans, clip.speaker, "" if self.per == "speaker" else clip.visit)
        self._unit_of[identity] = unit
        return identity

    def _identities(self) -> list[tuple[str, ...]]:
        return list(map(tuple, self.sheet.cells[list(IDENTITY)].to_numpy(object)))

    def _from_sheet(self) -> list[Answer]:
        cells, identities = self.sheet.cells, self._identities()
        for per, scale in units_and_scales(cells):
            if per != self.per or Form.parse(scale) != self.form:
                raise InputError(
                    f'{self.sheet.name} rates each {per} on the scale "{scale}", and this would rate each {self.per} '
                    f'on "{self.form}". Use the same --per, --scale and --classes, or give -o another name.'
                )
        if not self._unit_of.keys() >= set(identities):
            self._match(identities)
        rows = cells[["rater", "label", "status", "queue"]].to_numpy(object)
        answers = []
        for row in np.argsort(cells.time.to_numpy(object), kind="stable").tolist():
            (rater, label, status, queue), unit = rows[row], self._unit_of[identities[row]]
            status = fold(status) or "rated"
            if unit is not None and status != "undone" and (label or status != "rated"):
                answers.append(Answer(unit, fold(rater), status, queue, row))
        return answers

    def _match(self, identities: list[tuple[str, ...]]) -> None:
        covers = dict(zip(identities, covered_clips(self.corpus, self.sheet.table()), strict=True))
        if strange := [identity for identity, cover in covers.items() if not cover and identity not in self._unit_of]:
            logging.getLogger("weakspeech").warning(
                '%s names %s outside %s, such as "%s". Their rows are kept.',
                *(self.sheet.name, count(len(strange), self.per), self.corpus.name, strange[0][0]),
            )
        self._unit_of |= {identity: int(self.units[cover[0]]) if cover else None for identity, cover in covers.items()}


def units_and_scales(cells: pd.DataFrame) -> list[tuple[str, str]]:
    """The unit and the scale that a sheet's answers have fixed. A sound sheet has one pair, and a new one none."""
    rows = cells[["unit", "scale", "status"]].to_numpy(object)
    return list(dict.fromkeys((per, scale) for per, scale, status in rows if per and scale and status != "undone"))
