"""A spreadsheet that saves an older copy, a read-only sheet, and raters under different accounts."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

from weakspeech import InputError, read
from weakspeech.corpus.ratings.journal import hidden_file
from weakspeech.reviewing.sheet import Sheet

CLINIC = 61_000  # a group, and the two accounts in it
ANN, BEN = 61_001, 61_002


@pytest.fixture
def labels(manifest, sheet):
    """The ratings that any command reads."""
    return lambda: sorted(read(manifest, ratings=sheet).ratings.label)


@pytest.fixture
def give(head):
    def answer(session, *labels):
        for label in labels:
            session.answer(head(session).id, "rated", [str(label)])

    return answer


@pytest.mark.parametrize("next_reader", ["running server", "new server", "command"])
@pytest.mark.parametrize("separator", [",", ";"])
def test_an_older_copy_loses_nothing(next_reader, separator, sheet, start, give, rows, labels):
    session = start()
    give(session, 10, 20)
    opened = rows()
    session.undo(2)
    give(session, 30, 40)
    expected = rows().assign(label=["15", "20", "30", "40"], note=["noisy", "", "", ""])
    opened.assign(label=["15", "20"], note=["noisy", ""]).to_csv(sheet, index=False, sep=separator)
    {"running server": session.view, "new server": start, "command": labels}[next_reader]()
    pd.testing.assert_frame_equal(rows(), expected)
    assert labels() == [15, 30, 40]


def test_check_puts_the_answers_back(manifest, sheet, start, give, rows):
    session = start()
    give(session, 10, 20)
    opened = sheet.read_bytes()
    give(session, 30)
    sheet.write_bytes(opened)
    command = [sys.executable, "-m", "weakspeech", "check", manifest, "--ratings", sheet]
    assert "older copy" in subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert list(rows().label) == ["10", "20", "30"]


def test_a_withdrawal_in_an_older_copy_stands(sheet, start, give, rows, labels):
    session = start()
    give(session, 10, 20)
    opened = rows()
    give(session, 30)
    opened.assign(status=["Undone", "rated"]).to_csv(sheet, index=False)
    assert (session.view()["ratings"], labels()) == (2, [20, 30])
    opened.to_csv(sheet, index=False)
    assert (session.view()["ratings"], labels()) == (2, [20, 30])


def test_a_copy_from_before_an_undo_does_not_revive_it(sheet, start, give, labels):
    session = start()
    give(session, 10, 20, 30)
    opened = sheet.read_bytes()
    session.undo(3)
    sheet.write_bytes(opened)
    assert labels() == [10, 20]


def test_an_older_copy_keeps_a_second_listen_in_place_of_the_first(sheet, start, give, labels):
    session = start()
    give(session, 10, 20)
    before = sheet.read_bytes()
    session.answer(session._new_item(session.store.own[0].unit, "doubted").id, "rated", ["70"])
    after = sheet.read_bytes()
    sheet.write_bytes(before)
    assert labels() == [20, 70]
    session.undo(3)
    sheet.write_bytes(after)
    assert labels() == [10, 20]


def test_what_is_deleted_on_purpose_stays_deleted(sheet, start, give, rows, labels):
    give(start(), 10, 20, 30)
    rows().drop(1).to_csv(sheet, index=False)
    assert labels() == [10, 30]
    assert hidden_file(sheet, "journal").read_bytes() == sheet.read_bytes()

    rows().assign(time=["9:00", "9:01"]).to_csv(sheet, index=False)  # as a spreadsheet might respell them
    assert labels() == [10, 30]
    sheet.unlink()
    give(start(), 40, 50)
    assert labels() == [40, 50]


def test_an_older_copy_is_known_by_respelt_times_and_headers(sheet, start, give, rows, labels):
    session = start()
    give(session, 10, 20)
    opened = rows()
    session.undo(2)
    give(session, 30)
    local_times = pd.to_datetime(opened.time).dt.tz_convert("+05:30")
    opened.assign(time=local_times).rename(columns=str.title).to_csv(sheet, index=False)
    assert labels() == [10, 30]


def test_a_row_typed_in_by_hand_does_not_hide_a_loss(sheet, start, give, rows, labels):
    session = start()
    give(session, 10)
    opened = pd.concat([rows(), rows().assign(rater="B", label="20", time="today")])
    opened.to_csv(sheet, index=False)
    give(session, 30)
    opened.to_csv(sheet, index=False)
    assert labels() == [10, 20, 30]


def test_a_private_sheet_has_a_private_journal(sheet, start, give):
    session = start()
    give(session, 10)
    sheet.chmod(0o600)
    give(session, 20)
    assert {path.stat().st_mode & 0o777 for path in (sheet, hidden_file(sheet, "journal"))} == {0o600}


def test_a_read_only_sheet_is_read_whole_and_never_written(sheet, start, give, labels):
    session = start()
    give(session, 10, 20)
    opened = sheet.read_bytes()
    give(session, 30)
    sheet.chmod(0o444)
    for refused in (start, lambda: give(session, 40), lambda: session.undo(3)):
        with pytest.raises(InputError, match="is read-only"):
            refused()

    sheet.unlink()
    sheet.write_bytes(opened)
    sheet.chmod(0o444)
    assert (labels(), sheet.read_bytes()) == ([10, 20, 30], opened)
    sheet.chmod(0o644)
    give(session, 40)
    assert labels() == [10, 20, 30, 40]


@pytest.fixture
def clinic(start, give):
    """A folder of the clinic's group. pytest's own folders are closed to other accounts."""
    if not hasattr(os, "geteuid") or os.geteuid():
        pytest.skip("only root can act as other accounts")
    give(start(), 1)  # so that all is imported and measured, from folders that others may not read
    folder = Path(tempfile.mkdtemp())
    os.chown(folder, 0, CLINIC)
    folder.chmod(0o775)
    yield folder
    shutil.rmtree(folder)


@contextmanager
def account(user):
    groups, group = os.getgroups(), os.getegid()
    os.setgroups([CLINIC])
    os.setegid(user)
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(group)
        os.setgroups(groups)


@pytest.mark.parametrize("mode", [0o644, 0o660])
def test_two_accounts_rate_on_one_sheet(mode, clinic, manifest, start, give):
    sheet = clinic / "review.csv"
    anns = start(output=sheet, rater="Ann")
    for path in clinic.iterdir():
        os.chown(path, ANN, ANN)
    with account(ANN):
        give(anns, 10)
        os.chown(sheet, -1, CLINIC)
        sheet.chmod(mode)
        give(anns, 20)
    bens = start(output=sheet, rater="Ben")
    with account(BEN):
        assert Sheet(sheet).cells.label.tolist() == ["10", "20"]
        give(bens, 30, 40)
        assert bens.sheet.held_by_others("ann")
    with account(ANN):
        give(anns, 50)
    assert (sheet.stat().st_mode & 0o777, sheet.stat().st_gid) == (mode, CLINIC)
    assert read(manifest, ratings=sheet).ratings.rater.value_counts().to_dict() == {"Ann": 3, "Ben": 2}


@pytest.mark.parametrize("mode, message", [(0o755, "Cannot write"), (0o1775, "another account's")])
def test_a_folder_that_forbids_saving_is_refused_at_the_start(mode, message, clinic, start, give):
    give(start(output=clinic / "review.csv"), 10)
    clinic.chmod(mode)
    with account(BEN), pytest.raises(InputError, match=message):
        Sheet(clinic / "review.csv")
