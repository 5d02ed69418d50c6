from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from weakspeech.corpus.visits import VisitOrder
from weakspeech.pipeline import change
from weakspeech.pipeline.card import Dimension

NAN = np.nan
DIMENSION = Dimension("severity", None, "worse", ratings=20, rated_speakers=20, repeated_visits=True)


def changed(score, position, repeat_sd=1.0, speaker=None, kinds=None, reliability=1.0, **dimension):
    blank = np.full(len(score), "", object)
    order = VisitOrder(np.array(speaker or [0] * len(score)), blank, blank, np.array(position, float), blank)
    table = pd.DataFrame({"score": score, "reliability": reliability, "repeat_sd": repeat_sd, "note": ""})
    kinds = np.array(kinds or [[True]] * len(score), bool)
    return change.add_change(table, replace(DIMENSION, **dimension), order, kinds)


def test_change_is_from_each_speakers_own_first_visit():
    table = changed([30, 70, 50, 10, 45], [2, 0, 0, 1, 1], [4, 1, 3, 1, 0], speaker=[0, 1, 0, 1, 0])
    np.testing.assert_allclose(table.change, [-20, NAN, NAN, -60, -5])
    np.testing.assert_allclose(table.detectable_change / 1.96, [5, NAN, NAN, 2**0.5, 3], atol=1e-6)
    assert not table.note.any()


def test_chance_exceeds_the_detectable_change_one_time_in_twenty():
    random = np.random.default_rng(0)
    repeat_sd, speakers = random.uniform(1, 9, 8000), np.repeat(np.arange(4000), 2)
    table = changed(random.normal(50, repeat_sd), [0, 1] * 4000, repeat_sd, list(speakers))[1::2]
    assert (table.change.abs() > table.detectable_change).mean() == pytest.approx(0.05, abs=0.01)


def test_a_later_visit_does_not_stand_in_for_a_first_with_no_score():
    table = changed([NAN, 40, 20], [0, 1, 2])
    assert table.change.isna().all() and table.detectable_change.isna().all()
    assert table.note.tolist() == ["", change.NO_FIRST_SCORE, change.NO_FIRST_SCORE]


@pytest.mark.parametrize(
    ("options", "note", "has_threshold"),
    [
        ({"knows": False}, change.NO_THRESHOLD, False),
        ({"repeat_sd": NAN}, change.NO_THRESHOLD, False),
        ({"reliability": [0.0, 0.7]}, change.NOT_RELIABLE, False),
        ({"kinds": [[1, 0], [0, 1]]}, change.NO_SHARED_TASK, False),
        ({"kinds": [[1, 1], [0, 1]]}, change.OTHER_TASKS, True),
        ({"repeated_visits": False}, change.SAME_DAY_ONLY, True),
    ],
)
def test_what_limits_a_change_is_said_on_its_row(options, note, has_threshold):
    table = changed([60, 20], [0, 1], **options)
    assert table.change[1] == -40 and table.note.tolist() == ["", note]
    assert table.detectable_change.notna().tolist() == [False, has_threshold]


def test_predict_gives_no_change_until_the_order_is_settled(model, new):
    first, second = new.clips.visit.unique()
    features = model.extract_features(replace(new, clips=new.clips.replace({"visit": {first: "b", second: "a"}})))
    unsettled = model.predict(features, "visit")
    assert unsettled.change.isna().all() and unsettled.note.str.contains("`visits=`").all()

    table = model.predict(features, "visit", visits=["b", "a"]).set_index(["visit", "speaker"])
    np.testing.assert_allclose(table.change["a"], table.score["a"] - table.score["b"], atol=1e-6)
    assert table.change["b"].isna().all() and (table.detectable_change["a"] > 0).all()
    assert "change" not in model.predict(features, "speaker")
