"""Several questions about one listening, and one form a sheet."""

import pytest

from weakspeech import InputError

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
        ({"form": "grbas", "scale": (0, 10)}, "has its own questions and scale"),
        ({"form": "grbas", "dimensions": ["pitch"]}, "has no dimension"),
        ({"dimensions": ["a", "A"]}, "needs different names"),
        ({"dimensions": ["a", ""]}, "needs different names"),
    ],
)
def test_options_that_make_no_form(options, message, start):
    with pytest.raises(InputError, match=message):
        start(**options)
