import os
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from weakspeech import InputError
from weakspeech.corpus.tables.tables import read_table
from weakspeech.corpus.tables.writing import write_table
from weakspeech.files import atomic, check_output

TEXTS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "'=quoted", "<b>Zoë</b>", 'a,"b"\nc', "007", "-3.5"]
FRAME = pd.DataFrame({"speaker": TEXTS, "=score": -1.5, "note": None})


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.xlsx", "t.jsonl"])
def test_text_comes_back_as_it_was(here, name):
    write_table(FRAME, name)
    assert read_table(name, {}).cells.to_dict("list") == {"speaker": TEXTS, "=score": ["-1.5"] * 9, "note": [""] * 9}


def test_no_cell_is_a_formula(here):
    write_table(FRAME, "t.csv")
    write_table(FRAME, "t.xlsx")
    plain = pd.read_csv("t.csv")
    assert plain.speaker.tolist() == [f"'{text}" for text in TEXTS[:5]] + TEXTS[5:]
    assert plain["'=score"].tolist() == [-1.5] * 9
    columns = list(openpyxl.load_workbook("t.xlsx").active.columns)
    assert [cell.data_type for cell in columns[0]] == ["s"] * 10
    assert [cell.data_type for cell in columns[1]] == ["s"] + ["n"] * 9


def test_standard_output(capsys):
    write_table(pd.DataFrame({"path": ["Zoë.wav"], "score": [-2.0]}), None)
    print("still open")
    assert capsys.readouterr().out == "path,score\nZoë.wav,-2.0\nstill open\n"


@pytest.mark.parametrize(
    "failure, raised", [(OSError(28, "No space left"), InputError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_a_failed_write_leaves_the_old_file(write, failure, raised):
    with pytest.raises(raised), atomic(write("out.csv", "old")) as partial:
        partial.write_text("half")
        raise failure
    assert (os.listdir(), Path("out.csv").read_text()) == (["out.csv"], "old")


def test_a_file_that_another_program_has_locked(write, monkeypatch):
    def locked(*paths):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "replace", locked)
    with pytest.raises(InputError, match="no other program has the file open"):
        write_table(FRAME, write("out.csv", "old"))
    assert (os.listdir(), Path("out.csv").read_text()) == (["out.csv"], "old")


def test_two_writers_leave_one_whole_file(here):
    with atomic("out.csv") as first, atomic("out.csv") as second:
        first.write_text("first")
        second.write_text("second")
    assert Path("out.csv").read_text() == "first"


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_a_link_and_a_private_file_stay_as_they_are(write):
    os.chmod(write("real.csv"), 0o600)
    os.symlink("real.csv", "link.csv")
    write_table(FRAME, "link.csv")
    assert Path("link.csv").is_symlink()
    assert (len(pd.read_csv("real.csv")), os.stat("real.csv").st_mode & 0o777) == (9, 0o600)


@pytest.mark.parametrize(
    "output, message", [("sub/../in.csv", "inputs"), ("sub", "a folder"), ("no/x.csv", "not exist")]
)
def test_outputs_that_are_refused(touch, output, message):
    with pytest.raises(InputError, match=message):
        check_output(output, touch("in.csv", "sub/a.wav"))
