import numpy as np
import pandas as pd
import pytest

from weakspeech import InputError, read

NAN = np.nan


def assert_labels(corpus, labels, unit):
    np.testing.assert_allclose(corpus.clips.label, labels)
    assert corpus.rated_per == unit


@pytest.fixture
def clips(touch, write):
    """Speaker A has two visits, and B has two segments of one file."""
    touch("a1.wav", "a2.wav", "a3.wav", "b.wav")
    rows = "a1.wav,,,A,pre\na2.wav,,,A,pre\na3.wav,,,A,post\nb.wav,0,1.5,B,pre\nb.wav,2,3,B,pre\n"
    return write("clips.csv", "path,start,end,speaker,visit\n" + rows)


def test_a_wide_sheet_keyed_by_the_start_of_the_name(touch, write):
    touch("audio/BL01 ENSS.wav", "audio/BL010_ENSS.wav", "audio/SJ7001_E_NSS.wav", "audio/pt001ENSS.wav")
    write(
        "ratings.csv",
        ",File,Scale,Rater 1 Time 1,Rater1time2,Rater 2 Time 1,Average Values,Standard Deviation,Age\n"
        "0,BL01,Severity,10,20,15,99,99,61\n1,PT001,Severity,60,n/a,60,99,99,45\n2,ST7001,Severity,1,2,3,99,99,30\n",
    )
    corpus = read("audio", ratings="ratings.csv")
    assert_labels(corpus, [15, NAN, NAN, 60], "speaker")
    assert corpus.clips.speaker.tolist() == ["BL01", "BL010", "SJ7001", "PT001"]
    assert (corpus.metadata, corpus.clips.Age[3]) == (["Age"], 45)
    assert 'such as "BL01" for "BL01 ENSS.wav"' in corpus.assumptions[0]
    own = corpus.ratings[corpus.ratings["clip"] == 0]
    assert own[["rater", "repeat", "label"]].values.tolist() == [
        ["Rater 1", 1, 10],
        ["Rater 1", 2, 20],
        ["Rater 2", 1, 15],
    ]
    assert 'row 4: "ST7001" (nearest: "SJ7001_E_NSS.wav")' in corpus.problems[0]


@pytest.mark.parametrize("ids", [("P01_pre", "P01_post"), ("P01_pre_a.wav", "P01_post_a")])
def test_the_recordings_of_one_person_are_not_taken_for_two_speakers(touch, write, ids):
    touch("audio/P01_post_a.wav", "audio/P01_pre_a.wav")
    corpus = read("audio", ratings=write("r.csv", "File,label\n{},60\n{},20\n".format(*ids)))
    assert_labels(corpus, [20, 60], "clip")
    assert corpus.clips.speaker.tolist() == ["", ""]


def test_speakers_may_be_folders(touch, write):
    touch("audio/007/1.wav", "audio/007/2.wav", "audio/7/1.wav", "audio/8/1.wav")
    corpus = read("audio", ratings=write("r.csv", "Participant;Hoarseness\n007;1,5\n7;3\n"))
    assert_labels(corpus, [1.5, 1.5, 3, NAN], "speaker")
    assert corpus.clips.speaker.tolist() == ["007", "007", "7", "8"]
    assert corpus.assumptions == ('The ratings are taken from the column "Hoarseness" of r.csv.',)


def test_a_sheet_of_files_tells_their_speakers(touch, write):
    touch("audio/A/1.wav", "audio/B/1.wav")
    corpus = read("audio", ratings=write("r.csv", "file,speaker,label\n1.wav,B,2\n1.wav,A,1\n"))
    assert (corpus.clips.speaker.tolist(), corpus.clips.label.tolist()) == (["A", "B"], [1, 2])
    with pytest.raises(InputError, match="row 2: the name fits several files"):
        read("audio", ratings=write("r.csv", "file,label\n1.wav,2\n"))


def test_a_rating_never_lands_on_a_namesake(touch, write):
    touch("audio/A/1.wav", "audio/C/2.wav")
    corpus = read("audio", ratings=write("r.csv", "path,label\nD:\\old\\B\\1.wav,9\nD:\\old\\C\\2.flac,3\n"))
    assert_labels(corpus, [NAN, 3], "clip")


@pytest.mark.parametrize(
    "sheet, labels, unit",
    [
        ("speaker,label\nb,4\n", [NAN, NAN, NAN, 4, 4], "speaker"),
        ("speaker,visit,label\nA,Pre,4\nB,pre,\n", [4, 4, NAN, NAN, NAN], "visit"),
        ("path,start,end,label\nb.wav,2.0,3,4\na2,,,1\n", [NAN, 1, NAN, NAN, 4], "clip"),
        ("path,speaker,visit,unit,reason,label\na1.wav,A,pre,speaker,far,4\n", [4, 4, 4, NAN, NAN], "speaker"),
        ("path,speaker,visit,unit,reason,label\na1.wav,A,pre,visit,far,4\n", [4, 4, NAN, NAN, NAN], "visit"),
        ("path,speaker,visit,unit,reason,label\na1.wav,A,pre,clip,far,4\n", [4, NAN, NAN, NAN, NAN], "clip"),
        ("path,unit,reason,label\na1.wav,clip,far,\n", [NAN] * 5, "clip"),
        ("path,rater,label,status\n", [NAN] * 5, "clip"),
    ],
)
def test_what_a_row_covers(clips, write, sheet, labels, unit):
    assert_labels(read(clips, ratings=write("r.csv", sheet)), labels, unit)


def test_a_rating_does_not_spread_to_a_later_visit(clips, write):
    write("r.csv", "speaker,label\nA,4\n")
    with pytest.raises(InputError, match="spread over several visits"):
        read(clips, ratings="r.csv")
    assert_labels(read(clips, ratings="r.csv", rated_per="speaker"), [4, 4, 4, NAN, NAN], "speaker")


@pytest.mark.parametrize(
    "sheet, message",
    [
        ("path,unit,label\na1.wav,clip,1\nb.wav,speaker,2\n", "row 3.*count once for each"),
        ("path,unit,label\na1.wav,clip,1\na1.wav,visit,2\n", "as part of different units"),
        ("path,unit,label\na1.wav,day,1\n", 'row 2, column "unit": "day"'),
        ("path,rater,accuracy,fluency\na1.wav,1,2,3\n", '"accuracy", "fluency" could each be'),
        ("File,R1,R2\na1.wav,1,2\na2.wav,3,?4\n", 'row 3, column "R2": "\\?4"'),
        ("File,Severity,R1,R2\na1.wav,1,2,3\n", '"Severity"}` or `columns={"label": "R1,R2"}'),
        ("File,Rater 1 (Ann),Rater 1 notes,Rater 1 post\na1.wav,1,,3\n", "each visit or task a row"),
        ("speaker,label\nZ,1\n", "None matches"),
        ("who,label\nA,1\n", "no column that says what was rated"),
    ],
)
def test_a_faulty_sheet_names_the_cause(clips, write, sheet, message):
    with pytest.raises(InputError, match=message):
        read(clips, ratings=write("r.csv", sheet))


def test_visits_are_not_averaged_where_the_recordings_have_none(touch, write):
    touch("audio/P1_pre.wav", "audio/P1_post.wav")
    write("r.csv", "speaker,visit,label\nP1,pre,60\nP1,post,20\n")
    with pytest.raises(InputError, match="different visits"):
        read("audio", ratings="r.csv")
    assert_labels(read("audio", ratings="r.csv", pattern="{speaker}_{visit}"), [20, 60], "visit")


def test_sheets_add_to_a_manifests_labels_and_replace_them(touch, write):
    frame = pd.DataFrame({"path": touch(*"abcd"), "speaker": [*"ABCD"], "label": [1, 2, None, None]})
    sheets = [write("ann.csv", "speaker,label\nB,7\nA,\n"), pd.DataFrame({"speaker": ["C"], "label": [9]})]
    assert_labels(read(frame, ratings=sheets), [1, 7, 9, NAN], "speaker")
    with pytest.raises(InputError, match="different scales"):
        read(frame, ratings=write("words.csv", "speaker,label\nC,mild\n"))


def test_the_rating_pages_sheet_and_selection(clips, write):
    write(
        "r.csv",
        "path,start,end,speaker,visit,unit,rater,label,status,queue,time\n"
        "a1.wav,,,A,pre,visit,Ann,10,rated,suggested,2024-01-01T10:00\n"
        "a3.wav,,,A,post,visit,Ann,,skipped,random,2024-01-01T10:01\n"
        "b.wav,0,1.5,B,pre,visit,Ann,50,rated,random,2024-01-01T10:02\n"
        "a1.wav,,,A,pre,visit,ann,20,rated,repeat,2024-01-01T10:03\n",
    )
    corpus = read(clips, ratings="r.csv")
    assert_labels(corpus, [15, 15, NAN, 50, 50], "visit")
    assert corpus.metadata == []
    expected = [[0, "Ann", 1, 10, "suggested"], [3, "Ann", 1, 50, "random"], [0, "Ann", 2, 20, "repeat"]]
    assert corpus.ratings.values.tolist() == expected
    assert corpus.select([4, 2, 1]).ratings["clip"].tolist() == [2, 0, 2]
    assert corpus.select(corpus.clips.speaker == "B").ratings.values.tolist() == [[0, "Ann", 1, 50, "random"]]
    assert len(corpus.select([])) == 0


@pytest.mark.parametrize(
    "text, columns",
    [
        ("path,speaker,Rater A,Rater B\na,A,1,3\nb,B,7,5\n", {}),
        ("path,speaker,Ann,Bo\na,A,1,3\nb,B,7,5\n", {"label": "Ann,Bo"}),
        ("path,speaker,rater,label\na,A,x,1\na,A,y,3\nb,B,x,7\nb,B,y,5\n", {}),
    ],
)
def test_a_manifest_may_hold_several_raters(touch, write, text, columns):
    touch("a", "b")
    corpus = read(write("t.csv", text), columns=columns)
    assert_labels(corpus, [2, 6], "speaker")
    assert (len(corpus.ratings), corpus.metadata) == (4, [])


def test_a_column_about_the_raters_is_no_rater(touch, write):
    touch("a.wav")
    assert read(write("t.csv", "path,Severity,Clinician site\na.wav,3,North\n")).clips.label[0] == 3
    sheet = write("r.csv", "path,Listener,Listener age,Listener sex,Rating\na.wav,x,40,F,3\n")
    assert read("a.wav", ratings=sheet).clips.label[0] == 3


def test_real_sheets(real_data, touch):
    pvqd = read(real_data / "pvqd/audio", ratings=real_data / "pvqd/ratings.csv")
    means = read(real_data / "pvqd/clips.csv").clips.groupby("speaker").label.first()
    assert set(pvqd.clips.speaker) == set(means.index)
    assert pvqd.clips.set_index("speaker").label.corr(means) > 0.99
    assert '"ST2004" (nearest: "SJ2004_ENSS.flac")' in pvqd.problems[0]

    touch("audio/007.wav", "audio/010.wav", "audio/0100.wav")
    made = real_data / "formats/made"
    assert_labels(read("audio", ratings=made / "ratings_semicolon_bom.csv"), [90.25, 31, NAN], "clip")
    assert read("audio", ratings=made / "ratings_wide.xlsx").clips.label[1] == "Severe"
