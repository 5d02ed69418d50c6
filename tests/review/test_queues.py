from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from weakspeech import Config, InputError, read, suggest
from weakspeech.corpus.ratings.agreement import agreement
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.reviewing.gain import Gain, doubling_gain


def test_the_mix_of_queues(start, rate):
    items = rate(start(per="clip"), 40)
    assert Counter(item.queue for item in items[10:]) == {"suggested": 21, "random": 6, "repeat": 3}
    units = [item.unit for item in items]
    for turn, item in enumerate(items):
        first = units.index(item.unit)
        assert turn - first > 8 if item.queue == "repeat" else turn == first


def test_the_queue_follows_suggest(corpus, features, start, rate):
    session, labels, compared = start(per="clip"), np.full(80, np.nan), 0
    for turn, item in enumerate(rate(session, 6)):
        if item.queue == "suggested" and turn != 1:  # one rating alone is no scale
            best = suggest(features.with_corpus(corpus.with_labels(labels)), 1, "clip").path[0]
            if (unit := list(corpus.clips.path).index(best)) not in session.queues.set_aside:
                assert item.unit == unit
                compared += 1
        labels[item.unit] = turn
    assert compared >= 2


def test_the_random_share_does_not_depend_on_what_was_suggested(start, rate, tmp_path):
    one, other = start(output=tmp_path / "one.csv"), start(output=tmp_path / "other.csv", rater="B", rules=[])
    drawn = [[item.unit for item in rate(session, 20) if item.queue == "random"] for session in (one, other)]
    assert drawn[0] == drawn[1] and len(drawn[0]) == 4
    assert one.queues.set_aside != start(seed=1).queues.set_aside


def test_a_restart_goes_on_with_the_same_item(start, rate, head):
    session = start()
    rate(session, 5)
    assert head(start(per=None)).unit == head(session).unit


def test_a_second_rater_shares_some_and_agreement_is_measured(manifest, sheet, start, rate, rows):
    rate(start(per="clip"), 20)
    rate(start(per="clip", rater="B"), 30)
    assert rows().query("queue == 'shared'").rater.tolist() == ["B"] * 3
    found = agreement(read(manifest, ratings=sheet).ratings)
    assert (found.shared_units, found.between) == (3, pytest.approx(1))


def test_skipped_is_for_one_rater_and_unusable_for_all(start, head, rate):
    session = start(per="speaker")
    skipped = head(session)
    session.answer(skipped.id, "skipped")
    unusable = head(session)
    session.answer(unusable.id, "unusable")
    for raters_session, left_out in (
        (session, {skipped.unit, unusable.unit}),
        (start(per=None, rater="B"), {unusable.unit}),
    ):
        offered = set()
        while raters_session.view()["main"]:
            offered.add(rate(raters_session)[0].unit)
        assert offered == set(range(20)) - left_out


def test_a_slip_comes_back_for_a_second_listen(manifest, sheet, start, rate, head, severity, rows):
    session = start()
    rate(session, 30)
    cells = rows()
    once = cells[~cells.path.duplicated(keep=False)].astype({"label": int})
    slips = [once[once.queue == queue].label.idxmin() for queue in ("suggested", "random")]
    cells.loc[slips, "label"] = "100"
    cells.to_csv(sheet, index=False)
    session.view()
    session.retrainer.retrain(session.sheet.table())

    slipped, drawn = (session.store.own[row].unit for row in slips)
    assert {slipped, drawn} <= set(session.store.units[session.retrainer.doubted_clips])
    offered = {session._items[shown["id"]].unit: session._items[shown["id"]] for shown in session.view(40)["second"]}
    assert drawn not in offered  # the model never corrects the random share
    item = offered[slipped]
    session.answer(item.id, "rated", [str(severity[item.clips[0]])])
    assert (rows().status[slips[0]], session.view()["second_listens"]) == ("replaced", len(offered) - 1)
    assert read(manifest, ratings=sheet).clips.label[item.clips[0]] == severity[item.clips[0]]
    assert session.undo(31)["queue"] == "second"
    assert (head(session, "second").unit, read(manifest, ratings=sheet).clips.label[item.clips[0]]) == (item.unit, 100)


@pytest.fixture(scope="module")
def training(open_sheet, tmp_path_factory):
    return open_sheet(tmp_path_factory.mktemp("gain") / "review.csv").retrainer.training


def test_the_gain_is_measured_on_unseen_speakers(corpus, training, severity, monkeypatch):
    """With n rated speakers, a made-up model misses one dimension by 30 / n, and the other always by 5."""
    speakers, truth = corpus.units("speaker"), pd.Series(severity, corpus.clips.path)
    rated = replace(corpus.with_labels({"a": severity, "b": severity, "same": severity * 0}), rated_per="visit")

    def fit(training, known, config):
        heard = set(known.clips.speaker[known.rated])

        def score(features, compute):
            assert not heard & set(features.corpus.clips.speaker)
            visits = truth[features.corpus.clips.path[::2]]
            tables = [pd.DataFrame({"score": visits + error}) for error in (30 / len(heard), 5)]
            return SimpleNamespace(features=features, estimates=lambda per: tables)

        dimensions = [SimpleNamespace(name=name, scale=Scale("numeric")) for name in known.dimensions]
        return SimpleNamespace(card=SimpleNamespace(dimensions=dimensions), score=score)

    monkeypatch.setattr("weakspeech.reviewing.gain.fit", fit)
    assert doubling_gain(training, rated.keep_ratings(speakers < 16), Config()) == Gain(*[pytest.approx(0.25)] * 3)
    assert doubling_gain(training, rated.keep_ratings(speakers < 11), Config()) is None


@pytest.mark.parametrize("classes", [(), ("low", "middle", "high")])
def test_the_gain_for_classes(corpus, training, severity, classes):
    labels = np.array(["low", "middle", "high"], dtype=object)[np.minimum(severity // 34, 2)]
    rated = replace(corpus.with_labels(labels), rated_per="visit")
    gain = doubling_gain(training, rated, Config(classes=classes))
    assert -1 < gain.lower < gain.share < gain.upper < 1


def test_a_slip_on_one_of_several_questions_is_doubted(start, head, severity, monkeypatch):
    session, items = start(dimensions=["severity", "roughness", "pitch"]), []
    while len(items) < 24:
        items.append(head(session))
        truth = severity[items[-1].clips[0]]
        is_slip = (
            truth < 25 and len(items) > 8 and not any(item.answer and item.answer[1][1] == "100" for item in items)
        )
        session.answer(items[-1].id, "rated", [str(truth), "100" if is_slip else str(truth // 2), "0"])
    monkeypatch.setattr("weakspeech.pipeline.training_set.fit_space", None)  # nothing label-free is done again
    session.retrainer.retrain(session.sheet.table())
    (slipped,) = (item.unit for item in items if item.answer[1][1] == "100")
    assert session.store.units[session.retrainer.doubted_clips[0]] == slipped
    assert session.view()["gain"]["detail"].startswith("Twice the ratings changed")


def test_a_verdict_needs_the_whole_interval():
    assert Gain(0.2, 0.04, 0.36).summary().verdict.startswith("Yes")
    assert Gain(0.2, -0.04, 0.44).summary().verdict == "Not clear yet"
    assert Gain(0.01, -0.02, 0.04).summary().verdict.startswith("Not by much")
    assert "by \N{MINUS SIGN}20% (90% interval \N{MINUS SIGN}44% to +4%)" in Gain(0.2, -0.04, 0.44).summary().detail


def test_new_ratings_match_the_old_in_unit_and_scale(corpus, manifest, start, rate, tmp_path):
    (tmp_path / "old.csv").write_text("speaker,unit,label\ns01,speaker,1\ns02,speaker,4\n")
    old = read(manifest, ratings=tmp_path / "old.csv")
    for options, message in [
        ({"per": "clip", "scale": (1, 5)}, "Use `per=.speaker"),
        ({"per": None}, "Say what scale they are on"),
        ({"per": None, "scale": (0, 3)}, "not on the scale 0 to 3"),
    ]:
        with pytest.raises(InputError, match=message):
            start(old, **options)
    view = start(old, per=None, scale=(1, 5)).view()
    assert (view["per"], view["rated"], view["form"]["questions"][0]["scale"]["higher"]) == ("speaker", 2, None)

    rate(start(higher="better"))
    assert start().view()["form"]["questions"][0]["scale"]["higher"] == "better"
    for options in ({"per": "clip"}, {"scale": (0, 10)}, {"classes": ("a", "b")}, {"higher": "worse"}):
        with pytest.raises(InputError, match=r"Use the same .*, or give `output=` another name"):
            start(**options)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"scale": (5, 1)}, "`scale=` needs"),
        ({"scale": (0, 10, 3)}, "`scale=` needs"),
        ({"scale": (0, 10), "classes": ("a", "b")}, "`scale=` is for numbers"),
        ({"classes": ("0", "1", "unsure")}, "mix numbers and words"),
        ({"classes": ("n/a", "mild")}, "would not be read back"),
        ({"rater": " "}, "no name"),
    ],
)
def test_options_that_would_spoil_the_sheet(start, options, message):
    with pytest.raises(InputError, match=message):
        start(**options)


def test_a_unit_that_another_rater_finds_unusable_leaves_the_page(start, head):
    session, other = start(), start(rater="B")
    shown, following = (session._items[item["id"]] for item in session.view()["main"])
    other.answer(other._new_item(following.unit, "shared").id, "unusable")
    session.answer(shown.id, "rated", ["5"])
    assert head(session).unit != following.unit
