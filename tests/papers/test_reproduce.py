import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import weakspeech as ws
from weakspeech.cli.app import app
from weakspeech.corpus.layouts.standard import UASPEECH_RATINGS
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.reproduce import published, reliability, wss, wss_systems
from weakspeech.reproduce.clips import measured_clips
from weakspeech.reproduce.wss_split import Split, papers_clips, split_clips
from weakspeech.synthesis.cohort import write_visits
from weakspeech.synthesis.source_filter import Voice
from weakspeech.synthesis.utterances import vowel

SCALE = Scale("numeric", ("low", "high"), (50,))


@pytest.fixture(autouse=True)
def one_epoch(monkeypatch):
    monkeypatch.setattr(wss, "QUICK_EPOCHS", 1)


@pytest.fixture(scope="module")
def small(corpus):
    return corpus.select(corpus.units("speaker") < 10)


def listed(speakers, labels, from_weak=False):
    """Rows as `measured_clips` gives them."""
    table = pd.DataFrame({"speaker": speakers, "label": labels, "from_weak": from_weak})
    return table.assign(audio=[f"{from_weak}{row}" for row in table.index], person=table.speaker)


def run(*arguments):
    return CliRunner().invoke(app, ["reproduce", *map(str, arguments)], catch_exceptions=False).stdout


def test_uaspeech_at_full_size_has_the_papers_speakers_and_counts(corpus):
    words = [f"B{block}_UW{word}" if word < 100 else f"CW{word}" for block in (1, 2, 3) for word in range(255)]
    ratings = {f"uaspeech-{name}": rating for name, rating in {**UASPEECH_RATINGS, "CF02": np.nan}.items()}
    rows = pd.DataFrame(
        [(*own, word) for own in ratings.items() for word in words], columns=["speaker", "label", "word"]
    )
    kept = papers_clips(replace(corpus, clips=rows, files=np.zeros(len(rows)), origins=None, ratings=None)).clips
    clips = listed(kept.speaker, published.UASPEECH_SCALE.classify(kept.label)).assign(word=kept.word)
    clips = pd.concat([clips, listed(np.repeat(["F01", "F02", "M01", "M02", "M03"], 300), -1, from_weak=True)])
    split = split_clips(clips, 0, has_weak=True, as_published=True)

    assert split.budgets == [300, 200, 50] and len(split.weak) == 880 and split.weak.from_weak.all()
    assert split.seen.speaker.value_counts().to_dict() == dict.fromkeys(published.SEEN_SPEAKERS, 55)
    assert split.unseen.groupby("speaker").word.nunique().tolist() == [455] * 7 and len(split.unseen) == 3185
    low = split.trusted.speaker[split.trusted.label == 0]
    assert sorted(low.str[-3:].unique()) == ["F02", "F03", "M07", "M12"] and len(low) == 150
    assert split.trusted.head(50).speaker.nunique() == 8


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(2, 3), st.floats(0, 0.6))
def test_no_split_shares_a_person_with_the_unseen_or_audio_with_any_test(seed, classes, unrated):
    rng = np.random.default_rng(seed)
    speakers = np.repeat(np.arange(30), rng.integers(1, 9, 30))
    labels = np.where((speakers < 12) | (rng.random(30) > unrated)[speakers], speakers % classes, -1)
    clips = listed([f"s{speaker}" for speaker in speakers], labels)
    clips = pd.concat([clips, clips.sample(20, random_state=seed)])
    split = split_clips(clips, seed, has_weak=False, as_published=False)
    assert not pd.concat([split.trusted, split.weak, split.seen]).person.isin(split.unseen.person).any()
    assert pd.concat([split.trusted, split.weak, split.seen, split.unseen]).audio.is_unique
    assert (split.weak.label == -1).all() and split.trusted.head(split.budgets[-1]).label.nunique() == classes


def test_a_weak_corpus_cannot_bring_back_an_unseen_speaker_under_another_name(small, tmp_path):
    for row, file in enumerate(small.files):
        samples, rate = soundfile.read(file)
        soundfile.write(tmp_path / f"{row:02}.wav", samples / 2, rate, "FLOAT")
    clips = measured_clips(small, SCALE, ws.Compute(), ws.read(tmp_path))
    split = split_clips(clips, 0, has_weak=True, as_published=False)
    originals = small.clips.speaker[split.weak.row - len(small)]
    assert len(originals) and not originals.isin(split.unseen.speaker).any()


def test_whole_recordings_give_only_the_patients_stretches(tmp_path):
    folder = write_visits(tmp_path, speakers=1)
    paths = [folder / "p01_baseline.wav", folder / "p01_week12.wav"]
    visits = ws.read(pd.DataFrame({"path": paths, "speaker": "p01", "visit": ["a", "b"], "label": [70, 30]}))
    stretches = ws.segment(visits)
    patients = stretches[stretches.task != "other voice"]
    assert 2 < len(patients) < len(stretches)

    for corpus in (visits, ws.read(stretches)):
        clips = measured_clips(corpus, SCALE, ws.Compute())
        assert [job.span.start for job in clips.job] == pytest.approx(patients.start.tolist(), abs=0.01)
        assert clips.groupby("unit").label.mean().tolist() == [1, 0]


def test_a_clip_that_a_rater_marked_unusable_is_left_out(small):
    marked = replace(small, rejected=np.arange(len(small)) == 3)
    assert set(range(len(small))) - set(measured_clips(marked, SCALE, ws.Compute()).row) == {3}


def test_the_command_on_a_uaspeech_tree_prints_the_published_figures(tmp_path):
    def record(path, seed, gain):
        path.parent.mkdir(parents=True, exist_ok=True)
        sound = vowel(Voice(f0_hz=100 + seed), seconds=0.6, seed=seed)
        soundfile.write(path, gain * sound / sound.std(), 16_000, "FLOAT")

    for number, (name, rating) in enumerate(UASPEECH_RATINGS.items()):
        for word in range(3):
            path = tmp_path / "ua" / "audio" / name / f"{name}_B1_CW{word + 1}_M5.wav"
            record(path, 3 * number + word, 0.3 if rating < 50 else 0.05)
    for clip in range(6):
        record(tmp_path / "home" / f"{clip}.wav", 50 + clip, 0.3 if clip % 2 else 0.05)

    shown = run("wss", tmp_path / "ua", "--weak", tmp_path / "home", "--quick", "-o", tmp_path / "table.csv")
    table = pd.read_csv(tmp_path / "table.csv")
    assert "Trusted: 16 clips of 8 speakers" in shown and "unseen test: 21 clips of 7 speakers" in shown
    assert "low_intelligibility" in shown and "0.974" in shown
    assert table.published_accuracy.dropna().tolist()[:4] == [0.7216, 0.9739, 0.9681, 0.5426]
    assert table.published_f1[table.alpha == 0.1].dropna().tolist() == [0.974, 0.981, 0.977]
    assert (table[table.system == "energy rule"].filter(like="seen_") == 1).all(axis=None)  # loud is class 0
    assert (tmp_path / "table.png").read_bytes().startswith(b"\x89PNG")


def test_each_baseline_is_what_it_says_and_an_interrupted_run_resumes(small, monkeypatch):
    runs = []

    def counted(trusted, labels, weak, weak_labels, *, schedule, **options):
        runs.append((schedule.alpha, schedule.steps_for(trusted, weak), list(weak_labels)))
        if len(runs) == 6:
            raise KeyboardInterrupt
        guesses = np.random.default_rng(len(runs))  # so that a run that was made again would give another row
        return SimpleNamespace(predict=lambda clips: SimpleNamespace(classes=guesses.integers(2, size=len(clips))))

    def table(corpus=small, **changes):
        return ws.reproduce_wss(corpus, **{"cuts": [50], "alphas": [1], "quick": True} | changes).table

    monkeypatch.setattr(wss_systems, "train_cnn", counted)
    with pytest.raises(KeyboardInterrupt):
        table()
    resumed = table()
    assert len(runs) == 13 and len(resumed) == 15
    alone, equal, shuffled, weak = runs[-4:]
    assert alone[1] < equal[1] == weak[1] and equal[0] == 0 and not alone[2]
    assert shuffled[2] != weak[2] and sorted(shuffled[2]) == sorted(weak[2])

    pd.testing.assert_frame_equal(table(), resumed)
    assert len(runs) == 13
    for changes in (
        {"seed": 1},
        {"quick": False},
        {"alphas": [2]},
        {"corpus": small.with_labels(100 - small.clips.label)},
    ):
        before = len(runs)
        table(**changes)
        assert len(runs) > before


def test_the_metrics_by_hand():
    part = listed(["a", "b", "c", "c", "d", "d"], [0, 1, 0, 0, 0, 1])
    split = Split(part[:0], part[:0], part[:2], part[2:])
    experiment = wss_systems.Experiment(split, 2, wss.Schedule(), ws.Compute())
    scores = experiment.metrics(part[:1], np.array([0, 0, 0, 0, 1, 1]))
    assert scores["seen_accuracy"] == 1  # speaker b gave this budget no clip
    assert [scores[f"unseen_{name}"] for name in wss.METRICS] == pytest.approx([3 / 4, 3 / 4, 5 / 6, 11 / 15])


def test_the_reliability_table_finds_hoarseness_and_resumes(cohort, tmp_path, monkeypatch):
    arguments = "reliability", cohort, "--cuts", 50, "--quick", "-o", tmp_path / "table.csv"
    shown = run(*arguments)
    table = pd.read_csv(tmp_path / "table.csv").set_index(["features", "model"])
    assert len(table) == 17 and (table.accuracy["voice quality"] > 0.75).all()
    assert table.mean_reliability.between(0, 1).sum() == 13
    assert "40 ratings of 40 speakers, on 160 clips" in shown and (tmp_path / "table.png").exists()
    monkeypatch.setattr(reliability, "_cross_validate", lambda *inputs: pytest.fail("fitted again"))
    assert run(*arguments) == shown


def test_speakers_who_share_audio_share_a_fold(small, tmp_path, monkeypatch):
    twin = shutil.copy(small.files[0], tmp_path / "twin.wav")
    shared, seen = replace(small, files=np.where(np.arange(len(small)) == 4, str(twin), small.files)), []
    monkeypatch.setattr(
        reliability, "cached_run", lambda inputs, _: seen.append(inputs[3]) or np.zeros((len(small), 2))
    )
    ws.reproduce_reliability(shared, cuts=[50])
    folds = seen[0].reshape(-1, 4)
    assert (folds == folds[:, :1]).all() and folds[0, 0] == folds[1, 0] and len(np.unique(folds)) == 5


@pytest.mark.parametrize("experiment", [ws.reproduce_wss, ws.reproduce_reliability])
def test_bad_input_is_named(experiment, small):
    top = small.clips.label.max()
    for corpus, cuts, message in [
        (small, [], "can only learn classes"),
        (small, [top], "(Rate another speaker|Rate more speakers)"),
        (small.with_labels(np.full(len(small), np.nan)), [50], "no ratings"),
        (replace(small, clips=small.clips.assign(speaker="")), [50], "has no speaker"),
        (small.with_labels({"grade": small.clips.label, "strain": small.clips.label}), [50], "learn one dimension"),
    ]:
        with pytest.raises(ws.InputError, match=message):
            experiment(corpus, cuts=cuts)


def test_bad_options_are_named(cohort):
    for options, message in [
        (["--alphas", "0"], "above 0"),
        (["--alphas", "x"], "needs numbers"),
        (["-o", cohort], "one of this run's inputs"),
        (["-o", "."], "is a folder"),
        (["-o", "plot.png"], "a table is written as .csv"),
    ]:
        with pytest.raises(ws.InputError, match=message):
            run("wss", cohort, "--cuts", 50, *options)
