"""Where each mark of a patient's chart lies, in the units of its SVG."""

import math
from dataclasses import dataclass

from weakspeech.report.scores.patients import Course, Score

WIDTH, HEIGHT = 320, 168
LEFT, RIGHT, TOP, BOTTOM = 34, 316, 8, 146  # of the plot, which leaves room for the labels
LETTER_WIDTH = 6.5  # of a label's average letter
MOST_LABELS = 12


@dataclass(frozen=True)
class Point:
    score: Score
    label: str
    x: float
    y: float  # NaN for a visit with no score
    interval: tuple[float, float] | None
    chance: tuple[float, float] | None  # the scores that would not differ from the first beyond chance


@dataclass(frozen=True)
class Chart:
    points: list[Point]
    ticks: list[tuple[float, float]]  # each one's value and height
    cuts: list[float]  # the heights at which classes divide
    slot: float  # the width that each visit has


def chart_of(course: Course) -> Chart | None:
    """None unless there are two visits in a known order, and a score."""
    scale, scores = course.scale, course.placed
    if len(scores) < 2 or not any(score.is_given for score in scores):
        return None

    def height(value: float) -> float:
        return math.nan if math.isnan(value) else round(BOTTOM - scale.share(value) * (BOTTOM - TOP), 1)

    def span(low: float, high: float) -> tuple[float, float] | None:
        return None if math.isnan(low) else (height(high), height(low))

    slot, first = (RIGHT - LEFT) / len(scores), scores[0].value
    points = [
        Point(
            score,
            label,
            x=round(LEFT + (place + 0.5) * slot, 1),
            y=height(score.value),
            interval=span(score.lower, score.upper),
            chance=span(first - score.detectable, first + score.detectable),
        )
        for place, (score, label) in enumerate(zip(scores, _labels(scores, slot), strict=True))
    ]
    ticks = [(tick, height(tick)) for tick in scale.ticks]
    return Chart(points, ticks, [height(cut) for cut in scale.dimension.scale.cuts], round(slot, 1))


def _labels(scores: list[Score], slot: float) -> list[str]:
    """The visits' names where they fit, and else their numbers."""
    names = [score.visit.name for score in scores]
    if max(map(len, names)) * LETTER_WIDTH <= slot:
        return names
    every = math.ceil(len(names) / MOST_LABELS)
    return ["" if place % every else f"#{place + 1}" for place in range(len(names))]
