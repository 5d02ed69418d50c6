"""The sentences that open the page and each patient's part of it. None says more than its figures do."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from weakspeech.corpus.dimension import UNNAMED
from weakspeech.corpus.visits.order import UNNAMED_VISIT
from weakspeech.corpus.wording import count
from weakspeech.report.scores.patients import Course, Patient
from weakspeech.report.scores.scales import ShownScale, capitalised
from weakspeech.report.scores.verdicts import Verdict, judge

ONE_VISIT = "there is only one visit"
NO_ORDER = "the order of the visits is not known"
NO_SCORES = "the model gives classes and no score"
DOES_NOT_KNOW = "the model did little better than guessing"
NO_FIRST_SCORE = "the first visit has no score"
NO_LATER_SCORE = "no later visit has a score"
NO_THRESHOLD = "how far chance would move the score is not known"
BY_CHANCE = "Chance alone would mark about 1 unchanged patient in 20"


def who_changed(courses: Sequence[Course]) -> str:
    """Of every patient's course on one dimension."""
    verdicts = Counter(course.latest.verdict for course in courses)
    judged = len(courses) - verdicts[Verdict.NOT_JUDGED]
    if not judged:
        return ""
    scale = courses[0].scale
    kinds = [Verdict.IMPROVED, Verdict.WORSENED] if scale.dimension.higher else [Verdict.CHANGED]
    counts = " and ".join(f"{verdicts[kind] or 'none'} {kind}" for kind in kinds)
    subject = "" if scale.dimension.name == UNNAMED else f" in {scale.name}"
    sentence = f"Of {count(judged, 'patient')} compared with their first visit, {counts}{subject} beyond chance"
    unclear = verdicts[Verdict.UNCLEAR]
    return f"{sentence}; {unclear:,} showed no clear change." if unclear else f"{sentence}."


def who_was_not_judged(courses: Sequence[Course]) -> str:
    reasons = Counter(filter(None, map(why_not_judged, courses)))
    if not reasons:
        return ""
    if list(reasons.values()) == [len(courses)]:
        reason = next(iter(reasons))
        return f"No change is judged: {'each patient has only one visit' if reason == ONE_VISIT else reason}."
    cases = "; ".join(f"for {number:,}, {reason}" for reason, number in reasons.most_common())
    return f"{count(reasons.total(), 'patient')} could not be compared: {cases}."


def why_not_judged(course: Course) -> str:
    dimension, placed = course.scale.dimension, course.placed
    if course.latest.verdict != Verdict.NOT_JUDGED:
        return ""
    if len(course.scores) == 1:
        return ONE_VISIT
    if not dimension.knows:
        return DOES_NOT_KNOW
    if not course.scale.has_scores and any(score.prediction for score in course.scores):
        return NO_SCORES
    if len(placed) < 2:
        return NO_ORDER
    if not placed[0].is_given:
        return NO_FIRST_SCORE
    return NO_THRESHOLD if course.latest.has_change else NO_LATER_SCORE


def mean_verdict(means: Any, scale: ShownScale) -> Verdict:
    """`means` is a row of the study's table. Its interval is symmetric about the mean."""
    return judge(means.change, means.change_upper - means.change, scale.dimension.higher)


def mean_change(means: Any, scale: ShownScale) -> str:
    """`means` is the study's row for all speakers' latest visits."""
    nearest_zero = min(abs(means.change_lower), abs(means.change_upper))
    signed = "+" + _telling_apart(0, nearest_zero, scale)
    start = f"From first visit to latest, the mean change in {scale.name} was {means.change:{signed}}"
    verdict = mean_verdict(means, scale)
    if verdict == Verdict.NOT_JUDGED:
        return f"{start}, in {count(means.speakers, 'patient')}: too few for an interval or a conclusion."
    figures = f"{start} (95% interval {means.change_lower:{signed}} to {means.change_upper:{signed}})"
    if verdict == Verdict.UNCLEAR:
        return f"{figures}. That includes zero, so it does not show whether the group changed."
    return f"{figures}, so on average these {means.speakers:,} patients {verdict}."


def patient_summary(patient: Patient) -> list[tuple[Verdict, str]]:
    """A sentence for each verdict that any of the patient's dimensions has."""
    if len(patient.visits) == 1:
        return [(Verdict.NOT_JUDGED, _one_visit(patient))]
    by_outcome: dict[tuple[Verdict, str, str], list[Course]] = {}
    for course in patient.courses:
        outcome = course.latest.verdict, course.latest.visit.name, why_not_judged(course)
        by_outcome.setdefault(outcome, []).append(course)

    sentences = []
    for (verdict, latest, reason), courses in by_outcome.items():
        names = listed([course.scale.name for course in courses])
        span = f"from {patient.visits[0].name} to {latest}"
        if reason:
            subject = "Change" if len(courses) == len(patient.courses) else f"Change in {names}"
            sentences.append((verdict, f"{subject} is not judged: {reason}."))
        elif verdict == Verdict.UNCLEAR:
            sentences.append((verdict, f"No clear change in {names} {span}{_figures(courses)}."))
        else:
            sentences.append((verdict, f"{capitalised(names)} {verdict} beyond chance {span}{_figures(courses)}."))
    judged = [course for course in patient.courses if not why_not_judged(course)]
    if judged and all(course.latest is not course.placed[-1] for course in judged):
        last = judged[0].placed[-1].visit
        sentences.append((Verdict.NOT_JUDGED, f"The latest visit, {last.name}, could not be compared. See its notes."))
    return sorted(sentences, key=lambda pair: list(Verdict).index(pair[0]))


def _figures(courses: Sequence[Course]) -> str:
    if len(courses) > 1:
        return ""
    first, latest = courses[0].scores[0], courses[0].latest
    spec = _telling_apart(abs(latest.change), latest.detectable, courses[0].scale)
    moved = f"{first.value:{spec}} to {latest.value:{spec}}, a change of {latest.change:+{spec}}"
    return f": {moved}, where chance explains up to {latest.detectable:{spec}}"


def _telling_apart(one: float, other: float, scale: ShownScale) -> str:
    """The format, with two more decimals if the figures that a verdict rests on would otherwise look equal."""
    looks_equal = not math.isnan(other) and format(one, scale.spec) == format(other, scale.spec)
    return scale.finer_spec if looks_equal else scale.spec


def _one_visit(patient: Patient) -> str:
    """The first dimension that the model knows."""
    if not any(course.latest.is_given or course.latest.prediction for course in patient.courses):
        return f"There is no score: {'; '.join(patient.visits[0].notes) or 'nothing could be scored'}."
    course = next((course for course in patient.courses if course.scale.dimension.knows), None)
    if course is None:
        return f"Nothing can be said from these scores: {DOES_NOT_KNOW}."
    score, scale = course.latest, course.scale
    if not score.is_given:
        return f"The likeliest class is {score.prediction}, with a probability of {score.probability:.0%}."
    sentence = f"{capitalised(scale.name)} is estimated at {score.value:{scale.spec}} ({scale.description})."
    if not score.has_interval:
        return sentence
    return f"{sentence} A rating would probably lie between {score.lower:{scale.spec}} and {score.upper:{scale.spec}}."


def model_cautions(scales: Sequence[ShownScale], *, has_verdicts: bool) -> list[str]:
    """What limits every patient's figures."""

    def naming(chosen: Sequence[ShownScale]) -> str:
        return "" if len(chosen) == len(scales) else f" for {listed([scale.name for scale in chosen])}"

    cautions = []
    if unknown := [scale for scale in scales if not scale.dimension.knows]:
        cautions.append(
            f"The model does not know{naming(unknown).removeprefix(' for')}: it did little better than guessing on "
            "its own ratings. Do not rely on those scores. The measures do not depend on the model."
        )
    if unrated := [scale for scale in scales if not scale.dimension.ratings]:
        cautions.append(f"The model is unvalidated{naming(unrated)}: it was trained without ratings.")
    same_day = [scale for scale in scales if not scale.dimension.repeated_visits]
    if has_verdicts and any(scale.dimension.knows for scale in same_day):
        cautions.append(
            f"“Chance” leaves out day-to-day variation{naming(same_day)}, as the model learned "
            "from too few repeated visits. A change just beyond it may be a good or a bad day."
        )
    return cautions


def order_doubts(patients: Sequence[Patient]) -> list[str]:
    """The reasons for an unknown order that a list of the visits would settle."""
    doubts = dict.fromkeys(visit.doubt for patient in patients for visit in patient.visits)
    return [doubt for doubt in doubts if doubt not in ("", UNNAMED_VISIT)]


def listed(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
