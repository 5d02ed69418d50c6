"""Inputs that are probably slips get their right reading, or a refusal that names the cell and the way out."""

import numpy as np
import pandas as pd
import pytest

from weakspeech import InputError, read
from weakspeech.corpus.ratings.outliers import find_outliers
from weakspeech.corpus.ratings.scale import Scale, find_scale

GRADES = "1,2,3,4,5,2,3,4,1,2,3,5,"


@pytest.fixture
def rated(touch):
    """Reads a manifest of these labels, with `clips` rows for each speaker."""

    def make(labels, clips=1, **options):
        cells = labels.split(",")
        rows = range(len(cells))
        paths, speakers = touch(*(f"{row}.wav" for row in rows)), [f"P{row // clips}" for row in rows]
        return read(pd.DataFrame({"path": paths, "speaker": speakers, "label": cells}), **options)

    return make


@pytest.fixture
def with_sheet(touch, write):
    touch(
        *(f"audio/{speaker}_{visit}_{take}.wav" for speaker in ("07", "10") for visit in ("01", "02") for take in "ab")
    )
    return lambda text, **options: read("audio", ratings=write("r.csv", text), **options)


@pytest.fixture
def panel(touch):
    """A wide manifest of 30 voices, rated from 0 to 100 by three raters."""
    rng = np.random.default_rng(0)
    truth = rng.uniform(10, 90, 30)
    ratings = {f"Rater {number}": (truth + rng.normal(0, 4, 30)).round() for number in (1, 2, 3)}
    return pd.DataFrame({"path": touch(*(f"{row}.wav" for row in range(30))), **ratings})


@pytest.mark.parametrize(
    "others, far",
    [
        *(("5,90,", far) for far in ("999", "888", "620", "-9", "-88", "-1", "777,999", "999,999,999,999")),
        *((GRADES, far) for far in ("9", "8", "55", "99", "-9", "-1")),
        ("0,1,1,0,1,", "9"),
        ("-2,-1,0,1,2,", "-99"),
        ("120,250,310,", "9999"),
        ("2.5,6.1,0.4,8.8," * 5, "62"),
    ],
)
def test_a_far_value_is_refused_unless_the_scale_admits_it(rated, others, far):
    first, *_ = far.split(",")
    with pytest.raises(InputError, match=rf'(?s)far from all.*`scale=`.*row {others.count(",")}, label: "{first}"'):
        rated(others + far)
    assert float(first) in rated(others + far, scale=(-100, 10_000)).clips.label.tolist()


@pytest.mark.parametrize(
    "labels",
    [
        "2,3.5,5,4,8.2,6,9.5,85",
        "5,60,99",
        "3,4,4,5,9,9,9,9",
        "8,9,8,7,10,9,8,1",
        "-8,4,-9",
        "-1,0,1,2,3",
        "-0.4,0.3,1.9",
        "60,95,140",
    ],
)
def test_skewed_and_signed_ratings_are_read(rated, labels):
    assert rated(labels).clips.label.tolist() == [float(label) for label in labels.split(",")]


@pytest.mark.parametrize("table", ["pvqd/scales.csv", "speechocean/scales.csv"])
def test_no_draw_of_real_ratings_is_refused(real_data, table):
    rng = np.random.default_rng(0)
    for _, column in pd.read_csv(real_data / table, index_col=0).items():
        for size in [5, 8, 20, 50, len(column)] * 20:
            assert not find_outliers(rng.choice(column, size, replace=False), np.arange(size)).any()


def test_a_wild_cell_moves_no_other_label(panel):
    wild = panel.assign(**{"Rater 2": panel["Rater 2"].mask(panel.index < 4, 888)})
    with pytest.raises(InputError, match='row 3, column "Rater 2": "888"'):
        read(wild)
    admitted = read(wild, scale=(0, 1000)).clips.label[4:]
    np.testing.assert_allclose(admitted, read(panel[4:]).clips.label)


@pytest.mark.parametrize(
    "change, message", [(lambda x: 100 - x, "scale reversed"), (lambda x: x / 10, "on one scale")], ids=["100-x", "cm"]
)
def test_a_rater_on_another_scale_is_named(panel, change, message):
    with pytest.raises(InputError, match=f'"Rater 2" rates .*{message}'):
        read(panel.assign(**{"Rater 2": change(panel["Rater 2"])}))


def test_a_column_that_is_only_named_like_a_rater_is_asked_about(panel):
    named = panel.rename(columns={"Rater 1": "Rater Ann", "Rater 2": "Rater Bo", "Rater 3": "Rater Cy"})
    assert read(named).clips.label.equals(read(panel).clips.label)
    with pytest.raises(InputError, match='whether "Rater tenure" do'):
        read(named.assign(**{"Rater tenure": [3, 20] * 15}))


@pytest.mark.parametrize(
    "header",
    [
        "Rater 1,Rater 2,Rater age",
        "Rater A,Rater B,Rater A experience",
        "Rater 1 (Ann),Rater 2 (Bo),Rater 1 confidence",
    ],
)
def test_what_describes_a_rater_is_no_rating(with_sheet, header):
    corpus = with_sheet(f"ID,{header}\n07,6,7,45\n10,2,3,30\n")
    assert (corpus.clips.label[0], corpus.metadata) == (pytest.approx(6.5), [])


@pytest.mark.parametrize(
    "text, pattern, message",
    [
        ("ID,Rater 1,Rater 2,Rater tenure\n07,6,7,45\n", None, 'not clear whether "Rater tenure" do'),
        ("ID,Rater 1 (pre),Rater 1 (post)\n07,60,20\n", None, "Give each visit or task a row"),
        ("ID,Rater 1,Rater 2,Rater n\n07,6,7,2\n", None, 'not clear whether "Rater n" do'),
        ("ID,R1 (0-10),R2 (0-100)\n07,6,70\n", None, 'not clear whether "R2 .0-100." do'),
        ("speaker,rater,Week,label\n07,x,0,60\n07,y,4,20\n", None, '"visit": "Week"'),
        ("ID,R1 T0,R1 T1\n07,60,20\n", None, "not clear whether"),
        ("ID,R1 3m,R1 6m\n07,60,20\n", None, "may not all rate one thing"),
        ("speaker,Time,label\n07,pre,60\n07,post,20\n", None, 'differ in "Time"'),
        ("speaker,dimension,label\n07,strain,6\n10,strian,2\n", None, "Dimensions spelt almost like"),
        ("ID,R1 week 1,R1 week 4\n07,60,20\n", None, "Give each visit or task a row"),
        ("ID,Rater 1,Rater 1 (6 months)\n07,60,20\n", None, "not clear whether"),
        ("speaker,Date,label\n07,May,60\n07,June,20\n", None, '(?s)rows 2, 3.*differ in "Date"'),
        ("speaker,Scale,R1,R2\n07,Overall,60,50\n07,Wet,20,9\n", None, '"dimension": "Scale"'),
        ("speaker,rep,kind,label\n07,1,wet,60\n07,1,dry,20\n", None, 'differ in "kind"'),
        ("speaker,trial,kind,label\n07,1,wet,60\n07,2,dry,20\n10,3,wet,9\n10,4,dry,5\n", None, 'differ in "kind"'),
        ("speaker,rater,kind,label\n07,x,strain,60\n07,y,pitch,20\n", None, '"dimension": "kind"'),
        ("speaker,label\n07,60\n07,20\n", None, "add a column that tells them apart"),
        ("speaker,label,Rater 1\n07,,60\n", None, 'no rating under "label"'),
        ("speaker,visit,label\n07,1,60\n", "{speaker}_*", "the recordings have no visits"),
        ("path,speaker,unit,label\n07_01_a,07,speaker,60\n", None, "7 clips with no speaker"),
        ("path,visit,unit,label\n07_01_a,01,visit,60\n", "{speaker}_*", "7 clips with no visit"),
        ("speaker,label,scale\n07,580,0 to 100 by 1\n", None, '(?s)not on the scale.*row 2, column "label": "580"'),
        ("speaker,label,scale\n07,d,a < b < c\n", None, '(?s)not on the scale.*"d"'),
        ("speaker,label,scale\n07,3,0 to 100\n10,3,1 to 5\n", None, "on different scales"),
        ("speaker,label,status\n07,5,rated\n10,6,undo\n", None, 'row 3, column "status": "undo"'),
    ],
)
def test_a_sheet_that_may_mean_something_else(with_sheet, text, pattern, message):
    with pytest.raises(InputError, match=message):
        with_sheet(text, pattern=pattern)


@pytest.mark.parametrize(
    "text, columns",
    [
        ("speaker,Repeat,label\n07,1,60\n07,2,20\n", {}),
        ("speaker,Round,Date,label\n07,1,2024-05-01,60\n07,2,2024-06-01,20\n", {}),
        ("speaker,Date,label\n07,May,60\n07,June,20\n", {"repeat": "Date"}),
        ("speaker,visit,label\n07,1,60\n07,2,20\n", {"repeat": "visit"}),
        ("speaker,R1 T1,R1 T2\n07,60,20\n", {}),
        ("speaker,Diagnosis,label\n07,tremor,40\n10,hoarseness,3\n", {}),
        ("speaker,status,label\n07,inpatient,40\n", {}),
    ],
)
def test_repeats_that_say_so_are_no_problem(with_sheet, text, columns):
    corpus = with_sheet(text, columns=columns)
    assert (corpus.clips.label[0], corpus.problems) == (40, ())


def test_a_sheets_scale_is_used(with_sheet):
    corpus = with_sheet("speaker,label,scale\n07,b,c < b < a\n10,a,c < b < a\n")
    assert find_scale(corpus) == Scale("ordered", ("c", "b", "a"))
    assert with_sheet("speaker,label,scale\n07,10,0 to 20 by 1\n").bounds == (0, 20)
    assert with_sheet("speaker,label\n07,10\n").bounds is None


def test_a_visit_matches_without_its_zeros_and_a_speaker_does_not(with_sheet):
    corpus = with_sheet("speaker,visit,label\n07,2,60\n", pattern="{speaker}_{visit}_*")
    assert corpus.clips.dropna(subset="label").visit.tolist() == ["02", "02"]
    (problem,) = with_sheet("speaker,label\n7,60\n10,20\n").problems
    assert '"7" (nearest: "07". A spreadsheet drops such zeros' in problem


@pytest.mark.parametrize(
    "labels",
    [
        *(f"mild,severe,{stray},severe" for stray in ("?", "#REF!", "sever", "sevree", "not rated", "Unknown", "TBD")),
        "0,1,redo,noisy,tbd,0,1,1",
        "mild-moderate,severe,mild moderate,mild-moderate",
    ],
)
def test_stray_text_never_becomes_a_class(rated, labels):
    with pytest.raises(InputError, match=r"row 2, label: "):
        rated(labels)


@pytest.mark.parametrize(
    "labels",
    ["+,++,1-2", "typical,atypical", "hypokinetic,hyperkinetic,hyperkinetic", "grade II,grade III,type A,type B"],
)
def test_classes_may_be_alike(rated, labels):
    assert rated(labels).clips.label.tolist() == labels.split(",")


def test_a_remark_among_grades_is_a_class_only_if_listed(rated):
    corpus = rated("mild,severe,too noisy,normal")
    with pytest.raises(InputError, match='row 2: "too noisy"'):
        find_scale(corpus)
    assert len(find_scale(corpus, ["normal", "mild", "severe", "too noisy"]).classes) == 4


def test_free_text_is_refused_at_once(rated):
    with pytest.raises(InputError, match=r"40 different texts.*at most 30 classes"):
        rated(",".join(f"remark {number}" for number in range(40)))


def test_speakers_called_na_are_unknown(touch):
    corpus = read(pd.DataFrame({"path": touch(*"abcde"), "speaker": ["NA", "NA", "null", "Unknown", "Nat"]}))
    assert corpus.clips.speaker.tolist() == ["", "", "", "", "Nat"]
    assert len(set(corpus.people())) == 5


def test_ids_that_look_alike_are_one_group(touch):
    groups = [
        ["P001", "P1", "P_1", "p 01"],
        ["3", "3.0", "003"],
        ["José", "Jose"],
        ["1-12"],
        ["11-2"],
        ["P10"],
        ["P100"],
    ]
    speakers = [name for group in groups for name in group]
    corpus = read(pd.DataFrame({"path": touch(*(f"{at}.wav" for at in range(len(speakers)))), "speaker": speakers}))
    assert corpus.people().tolist() == [number for number, group in enumerate(groups) for _ in group]
    assert corpus.problems[0].splitlines()[1:] == [
        '  "P001", "P1", "P_1", "p 01"',
        '  "3", "3.0", "003"',
        '  "José", "Jose"',
    ]


@pytest.mark.parametrize(
    "labels, cell, right",
    [
        ("1,,2,,3,", "row 0", [1, 1, 2, 2, 3, 3]),
        (",1,,2,,", "row 1", [1, 1, 2, 2, np.nan, np.nan]),
        ("1,1,2,2,3,,4,4", 'row 5: ""', [1, 1, 2, 2, 3, 3, 4, 4]),
    ],
)
def test_labels_that_look_like_a_speakers_are_asked_about(rated, labels, cell, right):
    with pytest.raises(InputError, match="rated_per=") as refusal:
        rated(labels, clips=2)
    assert cell in str(refusal.value)
    np.testing.assert_array_equal(rated(labels, clips=2, rated_per="speaker").clips.label, right)
    assert rated(labels, clips=2, rated_per="clip").rated_per == "clip"


def test_one_mistyped_copy_is_named_and_ratings_of_clips_are_read(rated):
    with pytest.raises(InputError, match=r'\(1\):\n  the DataFrame, row 6: "8"'):
        rated("1,1,1,2,2,2,8,3,3,4,4,4", clips=3)
    assert rated("1,1,2,3,3,4,4,4,5,6,6,7", clips=2).rated_per == "clip"


def test_a_clip_never_counts_twice(touch):
    frame = pd.DataFrame({"path": touch("a", "b", "a"), "label": [1, 2, 3]})
    with pytest.raises(InputError, match=r'(?s)count twice.*row 2: "a"'):
        read(frame)
    assert read(frame.assign(repeat=[1, 1, 2])).clips.label.tolist() == [2, 2]
