import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weakspeech import InputError, read
from weakspeech.corpus.tables.times import to_seconds


@pytest.fixture
def times(touch, write):
    touch("a.wav")
    return lambda header, row: read(write("t.csv", f"path;{header}\na.wav;{row}\n")).clips.loc[0, ["start", "end"]]


@pytest.mark.parametrize(
    "header, row",
    [
        ("start_ms;end (ms)", "30000;90000"),
        ("start (min);end [minutes]", "0,5;1:30"),
        ("StartMin;end_time_us", "0.5;90000000"),
        ("start (in seconds);end (h)", "30;0.025"),
        ("start (mm:ss);end (hh:mm:ss.000)", "0:30;0:01:30"),
        ("start;end", "30000 ms;1m30s"),
        ("start;end", "0,5 min;9e1"),
        ("start;end", "0 days 00:00:30;P0DT0H1M30S"),
        ("start;end", "00:00:30,000;00:01:30,000"),
        ("offset;duration", "30;60"),
        ("start;duration_ms", "30;60000"),
        ("start;Duration (min)", "0:30;1"),
        ("onset;offset;duration", "30;90;60"),
    ],
)
def test_ways_to_give_one_span(times, header, row):
    assert times(header, row).tolist() == [30, 90]


@pytest.mark.parametrize("cell", ["1234,5", "1,234.5", "1.234,5", "1\xa0234,5", "20:34.5", "1234.5 s"])
def test_ways_to_write_one_time(times, cell):
    assert times("end", cell).end == 1234.5


@pytest.mark.parametrize(
    "header, row, message",
    [
        ("start [samples]", "16000", r'column "start \[samples\]": times in "samples"'),
        ("start_sample;end_sample", "0;16000", 'times in "sample"'),
        ("endFrame", "100", 'times in "frame"'),
        ("end (min.sec)", "1.30", 'times in "min.sec"'),
        ("end (mm:ss)", "1.30", "not written as their header's mm:ss"),
        ("end", "3 beats", "neither seconds"),
        ("start;end", "00:00:00;00:03:00", r'(?s)whole minutes.*"end \(h:mm:ss\)".*row 2, column "end"'),
    ],
)
def test_unclear_times_are_refused(times, header, row, message):
    with pytest.raises(InputError, match=message):
        times(header, row)


def test_whole_minutes_are_read_where_they_are_meant(times):
    assert times("end (h:mm:ss)", "0:03:00").end == 180
    assert times("end (h:mm)", "0:03").end == 180
    assert times("start;end", "0:02:31;0:03:00").end == 180


@given(st.integers(0, 12 * 3600 * 10**6))
def test_times_as_python_and_pandas_write_them(microseconds):
    time = pd.Timedelta(microseconds=microseconds)
    for text in (str(time), time.isoformat(), str(time.to_pytimedelta())):
        assert to_seconds(text) == pytest.approx(microseconds / 1e6, abs=1e-7)


def test_a_column_of_timedeltas(touch):
    frame = pd.DataFrame({"file": touch("a.wav", "b.wav"), "start": [0, 0], "end": [180, None]})
    frame[["start", "end"]] = frame[["start", "end"]].apply(pd.to_timedelta, unit="s")
    frame.to_csv("t.csv", na_rep="NaT")
    for source in (frame, "t.csv", frame.set_index(["file", "start", "end"])):
        assert read(source).clips[["start", "end"]].fillna(-1).values.tolist() == [[0, 180], [0, -1]]


@pytest.mark.parametrize(
    "stored, number_format, seconds",
    [
        (datetime.time(0, 3), "h:mm", 3),
        (datetime.time(1, 30), "hh:mm", 90),
        (datetime.time(0, 3), "mm:ss", None),
        (datetime.time(0, 0, 3, 500_000), "mm:ss.0", 3.5),
        (datetime.time(0, 1, 30), "h:mm:ss", 90),
        (datetime.time(0, 3), "h:mm:ss", None),
        (datetime.timedelta(hours=25, minutes=30), "[h]:mm:ss", None),
    ],
)
def test_a_time_typed_in_excel(touch, stored, number_format, seconds):
    book = openpyxl.Workbook()
    book.active.append(["path", "end"])
    book.active.append([*touch("a.wav"), stored])
    book.active["B2"].number_format = number_format
    book.save("t.xlsx")
    if seconds:
        assert read("t.xlsx").clips.end[0] == seconds
    else:
        with pytest.raises(InputError, match="whole minutes"):
            read("t.xlsx")
