"""Folders and corpora. The standard corpora are small trees in their published layouts, with no real audio."""

import contextlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from weakspeech import InputError, read

SOUND = "x" * 2000


def rows(corpus, columns):
    return corpus.clips[columns.split()].astype(object).fillna("-").values.tolist()


def test_a_folder_gives_its_recordings_and_no_speakers(touch):
    touch("audio/b.WAV", "audio/sub/a.m4a", "audio/._b.WAV", "audio/notes.txt", "audio/.trash/c.wav")
    assert rows(read("audio"), "path speaker") == [["audio/b.WAV", ""], ["audio/sub/a.m4a", ""]]


@pytest.mark.parametrize(
    "pattern",
    [
        "{label}/{speaker}/{speaker}_{Session}_*.wav",
        "{label}\\{speaker}\\*_{visit}_*",
        "{label}/P*/{speaker}_{visit}_*",
    ],
)
def test_a_pattern_fills_fields(touch, pattern):
    touch("audio/mild/P1/P1_pre_a_1.wav", "audio/severe/P2/P2_post_a.WAV", "audio/stray.wav")
    corpus = read("audio", pattern=pattern)
    assert rows(corpus, "speaker visit label") == [["", "", "-"], ["P1", "pre", "mild"], ["P2", "post", "severe"]]
    assert corpus.problems[0].endswith("(1):\n  audio/stray.wav")


@pytest.mark.parametrize(
    "pattern, message",
    [("{speaker", "pair of braces"), ("{speaker}{task}", "nothing shows where"), ("{speaker}-x", "fits no file")],
)
def test_a_faulty_pattern(touch, pattern, message):
    with pytest.raises(InputError, match=message):
        read(*touch("P1_a.wav"), pattern=pattern)


def test_a_pattern_of_any_depth_starts_from_the_folder(touch, here):
    touch("audio/north/P1/2024/spring/a.wav", "audio/south/P2/b.wav")
    corpus = read(here / "audio", pattern="{site}/{speaker}/**/*")
    assert rows(corpus, "site speaker") == [["north", "P1"], ["south", "P2"]]


PIECES = ["{speaker}", "{label}", "{start}", "{rater}", "{x y}", "{}", "{", "*", "**/", "/", "_", "(", "\\", ".wav"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=6).map("".join))
def test_any_pattern_is_applied_or_refused(touch, pattern):
    with contextlib.suppress(InputError):
        assert len(read(*touch("A/P1_2.wav", "A/P(2).wav"), pattern=pattern)) == 2


def test_several_sources_make_one_corpus(touch, write):
    touch("a.wav", "more/b.wav", "c.flac")
    corpus = read(write("t.csv", "path,speaker,label,age\na.wav,A,3,61\n"), "more", "c.flac")
    assert rows(corpus, "path label age") == [["a.wav", 3, 61], ["more/b.wav", "-", "-"], ["c.flac", "-", "-"]]


def test_hugging_face_folders(touch, write):
    touch("set/train/a.wav", "set/test/b.wav")
    write("set/train/metadata.csv", "file_name,speaker_id,transcription\na.wav,A,Hello\n")
    write("set/test/metadata.jsonl", '{"file_name": "b.wav", "speaker_id": 7, "label": 2}\n')
    assert rows(read("set"), "speaker text label") == [["7", "", 2], ["A", "Hello", "-"]]


def test_kaldi_directories(touch, write, here):
    touch("recipe/WAVE/r 1.WAV", "recipe/WAVE/r2.WAV")
    write("recipe/train/wav.scp", "r1\tWAVE/r 1.WAV\r\n")
    write("recipe/train/segments", "u1 r1 0 1.5\nu2 r1 2 -1\n")
    write("recipe/train/utt2spk", "u1 007\nu2 007\n")
    write("recipe/train/text", "u2 WE WERE AWAY\n")
    write("recipe/train/spk2gender", "007 f\n")
    write("recipe/train/utt2label", "u1 8\n")
    write("recipe/test/wav.scp", "r2 WAVE/r2.WAV\n")
    corpus = read("recipe")
    expected = [["-", "-", "", "", "", "-"], [0, 1.5, "007", "", "f", 8], [2, "-", "007", "WE WERE AWAY", "f", "-"]]
    assert rows(corpus, "start end speaker text sex label") == expected
    assert corpus.files[1] == str(here / "recipe/WAVE/r 1.WAV")
    rated = read("recipe/train", ratings=write("r.csv", "utterance,label\nu2,3\n"))
    assert rated.clips.label.tolist() == [8, 3]


def test_a_kaldi_command_is_refused_and_never_run(write, here):
    write("data/wav.scp", "r1 touch ran |\n")
    with pytest.raises(InputError, match=r'(?s)shell commands.*line 1: "r1"'):
        read("data")
    assert not (here / "ran").exists()


@pytest.fixture
def uaspeech(write):
    for name in ["F02_B1_D3_M2", "F02_B1_D3_M5", "F02_B1_UW7_M6", "F02_B2_UW7_M6", "M12_B1_LA_M6"]:
        write(f"ua/audio/noisereduce/{name[:3]}/{name}.wav", SOUND)
    write("ua/audio/original/F02/F02_B1_D3_M5.wav", SOUND)
    write("ua/audio/noisereduce/M12/M12_B1_LA_M5.wav")
    write("ua/audio/control/CF02/CF02_B3_CW12_M7.wav", SOUND)
    return "ua"


@pytest.fixture
def torgo(write):
    for name in ["F01/Session1/wav_arrayMic/0001", "F01/Session1/wav_headMic/0001", "F01/Session2_3/wav_arrayMic/0001"]:
        write(f"torgo/{name}.wav", SOUND)
    write("torgo/F01/Session1/prompts/0001.txt", "tear [as in tear up that paper]\n")
    for number, prompt in enumerate(["xxx", "[say Ah-P-Eee repeatedly]", "input/images/kitchen.jpg", "Well, he is."]):
        write(f"torgo/MC01/Session1/wav_headMic/000{number}.wav", SOUND)
        write(f"torgo/MC01/Session1/prompts/000{number}.txt", prompt)
    return "torgo"


def test_uaspeech(uaspeech):
    corpus = read(uaspeech)
    assert rows(corpus, "speaker label text word group") == [
        ["uaspeech-CF02", "-", "", "CW12", "control"],
        ["uaspeech-F02", 29, "three", "D3", "dysarthria"],
        ["uaspeech-F02", 29, "", "B1_UW7", "dysarthria"],
        ["uaspeech-F02", 29, "", "B2_UW7", "dysarthria"],
        ["uaspeech-M12", 7.4, "alpha", "LA", "dysarthria"],
    ]
    assert corpus.clips.path[1].endswith("noisereduce/F02/F02_B1_D3_M5.wav")
    assert corpus.clips.path[4].endswith("M6.wav")  # the preferred microphone's file is empty
    assert corpus.rated_per == "speaker"


def test_a_borrowed_file_does_not_make_a_standard_corpus(touch):
    touch("audio/F02_B1_D3_M5.wav", "audio/mine.wav")
    assert rows(read("audio"), "speaker label") == [["", "-"]] * 2


def test_torgo(torgo):
    corpus = read(torgo)
    assert corpus.clips.text.tolist() == ["tear", "", "", "", "", "Well, he is."]
    assert rows(corpus, "speaker label")[1:3] == [["torgo-F01", 3], ["torgo-MC01", "-"]]
    assert "headMic" in corpus.clips.path[0]


def test_easycall(touch):
    names = ["f04_01_Sì", "f11_02_Apri rubrica", "fc01_01_Zero", "m13 _01_Vai alla pagina"]
    touch(*(f"easycall/{name.split('_')[0].strip()}/Sessione_01/{name}.wav" for name in names))
    assert rows(read("easycall"), "speaker label text") == [
        ["easycall-f04", "-", "Sì"],
        ["easycall-f11", 2, "Apri rubrica"],
        ["easycall-fc01", "-", "Zero"],
        ["easycall-m13", 1, "Vai alla pagina"],
    ]


@pytest.mark.parametrize(
    "name, command",
    [
        ("Apri rubrica 1", "Apri rubrica"),
        ("Apri_rubrica_2", "Apri rubrica"),
        ("Vai verso l_alto (2)", "Vai verso l'alto"),
        ("Vai verso l'alto", "Vai verso l'alto"),
        ("Vai_al_registro", "Vai al registro"),
    ],
)
def test_an_easycall_prompt_is_the_command_alone(touch, name, command):
    touch(f"easycall/f11/Sessione_01/f11_01_{name}.wav")
    assert read("easycall").clips.text[0] == command


def test_roles_apply_to_every_layout(touch, write, uaspeech):
    touch("k/a.wav", "k/b.wav", "hub/a.wav", "hub/unlisted.wav", "plain/P1_7_1500.wav")
    write("k/wav.scp", "a a.wav\nb b.wav\n")
    write("k/utt2spk", "a A\nb B\n")
    write("k/spk2score", "A 96\nB 71\n")
    write("k/reco2session", "a pre\n")
    assert rows(read("k", columns={"label": "score"}), "label visit") == [[96, "pre"], [71, ""]]
    write("k/spk2rater1", "A 2\nB 6\n")
    write("k/spk2rater2", "A 4\nB 8\n")
    assert read("k").clips.label.tolist() == pytest.approx([3, 7])

    write("hub/metadata.csv", "audio_file_name,score\na.wav,3\n")
    assert rows(read("hub", columns={"label": "score"}), "path label") == [["a.wav", 3]]
    patterned = read("plain", pattern="{speaker}_{score}_{end_ms}", columns={"label": "score", "speaker": ""})
    assert rows(patterned, "speaker label end") == [["P1", 7, 1.5]]
    assert read(uaspeech, columns={"visit": "block"}).clips.visit.tolist() == ["B3", "B1", "B1", "B2", "B1"]


def test_a_kaldi_segment_may_name_a_channel(touch, write):
    touch("k/a.wav")
    write("k/wav.scp", "r a.wav\n")
    write("k/segments", "u1 r 6.25e-05 1 1\nu2 r 1 -1.00\n")
    assert rows(read("k"), "start end channel") == [[6.25e-05, 1, 2], [1, "-", "-"]]


def test_a_second_corpus_is_the_unrated_audio(uaspeech, torgo):
    corpus = read(uaspeech, torgo)
    assert np.isnan(corpus.clips.label[corpus.clips.corpus == "TORGO"]).all()
    assert corpus.clips.label.count() == 4
    assert "TORGO's published ratings are left out" in corpus.problems[0]


def test_the_users_ratings_replace_a_corpuss_published_scale(uaspeech, write):
    corpus = read(uaspeech, ratings=write("r.csv", "speaker,label\nF02,3\nuaspeech-CF02,0\n"))
    np.testing.assert_array_equal(corpus.clips.label, [0, 3, 3, 3, np.nan])
