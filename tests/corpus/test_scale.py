import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from weakspeech import InputError, read
from weakspeech.corpus.ratings.scale import Scale, find_scale


@pytest.fixture
def rated(touch, write):
    def make(labels):
        cells = labels.split(",")
        rows = zip(touch(*(f"{at}.wav" for at in range(len(cells)))), cells, strict=True)
        return read(write("t.csv", "path,label\n" + "".join(f"{path},{label}\n" for path, label in rows)))

    return make


@pytest.mark.parametrize(
    "labels, classes, cuts, scale, encoded",
    [
        ("1.5,,7", (), (), Scale("numeric"), [1.5, np.nan, 7]),
        (",", (), (), Scale("numeric"), [np.nan] * 2),
        (",", ("a", "b"), (), Scale("ordered", ("a", "b")), [np.nan] * 2),
        ("1,2", ("low", "high"), (30,), Scale("numeric", ("low", "high"), (30,)), [1, 2]),
        ("1,2", (), (3, 6.5), Scale("numeric", ("under 3", "3 to 6.5", "6.5 and over"), (3, 6.5)), [1, 2]),
        ("Severe,,None", ("none", "severe"), (), Scale("ordered", ("none", "severe")), [1, np.nan, 0]),
        ("0,1.0", ("1", "0"), (), Scale("ordered", ("1", "0")), [1, 0]),
        ("reflux,Healthy,", (), (), Scale("unordered", ("Healthy", "reflux")), [1, 0, np.nan]),
    ],
)
def test_scales(rated, labels, classes, cuts, scale, encoded):
    corpus = rated(labels)
    assert find_scale(corpus, classes, cuts) == scale == Scale(**json.loads(json.dumps(asdict(scale))))
    np.testing.assert_array_equal(scale.encode(corpus.clips.label), encoded)


def test_a_value_at_a_cut_is_in_the_upper_class():
    assert Scale("numeric", ("a", "b", "c"), (30, 60)).classify([29.9, 30, 60, np.nan]).tolist() == [0, 1, 2, -1]


@pytest.mark.parametrize(
    "labels, classes, cuts, message",
    [
        ("mild,sevre", ("mild", "severe"), (), 't.csv, row 3: "sevre"'),
        ("0,0.5,1", ("0", "1"), (), 'row 3: "0.5"'),
        ("10,70", ("low", "high"), (), "divide the numbers with `cuts=`"),
        ("4,4,", (), (), 'every rating is "4"'),
        ("mild,Mild", (), (), "every rating is"),
        ("mild,severe", (), (30,), "`cuts=` divides numbers"),
        ("1,2", ("a", "b"), (1, 2), "makes 3 classes"),
        ("1,2", (), (2, 1), "numbers that rise"),
        ("1,2", ("a", "A"), (), "different names"),
    ],
)
def test_faults(rated, labels, classes, cuts, message):
    with pytest.raises(InputError, match=message):
        find_scale(rated(labels), classes, cuts)


def test_the_mean_of_several_grades_takes_the_nearest_class(touch):
    corpus = read(pd.DataFrame({"path": touch("a", "b"), "R1": [0, 2], "R2": [0, 2], "R3": [1, 1]}))
    assert find_scale(corpus, ["0", "1", "2"]).encode(corpus.clips.label).tolist() == [0, 2]
