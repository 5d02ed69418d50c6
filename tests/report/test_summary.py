"""The opening sentences, on generated figures: none may claim more than its interval allows."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import weakspeech as ws
from weakspeech.evaluation.audits import Audit
from weakspeech.evaluation.comparison import Comparison
from weakspeech.evaluation.intervals import Estimate
from weakspeech.evaluation.results import Subset
from weakspeech.evaluation.separation import Separation
from weakspeech.report import cautions, methods, overview, summary
from weakspeech.report.figures import tick_labels

JARGON = re.compile(r"\b(r|UAR|audits?|weak labels?|alpha|nan)\b")


def estimates(lowest=-1.0, highest=1.0):
    bounds = st.lists(st.floats(lowest, highest), min_size=3, max_size=3).map(sorted)
    return bounds.map(lambda ends: Estimate(ends[1], ends[0], ends[2])) | st.just(Estimate(0.5))


def audits():
    def audit(name, r, is_found):
        return Audit(name, True, r, Estimate(), is_found and r.lower > 0, Estimate())

    return st.tuples(*(st.builds(audit, st.just(name), estimates(-0.4, 0.6), st.booleans()) for name in ("age", "sex")))


@pytest.fixture(scope="module")
def evaluation(voices):
    return ws.evaluate(voices.training, group="site", curves=False, encoder="none")


@pytest.fixture(scope="module")
def results(evaluation):
    return evaluation.results.dimensions[0]


def with_headline(results, pooled, centred=None, metric="r"):
    levels = {results.per: results.metrics | {metric: pooled}}
    return replace(results, levels=levels, compared=results.compared | {metric: centred or pooled})


@given(estimates(), estimates())
def test_accuracy_rests_on_the_interval(results, pooled, centred):
    answer = summary.accuracy(with_headline(results, pooled, centred))
    assert ("follow the ratings" in answer.sentence) == (pooled.lower > 0)
    is_ruled_out = pooled.lower <= 0 and pooled.upper < 0.4 and centred.upper < 0.4
    assert ("no better than chance" in answer.sentence) == is_ruled_out == (answer.tone == "bad")
    assert ("cannot tell" in answer.sentence) == (not pooled.lower > 0 and not is_ruled_out)
    assert not pooled.has_interval or f"{pooled.lower:z.2f} to {pooled.upper:z.2f}" in answer.sentence
    assert not JARGON.search(answer.sentence)


@given(estimates(0, 1))
def test_accuracy_on_classes_rests_on_the_interval(results, uar):
    in_classes = replace(results.dimension, scale=replace(results.scale, kind="ordered", cuts=()))
    answer = summary.accuracy(with_headline(replace(results, dimension=in_classes), uar, metric="uar"))
    assert (answer.tone == "good") == (uar.lower > 0.5) == ("chance" not in answer.sentence and uar.has_interval)
    assert "no better" not in answer.sentence or uar.upper < 0.7
    assert not JARGON.search(answer.sentence)


def test_scores_in_the_right_order_that_miss_by_more_than_a_guess_are_not_good(results):
    majority = results.baselines["majority"]
    worse = replace(majority, difference=majority.difference | {"mae": Estimate(3, 1, 5)})
    good = with_headline(results, Estimate(0.8, 0.6, 0.9))
    assert summary.accuracy(replace(good, baselines={"majority": worse})).tone == "unsure"


@given(estimates(-0.1, 0.1), estimates(-0.1, 0.1))
def test_the_rules_and_the_unrated_audio_are_each_judged_by_their_own_comparison(results, by_rules, by_audio):
    baselines = {"trusted_only": Comparison({}, {"r": by_rules})}
    changed = replace(results, baselines=baselines, rated_audio_only=Comparison({}, {"r": by_audio}))
    sentence = summary.rules(changed, unrated_clips=40).sentence
    assert sentence.startswith("Yes") == (by_rules.lower > 0)
    assert sentence.startswith("No, they did harm") == (by_rules.upper < 0)
    assert sentence.startswith("Not enough") == (by_rules.lower <= 0 <= by_rules.upper < 0.02)
    assert sentence.endswith("is a gain.") == (by_audio.lower > 0 and by_rules.has_interval)
    assert not JARGON.search(sentence)


@given(audits(), estimates(), estimates())
def test_confounds_are_ruled_out_only_where_every_interval_does(results, tried, beyond, r):
    answer = summary.confounds(replace(with_headline(results, r), audits=list(tried), beyond_confounds=beyond))
    found = [audit for audit in tried if audit.found]
    is_ruled_out = not found and all(audit.r.upper < 0.3 for audit in tried)
    assert answer.sentence.startswith("The speech") == (is_ruled_out and r.lower > 0) == (answer.tone == "good")
    assert ("still follows" in answer.sentence) == (bool(found) and beyond.lower > 0)
    for audit in tried:
        if audit.found or (audit.r.lower > 0 and audit.r.upper >= 0.3):
            assert audit.name in answer.sentence
    if bound := re.search(r"of (-?[\d.]+) at most", answer.sentence):
        assert all(audit.r.upper <= float(bound[1]) + 1e-9 for audit in tried)
    assert not JARGON.search(answer.sentence)


@given(st.lists(st.tuples(estimates(-0.4, 0.8), st.booleans()), min_size=2, max_size=3))
def test_telling_dimensions_apart_rests_on_the_intervals(cases):
    found = {f"d{place}": Separation(r, is_sure and r.lower > 0) for place, (r, is_sure) in enumerate(cases)}
    sentence = overview.separation(found).sentence
    assert sentence.startswith("Yes") == all(own.found for own in found.values())
    assert ("still follow" in sentence) == any(own.found for own in found.values())
    assert not sentence.startswith("No,") or all(own.r.upper < 0.3 for own in found.values())
    assert not JARGON.search(sentence)


@given(st.lists(estimates(), min_size=3, max_size=3))
def test_the_overview_names_a_dimension_as_followed_only_where_its_interval_allows(evaluation, results, figures):
    dimensions = [
        replace(with_headline(results, r), dimension=replace(results.dimension, name=f"d{place}"))
        for place, r in enumerate(figures)
    ]
    sentence = overview.answers(replace(evaluation.results, dimensions=dimensions))[0].sentence
    followed = re.search(r"follow the ratings of (.*?), with", sentence)
    named = "d0 d1 d2" if followed and "all 3" in followed[1] else followed[1] if followed else ""
    assert [f"d{place}" in named for place in range(3)] == [r.lower > 0 for r in figures]


@given(estimates(), estimates(-5, 5), estimates(-5, 5))
def test_a_starting_model_is_judged_by_its_intervals(results, r, over_unadapted, over_nothing):
    baselines = {
        "as_it_is": Comparison(results.metrics, {"mae": over_unadapted}),
        "from_nothing": Comparison(results.metrics, {"mae": over_nothing}),
    }
    as_it_is = Subset(12, 12, results.metrics | {"r": r})
    adapted = replace(results, as_it_is=as_it_is, baselines=results.baselines | baselines)
    first, second = summary.as_it_is(adapted).sentence, summary.adapting(adapted).sentence
    assert ("follow the ratings" in first) == ("flatter" in first) == (r.lower > 0)
    assert not first.startswith("No") or r.upper < 0.4
    assert second.startswith("Yes") == (over_unadapted.upper < 0)
    assert second.startswith("No") == (over_unadapted.lower > 0)
    assert ("model beats" in second) == (over_nothing.upper < 0 and over_unadapted.has_interval)
    assert not JARGON.search(first + second)


def test_with_no_direction_nothing_is_called_severe(results):
    unusable = replace(results.unusable, rating_gap=Estimate(0.5, 0.2, 0.7))
    found = {
        higher: cautions.of_dimension(replace(results, unusable=unusable, higher=higher)) for higher in ("worse", None)
    }
    assert "unusable_severe" in [own.code for own in found["worse"]]
    assert "unusable_uneven" in [own.code for own in found[None]]
    assert "severe" not in " ".join(own.message for own in found[None])


def test_the_methods_count_the_rules_that_the_table_shows(evaluation, results):
    text = " ".join(methods.paragraphs(evaluation.results))
    assert len(results.rules) < len(ws.default_rules())  # the recogniser's have no say without an encoder
    assert f"of {len(results.rules)} rules" in text and "Gaussian process" in text and "16 kHz" in text
    assert np.all(results.rules.coverage > 0)


def test_long_class_names_that_begin_alike_are_told_apart():
    start = "Hypokinetic dysarthria with a breathy voice and "
    assert len(set(tick_labels([f"{start}tremor", f"{start}no tremor"]))) == 2
    assert tick_labels(["mild", "severe"]) == ["mild", "severe"]
