"""Which unit a rater gets next, and why."""

import hashlib
import math
import os
import random
from collections.abc import Collection, Sequence

import numpy as np

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.grouping import first_of
from weakspeech.pipeline.suggest import Chooser
from weakspeech.reviewing.answers import Answer

BLOCK = ("suggested",) * 6 + ("random",) * 2 + ("repeat", "shared")  # every ten answers, in a shuffled order
RANDOM_SHARE = BLOCK.count("random") / len(BLOCK)
REPEAT_GAP = 8  # answers that must lie between a rating and its repeat
SPAN = ["start", "end", "channel"]
MEASURING = ("random", "repeat", "shared")  # ratings that measure the model or the raters, which no model may touch


class Queues:
    """Every unit has a draw, a hash of its name. The lowest draws are set aside as the random share.

    They are never suggested, and come in the order of their draws. So those rated so far are a simple random sample,
    which a draw from what the suggestions had left over would not be.
    """

    def __init__(self, corpus: Corpus, per: Unit, chooser: Chooser, seed: int) -> None:
        self.chooser, self.seed = chooser, seed
        units = corpus.units(per)
        self.labelled = set(units[corpus.clips.label.notna()].tolist())
        self.draws = [_hashed(seed, *name) for name in _names(corpus, per)[first_of(units)]]
        listed_before = corpus.clips[SPAN].assign(file=corpus.files).duplicated().to_numpy()
        self.copies = set(units.tolist()) - set(units[~listed_before].tolist())
        self.order = sorted(set(chooser.units.tolist()) - self.copies, key=self.draws.__getitem__)
        unrated = [unit for unit in self.order if unit not in self.labelled]
        self.set_aside = unrated[: math.ceil(RANDOM_SHARE * len(unrated))]

    def rated(self, answers: Sequence[Answer]) -> set[int]:
        return self.labelled | {answer.unit for answer in answers if answer.status == "rated"}

    def next(
        self, rater: str, answers: Sequence[Answer], lined_up: Collection[int], held: Collection[int]
    ) -> tuple[int, str] | None:
        """The unit that follows those `lined_up`, and its queue. `held` are the draws on other raters' pages."""
        own = [answer for answer in answers if answer.rater == rater]
        heard, rated = {answer.unit for answer in own}, self.rated(answers)
        closed = {*lined_up, *(answer.unit for answer in answers if answer.status == "unusable")}
        elsewhere = {unit for unit in self.order if self.draws[unit] in held} if held else set()

        def pick(queue: str, busy: set[int]) -> int | None:
            if queue == "suggested":
                passed = closed | heard | busy | self.copies | set(self.set_aside)
                return next(self.chooser.ranked({*rated, *lined_up, *busy}, passed), (None,))[0]
            if queue == "random":
                gone = closed | heard | busy | rated
                return next((unit for unit in self.set_aside if unit not in gone), None)
            if queue == "repeat":
                units = {answer.unit for answer in own[:-REPEAT_GAP] if answer.status == "rated"}
                units -= {answer.unit for answer in own if answer.queue == "repeat"}
            else:
                units = {answer.unit for answer in answers if answer.status == "rated"} - heard
            units -= closed | {answer.unit for answer in answers if answer.queue == "doubted"}
            return min(units.intersection(self.order), key=self.draws.__getitem__, default=None)

        turn = sum(answer.queue != "doubted" for answer in own) + len(lined_up)
        block = random.Random(_hashed(self.seed, rater, turn // len(BLOCK))).sample(BLOCK, len(BLOCK))
        for busy in (elsewhere, set()):
            for queue in dict.fromkeys([block[turn % len(BLOCK)], "suggested", "random", "shared"]):
                if (unit := pick(queue, busy)) is not None:
                    return unit, queue
        return None

    def second_listens(self, rater: str, answers: Sequence[Answer], doubted: Sequence[int]) -> list[int]:
        """The doubted units that this rater may still correct, most doubted first."""
        closed = {
            answer.unit
            for answer in answers
            if answer.queue in MEASURING
            or answer.status == "unusable"
            or (answer.queue == "doubted" and answer.rater == rater)
        }
        rated = self.rated(answers)
        return [unit for unit in doubted if unit in rated and unit not in closed]


def _names(corpus: Corpus, per: Unit) -> np.ndarray:
    """For each clip, a name of its unit that outlasts a move of the folder and the arrival of other recordings."""
    if per != "clip":
        return corpus.clips[["speaker", "visit"] if per == "visit" else ["speaker"]].to_numpy(object)
    names = corpus.clips[["speaker", *SPAN]].assign(file=list(map(os.path.basename, corpus.files)))
    return names.assign(namesake=names.groupby(list(names), dropna=False).cumcount()).to_numpy(object)


def _hashed(*parts: object) -> int:
    text = "\n".join(map(str, parts)).encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=6).digest())
