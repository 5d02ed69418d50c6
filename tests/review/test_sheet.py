import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from weakspeech import InputError, from_arrays, read
from weakspeech.corpus.ratings.journal import hidden_file
from weakspeech.corpus.tables.values import cell_text

STORED = Path(__file__).with_name("stored")  # sheets as each format wrote them, and the labels then read from them


@pytest.mark.parametrize(
    "name, label, answers", [("1-slider", "50", 19), ("1-halves", "2.5", 4), ("1-classes", "mild", 7)]
)
def test_a_stored_sheet_opens_and_goes_on(name, label, answers, manifest, sheet, start, head, rows):
    shutil.copy(STORED / f"{name}.csv", sheet)
    before, corpus = rows(), read(manifest, ratings=sheet)
    labels = [cell_text(cell) for cell in corpus.clips.label.astype(object).where(corpus.accepted, "unusable")]
    expected = pd.read_csv(STORED / "1-labels.csv", dtype=str, keep_default_na=False)[name]
    assert labels == [text.removesuffix(".0") for text in expected]

    session = start(per=None, question="How clear?")  # this format did not record its question
    assert session.view()["answers"] == answers
    item = head(session)
    session.answer(item.id, "rated", [label])
    pd.testing.assert_frame_equal(rows()[:-1].drop(columns="question"), before)
    assert rows().scale.nunique() == 1
    continued = read(manifest, ratings=sheet)
    assert (len(continued.ratings), continued.metadata) == (len(corpus.ratings) + 1, ["site", "sex"])
    assert start(per=None).store.form.questions[0].text == "How clear?"


def test_a_stored_second_listen_can_be_undone(manifest, sheet, start):
    shutil.copy(STORED / "1-slider.csv", sheet)
    assert start().undo(19)["labels"] == ["64"]
    assert set(read(manifest, ratings=sheet).clips.query("speaker == 's09' and visit == '1'").label) == {57}


@pytest.mark.parametrize("per", ["clip", "visit", "speaker"])
def test_ratings_reach_their_own_clips_from_any_folder(per, manifest, sheet, start, rate, severity, monkeypatch):
    monkeypatch.chdir(manifest.parent)
    expected = np.full(80, np.nan)
    for item in rate(start(read("audio", pattern="{speaker}_{visit}_*"), per=per), 6):
        expected[item.clips] = severity[item.clips[0]]
    monkeypatch.chdir(sheet.parent)
    corpus = read(manifest, ratings=sheet.name)
    np.testing.assert_array_equal(corpus.clips.label, expected)
    assert corpus.rated_per == per


def test_segments_a_whole_file_and_a_clip_listed_twice(corpus, sheet, start, head):
    spans = [(None, None), (0.2, 0.9), (0.9, 1.6), (0.9, 1.6)]
    clips = pd.DataFrame(
        [(file, *span) for file in corpus.files[1:6:2] for span in spans], columns=["path", "start", "end"]
    )
    session = start(read(clips), per="clip")
    while session.view()["main"]:
        session.answer(head(session).id, "rated", [str(head(session).unit)])
    expected = [np.nan if clip % 4 == 3 else clip for clip in range(12)]
    np.testing.assert_array_equal(read(clips, ratings=sheet).clips.label, expected)


def test_audio_in_memory_is_played_and_rated(corpus, sheet, start, head):
    arrays = [soundfile.read(file)[0] for file in corpus.files[:4]]
    session, expected = start(from_arrays(arrays, 16_000), per="clip"), np.full(4, np.nan)
    for label in (10, 20):
        item = head(session)
        assert len(session.sound(item.id, 0)[0]) == 44 + 2 * len(arrays[item.unit])
        session.answer(item.id, "rated", [str(label)])
        expected[item.unit] = label
    np.testing.assert_array_equal(from_arrays(arrays, 16_000, ratings=sheet).clips.label, expected)


def test_a_rating_is_synced_before_it_is_confirmed(start, head, sheet, monkeypatch):
    session, synced = start(), []
    item = head(session)
    monkeypatch.setattr(os, "fsync", lambda handle: synced.append(os.fstat(handle).st_ino))
    session.answer(item.id, "rated", ["7"])
    assert synced == [path.stat().st_ino for path in (sheet, hidden_file(sheet, "journal"), sheet.parent)]


def test_a_locked_sheet_refuses_the_rating_and_takes_it_later(start, rate, head, rows, monkeypatch):
    def locked(*paths):
        raise PermissionError(13, "Permission denied")

    session = start()
    rate(session)
    item = head(session)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="no other program has the file open"):
        patch.setattr(os, "replace", locked)
        session.answer(item.id, "rated", ["7"])
    assert (len(rows()), session.view()["answers"], head(session)) == (1, 1, item)
    session.answer(item.id, "rated", ["7"])
    assert list(rows().label[1:]) == ["7"]


def test_two_tabs_lose_nothing_and_double_nothing(start, head, rows):
    session = start()
    item = head(session)
    for label in ("10", "10", "30"):
        session.answer(item.id, "rated", [label])
    assert rows()[["label", "queue"]].values.tolist() == [["10", item.queue], ["30", "repeat"]]
    session.undo(2)
    with pytest.raises(InputError, match="another tab"):
        session.undo(2)
    assert list(rows().status) == ["rated", "undone"]


def test_two_raters_write_at_once_and_share_only_by_design(start, rate, rows):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda session: rate(session, 12), [start(rater="A"), start(rater="B")]))
    assert rows().rater.value_counts().to_dict() == {"A": 12, "B": 12}
    assert not rows().query("queue in ['suggested', 'random']").path.duplicated().any()


def test_a_sheet_sorted_and_saved_by_a_spreadsheet(manifest, sheet, start, head, rows):
    session = start(scale=(0, 5, 0.5), rater="Zoë")
    for label in ("4.5", "1", "2.5"):
        session.answer(head(session).id, "rated", [label])
    edited = rows().assign(Comment=["rauh; behaucht", "", ""], label=["4,5", "1", "2,5"]).sort_values("label")
    edited.to_csv(sheet, sep=";", encoding="cp1252", index=False)
    session = start(rater="zoë")
    session.undo(3)
    session.answer(head(session).id, "rated", ["3.5"])
    assert rows().Comment.tolist() == ["", "", "rauh; behaucht", ""]
    assert sorted(read(manifest, ratings=sheet).ratings.label) == [1, 3.5, 4.5]


def test_a_status_that_means_nothing_is_refused(sheet, start, rate, rows):
    rate(start(), 2)
    rows().assign(status=["Rated", "withdrawn"]).to_csv(sheet, index=False)
    with pytest.raises(InputError, match='row 3, column "status": "withdrawn"'):
        start()


def test_a_restart_without_a_name_asks_who_is_rating(start, rate, rows, monkeypatch):
    monkeypatch.setattr("getpass.getuser", lambda: "login")
    rate(start(rater="Ann B"))
    with pytest.raises(InputError, match=r"Who is rating.*`rater=.Ann B.`.*`rater=.login.`"):
        start(rater=None)
    rate(start(rater="login"))
    rate(start(rater=None))
    assert list(rows().rater) == ["Ann B", "login", "login"]


def test_names_stay_text(manifest, sheet, start, rate, rows):
    rate(start(rater='=SUM(1,"2")'))
    rate(start(rater='=SUM(1,"2")'))
    assert set(rows().rater) == {'\'=SUM(1,"2")'}
    assert set(read(manifest, ratings=sheet).ratings.rater) == {'=SUM(1,"2")'}


def test_the_users_own_files_are_refused(manifest, sheet, start, rate):
    sheet.write_text("speaker,label\ns01,4\n")
    for output in (sheet, manifest):
        before = output.read_bytes(), sorted(output.parent.iterdir())
        with pytest.raises(InputError, match="not a sheet that review wrote"):
            start(output=output)
        assert (output.read_bytes(), sorted(output.parent.iterdir())) == before
    with pytest.raises(InputError, match=r"ends in \.csv"):
        start(output=sheet.with_suffix(".xlsx"))
    sheet.unlink()
    rate(start(), 2)
    with pytest.raises(InputError, match="Leave it out of `ratings=`"):
        start(read(manifest, ratings=sheet))


@examples(max_examples=6)
@given(st.lists(st.sampled_from(["rated", "rated", "skipped", "unusable", "undo", "restart"]), min_size=4, max_size=10))
def test_the_sheet_holds_just_the_answers_that_stand(manifest, open_sheet, steps):
    with tempfile.TemporaryDirectory() as folder:
        sheet, standing = Path(folder, "review.csv"), []
        for number, step in enumerate(["restart", "skipped", *steps]):
            if step == "restart":
                session = open_sheet(sheet)
            elif step != "undo":
                session.answer(session.view()["main"][0]["id"], step, [str(number)])
                standing.append((step, number))
            elif standing:
                session.undo(len(standing))
                standing.pop()
            assert session.view()["answers"] == len(standing)
        ratings = read(manifest, ratings=sheet).ratings
        assert ([] if ratings is None else list(ratings.label)) == [n for step, n in standing if step == "rated"]
