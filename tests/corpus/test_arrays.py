import pickle

import numpy as np
import pandas as pd
import pytest
import soundfile

import weakspeech as ws
from weakspeech.corpus.audio.spans import Span, read_spans
from weakspeech.features.extract import clip_jobs, hash_files


def samples_of(corpus):
    return [next(read_spans(job.file, [job.span])).samples for job in clip_jobs(corpus)]


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.astype(float),
        lambda x: x.tolist(),
        lambda x: (x * 2**15).astype(np.int16),
        lambda x: (x * 2**31).astype(">i4"),
        lambda x: np.stack([0 * x, x]),
        lambda x: np.stack([0 * x, x], axis=1),
    ],
)
def test_an_array_gives_the_samples_of_its_file(form, voice, record):
    samples = voice(2, 44_100)
    (from_file,) = read_spans(record("a.wav", samples, 44_100), [Span(0.5, 1.75)])
    (from_memory,) = samples_of(ws.from_arrays([form(samples)], 44_100, start=0.5, end=1.75))
    assert np.array_equal(from_memory, from_file.samples)


def test_columns_are_read_as_in_a_manifest(voice):
    table = pd.DataFrame({"Speaker ID": ["a", "a", "b"], "Rater 1": [2, 2, 6], "Rater 2": [4, 4, 8]}, index=[7, 5, 3])
    corpus = ws.from_arrays([voice(seed=seed) for seed in range(3)], [16_000, 8_000, 16_000], task="vowel", **table)
    assert corpus.clips[["path", "speaker", "task", "label"]].to_numpy().tolist() == [
        ["array 0", "a", "vowel", 3],
        ["array 1", "a", "vowel", 3],
        ["array 2", "b", "vowel", 7],
    ]
    assert [len(samples) for samples in samples_of(corpus)] == [16_000, 32_000, 16_000]
    sheet = pd.DataFrame({"file": ["y.wav"], "label": [5]})
    named = ws.from_arrays([voice(), voice(seed=1)], 16_000, path=["x.wav", "y.wav"], ratings=sheet)
    assert named.clips.label.fillna(0).tolist() == [0, 5]


def test_content_is_what_the_cache_knows_and_what_a_worker_gets(voice):
    samples = voice()
    corpus = ws.from_arrays([samples, samples, samples, samples / 2], [16_000, 16_000, 8_000, 16_000])
    samples[:] = 0
    assert pd.factorize(pd.Series(hash_files(corpus.files)))[0].tolist() == [0, 0, 1, 2]
    job = pickle.loads(pickle.dumps(clip_jobs(corpus)[0]))
    assert np.array_equal(next(read_spans(job.file, [job.span])).samples, voice())


@pytest.mark.parametrize(
    ("arrays", "rate", "columns", "message"),
    [
        (np.zeros((2, 800)), 16_000, {}, "list.array. for one clip in each row"),
        (np.zeros(800), 16_000, {}, r"give \[array\]"),
        ([], 16_000, {}, "one array for each clip"),
        ("a.wav", 16_000, {}, "use read"),
        ([[0, 1, 2]], 16_000, {}, "array 0 holds int64"),
        ([np.zeros((100, 100))], 16_000, {}, "shape"),
        ([np.zeros(800)], 16, {}, "whole number of Hz"),
        ([np.zeros(800)], None, {}, "whole number of Hz"),
        ([np.zeros(800)], 16_000, {"label": [1, 2]}, "label needs a list with one value for each of the 1"),
        ([np.zeros(800)] * 2, 16_000, {"path": "a"}, "a name of its own"),
    ],
)
def test_mistakes_are_named(arrays, rate, columns, message):
    with pytest.raises(ws.InputError, match=message):
        ws.from_arrays(arrays, rate, **columns)


def test_arrays_train_and_score_as_their_files_do(voices):
    @ws.rule(higher="worse")
    def peakiness(clip):
        return np.abs(clip.samples).max() / clip.samples.std()

    files = ws.read(voices.training)
    files = files.select(np.flatnonzero(files.clips.label.notna() & ~files.clips.speaker.duplicated()))
    arrays, rates = zip(*map(soundfile.read, files.files), strict=True)
    memory = ws.from_arrays(arrays, rates, **files.clips[["speaker", "task", "text", "label"]])
    models = [ws.train(corpus, rules=[*ws.default_rules(), peakiness], encoder="none") for corpus in (files, memory)]
    assert models[1].predict(memory).score.tolist() == pytest.approx(models[0].predict(files).score.tolist())
    assert "not found" not in str(ws.check(memory))
