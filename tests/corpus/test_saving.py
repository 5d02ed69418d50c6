"""An output never replaces ratings, and never bears the suffix of another format."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from weakspeech import InputError, read
from weakspeech.corpus.saving import clean_manifest, protect_rating_sheet, protect_ratings
from weakspeech.corpus.tables.writing import write_table
from weakspeech.suffixes import MODEL, PAGE, TABLE, check_suffix

BLANK = pd.DataFrame({"path": ["a.wav", "b.wav"], "speaker": "A", "unit": "clip", "reason": "far,\nodd", "label": None})


@pytest.mark.parametrize("name", ["s.csv", "s.tsv", "s.xlsx", "s.jsonl"])
def test_only_a_blank_sheet_of_ours_is_replaced(here, name):
    write_table(BLANK, name)
    protect_ratings(name)
    for filled in [BLANK.assign(label=[None, 3]), BLANK.assign(Ann=[None, 3]), BLANK.assign(note=["", "redo"])]:
        write_table(filled, name)
        with pytest.raises(InputError, match="holds ratings, or may"):
            protect_ratings(name)


@pytest.mark.parametrize(
    "text",
    [
        "ID,Ann,Bo\nP1,6,7\n",
        "path,label\na.wav,\nb.wav,4,5\n",
        "Ann gave P1 a 6\npath,label\na.wav,\n",
        "path,label\na.wav,\nMean,6\n",
        "\0\1\2",
    ],
)
def test_what_is_not_provably_ours_stays(write, text):
    with pytest.raises(InputError, match="holds ratings, or may"):
        protect_ratings(write("s.csv", text))


def test_no_output_replaces_a_rating_sheet_but_results_may_be_replaced(write):
    for sheet in ["File,Rater 1,Rater 2\nP1,6,7\n", "speaker,Severity\nP1,6\n", "path,unit,label\na.wav,clip,6\n"]:
        with pytest.raises(InputError, match="holds ratings"):
            protect_rating_sheet(write("s.csv", sheet))
    for result in ["speaker,score,reliability\nP1,6,0.9\n", "path,rater,label,weak_label\na.wav,x,6,5\n"]:
        protect_rating_sheet(write("s.csv", result))


def test_a_second_tab_stays(here):
    write_table(BLANK, "s.xlsx")
    book = openpyxl.load_workbook("s.xlsx")
    book.create_sheet("Ann").append([6, 7])
    book.save("s.xlsx")
    with pytest.raises(InputError, match="holds ratings, or may"):
        protect_ratings("s.xlsx")


@pytest.mark.parametrize("name", ["clips.csv", "clips.xlsx"])
def test_a_manifest_is_replaced_only_by_one_that_holds_all_its_ratings(touch, name):
    frame = pd.DataFrame({"path": touch("a.wav", "b.wav"), "age": [61, 45], "label": [1.5, None]})

    def manifest(labels):
        return clean_manifest(read(frame.assign(label=labels)), name)

    write_table(manifest([1.5, None]), name)
    protect_ratings(name, manifest([1.5, 7]))
    with pytest.raises(InputError, match="holds ratings, or may"):
        protect_ratings(name, manifest([None, 7]))


def test_a_suffix_that_is_not_written_is_refused(here):
    for name in ["scores.png", "scores.html", "scores.xls", "scores.csv.gz"]:
        with pytest.raises(InputError, match=r"a table is written as \.csv"):
            write_table(BLANK, name)
        assert not Path(name).exists()
    with pytest.raises(InputError, match=r"a model is written as \.wss"):
        check_suffix("model.csv", MODEL)
    check_suffix("scores.HTML", TABLE, PAGE)
    check_suffix("model-alpha0.5", MODEL)
