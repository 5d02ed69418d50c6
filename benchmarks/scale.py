"""Time and peak memory at scale: many cached clips, and one recording of an hour.

    python benchmarks/scale.py [--clips 100000] [--ratings 5000]

Measuring so many clips would take hours, so the cache is filled with blends of 480 generated clips' measures, under
the keys of segments of 1,000 files. What is timed starts from the cache.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr
from commands import run_command

import weakspeech as ws
from weakspeech import defaults
from weakspeech.corpus.audio.spans import RATE
from weakspeech.features import extract
from weakspeech.features.cache import Cache
from weakspeech.features.encoders.source import find_encoder
from weakspeech.features.record import ACOUSTIC_NAMES, NAMES, AcousticPart, CacheKeys, EncoderPart, Method
from weakspeech.synthesis import write_corpus

FILES = 1000


def fill_cache(folder, seeds, clips, ratings):
    random, method = np.random.default_rng(0), Method(find_encoder(defaults.ENCODER), "en")
    real = extract.extract(extract.clip_jobs(seeds), method, ws.Compute())
    for number in range(FILES):
        soundfile.write(
            folder / f"{number}.wav", soundfile.read(seeds.files[number % 480])[0] / (1 + number), RATE, "FLOAT"
        )
    order, like = np.arange(clips), np.arange(clips) // 20 % 120 * 4 + np.arange(clips) % 4
    table = pd.DataFrame({"path": [f"{n}.wav" for n in order % FILES], "start": order // FILES / 1000})
    labels = seeds.clips.label.to_numpy()[like] + random.normal(0, 8, clips)
    table = table.assign(speaker=order // 20, label=np.where(random.permutation(clips) < ratings, labels, np.nan))
    table.assign(task=seeds.clips.task.to_numpy()[like]).to_csv(folder / "many.csv", index=False)
    jobs = extract.clip_jobs(ws.read(folder / "many.csv"))
    contents = extract.hash_files({job.file for job in jobs})
    keys, is_score = CacheKeys(method), ~np.isin(NAMES, ACOUSTIC_NAMES)
    for rows in np.array_split(order, 100):
        others = (like[rows] + 2 * random.integers(240, size=len(rows))) % 480
        noise = 0.01 * random.standard_normal((len(rows), real.embedding.shape[1]), np.float32)
        values, embedding = (0.7 * part[like[rows]] + 0.3 * part[others] for part in (real.values, real.embedding))
        entries = {}
        for row, own_values, own_embedding in zip(rows, values, embedding + noise, strict=True):
            job, content = jobs[row], contents[jobs[row].file]
            acoustic = AcousticPart(own_values[~is_score], f"{random.integers(2**62):024x}")
            encoded = EncoderPart(own_values[is_score], np.empty(0), own_embedding, "en", acoustic.has_words)
            entries[keys.acoustic(job, content)] = acoustic.to_bytes()
            entries[keys.encoder(job, content)] = encoded.to_bytes()
        Cache().put(entries)


def write_hour(path, seeds):
    """One speaker's clips over and over, since other voices would be left out."""
    pause = np.random.default_rng(0).normal(0, 1e-4, RATE // 2)
    turn = np.concatenate([part for file in seeds.files[:4] for part in (soundfile.read(file)[0], pause)])
    minute = np.resize(turn, 60 * RATE)
    with soundfile.SoundFile(path, "w", 48_000, 2) as hour:
        for _ in range(60):
            hour.write(soxr.resample(minute, RATE, 48_000)[:, None] * [1, 0.5])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clips", type=int, default=100_000)
    parser.add_argument("--ratings", type=int, default=5000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["WEAKSPEECH_CACHE"] = str(folder / "cache")
        seeds = ws.read(write_corpus(folder / "seeds", speakers=120))
        fill_cache(folder, seeds, arguments.clips, arguments.ratings)
        write_hour(folder / "hour.wav", seeds)
        for command in (
            "train many.csv --language en -o model.wss",
            "suggest many.csv --language en -n 20",
            "label many.csv --language en -o labels.csv",
            "predict model.wss many.csv -o scores.csv",
            "predict model.wss hour.wav",
        ):
            print("{}: {:.0f} s, {:.1f} GB".format(command, *run_command(*command.split(), folder=folder)), flush=True)


if __name__ == "__main__":
    main()
