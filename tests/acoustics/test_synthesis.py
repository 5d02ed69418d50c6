import pandas as pd
import pytest
import soundfile
from pytest import approx

from weakspeech.errors import InputError
from weakspeech.measures import recording
from weakspeech.measures.speech import find_speech
from weakspeech.synthesis import Voice, vowel, write_corpus


def test_praat_finds_the_true_parameters():
    praat = pytest.importorskip("parselmouth")

    def pulses(**parameters):
        sound = praat.Sound(vowel(Voice(**parameters), seconds=4).astype(float), 16000)
        return sound, praat.praat.call([sound, sound.to_pitch()], "To PointProcess (cc)")

    call, periods = praat.praat.call, (0, 0, 0.0001, 0.02, 1.3)
    sound, marks = pulses(f0_hz=150, hnr_db=15)
    assert 1 / call(marks, "Get mean period", *periods) == approx(150, rel=0.005)
    assert call(sound.to_harmonicity(), "Get mean", 0, 0) == approx(15, abs=1)
    assert call(pulses(jitter_pct=1.5)[1], "Get jitter (local)", *periods) == approx(0.015, rel=0.2)
    assert call(list(pulses(shimmer_pct=8)), "Get shimmer (local)", *periods, 1.6) == approx(0.08, rel=0.2)


def test_manifest_and_truth(tmp_path):
    clips = pd.read_csv(write_corpus(tmp_path / "new", speakers=5, rated=3, clips=2, visits=2))
    truth = pd.read_csv(tmp_path / "new/truth.csv")
    assert list(clips) == ["path", "speaker", "visit", "label", "task", "site", "sex"]
    assert len(clips) == 20 and clips.path.equals(truth.path)
    assert clips.dropna().speaker.nunique() == 3
    assert (clips.label - truth.severity).abs().max() < 15
    assert (clips.dropna().groupby(["speaker", "visit"]).label.nunique() == 1).all()
    assert (truth.groupby("speaker").severity.nunique() == 2).all()


def test_the_seed_alone_sets_the_audio(tmp_path):
    def audio(name, **options):
        return (write_corpus(tmp_path / name, speakers=2, clips=2, **options).parent / "audio/s02_1_2.wav").read_bytes()

    assert audio("a") == audio("b", rated=0) != audio("c", seed=1)


def test_impossible_counts_are_refused(tmp_path):
    with pytest.raises(InputError, match="no more rated speakers than speakers"):
        write_corpus(tmp_path, speakers=4, rated=5)


def test_severity_is_in_the_voice_and_not_the_recording(tmp_path, measure):
    clips = pd.read_csv(write_corpus(tmp_path, speakers=120, clips=2))
    rows = []
    for path in clips.path:
        samples = soundfile.read(tmp_path / path, dtype="float32")[0]
        described = recording.measure_recording(samples, *find_speech(samples)[:2])
        rows.append(measure(samples) | dict(zip(recording.NAMES, described, strict=True)))
    speakers = pd.DataFrame(rows).assign(site=clips.site == "A", sex=clips.sex == "F").groupby(clips.speaker).mean()
    severity = pd.read_csv(tmp_path / "truth.csv").groupby("speaker").severity.mean()
    r = speakers.loc[:, speakers.std() > 0].corrwith(severity)
    assert r[["cpps_db", "hnr_db", "syllable_rate_hz"]].max() < -0.75
    assert r[["jitter_pct", "shimmer_pct"]].min() > 0.75
    audited = r.filter([*recording.NAMES, "site", "sex"]).drop("swing_db")  # which follows the syllables
    assert audited.abs().max() < 0.25, audited
