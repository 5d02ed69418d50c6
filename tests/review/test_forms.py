"""Several questions about one listening, and one form a sheet."""

import pandas as pd
import pytest

from weakspeech import InputError, read

CAPE_V = ["severity", "roughness", "breathiness", "strain", "pitch", "loudness"]


def test_an_answer_has_a_row_for_each_question(start, head, rows):
    session = start(form="CAPE-V")
    session.answer(head(session).id, "rated", ["60", "50", "40", "30", "20", ""])
    session.answer(head(session).id, "skipped")
    assert list(rows().dimension) == CAPE_V * 2
    assert list(rows().label[:6]) == ["60", "50", "40", "30", "20", ""]
    assert list(rows().status) == ["rated"] * 5 + ["skipped"] * 7
    assert set(rows().scale) == {"0 to 100 by 1, higher is worse"}
    assert (session.view()["answers"], session.view()["ratings"]) == (2, 1)
    session.undo(2)
    assert session.undo(1)["labels"] == ["60", "50", "40", "30", "20", ""]
    assert set(rows().status) == {"undone"}


@pytest.mark.parametrize("labels", [["", "", "", "", ""], ["1"], ["1", "1", "1", "1", "4"]])
def test_an_answer_is_saved_whole_or_not_at_all(labels, sheet, start, head):
    session = start(form="grbas")
    with pytest.raises(InputError, match="Give a"):
        session.answer(head(session).id, "rated", labels)
    assert not sheet.exists()


@pytest.mark.parametrize(
    "options",
    [
        {"form": "cape-v"},
        {"form": "cape-v", "dimensions": ["severity", "strain"]},
        {"dimensions": ["clarity", "naturalness"], "question": "How good?", "higher": "better"},
        {"question": "How hoarse?"},
    ],
)
def test_a_restart_asks_the_same_with_or_without_the_options(options, sheet, start, rate, rows):
    session = start(**options)
    rate(session, 2)
    rows().sort_values("question", kind="stable").to_csv(sheet, index=False)
    assert start().store.form == start(**options).store.form == session.store.form


@pytest.mark.parametrize(
    "first, second, message",
    [
        ({"question": "How hoarse?"}, {"question": "How clear?"}, 'asks "How hoarse\\?"'),
        ({}, {"question": "How clear?"}, 'asks "Your overall rating"'),
        ({}, {"form": "cape-v"}, "has one rating with no name"),
        ({"form": "cape-v"}, {"form": "grbas"}, 'rates "severity"'),
        ({"dimensions": ["a", "b"]}, {"dimensions": ["a"]}, 'rates "b"'),
    ],
)
def test_another_question_is_refused(first, second, message, start, rate):
    rate(start(**first))
    with pytest.raises(InputError, match=message):
        start(**second)


def test_each_dimension_is_read_back_with_its_scale(manifest, sheet, start, head):
    session = start(form="grbas")
    first = head(session)
    session.answer(first.id, "rated", ["3", "2", "1", "0", ""])
    session.answer(head(session).id, "unusable")
    corpus = read(manifest, ratings=sheet)
    assert corpus.labels.iloc[first.clips[0]].dropna().to_dict() == {
        "grade": 3,
        "roughness": 2,
        "breathiness": 1,
        "asthenia": 0,
    }
    assert {corpus.dimension(name).bounds for name in corpus.dimensions[:4]} == {(0, 3)}
    assert (corpus.metadata, corpus.rejected.sum(), len(corpus.notes)) == (["site", "sex"], 2, 1)


def test_the_ratings_so_far_give_the_questions(manifest, sheet, start, head):
    so_far = pd.DataFrame({"speaker": ["s01", "s02", "s03"], "CAPE-V Severity": [10, 80, 40], "grade": [0, 3, None]})
    names = ["CAPE-V Severity", "grade"]
    stated = {"ratings": so_far, "rated_per": "speaker", "dimensions": names, "scale": {"": (0, 100), "grade": (0, 3)}}
    corpus = read(manifest, **stated)
    session = start(corpus, per=None)
    asked = {question.dimension: str(question.scale) for question in session.store.form.questions}
    assert asked == {"CAPE-V Severity": "0 to 100 by 1", "grade": "0 to 3 by 1"}
    assert session.view()["rated"] == 2  # the third still lacks its grade

    session = start(corpus, per=None, form="cape-v")
    assert (session.store.corpus.labels.severity.max(), session.view()["rated"]) == (80, 0)
    session.answer(head(session).id, "rated", list("123456"))
    together = read(manifest, ratings=[so_far.drop(columns="grade"), sheet], rated_per="speaker")
    assert [len(each.ratings) for each in together.all_dimensions] == [4, 1, 1, 1, 1, 1]


def test_a_dimension_of_ones_own_has_no_direction_until_it_is_given(start):
    assert start(dimensions=["intelligibility"]).store.form.questions[0].scale.higher is None


def test_a_second_listen_replaces_only_what_it_answers(start, head, rows):
    session = start(dimensions=["a", "b"])
    first = head(session)
    session.answer(first.id, "rated", ["10", "20"])
    session.answer(session._new_item(first.unit, "doubted").id, "rated", ["70", ""])
    assert list(rows().status) == ["replaced", "rated", "rated", "skipped"]
    session.undo(2)
    assert list(rows().status) == ["rated", "rated", "undone", "undone"]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"form": "vhi"}, "There is no form"),
        ({"form": "grbas", "scale": (0, 10)}, 'and not on "0 to 10'),
        ({"form": "grbas", "question": "Why?"}, "has its own questions"),
        ({"form": "grbas", "dimensions": ["pitch"]}, "has no dimension"),
        ({"dimensions": ["a", "A"]}, "needs different names"),
        ({"dimensions": ["a", ""]}, "needs different names"),
    ],
)
def test_options_that_make_no_form(options, message, start):
    with pytest.raises(InputError, match=message):
        start(**options)
