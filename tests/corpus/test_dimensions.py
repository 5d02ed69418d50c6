"""Several rated dimensions, in each layout, and the corpus that holds them."""

import numpy as np
import pandas as pd
import pytest

from weakspeech import InputError, read
from weakspeech.corpus.joining import join
from weakspeech.corpus.ratings.scale import Scale, find_scale

NAN = np.nan
RIGHT = pd.DataFrame({"strain": [60.0, 60, 20, NAN], "pitch": [10.0, 10, NAN, NAN]})


@pytest.fixture
def audio(touch):
    touch("audio/A_1.wav", "audio/A_2.wav", "audio/B_1.wav", "audio/C_1.wav")
    return "audio"


@pytest.fixture
def corpus(audio, write):
    sheet = "speaker,dimension,R1,R2\nA,strain,60,60\nA,pitch,10,10\nB,strain,20,20\n"
    return read(audio, ratings=write("r.csv", sheet), scale={"strain": (0, 100), "pitch": (0, 20)})


@pytest.mark.parametrize(
    "sheet, options",
    [
        ("speaker,strain,pitch\nA,60,10\nB,20,\n", {"dimensions": ["strain", "pitch"]}),
        ("speaker,Pitch (0-100),roughness,CAPE-V Strain\nA,10,1,60\nB,,2,20\n", {"dimensions": "strain,pitch"}),
        ("speaker,dimension,label\nA,strain,60\nA,pitch,10\nB,Strain.,20\nB,pitch,\n", {}),
        ("speaker,Characteristics,R1,R2\nA,strain,58,62\nA,pitch,10,10\nB,strain,22,18\n", {}),
        ("speaker,what,label\nA,strain,60\nA,pitch,10\nB,strain,20\n", {"columns": {"dimension": "what"}}),
        ("speaker,what,label\nA,pitch,10\nA,x,3\nA,strain,60\nB,strain,20\n", {"dimensions": ["strain", "pitch"]}),
        ("speaker,Rater 1 (strain),Rater 1 (pitch),Rater 2 (strain),Rater 2 (pitch)\nA,58,10,62,10\nB,22,,18,\n", {}),
        ("speaker,strain_R1_T1,strain_R1_T2,pitch_R1_T1,pitch_R1_T2\nA,55,65,9,11\nB,20,,,\n", {}),
        ("speaker,unit,reason,strain,pitch,note\nA,speaker,far,60,10,\nB,speaker,far,20,,hoarse\n", {}),
        ("speaker,rater,strain,pitch\nA,x,58,10\nA,y,62,10\nB,x,22,\nB,y,18,\n", {"dimensions": ["strain", "pitch"]}),
        (
            "speaker,Ann strain,Bo strain,Mean strain,Ann pitch,Bo pitch\nA,58,62,1,10,10\nB,22,18,2,,\n",
            {"dimensions": ["strain", "pitch"]},
        ),
    ],
)
def test_every_layout_gives_the_same_labels(audio, write, sheet, options):
    corpus = read(audio, ratings=write("r.csv", sheet), **options)
    pd.testing.assert_frame_equal(corpus.labels, RIGHT)
    assert (corpus.rated_per, corpus.metadata) == ("speaker", [])
    np.testing.assert_array_equal(corpus.clips.label, RIGHT.strain)


@pytest.mark.parametrize(
    "header, rows, dimensions",
    [
        ("label,pitch,strain,loudness", ["1,10,60,1", "1,10,60,1", "2,,20,2", "3,,,3"], ["strain", "pitch"]),
        ("R1 strain,R2 strain,R1 pitch", ["58,62,10", "58,62,10", "22,18,", ",,"], None),
        ("dimension,label", ["strain,60;pitch,10", "strain,60;pitch,10", "strain,20;pitch,", "strain,;pitch,"], None),
    ],
)
def test_a_manifest_may_hold_the_dimensions(touch, write, header, rows, dimensions):
    clips = zip(touch(*"abcd"), "AABC", rows, strict=True)
    lines = [f"{path},{speaker},F,{cells}\n" for path, speaker, own in clips for cells in own.split(";")]
    corpus = read(write("t.csv", f"path,speaker,sex,{header}\n" + "".join(lines)), dimensions=dimensions)
    pd.testing.assert_frame_equal(corpus.labels, RIGHT)
    assert (corpus.rated_per, corpus.metadata) == ("speaker", ["sex"])
    assert corpus.ratings is None or set(corpus.ratings.repeat) == {1}  # a copied rating is no repeat


@pytest.mark.parametrize(
    "sheet, name",
    [
        ("speaker,label\nA,1\n", "label"),
        ("speaker,Rating\nA,1\n", "label"),
        ("speaker,R1,R2\nA,1,2\n", "label"),
        ("speaker,Severity (0-100)\nA,1\n", "Severity"),
        ("speaker,Wetness\nA,1\n", "Wetness"),
        ("speaker,Characteristics,R1\nA,CAPE-V Strain,1\n", "CAPE-V Strain"),
        ("speaker,R1 strain,R2 strain\nA,1,2\n", "strain"),
    ],
)
def test_one_dimension_keeps_its_name(audio, write, sheet, name):
    assert read(audio, ratings=write("r.csv", sheet)).dimensions == (name,)


def test_tables_share_a_dimension_only_where_their_names_agree(touch, write):
    frame = pd.DataFrame({"path": touch(*"ab"), "speaker": [*"AB"], "Severity": [5, None]})
    longer = read(frame, ratings=write("r.csv", "speaker,Overall severity\nB,7\n"))
    assert longer.labels.to_numpy().tolist() == [[5], [7]]
    write("r.csv", "speaker,Intelligibility\nB,90\n")
    with pytest.raises(InputError, match="If these are different things"):
        read(frame, ratings="r.csv")
    both = read(frame, ratings="r.csv", dimensions=["severity", "intelligibility"])
    np.testing.assert_array_equal(both.labels, [[5, NAN], [NAN, 90]])


def test_a_wide_sheet_takes_its_dimensions_from_a_long_one(audio, write):
    long = write("long.csv", "speaker,dimension,label\nA,wet,1\nA,tight,2\n")
    corpus = read(audio, ratings=[write("wide.csv", "speaker,Wet,Tight\nB,3,4\n"), long])
    assert corpus.labels[1:3].to_dict("list") == {"wet": [1, 3], "tight": [2, 4]}


def test_unnamed_labels_are_no_wanted_dimensions(touch, write):
    frame = pd.DataFrame({"path": touch(*"ab"), "speaker": [*"AB"], "label": [5, 6]})
    corpus = read(frame, ratings=write("r.csv", "speaker,strain\nB,70\n"), dimensions=["strain"])
    np.testing.assert_array_equal(corpus.clips.label, [NAN, 70])
    assert "set aside" in corpus.notes[0]


def test_dimensions_may_be_named_before_they_are_rated(audio):
    corpus = read(audio, dimensions=["grade", "strain"], scale={"": (0, 100), "grade": (0, 3, 0.5)})
    assert [str(corpus.dimension(name).stated) for name in corpus.dimensions] == ["0 to 3 by 0.5", "0 to 100"]
    assert not corpus.rated.any()


@pytest.mark.parametrize(
    "sheet, options, message",
    [
        ("speaker,wet,tight\nA,1,2\n", {}, r'dimensions=\["wet", "tight"\].*If each is a rater'),
        ("speaker,R1 wet,R1 tight,R2 wet,R2 tight\nA,1,2,3,4\n", {}, r'dimensions=\["wet", "tight"\]'),
        ("speaker,strain,pitch\nA,1,2\n", {"columns": {"label": "strain,pitch"}}, "cannot be averaged"),
        ("speaker,strain,pitch\nA,1,2\n", {"dimensions": ["strain", "pich"]}, 'names "pich" .nearest: "pitch"'),
        ("speaker,strain,pitch\nA,1,2\n", {"dimensions": ["pich"]}, '"pich"'),
        ("speaker,strain pre,strain post\nA,1,2\n", {"dimensions": ["strain"]}, "each visit a row"),
        ("speaker,dimension,label\nA,strain,1\nA,pitch,2\nB,,3\n", {}, "do not say which"),
        ("speaker,dimension,label\nA,strain,1\n", {"scale": {"pitch": (0, 3)}}, 'names the dimension "pitch"'),
        ("speaker,dimension,label\nA,strain,9\nA,pitch,9\n", {"scale": {"pitch": (0, 3)}}, 'row 3, column "label"'),
    ],
)
def test_what_is_unclear_is_asked(audio, write, sheet, options, message):
    with pytest.raises(InputError, match=message):
        read(audio, ratings=write("r.csv", sheet), **options)


def test_each_dimension_has_its_own_kind_of_scale(audio, write):
    rows = (
        'A,strain,30,"0 to 100 by 1, higher is worse"\nA,voice,bad,good < fair < bad\nB,voice,good,good < fair < bad\n'
    )
    corpus = read(audio, ratings=write("r.csv", "speaker,dimension,label,scale\n" + rows))
    assert (corpus.bounds, corpus.stated.higher, corpus.dimension("voice").bounds) == ((0, 100), "worse", None)
    assert find_scale(corpus.dimension("voice")) == Scale("ordered", ("good", "fair", "bad"))


def test_a_dimension_is_a_corpus_of_its_own(corpus):
    pitch = corpus.dimension("Pitch")
    assert (pitch.dimensions, pitch.bounds, pitch.ratings.label.tolist()) == (("pitch",), (0, 20), [10, 10])
    np.testing.assert_array_equal(pitch.clips.label, RIGHT.pitch)
    with pytest.raises(InputError, match='"loudness"'):
        corpus.dimension("loudness")


def test_selecting_and_masking_reach_every_dimension(corpus):
    picked = corpus.select([2, 1])
    np.testing.assert_array_equal(picked.labels, [[20, NAN], [60, 10]])
    assert picked.dimension("pitch").ratings["clip"].tolist() == [1, 1]

    masked = corpus.keep_ratings(corpus.clips.speaker == "B")
    assert (masked.rated.tolist(), len(masked.dimension("pitch").ratings)) == ([False, False, True, False], 0)
    assert not corpus.with_labels(np.full(4, NAN)).rated.any()
    relabelled = corpus.with_labels(corpus.labels * 2)
    assert [relabelled.dimension(name).bounds for name in RIGHT] == [None, (0, 20)]  # 120 is off the old scale


def test_joining_pairs_the_dimensions_by_name(corpus, touch):
    frame = pd.DataFrame({"path": touch("d.wav"), "speaker": "D", "age": 61, "Pitch": 4, "loudness": 7})
    joined = join(corpus, read(frame, dimensions=["loudness", "Pitch"]))
    assert joined.dimensions == ("strain", "pitch", "loudness")
    np.testing.assert_array_equal(joined.labels.iloc[[0, 4]], [[60, 10, NAN], [NAN, 4, 7]])
    assert joined.text("age").tolist() == ["", "", "", "", "61"]
    assert join(corpus, corpus).ratings["clip"].tolist() == [0, 2, 0, 2, 4, 6, 4, 6]
    with pytest.raises(InputError, match="scale 0 to 20"):
        join(corpus, read(frame.assign(Pitch=80), dimensions=["Pitch"]))
    with pytest.raises(InputError, match="same name"):
        join(corpus, read(frame, dimensions=["loudness"]))


def test_the_six_scales_of_pvqd(real_data):
    corpus = read(real_data / "pvqd/clips.csv", ratings=real_data / "pvqd/ratings_all_scales.csv")
    labels = corpus.labels.groupby(corpus.clips.speaker).first()
    means = pd.read_csv(real_data / "pvqd/scales.csv", index_col=0)
    assert corpus.dimensions == tuple(f"CAPE-V {name.title()}" for name in means)
    for ours, theirs in zip(labels, means, strict=True):
        assert labels[ours].corr(means[theirs]) > 0.97
