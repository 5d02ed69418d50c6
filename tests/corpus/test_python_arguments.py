"""What Python users pass for a corpus and its options works, or raises InputError."""

import logging
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import weakspeech as ws
from weakspeech import InputError, read
from weakspeech.corpus.ratings.scale import Scale, find_scale
from weakspeech.corpus.read import as_corpus


@pytest.fixture
def frame(touch):
    return pd.DataFrame({"path": touch("a.wav", "b.wav"), "speaker": ["A", "B"]})


def test_paths_and_frames_stand_for_a_corpus(frame):
    frame.to_csv("t.csv", index=False)
    corpus = read(frame)
    paths = ["a.wav", Path("b.wav")]
    for data in ["t.csv", Path("t.csv"), frame, paths, tuple(paths), set(paths), frame.path, Path().glob("*.wav")]:
        assert sorted(as_corpus(data).files) == list(corpus.files)
    assert as_corpus(corpus) is corpus


@pytest.mark.parametrize(
    "data", [None, 3, [], {"path": "a.wav"}, np.zeros(16), np.zeros((2, 16)), b"a.wav", [["a.wav"]]]
)
def test_anything_else_is_refused(data):
    with pytest.raises(InputError):
        as_corpus(data)


@pytest.mark.parametrize(
    "ratings",
    [
        pd.Series({"B": 2, "A": 1}),
        pd.Series({"b.wav": 2, "a.wav": 1}),
        pd.Series({"B": 2, "A": 1}, name="severity").rename_axis("speaker"),
        {"B": 2, "A": 1},
        {"speaker": ["B", "A"], "label": [2, 1]},
    ],
)
def test_ratings_by_key(frame, ratings):
    assert read(frame, ratings=ratings).clips.label.tolist() == [1, 2]


@pytest.mark.parametrize(
    "options",
    [
        {"ratings": pd.Series([1, 2])},
        {"ratings": [1, 2]},
        {"ratings": np.array([1, 2])},
        {"ratings": 3},
        {"columns": ["speaker"]},
        {"pattern": 3},
        {"rated_per": ["speaker"]},
        {"dimensions": {"a"}},
        {"dimensions": ["a", "A"]},
        {"scale": 100},
        {"scale": "0,100"},
        {"scale": (100, 0)},
        {"scale": {"label": None}},
    ],
    ids=str,
)
def test_a_mistaken_option_is_named(frame, options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}="):
        read(frame, **options)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda corpus: ws.measure(corpus, compute=2), "`compute=` takes a Compute. It is 2"),
        (lambda corpus: ws.measure(corpus, languag="en"), 'no option "languag" .nearest: "language"'),
        (lambda corpus: ws.measure(corpus, encoder=None), "`encoder=` takes text"),
        (lambda corpus: ws.check(), "missing a required argument"),
        (lambda corpus: ws.check(corpus, jobs="2"), "`jobs=` takes a whole number or None"),
        (lambda corpus: ws.check(corpus).save(None), "name of a file"),
        (lambda corpus: ws.Compute(jobs="2"), "`jobs=` must be"),
        (lambda corpus: corpus.select([5]), "Pick clips by"),
        (lambda corpus: corpus.with_labels([1]), "one label for each of its 2 clips"),
        (lambda corpus: corpus.with_labels(np.array([1, "mild"], dtype=object)), "all finite numbers or all names"),
    ],
)
def test_a_mistaken_call_says_what_is_wrong(frame, call, message):
    with pytest.raises(InputError, match=message):
        call(read(frame))


def test_a_public_function_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(ws.read)) is ws.read


def test_classes_need_an_order(frame):
    order = ["none", "mild", "severe"]
    grades = pd.Categorical(["severe", "mild"], order, ordered=True)
    sheet = pd.DataFrame({"speaker": ["A", "B"], "label": grades})
    for corpus in [read(frame.assign(label=grades)), read(frame, ratings=sheet), read(frame).with_labels(grades)]:
        assert find_scale(corpus) == Scale("ordered", order)
    with pytest.raises(InputError, match="needs a list in order"):
        find_scale(corpus, set(order))
    assert find_scale(read(frame.assign(label=grades.as_unordered()))).kind == "unordered"


def test_numeric_metadata_keeps_its_type(frame):
    given = frame.assign(age=[61, 45], weight=[70.5, np.nan], code=["007", "7"], years=pd.array([3, None], "Int64"))
    corpus = read(given)
    pd.testing.assert_frame_equal(corpus.clips[["age", "weight", "years"]], given[["age", "weight", "years"]])
    assert (corpus.clips.code.tolist(), corpus.text("years").tolist()) == (["007", "7"], ["3", ""])


def test_what_the_reader_noticed_is_logged_once_and_kept(frame, caplog):
    with caplog.at_level(logging.WARNING, "weakspeech"):
        corpus = as_corpus(read(frame, ratings={"A": 1, "Z": 2}))
    assert caplog.messages == list(corpus.notes)
    assert "match no recording" in corpus.notes[0]
