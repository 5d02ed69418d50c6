import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from weakspeech import InputError, read
from weakspeech.reviewing.serve import open_session

FIRST_RELEASE = """\ufeffpath,start,end,channel,speaker,visit,unit,rater,label,scale,status,queue,time\r
audio/s01_1_1.wav,,,,s01,1,visit,A,90,"0 to 100 by 1, higher is worse",replaced,suggested,2026-01-05T09:00:00.000Z\r
audio/s01_2_1.wav,,,,s01,2,visit,A,5,"0 to 100 by 1, higher is worse",undone,random,2026-01-05T09:01:00.000Z\r
audio/s01_2_1.wav,,,,s01,2,visit,A,50,"0 to 100 by 1, higher is worse",rated,random,2026-01-05T09:02:00.000Z\r
audio/s02_1_1.wav,,,,s02,1,visit,A,,"0 to 100 by 1, higher is worse",skipped,suggested,2026-01-05T09:03:00.000Z\r
audio/s02_2_1.wav,,,,s02,2,visit,A,,"0 to 100 by 1, higher is worse",unusable,suggested,2026-01-05T09:04:00.000Z\r
audio/s01_1_1.wav,,,,s01,1,visit,A,9,"0 to 100 by 1, higher is worse",rated,doubted,2026-01-05T09:05:00.000Z\r
"""


def test_the_first_releases_sheet_still_opens(manifest, sheet, sit):
    sheet.write_bytes(FIRST_RELEASE.encode())
    corpus = read(manifest, ratings=sheet)
    np.testing.assert_array_equal(corpus.clips.label[:8], [9, 9, 50, 50, *[np.nan] * 4])
    assert (corpus.rated_per, corpus.metadata) == ("visit", ["site", "sex"])
    assert np.flatnonzero(~corpus.accepted).tolist() == [6, 7]
    assert [problem.splitlines()[1:] for problem in corpus.problems] == [['  row 6: "audio/s02_2_1.wav", 2 clips']]
    session = sit(per=None)
    assert [session.view()[name] for name in ("per", "answers", "ratings", "rated")] == ["visit", 5, 2, 2]
    session.undo(5)
    assert read(manifest, ratings=sheet).clips.label[0] == 90


@pytest.mark.parametrize("per", ["clip", "visit", "speaker"])
def test_ratings_reach_their_own_clips_from_any_folder(per, manifest, sheet, sit, rate, severity, monkeypatch):
    monkeypatch.chdir(manifest.parent)
    expected = np.full(80, np.nan)
    for item in rate(sit(read("audio", pattern="{speaker}_{visit}_*"), per=per), 6):
        expected[item.clips] = severity[item.clips[0]]
    monkeypatch.chdir(sheet.parent)
    corpus = read(manifest, ratings=sheet.name)
    np.testing.assert_array_equal(corpus.clips.label, expected)
    assert corpus.rated_per == per


def test_segments_a_whole_file_and_a_clip_listed_twice(corpus, sheet, sit, head):
    spans = [(None, None), (0.2, 0.9), (0.9, 1.6), (0.9, 1.6)]
    clips = pd.DataFrame(
        [(file, *span) for file in corpus.files[:3] for span in spans], columns=["path", "start", "end"]
    )
    session = sit(read(clips), per="clip", memo={})
    while session.view()["main"]:
        session.answer(head(session).id, "rated", str(head(session).unit))
    expected = [np.nan if clip % 4 == 3 else clip for clip in range(12)]
    np.testing.assert_array_equal(read(clips, ratings=sheet).clips.label, expected)


def test_a_rating_is_synced_before_it_is_confirmed(sit, head, sheet, monkeypatch):
    session, synced = sit(), []
    item = head(session)
    monkeypatch.setattr(os, "fsync", lambda handle: synced.append(os.fstat(handle).st_ino))
    session.answer(item.id, "rated", "7")
    assert synced == [sheet.stat().st_ino, sheet.parent.stat().st_ino]


def test_a_locked_sheet_refuses_the_rating_and_takes_it_later(sit, rate, head, rows, monkeypatch):
    def locked(*paths):
        raise PermissionError(13, "Permission denied")

    session = sit()
    rate(session)
    item = head(session)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="no other program has the file open"):
        patch.setattr(os, "replace", locked)
        session.answer(item.id, "rated", "7")
    assert (len(rows()), session.view()["answers"], head(session)) == (1, 1, item)
    session.answer(item.id, "rated", "7")
    assert list(rows().label[1:]) == ["7"]


def test_two_tabs_lose_nothing_and_double_nothing(sit, head, rows):
    session = sit()
    item = head(session)
    for label in ("10", "10", "30"):
        session.answer(item.id, "rated", label)
    assert rows()[["label", "queue"]].values.tolist() == [["10", item.queue], ["30", "repeat"]]
    session.undo(2)
    with pytest.raises(InputError, match="another tab"):
        session.undo(2)
    assert list(rows().status) == ["rated", "undone"]


def test_two_raters_write_at_once_and_share_only_by_design(sit, rate, rows):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda session: rate(session, 12), [sit(rater="A"), sit(rater="B")]))
    assert rows().rater.value_counts().to_dict() == {"A": 12, "B": 12}
    assert not rows().query("queue in ['suggested', 'random']").path.duplicated().any()


def test_a_sheet_sorted_and_saved_by_a_spreadsheet(manifest, sheet, sit, head, rows):
    session = sit(scale=(0, 5, 0.5), rater="Zoë")
    for label in ("4.5", "1", "2.5"):
        session.answer(head(session).id, "rated", label)
    edited = rows().assign(Comment=["rauh; behaucht", "", ""], label=["4,5", "1", "2,5"]).sort_values("label")
    edited.to_csv(sheet, sep=";", encoding="cp1252", index=False)
    session = sit(rater="zoë")
    session.undo(3)
    session.answer(head(session).id, "rated", "3.5")
    assert rows().Comment.tolist() == ["", "", "rauh; behaucht", ""]
    assert sorted(read(manifest, ratings=sheet).ratings.label) == [1, 3.5, 4.5]


def test_a_spreadsheet_that_saves_an_old_copy_loses_nothing(sheet, sit, rate, rows):
    session = sit()
    rate(session, 2)
    opened = rows()
    session.undo(2)
    rate(session, 2)
    expected = rows().assign(note=["noisy", "", "", ""])
    opened.assign(note=["noisy", ""]).to_csv(sheet, index=False)
    session.close()
    pd.testing.assert_frame_equal(rows(), expected)


def test_names_stay_text(manifest, sheet, sit, rate, rows):
    rate(sit(rater='=SUM(1,"2")'))
    rate(sit(rater='=SUM(1,"2")'))
    assert set(rows().rater) == {'\'=SUM(1,"2")'}
    assert set(read(manifest, ratings=sheet).ratings.rater) == {'=SUM(1,"2")'}


def test_the_users_own_files_are_refused(manifest, sheet, sit, rate):
    sheet.write_text("speaker,label\ns01,4\n")
    for output in (sheet, manifest):
        before = output.read_bytes(), sorted(output.parent.iterdir())
        with pytest.raises(InputError, match="not a sheet that review wrote"):
            sit(output=output)
        assert (output.read_bytes(), sorted(output.parent.iterdir())) == before
    with pytest.raises(InputError, match=r"ends in \.csv"):
        sit(output=sheet.with_suffix(".xlsx"))
    sheet.unlink()
    rate(sit(), 2)
    with pytest.raises(InputError, match="Leave it out of --ratings"):
        sit(read(manifest, ratings=sheet))


@examples(max_examples=8)
@given(st.lists(st.sampled_from(["rated", "rated", "skipped", "unusable", "undo", "restart"]), min_size=4, max_size=10))
def test_the_sheet_holds_just_the_answers_that_stand(manifest, corpus, settings, steps):
    with tempfile.TemporaryDirectory() as folder:
        sheet, standing = Path(folder, "review.csv"), []
        for number, step in enumerate(["restart", "skipped", *steps]):
            if step == "restart":
                session = open_session(corpus, sheet, per="visit", rater="A", **settings)
            elif step != "undo":
                session.answer(session.view()["main"][0]["id"], step, str(number))
                standing.append((step, number))
            elif standing:
                session.undo(len(standing))
                standing.pop()
            assert session.view()["answers"] == len(standing)
        ratings = read(manifest, ratings=sheet).ratings
        assert ([] if ratings is None else list(ratings.label)) == [n for step, n in standing if step == "rated"]
