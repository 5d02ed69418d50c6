"""The ready models, on voices that they have never heard."""

import io
import shutil
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pytest

import weakspeech as ws
from weakspeech.features.record import VERSIONS
from weakspeech.synthesis import Voice
from weakspeech.synthesis.visit import visit

DIMENSIONS = {
    "voice": ["severity", "roughness", "breathiness", "strain", "pitch", "loudness"],
    "pronunciation": ["accuracy", "fluency", "prosody"],
}


@pytest.mark.parametrize("name", DIMENSIONS)
def test_it_is_small_credited_current_and_holds_nothing_of_one_person(name):
    model = ws.load(name)
    assert [own.name for own in model.card.dimensions] == DIMENSIONS[name]
    assert "CC BY 4.0" in str(model)
    assert model.card.measure_versions == VERSIONS, "rebuild the ready models"
    with zipfile.ZipFile(model.file) as file:
        assert sum(member.file_size for member in file.infolist()) < 2**20
        shapes = [np.load(io.BytesIO(file.read(member))).shape for member in file.namelist() if member.endswith(".npy")]
        assert not any(word in file.read("model.json") for word in (b".flac", b".opus", b"audio/"))
    cohort = model.card.trained_on
    assert not {size for shape in shapes for size in shape} & {cohort.speakers, cohort.clips}


def test_voice_scores_a_whole_visit_and_hears_hoarseness():
    voices = Voice(jitter_pct=0.3, shimmer_pct=2, hnr_db=28), Voice(jitter_pct=3, shimmer_pct=14, hnr_db=4)
    table = ws.load("voice").predict(ws.from_arrays([visit(own, sentences=1).samples for own in voices], 16000))
    assert list(table.dimension) == DIMENSIONS["voice"] * 2
    clear, hoarse = table.score[table.dimension == "severity"]
    assert hoarse > clear + 20
    assert table.lower.min() >= 0
    assert table.upper.max() <= 100


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not on PATH")
def test_pronunciation_prefers_an_english_voice_to_a_foreign_one_reading_english(tmp_path):
    text = "The weather was rather nice through the whole of Thursday"
    for voice in ("en-us", "fi"):
        subprocess.run(["espeak-ng", "-v", voice, "-w", tmp_path / f"{voice}.wav", text], check=True)
    table = ws.load("pronunciation").predict(pd.DataFrame({"path": sorted(tmp_path.glob("*.wav")), "text": text}))
    english, foreign = table.score[table.dimension == "accuracy"]
    assert english > foreign + 1.5


def test_no_ready_model_enters_a_fit_unless_it_is_named(features, monkeypatch):
    monkeypatch.setattr("weakspeech.pipeline.loading.read_archive", lambda path: pytest.fail(f"it read {path}"))
    assert ws.train(features).card.adapted_from == ""
