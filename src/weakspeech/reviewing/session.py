"""One rater's session: the items on the page, and what becomes of each answer."""

import random
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.corpus.tables.values import fold
from weakspeech.errors import InputError
from weakspeech.reviewing.answers import AnswerStore
from weakspeech.reviewing.playback import Playback
from weakspeech.reviewing.queues import Queues
from weakspeech.reviewing.retraining import Retrainer

PAGE_STATUSES = ("rated", "skipped", "unusable")


@dataclass(eq=False)
class Item:
    """One showing of a unit. Its id and the order of its clips are drawn afresh, so a repeat looks like any other."""

    id: str
    unit: int
    queue: str
    clips: list[int]
    answer: tuple[str, tuple[str, ...]] | None = None  # the status and the labels, once saved
    opened: bool = False  # then it stays on offer, though the model's doubt may pass


class RatingSession:
    """Safe to call from several threads. Nothing that it returns holds a model's score or says whose voice it is."""

    def __init__(self, store: AnswerStore, queues: Queues, retrainer: Retrainer, playback: Playback) -> None:
        self.store, self.queues, self.retrainer, self.playback = store, queues, retrainer, playback
        self.sheet = store.sheet
        self._rater = fold(store.rater)
        self._items: dict[str, Item] = {}
        self._main: list[Item] = []  # lined up under "To rate"
        self._second: list[Item] = []  # and under "Second listen"
        self._cells_retrained: pd.DataFrame | None = None
        self._lock = threading.Lock()

    def view(self, ahead: int = 2) -> dict[str, Any]:
        """All that the page is told, with at least `ahead` items of each queue where there are that many."""
        with self._locked():
            answers, own = self.store.answers, self.store.own
            for answer in answers:
                if answer.status == "unusable":  # perhaps by another rater, since it was lined up
                    self._take_off_page(answer.unit)
            self._fill_main(ahead)
            second_listens = self._fill_second(ahead)
            return {
                "rater": self.store.rater,
                "per": self.store.per,
                "form": asdict(self.store.form),
                "main": [self._shown(item) for item in self._main],
                "second": [self._shown(item) for item in self._second],
                "second_listens": second_listens,
                "answers": len(own),
                "ratings": sum(answer.status == "rated" for answer in own),
                "rated": len(self.queues.rated(answers).intersection(self.queues.order)),
                "units": len(self.queues.order),
                "gain": asdict(self.retrainer.gain_summary),
            }

    def answer(self, item_id: str, status: str, labels: Sequence[object] = ()) -> None:
        """Returns once the answer is on disk. The same answer twice is saved once, and another one as a repeat."""
        if status not in PAGE_STATUSES:
            raise InputError(f"An answer is one of: {', '.join(PAGE_STATUSES)}.")
        form = self.store.form
        accepted = form.accept(labels) if status == "rated" else ("",) * len(form.questions)
        with self._locked():
            if not (item := self._items.get(item_id)):
                raise InputError("This item is no longer on offer. Reload the page.")
            if item.answer != (status, accepted):
                rated_before = any(own.unit == item.unit and own.status == "rated" for own in self.store.own)
                is_second_listen = item.queue == "doubted" and not item.answer
                queue = "repeat" if rated_before and not is_second_listen else item.queue
                self.store.add(item.unit, status, queue, accepted)
                item.answer = status, accepted
            self._take_off_page(item.unit)

    def undo(self, answers: int) -> dict[str, Any]:
        """Withdraw the last of the rater's `answers` and offer its unit again. Says what it was, and where it is."""
        with self._locked():
            if not answers or answers != len(self.store.own):
                raise InputError("Your last answer was given or undone in another tab. Nothing was undone.")
            last = self.store.undo()
            for item in self._items.values():
                if item.unit == last.unit:
                    item.answer = None
            self._take_off_page(last.unit)
            again = self._new_item(last.unit, last.queue)
            again.opened = True
            name, lineup = ("second", self._second) if last.queue == "doubted" else ("main", self._main)
            lineup.insert(0, again)
            return {"item": again.id, "queue": name, "status": last.status, "labels": self.store.labels(last)}

    def sound(self, item_id: str, clip: int) -> list[bytes]:
        """The parts of an item's clip. Raises LookupError for what was never on offer."""
        item = self._items[item_id]
        item.opened = True
        return self.playback.parts(item.clips[clip])

    def close(self) -> None:
        with self._locked():
            self.sheet.hold(self._rater, [])

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Keep other threads and servers out, and have the model retrained if the sheet has changed."""
        with self._lock, self.sheet.current():
            yield
            if self._cells_retrained is not self.sheet.cells:
                self._cells_retrained = self.sheet.cells
                self.retrainer.request(self.sheet.table())

    def _take_off_page(self, unit: int) -> None:
        for lineup in (self._main, self._second):
            lineup[:] = [item for item in lineup if item.unit != unit]

    def _fill_main(self, ahead: int) -> None:
        while len(self._main) < ahead:
            lined_up = [item.unit for item in self._main]
            held = self.sheet.held_by_others(self._rater)
            chosen = self.queues.next(self._rater, self.store.answers, lined_up, held)
            if not chosen:
                return
            self._main.append(self._new_item(*chosen))
            self.sheet.hold(self._rater, [self.queues.hashes[item.unit] for item in self._main])

    def _fill_second(self, ahead: int) -> int:
        """Line up the ratings that the model doubts, and count all that wait for a second listen."""
        doubted = self.store.units[self.retrainer.doubted_clips].tolist()
        doubted = self.queues.second_listens(self._rater, self.store.answers, doubted)
        self._second = [item for item in self._second if item.opened or item.unit in doubted]
        lined_up = {item.unit for item in self._second}
        waiting = [unit for unit in dict.fromkeys(doubted) if unit not in lined_up]
        room = max(ahead - len(self._second), 0)
        self._second += [self._new_item(unit, "doubted") for unit in waiting[:room]]
        return len(lined_up) + len(waiting)

    def _new_item(self, unit: int, queue: str) -> Item:
        clips = np.flatnonzero((self.store.units == unit) & self.queues.ranker.usable_clips).tolist()
        random.SystemRandom().shuffle(clips)
        item = Item(secrets.token_hex(8), unit, queue, clips)
        self._items[item.id] = item
        return item

    def _shown(self, item: Item) -> dict[str, Any]:
        return {"id": item.id, "prompts": self.store.corpus.clips.text.iloc[item.clips].tolist()}
