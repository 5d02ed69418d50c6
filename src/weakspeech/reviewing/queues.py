"""Which unit a rater gets next, and why."""

import hashlib
import math
import os
import random
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.grouping import first_of
from weakspeech.pipeline.suggest import UnitRanker
from weakspeech.reviewing.answers import Answer

BLOCK = ("suggested",) * 6 + ("random",) * 2 + ("repeat", "shared")  # every ten answers, in a shuffled order
RANDOM_SHARE = BLOCK.count("random") / len(BLOCK)
REPEAT_GAP = 8  # answers that must lie between a rating and its repeat
SPAN = ["start", "end", "channel"]
MEASURING = ("random", "repeat", "shared")  # ratings that measure the model or the raters, which no model may touch


class Queues:
    """Units are put in a random order by a hash of their names, and the first are set aside as the random share.

    Those are never suggested, and come in that order. So those rated so far are a simple random sample, which a draw
    from what the suggestions had left over would not be.
    """

    def __init__(self, corpus: Corpus, per: Unit, ranker: UnitRanker, seed: int) -> None:
        self.ranker, self.seed = ranker, seed
        units = corpus.units(per)
        unit_names = _names(corpus, per)[first_of(units)]
        self.hashes = [_hashed(seed, *name) for name in unit_names]
        listed_before = corpus.clips[SPAN].assign(file=corpus.files).duplicated().to_numpy()
        self.copies = set(units.tolist()) - set(units[~listed_before].tolist())
        self.order = sorted(set(ranker.units.tolist()) - self.copies, key=self.hashes.__getitem__)
        unrated = [unit for unit in self.order if unit not in self.ranker.rated]
        self.set_aside = unrated[: math.ceil(RANDOM_SHARE * len(unrated))]

    def rated(self, answers: Sequence[Answer]) -> set[int]:
        return self.ranker.rated | _units(answers, status="rated")

    def next(
        self, rater: str, answers: Sequence[Answer], lined_up: Collection[int], held: Collection[int]
    ) -> tuple[int, str] | None:
        """The unit that follows those `lined_up`, and its queue. `held` are the hashes of those on others' pages."""
        own = [answer for answer in answers if answer.rater == rater]
        turn = sum(answer.queue != "doubted" for answer in own) + len(lined_up)
        block_number, place = divmod(turn, len(BLOCK))
        block = random.Random(_hashed(self.seed, rater, block_number)).sample(BLOCK, len(BLOCK))
        on_other_pages = {unit for unit in self.order if self.hashes[unit] in held}
        for busy in (on_other_pages, set()):  # others' units are taken only when nothing else is left
            for queue in dict.fromkeys([block[place], "suggested", "random", "shared"]):
                unit = self._first_in_queue(queue, answers, own, lined_up, busy)
                if unit is not None:
                    return unit, queue
        return None

    def second_listens(self, rater: str, answers: Sequence[Answer], doubted: Sequence[int]) -> list[int]:
        """The doubted units that this rater may still correct, most doubted first."""
        own = [answer for answer in answers if answer.rater == rater]
        measuring = {answer.unit for answer in answers if answer.queue in MEASURING}
        closed = measuring | _units(answers, status="unusable") | _units(own, queue="doubted")
        rated = self.rated(answers)
        return [unit for unit in doubted if unit in rated and unit not in closed]

    def _first_in_queue(
        self, queue: str, answers: Sequence[Answer], own: Sequence[Answer], lined_up: Collection[int], busy: set[int]
    ) -> int | None:
        heard, rated = _units(own), self.rated(answers)
        closed = {*lined_up, *_units(answers, status="unusable")}
        if queue == "suggested":
            passed = closed | heard | busy | self.copies | set(self.set_aside)
            ranked = self.ranker.ranked({*rated, *lined_up, *busy}, passed)
            return next((unit for unit, _ in ranked), None)
        if queue == "random":
            gone = closed | heard | busy | rated
            return next((unit for unit in self.set_aside if unit not in gone), None)
        if queue == "repeat":
            units = _units(own[:-REPEAT_GAP], status="rated") - _units(own, queue="repeat")
        else:
            units = _units(answers, status="rated") - heard
        units -= closed | _units(answers, queue="doubted")
        return next((unit for unit in self.order if unit in units), None)


def _units(answers: Iterable[Answer], status: str | None = None, queue: str | None = None) -> set[int]:
    """The units of the answers, or of those with a status or from a queue."""
    return {answer.unit for answer in answers if status in (None, answer.status) and queue in (None, answer.queue)}


def _names(corpus: Corpus, per: Unit) -> np.ndarray:
    """For each clip, a name of its unit that outlasts a move of the folder and the arrival of other recordings."""
    if per != "clip":
        return corpus.clips[["speaker", "visit"] if per == "visit" else ["speaker"]].to_numpy(object)
    names = corpus.clips[["speaker", *SPAN]].assign(file=list(map(os.path.basename, corpus.files)))
    namesakes_before = names.groupby(list(names), dropna=False).cumcount()
    return names.assign(namesake=namesakes_before).to_numpy(object)


def _hashed(*parts: object) -> int:
    text = "\n".join(map(str, parts)).encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=6).digest())
