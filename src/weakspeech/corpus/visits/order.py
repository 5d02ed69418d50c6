"""The order of each speaker's visits: as stated, or else from their dates and names."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.columns import key
from weakspeech.corpus.tables.values import cell_text, fold
from weakspeech.corpus.visits.dates import Reading, is_date, orders_by_dates, read_dates, without_time
from weakspeech.corpus.visits.names import order_by_names
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError
from weakspeech.grouping import first_of

# Only these headers date a recording. A date of birth, of surgery or of rating does not.
OCCASIONS = ("visit", "session", "recording", "assessment", "appointment", "exam", "test")
DATE_HEADERS = {"date", "datetime", "recorded", "recordedon", "recordedat", "daterecorded"} | {
    header for word in OCCASIONS for header in (f"{word}date", f"dateof{word}")
}

UNNAMED_VISIT = "the visit has no name, so its place in time is not known"
UNCLEAR_NAMES = "the visits' names do not settle their order"
UNCLEAR_DATES = "the visits' dates could have the day or the month first"
CONTRADICTION = "the visits' dates and names give different orders"


@dataclass(frozen=True, eq=False)
class VisitOrder:
    """One row a visit, numbered as `corpus.units("visit")` numbers them."""

    speaker: np.ndarray  # numbered as `corpus.units("speaker")` numbers them
    name: np.ndarray
    date: np.ndarray  # as the date column has it, or ""
    position: np.ndarray  # among the speaker's visits, from 0; NaN where it is not known
    doubt: np.ndarray  # why the position is not known, or ""

    @property
    def in_time_order(self) -> np.ndarray:
        """The rows by speaker and then by time. Visits with no known place come last, as listed."""
        return np.lexsort((self.position, self.speaker))


def with_visits(corpus: Corpus, visits: Sequence[str] | None) -> Corpus:
    """The corpus with the order of its visits stated. None leaves it as it is."""
    if visits is None:
        return corpus
    listed = visits.split(",") if isinstance(visits, str) else visits
    if isinstance(listed, Set) or not isinstance(listed, Iterable):
        raise InputError(f"`visits=` needs a list of names, earliest first. It has {visits!r:.60}.")
    names = tuple(cell_text(name).strip() for name in listed)
    folded = {fold(name) for name in names}
    if not names or len(folded - {""}) < len(names):
        raise InputError(f"`visits=` needs different names, none of them blank. It has {quoted(names) or 'none'}.")

    clips = with_dated_visits(corpus).clips
    named = clips[(clips.speaker != "") & (clips.visit != "")]
    if named.empty:
        raise InputError(
            f"`visits=` orders each speaker's visits, but {corpus.name} names none. "
            "Add speaker and visit columns, or a `pattern=`."
        )
    repeated = named[named.groupby("speaker").visit.transform("nunique") > 1]
    if missing := [name for name in repeated.visit.unique() if fold(name) not in folded]:
        raise InputError(f"`visits=` leaves out {quoted(missing)}. List every visit of {corpus.name}, earliest first.")
    return replace(corpus, visits=names)


def with_dated_visits(corpus: Corpus) -> Corpus:
    """Where no visit is named and a date column gives a speaker several days, each day is a visit."""
    column = _date_column(corpus)
    if column is None or (corpus.clips.visit != "").any():
        return corpus
    days = corpus.text(column).map(without_time)
    is_dated = days.map(is_date).astype(bool) & (corpus.clips.speaker != "")
    if not (days[is_dated].groupby(corpus.clips.speaker).nunique() > 1).any():
        return corpus
    given = corpus.given if "visit" in corpus.given else (*corpus.given, "visit")
    return replace(corpus, clips=corpus.clips.assign(visit=days.where(is_dated, "")), given=given)


def order_visits(corpus: Corpus) -> VisitOrder:
    units = corpus.units("visit")
    first_clips = first_of(units)
    speakers = corpus.units("speaker")[first_clips]
    names = corpus.clips.visit.to_numpy(object)[first_clips]
    dates = _visit_dates(corpus, units)
    clues = _Clues([fold(name) for name in corpus.visits], read_dates(names), read_dates(dates))

    position = np.zeros(len(names))
    doubt = np.full(len(names), "", object)
    has_others = np.bincount(speakers)[speakers] > 1
    position[has_others] = np.nan
    doubt[has_others & (names == "")] = UNNAMED_VISIT
    to_order = pd.Series(np.flatnonzero(has_others & (names != "")))
    for _, own in to_order.groupby(speakers[to_order]):
        rows = own.to_numpy()
        order, doubt[rows] = clues.order(list(names[rows]), list(dates[rows]))
        position[rows[list(order)]] = np.arange(len(order))
    return VisitOrder(speakers, names, dates, position, doubt)


@dataclass(frozen=True)
class _Clues:
    """What the whole corpus shows, for ordering one speaker's visits."""

    stated: list[str]
    name_readings: list[Reading]
    date_readings: list[Reading]

    def order(self, names: list[str], dates: list[str]) -> tuple[tuple[int, ...], str]:
        """The positions of the visits in time order, or none and the reason."""
        folded = [fold(name) for name in names]
        if len(set(folded)) == len(names) and set(folded) <= set(self.stated):
            return tuple(sorted(range(len(names)), key=lambda visit: self.stated.index(folded[visit]))), ""

        by_dates = orders_by_dates(dates, self.date_readings)
        by_names = self._orders_by_names(names)
        possible = by_dates & by_names if by_dates and by_names else by_dates | by_names
        if len(possible) == 1:
            return possible.pop(), ""
        if possible:
            return (), UNCLEAR_DATES
        return (), CONTRADICTION if by_dates else UNCLEAR_NAMES

    def _orders_by_names(self, names: list[str]) -> set[tuple[int, ...]]:
        if len(names) > 1 and all(map(is_date, names)):
            return orders_by_dates(names, self.name_readings)
        order = order_by_names(names)
        return {tuple(map(names.index, order))} if order else set()


def _date_column(corpus: Corpus) -> str | None:
    return next((column for column in corpus.metadata if key(column) in DATE_HEADERS), None)


def _visit_dates(corpus: Corpus, units: np.ndarray) -> np.ndarray:
    """The first date that each visit's clips give, or ""."""
    column = _date_column(corpus)
    texts = corpus.text(column) if column else pd.Series("", index=corpus.clips.index)
    return texts.where(texts != "").groupby(units).first().fillna("").to_numpy(object)
