import contextlib
import re
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from weakspeech import InputError, read
from weakspeech.corpus import limits

CLEAN = (
    "path,start,end,speaker,label,text,age\n"
    "audio/Zoë 1.wav,0.5,1.25,007,62.5,Café time,61.5\n"
    "audio/b.wav,,,7,,How hard,45\n"
    "audio/c.wav,2,3,P3,12,We were away,70\n"
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25")


@pytest.fixture
def clean(touch, write):
    touch("audio/Zoë 1.wav", "audio/b.wav", "audio/c.wav")
    return read(write("clean.csv", CLEAN))


def assert_same(corpus, clean):
    pd.testing.assert_frame_equal(corpus.clips.drop(columns="path"), clean.clips.drop(columns="path"))
    assert list(corpus.files) == list(clean.files)
    assert (corpus.rated_per, corpus.problems) == (clean.rated_per, clean.problems)


def test_a_clean_manifest(clean, here):
    assert clean.clips.speaker.tolist() == ["007", "7", "P3"]
    np.testing.assert_array_equal(clean.clips.label, [62.5, np.nan, 12])
    np.testing.assert_array_equal(clean.clips.end, [1.25, np.nan, 3])
    assert clean.files[1] == str(here / "audio" / "b.wav")
    assert clean.given == ("path", "start", "end", "speaker", "label", "text", "age")
    assert (clean.metadata, clean.where(2)) == (["age"], "clean.csv, row 4")


SAVED = {
    "semicolons": (SEMICOLONS, "utf-8-sig"),
    "Windows": (CLEAN.replace("\n", "\r\n"), "cp1252"),
    "Unicode text": (CLEAN.replace(",", "\t"), "utf-16"),
    "title": ("Voice study, spring, 2024\nsep=;\n\n" + SEMICOLONS, "utf-8"),
    "empty rows and columns": (CLEAN.replace("\n", ",,\n,,,\n\n"), "utf-8"),
    "summary rows": (CLEAN + "Mean,,,,37.25,,58.8\nTotal,,,,74.5,,\n", "utf-8"),
    "spaces": (CLEAN.replace(",", " , "), "utf-8"),
    "headers": ("File Name,Start (s),End_time,Speaker ID ,Severity (0-100),Prompt,age" + CLEAN[37:], "utf-8"),
    "n/a": (CLEAN.replace("7,,", "7,n/a,"), "utf-8"),
    "NA": (CLEAN.replace(",,,7,,", ",NA,NA,7,NA,"), "utf-8"),
    "dash": (CLEAN.replace("7,,", "7,-,"), "utf-8"),
    "percent and clock": (CLEAN.replace("62.5", "62.5 %").replace(",2,3,", ",0:02,00:00:03.0,"), "utf-8"),
    "backslashes": (CLEAN.replace("/", "\\"), "utf-8"),
    "another computer": (CLEAN.replace("audio/", "D:\\Study\\audio\\"), "utf-8"),
    "decomposed": (CLEAN.replace("Zoë", unicodedata.normalize("NFD", "Zoë")), "utf-8"),
    "decomposed prompt": (CLEAN.replace("é ", "e\u0301\xa0"), "utf-8"),
    "case and suffix": (CLEAN.replace("audio/b.wav", "Audio/B.WAV").replace("c.wav", "c"), "utf-8"),
    "index": ("".join(f"{at or ''},{line}\n" for at, line in enumerate(CLEAN.splitlines())), "utf-8"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(clean, write, form):
    assert_same(read(write("saved.csv", *SAVED[form])), clean)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("speaker", ["MüllerMüller", "ÉÈ", "≥3", "田中"])
def test_unicode_is_never_taken_for_a_code_page(touch, write, caplog, speaker, encoding):
    touch("a")
    assert read(write("t.csv", f"path;speaker\na;{speaker}\n", encoding)).clips.speaker[0] == speaker
    assert not caplog.text


@pytest.mark.parametrize("encoding, shown", [("cp1252", "Müller"), ("mac_roman", "MŸller"), ("cp1250", "Müller")])
def test_a_code_page_is_shown_as_it_was_read(touch, write, caplog, encoding, shown):
    touch("a")
    read(write("t.csv", "path,speaker\na,Müller\n", encoding))
    assert f't.csv is not Unicode, and is read as Windows-1252: "{shown}"' in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "path,label,Sex (1=M; 2=F)\na,1.5\n",
        "path;Severity (0,100)\na;1,5\n",
        'path\t"Rater 1, time 1"\t"Rater 1, time 2"\na\t1\t2\n',
        "path|label\na|1,5\n",
    ],
)
def test_a_header_may_hold_another_separator(touch, write, text):
    touch("a")
    assert read(write("t.csv", text)).clips.label[0] == 1.5


def test_typed_tables(clean):
    frame = pd.read_csv("clean.csv", dtype={"speaker": str})
    frame.to_excel("clips.xlsx", index=False, startrow=2, startcol=1)
    frame.to_json("clips.jsonl", orient="records", lines=True)
    for source in (frame, frame.set_index("path"), "clips.xlsx", Path("clips.jsonl")):
        assert_same(read(source), clean)


def test_paths_start_from_the_table(clean, write, monkeypatch):
    write("lists/up.csv", CLEAN.replace("audio/", "../audio/"))
    monkeypatch.chdir("audio")
    assert_same(read("../lists/up.csv"), clean)


@pytest.mark.parametrize("separator", "\t|")
@pytest.mark.parametrize(
    "prompts",
    [
        ['"Come in," she said.', "It rained.", "We stayed."],
        ['"It was late.', "It rained.", 'Then we left."'],
        ["It rained.", '"It was late.', "We stayed."],
    ],
)
def test_quotation_marks_in_an_unquoted_table_are_text(touch, write, prompts, separator):
    lines = [("path", "sentence", "label"), *zip(touch(*"abc"), prompts, "123", strict=True)]
    clips = read(write("t.tsv", "\n".join(map(separator.join, lines)))).clips
    assert (clips.text.tolist(), clips.label.tolist()) == (prompts, [1, 2, 3])


@pytest.mark.parametrize("separator", ",;\t")
def test_quoted_cells_keep_their_marks_and_line_breaks(touch, separator):
    prompts = ['"Come in," she said.', "One, two;\nthree", "It rained."]
    pd.DataFrame({"path": touch(*"abc"), "text": prompts, "label": 1}).to_csv("t.csv", sep=separator, index=False)
    assert read("t.csv").clips.text.tolist() == prompts


def test_a_formula_needs_a_stored_value(touch):
    def save(formula_xml):
        book = openpyxl.Workbook()
        for row in [("path", "label", "Average"), ("a", 4, "=B2"), ("b", "=2+3", "=B3"), ("Mean", "=SUM(B2:B3)")]:
            book.active.append(row)
        book.save("plain.xlsx")
        with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("t.xlsx", "w") as edited:
            for part in plain.namelist():
                edited.writestr(part, re.sub(rb'<c r="B3">.*?</c>', formula_xml, plain.read(part)))
        return "t.xlsx"

    touch("a", "b")
    assert read(save(b'<c r="B3"><f>2+3</f><v>5</v></c>')).clips.label.tolist() == [4, 5]
    assert read(save(b'<c r="B3" t="str"><f>""</f><v></v></c>')).clips.label.isna().tolist() == [False, True]
    for placeholder in (b"<v/>", b"<v>0</v>"):  # as openpyxl and XlsxWriter leave it
        with pytest.raises(InputError, match=r'(?s)no stored value.*t.xlsx, row 3, column "label"'):
            read(save(b'<c r="B3"><f>2+3</f>' + placeholder + b"</c>"))


def test_a_workbook_is_read_as_it_is_shown(clean):
    book = openpyxl.Workbook()
    for row in [("path", "speaker", "label"), ("audio/b.wav", 7, 0.58), ("audio/c.wav",)]:
        book.active.append(row)
    book.active["B2"].number_format, book.active["C2"].number_format = "000", "0%"
    book.active.merge_cells("B2:B3")
    book.create_sheet("Notes", 0).append(["Recorded in spring"])
    book.save("a.xlsx")
    clips = read("a.xlsx").clips
    assert (clips.speaker.tolist(), clips.label[0]) == (["007", "007"], 58)

    book.copy_worksheet(book["Sheet"]).title = "Later"
    book.save("a.xlsx")
    with pytest.raises(InputError, match='a table on each of "Sheet", "Later"'):
        read("a.xlsx")
    assert read("a.xlsx#later").sources == (str(Path("a.xlsx").absolute()),)


def test_none_is_a_class_and_spellings_are_one_class(touch, write):
    touch(*"abcde")
    labels = read(write("t.csv", "path,label\na,None\nb,Severe \nc,severe\nd,severe\ne,n/a\n")).clips.label
    assert labels[:4].tolist() == ["None", "severe", "severe", "severe"]
    assert pd.isna(labels[4])


def test_a_missing_file_keeps_its_row(clean, write):
    corpus = read(write("t.csv", "path\naudio/c.wav\naudio/Zoe 2.wav\n"))
    assert len(corpus) == 2
    assert 't.csv, row 3: "audio/Zoe 2.wav" (nearest: "Zoë 1.wav")' in corpus.problems[0]


def test_namesakes_from_another_computer_are_not_one_file(touch, write):
    touch("1.wav", "2.wav")
    corpus = read(write("t.csv", "path\nD:/A/1.wav\nD:/B/1.wav\nD:/A/2.wav\n"))
    assert corpus.problems[0].startswith("Rows whose file was not found (2)")


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "is empty"),
        ("path,label\n", "lists no recordings"),
        ("who,label\nA,1\n", 'no column of audio files. Its columns are "who", "label"'),
        ("path\nnowhere.wav\n", "No file was found at all"),
        ("path,label\na,1\na,2\na,about 3\n", 'row 4, label: "about 3"'),
        ("path,label\na,1\na,None\n", 'row 3, label: "None"'),
        ("path,label\na,1\na,inf\n", 'row 3, label: "inf"'),
        ('path,label\na,1.5\na,"1,234"\n', "decimals or thousands"),
        ("path,label\na,1,5\n", "row 2: 3 cells under a header of 2"),
        ('path,text\na,"open\nb,x\n', "row 2: .* stray quotation mark"),
        ('path,text,label\na,"open,1\nb,shut",2\n', "row 2: one quoted cell swallows 2 lines"),
        ("path,Rater 1,,Mean\n,Time 1,Time 2,\na,1,2,1.5\n", "row 2: column 3 has no name"),
        ("path,label,label\na,1,2\n", 'more than one column called "label"'),
        ("path,Severity,Intelligibility\na,1,2\n", 'could each be the label. Choose: `columns={"label": "Severity"}`'),
        ("path,start,end\na,2,1\n", "do not end after they start"),
        ("path,start\na,-2\n", "before the start"),
        ("path;start_ms\na;1.500\n", "whole numbers"),
        ("path,channel\na,0\n", "counted from 1"),
        ("path,start,label\na,x,1\na,1,y\nb,1,2\n", '(?s)row 2, start: "x".*row 3, label: "y".*row 4: "b"'),
        ('{"path": "a"}\n{"path"\n', "row 2: not JSON Lines"),
    ],
)
def test_a_faulty_table_names_the_cause(touch, write, text, message):
    touch("a")
    with pytest.raises(InputError, match=message):
        read(write("t.csv", text))


def test_the_user_settles_a_column(touch, write):
    touch("a")
    write("t.csv", "Take,label,Breathiness\na,1,2\n")
    clips = read("t.csv", columns={"path": "take", "label": "Breathiness"}).clips
    assert (clips.label[0], clips["other label"][0]) == (2, 1)
    assert read("t.csv", columns={"path": "Take", "label": ""}).clips.label.isna().all()
    with pytest.raises(InputError, match='nearest: "Breathiness"'):
        read("t.csv", columns={"path": "Take", "label": "Breathyness"})
    with pytest.raises(InputError, match="unknown role"):
        read("t.csv", columns={"lable": "label"})


@pytest.mark.parametrize("header", ["score,prediction,reliability", "severity,weak_label,reliability"])
def test_an_estimate_never_returns_as_a_rating(touch, write, header):
    touch("a.wav")
    write("out.csv", f"path,{header},reason,note\na.wav,1,2,0.9,,\n")
    assert read("out.csv").clips.label.isna().all()
    with pytest.raises(InputError, match="cannot stand for"):
        read("a.wav", ratings="out.csv")
    with pytest.raises(InputError, match="cannot stand for"):
        read("out.csv", columns={"label": header.split(",")[1]})


@pytest.mark.parametrize(
    "labels, unit", [("1,1,1,2", "speaker"), ("1,1,3,2", "visit"), ("1,1,,2", "visit"), ("1,,,2", "clip")]
)
def test_the_rated_unit_is_the_coarsest_that_carries_the_rating(touch, labels, unit):
    frame = pd.DataFrame({"path": touch(*"abcd"), "speaker": [*"AAAB"], "visit": [*"1121"], "label": labels.split(",")})
    assert read(frame).rated_per == unit


def test_rated_per_spreads_a_rating_no_further_than_its_unit(touch):
    frame = pd.DataFrame({"path": touch(*"abc"), "speaker": "A", "visit": [1, 1, 2], "label": [None, 5, None]})
    np.testing.assert_array_equal(read(frame, rated_per="visit").clips.label, [5, 5, np.nan])
    with pytest.raises(InputError, match='row 2: "6"'):
        read(frame.assign(label=[None, 5, 6]), rated_per="speaker")


@pytest.mark.parametrize("limit", ["TABLE_MB", "TABLE_ROWS", "TABLE_COLUMNS"])
def test_limits(clean, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1e-5 if limit == "TABLE_MB" else 3)
    with pytest.raises(InputError, match="the limit of"):
        read("clean.csv")


HEADERS = ["path", "speaker", "label", "start", "end", "visit", "channel", "rater", "unit", "Rater 1", "ID", "task", ""]
CELLS = ["a.wav", "b.wav", "a", "A", "1", "2", "1,5", "-1", "", "n/a", "speaker", '"', "=1", "../", "1e400", "x\0"]
cells = st.sampled_from(CELLS) | st.text(max_size=4)
tables = st.lists(st.sampled_from(HEADERS), min_size=1, max_size=5, unique=True).flatmap(
    lambda header: st.lists(st.lists(cells, min_size=len(header), max_size=len(header)), max_size=4).map(
        lambda rows: [header, *rows]
    )
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(tables, st.sampled_from(";\t"), st.booleans(), st.sampled_from([None, "clip", "visit", "speaker"]))
def test_any_table_is_read_or_refused(touch, write, rows, separator, keyed, rated_per):
    touch("audio/a.wav", "audio/b.wav")
    if keyed:
        rows = [[key, *row] for key, row in zip(["File", "a.wav", "b.wav", "a.wav", "b"], rows, strict=False)]
    table = write("audio/t.csv", "\n".join(separator.join(row) for row in rows))
    for data, ratings in [(table, None), ("audio", table)]:
        with contextlib.suppress(InputError):
            corpus = read(data, ratings=ratings, rated_per=rated_per)
            assert len(corpus) == len(corpus.files) > 0
            assert (corpus.clips.label.groupby(corpus.units(corpus.rated_per)).nunique(dropna=False) == 1).all()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([b"", b"PK\x03\x04", b"\xff\xfe", b'{"path":', b"path\n"]), st.binary(max_size=60))
def test_any_bytes_are_read_or_refused(here, start, rest):
    (here / "t.csv").write_bytes(start + rest)
    with contextlib.suppress(InputError):
        assert len(read("t.csv"))
