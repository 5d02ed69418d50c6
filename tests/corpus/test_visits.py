import random

import numpy as np
import pytest

import weakspeech as ws
from weakspeech.corpus.visits import order_visits, study_visits, with_dated_visits, with_visits
from weakspeech.corpus.visits.order import CONTRADICTION, UNCLEAR_DATES, UNNAMED_VISIT


def corpus_of(visits, speaker="a", **columns):
    return ws.from_arrays([np.zeros(160)] * len(visits), 16000, speaker=speaker, visit=visits, **columns)


def positions(visits, speaker="a", **columns):
    return order_visits(corpus_of(visits, speaker, **columns)).position.tolist()


@pytest.mark.parametrize(
    "names",
    [
        "2|10",
        "-1|0|1.5",
        "baseline|week4|week12",
        "baseline|week 12",
        "Screening|Baseline|Pre-op|Post-op|Follow up",
        "pre|mid|post|FU1|FU2",
        "preop|postop_2wks|PostOp 6 months|1 year follow-up",
        "2 weeks pre-op|1 day pre-op|1 week post-surgery",
        "pre|6 weeks|3months|1yr",
        "day -7|day-1|Day 10",
        "BL|W2|M1|M12",
        "baseline|v2|v10",
        "T0|T1|T2",
        "ses-01|ses-02",
        "first|second|third",
        "1st visit|2nd visit",
        "1_pre|2_post|3_6months",
        "V1 baseline|V2 week 4|V3 post",
        "before|after",
        "test|retest",
        "six months|1 year|1 year 6 months",
        "2023-12-24|2024-03-01",
        "2024-03-01 09:30:00|2024-03-01 14:00:00",
        "28/02/2024|01/06/2024",
        "12/24/2023|3/1/2024",
        "01/02/2024|03/04/2024",
        "02.01.2024|01.02.2024",
        "24122023|13032024",
        "ses-20231224|ses-20240301",
        "Dec 2023|3 March 2024|Apr 1st, 2024",
        "11/2023|01/2024",
    ],
)
def test_names_give_the_order_however_they_are_listed(names):
    in_order = names.split("|")
    for listed in (in_order[::-1], random.Random(0).sample(in_order, len(in_order))):
        assert positions(listed) == [in_order.index(name) for name in listed]


@pytest.mark.parametrize(
    "names",
    [
        "a|b",
        "on|off",
        "pre|post|6months",
        "follow-up|week 4",
        "baseline|week 0",
        "12 weeks|3 months",
        "post-op|pre-radiotherapy",
        "6 semanas|3 meses",
        "v1|T2",
        "1_post|2_pre",
        "Q4 23|Q1 24",
        "1 March|2 Feb",
        "02/01/2024|01/02/2024",
        "02012024|01022024",
        "28/02/2024|02/27/2024",
    ],
)
def test_an_order_that_names_do_not_settle_is_not_guessed(names):
    order = order_visits(corpus_of(names.split("|")))
    assert np.isnan(order.position).all() and all(order.doubt)


def test_one_speakers_date_shows_how_to_read_anothers():
    unclear = ["01/02/2024", "02/01/2024"]
    assert set(order_visits(corpus_of(unclear)).doubt) == {UNCLEAR_DATES}
    assert positions([*unclear, "28/02/2024"], ["a", "a", "b"]) == [1, 0, 0]
    assert positions([*unclear, "02/28/2024"], ["a", "a", "b"]) == [0, 1, 0]


def test_a_date_column_orders_each_speaker_by_their_own_dates():
    dates = ["2024-05-01", "2024-01-01", "2024-01-01", "2024-05-01"]
    assert positions(["on", "off"] * 2, list("aabb"), **{"Visit date": dates}) == [1, 0, 0, 1]
    assert np.isnan(positions(["on", "off"] * 2, list("aabb"), surgery_date=dates)).all()


def test_dates_that_contradict_the_names_give_no_order():
    order = order_visits(corpus_of(["pre", "post"], date=["2024-05-01", "2024-01-01"]))
    assert set(order.doubt) == {CONTRADICTION}


def test_a_visit_with_no_name_has_no_place():
    order = order_visits(corpus_of(["", "post", "pre", ""], list("aaab")))
    assert order.doubt.tolist() == [UNNAMED_VISIT, "", "", ""]
    assert order.in_time_order.tolist() == [2, 1, 0, 3]


def test_a_stated_order_wins_and_survives_selection():
    corpus = with_visits(corpus_of(["6months", "Post", "pre"]), ["pre", "post", "6months", "12months"])
    assert order_visits(corpus).position.tolist() == [2, 1, 0]
    assert order_visits(corpus.select([0, 1])).position.tolist() == [1, 0]
    assert order_visits(with_visits(corpus_of([1, 2]), [2, 1])).position.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("visits", "message"), [(["a", "c"], 'leaves out "b"'), (["a", "A", "b"], "different"), ({"a", "b"}, "a list")]
)
def test_a_stated_order_must_be_whole(visits, message):
    with pytest.raises(ws.InputError, match=message):
        with_visits(corpus_of(["a", "b"]), visits)


def test_with_no_visit_names_each_day_is_a_visit_and_can_be_listed():
    corpus = corpus_of(["", "", ""], date=["01/02/2024 09:00", "02/01/2024 10:00", "01/02/2024 09:05"])
    assert order_visits(with_dated_visits(corpus)).doubt.tolist() == [UNCLEAR_DATES] * 2
    stated = with_visits(corpus, ["02/01/2024", "01/02/2024"])
    assert order_visits(with_dated_visits(stated)).position.tolist() == [1, 0]


def test_a_study_lines_visits_up_by_name_unless_their_orders_conflict():
    names = ["baseline", "week6", "baseline", "week4", "week4", "week6", "baseline"]
    places = study_visits(order_visits(corpus_of(names, list("aabbccd"))))
    assert places.categories.tolist() == ["baseline", "week4", "week6"]
    assert places.codes.tolist() == [0, 2, 0, 1, -1, -1, -1]

    dates = ["2024-01-01", "2024-02-01", "2024-02-01", "2024-01-01"]
    crossover = corpus_of(["on", "off"] * 2, list("aabb"), date=dates)
    assert study_visits(order_visits(crossover)).tolist() == ["visit 1", "visit 2", "visit 2", "visit 1"]
