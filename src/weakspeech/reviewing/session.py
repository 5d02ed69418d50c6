"""One rater's session: the items on the page, and what becomes of each answer."""

import random
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.corpus.tables.values import fold
from weakspeech.errors import InputError
from weakspeech.features.extract import clip_spans
from weakspeech.reviewing.answers import AnswerStore
from weakspeech.reviewing.playback import prepare
from weakspeech.reviewing.queues import Queues
from weakspeech.reviewing.retraining import Retrainer

STATUSES = ("rated", "skipped", "unusable")
CLIPS_KEPT = 6  # decoded, for the parts of long ones


@dataclass(eq=False)
class Item:
    """One showing of a unit. Its id and the order of its clips are drawn afresh, so a repeat looks like any other."""

    id: str
    unit: int
    queue: str
    clips: list[int]
    answer: tuple[str, str] | None = None  # the status and the label, once saved
    opened: bool = False  # then it stays on offer, though the model's doubt may pass


class RatingSession:
    """Safe to call from several threads."""

    def __init__(self, store: AnswerStore, queues: Queues, retrainer: Retrainer, question: str) -> None:
        self.store, self.queues, self.retrainer, self.question = store, queues, retrainer, question
        self.sheet, self._rater = store.sheet, fold(store.rater)
        self._items: dict[str, Item] = {}
        self._main: list[Item] = []
        self._second: list[Item] = []
        self._noticed: pd.DataFrame | None = None
        self._lock = threading.Lock()
        files, spans = store.corpus.files, clip_spans(store.corpus)
        self._parts = lru_cache(CLIPS_KEPT)(lambda clip: prepare(files[clip], spans[clip]))

    def view(self, ahead: int = 2) -> dict[str, Any]:
        """All that the page is told, with at least `ahead` items of each queue where there are that many."""
        with self._locked():
            answers, own = self.store.answers, self.store.own
            doubted = self.store.units[self.retrainer.doubted_clips].tolist()
            doubted = self.queues.second_listens(self._rater, answers, doubted)
            self._fill_main(ahead)
            self._second = [item for item in self._second if item.opened or item.unit in doubted]
            waiting = [unit for unit in doubted if all(item.unit != unit for item in self._second)]
            second_listens = len(self._second) + len(waiting)
            self._second += [self._item(unit, "doubted") for unit in waiting[: max(ahead - len(self._second), 0)]]
            return {
                "rater": self.store.rater,
                "question": self.question,
                "per": self.store.per,
                "form": asdict(self.store.form),
                "main": list(map(self._shown, self._main)),
                "second": list(map(self._shown, self._second)),
                "second_listens": second_listens,
                "answers": len(own),
                "ratings": sum(answer.status == "rated" for answer in own),
                "rated": len(self.queues.rated(answers).intersection(self.queues.order)),
                "units": len(self.queues.order),
                "gain_summary": asdict(self.retrainer.gain_summary),
            }

    def answer(self, item_id: str, status: str, label: str) -> None:
        """Returns once the answer is on disk. The same answer twice is saved once, and another one as a repeat."""
        if status not in STATUSES:
            raise InputError(f"An answer is one of: {', '.join(STATUSES)}.")
        label = self.store.form.accept(label) if status == "rated" else ""
        with self._locked():
            if not (item := self._items.get(item_id)):
                raise InputError("This item is no longer on offer. Reload the page.")
            if item.answer != (status, label):
                again = any((own.unit, own.status) == (item.unit, "rated") for own in self.store.own)
                queue = "repeat" if again and (item.answer or item.queue != "doubted") else item.queue
                self.store.add(item.unit, status, queue, label)
                item.answer = status, label
            self._withdraw(item.unit)

    def undo(self, answers: int) -> str:
        """Withdraw the last of the rater's `answers`, offer its unit again, and name the queue that has it."""
        with self._locked():
            if not answers or answers != len(self.store.own):
                raise InputError("Your last answer was given or undone in another tab. Nothing was undone.")
            last = self.store.undo()
            for item in self._items.values():
                if item.unit == last.unit:
                    item.answer = None
            self._withdraw(last.unit)
            name, lineup = ("second", self._second) if last.queue == "doubted" else ("main", self._main)
            lineup.insert(0, self._item(last.unit, last.queue))
            lineup[0].opened = True
            return name

    def sound(self, item_id: str, clip: int) -> list[bytes]:
        """The parts of an item's clip. Raises LookupError for what was never on offer."""
        item = self._items[item_id]
        item.opened = True
        return self._parts(item.clips[clip])

    def close(self) -> None:
        with self._locked():
            self.sheet.hold(self._rater, [])

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._lock, self.sheet.current():
            yield
            if self._noticed is not self.sheet.cells:
                self._noticed = self.sheet.cells
                self.retrainer.notice(self.sheet.table())

    def _withdraw(self, unit: int) -> None:
        for lineup in (self._main, self._second):
            lineup[:] = [item for item in lineup if item.unit != unit]

    def _fill_main(self, ahead: int) -> None:
        while len(self._main) < ahead:
            lined_up, held = [item.unit for item in self._main], self.sheet.held_by_others(self._rater)
            if not (chosen := self.queues.next(self._rater, self.store.answers, lined_up, held)):
                return
            self._main.append(self._item(*chosen))
            self.sheet.hold(self._rater, [self.queues.draws[item.unit] for item in self._main])

    def _item(self, unit: int, queue: str) -> Item:
        clips = np.flatnonzero((self.store.units == unit) & self.queues.chooser.usable_clips).tolist()
        random.SystemRandom().shuffle(clips)
        item = Item(secrets.token_hex(8), unit, queue, clips)
        self._items[item.id] = item
        return item

    def _shown(self, item: Item) -> dict[str, Any]:
        return {"id": item.id, "prompts": self.store.corpus.clips.text.iloc[item.clips].tolist()}
