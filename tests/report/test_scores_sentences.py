"""The scores page's opening sentences against their figures, on generated cases."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.visits import VisitOrder
from weakspeech.pipeline.card import Dimension
from weakspeech.pipeline.change import add_change
from weakspeech.report.scores import sentences
from weakspeech.report.scores.patients import Course, Patient, Visit, score_of
from weakspeech.report.scores.scales import shown_scale
from weakspeech.report.scores.study import mean_interval

DIRECTIONS = st.sampled_from(["worse", "better", None])
SCORES = st.floats(0, 100).map(lambda score: round(score, 3))
COURSES = st.lists(SCORES | st.just(np.nan), min_size=1, max_size=4)
CLAIMS = ("improved", "worsened", "changed beyond")
REPEAT_SD = 5
THRESHOLD = 1.96 * REPEAT_SD * 2**0.5


def scale_of(higher="worse", *, knows=True, bounds=(0, 100), scores=(50.0,)):
    dimension = Dimension("severity", Scale("numeric"), higher, 20, 20, bounds, knows=knows)
    return shown_scale(dimension, pd.DataFrame({"score": scores}))


def patient_of(scores, scale):
    blank = np.full(len(scores), "", object)
    order = VisitOrder(np.zeros(len(scores), int), blank, blank, np.arange(len(scores), dtype=float), blank)
    estimates = pd.DataFrame({"score": scores, "reliability": 1.0, "repeat_sd": REPEAT_SD, "note": ""})
    rows = add_change(estimates, scale.dimension, order, np.ones((len(scores), 1), bool)).to_dict("records")
    visits = [Visit(f"v{place}", "", "", "", [], False, None) for place in range(len(scores))]
    course = Course(scale, [score_of(visit, row, scale) for visit, row in zip(visits, rows, strict=True)])
    return Patient("a", "", visits, [course], visits, {})


def latest_change(scores):
    later = [score for score in scores[1:] if not np.isnan(score)]
    return later[-1] - scores[0] if later else np.nan


def expected_claim(change, margin, higher):
    if not abs(change) > margin:
        return None
    return {"worse": CLAIMS[int(change > 0)], "better": CLAIMS[int(change < 0)], None: CLAIMS[2]}[higher]


@given(COURSES, DIRECTIONS, st.booleans())
def test_a_patient_is_said_to_change_only_beyond_the_detectable_change(scores, higher, knows):
    said = " ".join(text for _, text in sentences.patient_summary(patient_of(scores, scale_of(higher, knows=knows))))
    claim = expected_claim(latest_change(scores), THRESHOLD, higher) if knows else None
    assert [each for each in CLAIMS if each in said] == [claim] * bool(claim)
    assert ("No clear change" in said) == (knows and abs(latest_change(scores)) <= THRESHOLD)
    assert "nan" not in said and (knows or not re.search(r"\d", said))
    if knows and not np.isnan(latest_change(scores)):
        assert ("could not be compared" in said) == np.isnan(scores[-1])


@given(st.lists(COURSES, min_size=1, max_size=5), DIRECTIONS)
def test_the_opening_counts_every_patient_once(cohort, higher):
    courses = [patient_of(scores, scale_of(higher)).courses[0] for scores in cohort]
    said, left_out = sentences.who_changed(courses), sentences.who_was_not_judged(courses)
    changes = [change for change in map(latest_change, cohort) if not np.isnan(change)]
    claims = [expected_claim(change, THRESHOLD, higher) for change in changes]

    def number_before(words, text):
        found = re.search(rf"(\d+) {words}", text)
        return int(found[1]) if found else 0

    assert number_before("patients? compared", said) == len(changes)
    assert [number_before(claim.split()[0], said) for claim in CLAIMS] == [claims.count(claim) for claim in CLAIMS]
    assert number_before("showed no clear", said) == claims.count(None)
    if changes:
        assert number_before("patients? could not", left_out) == len(cohort) - len(changes)
    else:
        assert left_out and not said


@given(st.integers(1, 12), st.floats(-15, 15), st.integers(0, 1000), DIRECTIONS)
def test_the_group_is_said_to_change_only_where_a_t_test_agrees(size, shift, seed, higher):
    changes = np.random.default_rng(seed).normal(shift, 10, size)
    mean, lower, upper = mean_interval(changes)
    means = SimpleNamespace(speakers=size, change=mean, change_lower=lower, change_upper=upper)
    said = sentences.mean_change(means, scale_of(higher))
    if size < 3:
        assert "too few" in said and "on average" not in said
        return
    test = stats.ttest_1samp(changes, 0)
    printed = [float(number) for number in re.findall(r"[+-]\d+\.\d+", said)]
    assert printed == pytest.approx([changes.mean(), *test.confidence_interval()], abs=0.051)
    assert ("on average" in said) == (test.pvalue < 0.05) == (printed[1] * printed[2] > 0)
    assert test.pvalue >= 0.05 or said.endswith(expected_claim(mean, 0, higher).split()[0] + ".")


def test_figures_that_would_round_to_a_tie_get_more_decimals():
    ((_, said),) = sentences.patient_summary(patient_of([50, 50 + THRESHOLD + 0.01], scale_of()))
    assert "+13.869" in said and "up to 13.859" in said


def test_the_scale_is_the_stated_one_or_holds_every_score():
    assert scale_of().ticks == (0, 20, 40, 60, 80, 100)
    assert scale_of(bounds=(1, 7)).ticks == (2, 4, 6)
    assert scale_of(bounds=None, scores=[-0.3, 2.2]).ticks == (-0.5, 0, 0.5, 1, 1.5, 2, 2.5)
