import contextlib
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from weakspeech import InputError, read
from weakspeech.corpus.layouts.praat import read_textgrid


def rows(corpus, columns):
    return corpus.clips[columns.split()].astype(object).fillna("-").values.tolist()


def grid(*tiers):
    """A short text file. Each tier is a name, then its labels, which last a second each."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', f"0 9 <exists> {len(tiers)}"]
    for name, *labels in tiers:
        lines.append(f'"IntervalTier" "{name}" 0 9 {len(labels)}')
        lines += [f'{start} {start + 1} "{label}"' for start, label in enumerate(labels)]
    return "\n".join(lines)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_textgrid_tier_gives_segments(touch, write, encoding):
    touch("audio/a.wav", "audio/b.wav")
    intervals = '-0\n1\n"ðə ʃip"\n1\n2\n""\n2\n3\n"two\nlines"\n'
    grid = (
        'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n3\n<exists>\n1\n"IntervalTier"\n"Words"\n0\n3\n3\n'
    )
    write("audio/a.TextGrid", grid + intervals, encoding)
    for source in ("audio/a.TextGrid", "audio"):
        corpus = read(source, tier="words")
        assert rows(corpus, "path start end text") == [
            ["audio/a.wav", 0, 1, "ðə ʃip"],
            ["audio/a.wav", 2, 3, "two lines"],
        ]
    assert corpus.problems[0].endswith("audio/b.wav")
    with pytest.raises(InputError, match='The interval tiers are "Words"'):
        read("audio", tier="phones")
    write("audio/a.TextGrid", "Not a grid")
    with pytest.raises(InputError, match="as a TextGrid"):
        read("audio", tier="words")


@pytest.mark.parametrize("form", ["text", "short text", "chronological text", "binary"])
def test_every_form_that_praat_saves(touch, form):
    call = pytest.importorskip("parselmouth.praat").call
    touch("a.wav")
    labels = ['say "2" ! xmin = 3', "café", "ʃ \N{SLIGHTLY SMILING FACE}"]
    saved = call("Create TextGrid", 0, 4, "bell words", "bell")
    call(saved, "Insert point", 1, 0.5, "ding")
    for number, (start, label) in enumerate(zip([6.25e-05, 1, 2.5], labels, strict=True), 2):
        call(saved, "Insert boundary", 2, start)
        call(saved, "Set interval text", 2, number, label)
    call(saved, f"Save as {form} file", str(Path("a.TextGrid").absolute()))
    expected = [[6.25e-05, 1, labels[0]], [1, 2.5, labels[1]], [2.5, 4, labels[2]]]
    assert rows(read("a.wav", tier="words"), "start end text") == expected


def test_latin_1_and_an_interval_of_no_length(touch, write):
    touch("a.wav")
    write("a.TextGrid", grid(["words", "café", "blip", "thé"]).replace("1 2 ", "1 1 "), "latin-1")
    assert rows(read("a.wav", tier="words"), "start end text") == [[0, 1, "café"], [2, 3, "thé"]]


def test_a_tier_name_that_fits_two_is_refused(touch, write):
    touch("a.wav")
    write("a.TextGrid", grid(["words", "one"], ["Words", "two"], ["notes", "x"], ["notes", "y"]))
    assert read("a.wav", tier="Words").clips.text.tolist() == ["two"]
    for name in ("WORDS", "notes"):
        with pytest.raises(InputError, match=f'2 tiers called "{name}"'):
            read("a.wav", tier=name)


@pytest.mark.parametrize(
    "labels, expected",
    [
        (["silent", "sounding", "silent", "sounding"], [[1, "", ""], [3, "", ""]]),
        (["vowel", "", "other voice", "cough"], [[0, "vowel", ""], [2, "other voice", ""], [3, "cough", ""]]),
        (["free", "speech"], [[0, "", "free"], [1, "", "speech"]]),
    ],
)
def test_labels_are_prompts_or_tasks_or_neither(touch, write, labels, expected):
    touch("a.wav")
    write("a.TextGrid", grid(["marks", *labels]))
    assert rows(read("a.wav", tier="marks"), "start task text") == expected


def test_textgrids_may_lie_in_a_folder_of_their_own(touch, write):
    touch("audio/A/1.wav", "audio/B/1.wav", "audio/B/2.wav")
    for name, task in {"A/1": "vowel", "B/1": "speech", "2": "repetition"}.items():
        write(f"grids/{name}.TextGrid", grid(["task", task]))
    assert read("audio", "grids", tier="task").clips.task.tolist() == ["vowel", "speech", "repetition"]
    with pytest.raises(InputError, match="give both folders"):
        read("grids", tier="task")
    touch("audio/A/2.wav")
    with pytest.raises(InputError, match="could belong to"):
        read("audio", "grids", tier="task")


def test_what_segment_writes_is_read_back(touch):
    from weakspeech.features.segmentation.textgrids import write_textgrids

    times = {"start": [0.5, 2, 0], "end": [1.25, 3, 1], "task": ["vowel", "other voice", "speech"]}
    found = read(pd.DataFrame({"path": touch("audio/A/1.wav", "audio/A/1.wav", "audio/B/1.wav"), **times}))
    write_textgrids(found, dict.fromkeys(found.files, 4.0), Path("grids"))
    assert rows(read("audio", "grids", tier="task"), "path start end task text") == rows(
        found, "path start end task text"
    )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 130), st.sampled_from(["", '"', " -1 ", " 1e999 ", "!", "99999999999"]), st.integers(0, 3))
def test_a_damaged_textgrid_is_read_or_refused(touch, write, at, damage, lost):
    touch("a.wav")
    text = grid(["words", "one", "two"])
    write("a.TextGrid", text[:at] + damage + text[at + lost :])
    with contextlib.suppress(InputError):
        clips = read("a.wav", tier="words").clips
        assert (clips.start < clips.end).all()


def test_real_textgrids_read_as_in_praat(real_data):
    praat = pytest.importorskip("parselmouth.praat")
    paths = sorted((real_data / "formats").rglob("*.TextGrid"))
    assert len(paths) == 6
    for path in map(str, paths):
        theirs = praat.call("Read from file", path)[0]
        for number, tier in enumerate(read_textgrid(path), 1):
            for at, interval in enumerate(tier.intervals if tier.has_intervals else [], 1):
                assert interval.end == praat.call(theirs, "Get end time of interval", number, at)
                assert interval.label.split() == praat.call(theirs, "Get label of interval", number, at).split()
