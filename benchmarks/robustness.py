"""How far a change of recording moves a speaker's score, in standard deviations of the ratings.

    python benchmarks/robustness.py DATA pvqd

It trains on two folds with all their ratings, and damages speakers of the third. The babble, the codec and the
room (image sources in a box) are of other kinds than the copies that training uses.
"""

import argparse
import io
import tempfile
from itertools import product

import numpy as np
import soundfile
from protocol import ratings, read_folds
from scipy.signal import fftconvolve

import weakspeech as ws
from weakspeech.corpus.audio.spans import RATE, read_spans
from weakspeech.features.extract import clip_spans

CLIPS = 200


def mp3(samples, _):
    coded = io.BytesIO()
    # At 16 kHz the bit rate runs from 160 kbit/s at level 0 to 8 at level 1.
    soundfile.write(coded, samples, RATE, format="MP3", bitrate_mode="CONSTANT", compression_level=0.63)
    coded.seek(0)
    return soundfile.read(coded)[0]


def with_noise(samples, noise):
    return samples + noise * samples.std() / noise.std() * 10 ** (-30 / 20)


def babble(samples, others):
    random = np.random.default_rng(len(samples))
    voices = (others[index] / others[index].std() for index in random.integers(len(others), size=8))
    return with_noise(samples, sum(np.resize(np.roll(voice, random.integers(RATE)), len(samples)) for voice in voices))


def hiss(samples, _):
    return with_noise(samples, np.random.default_rng(len(samples)).standard_normal(len(samples)))


def room_response(size=(4.0, 3.0, 2.5), mouth=(1.5, 1.2, 1.3), microphone=(1.8, 1.3, 1.2), decay_s=0.3):
    """A box with a microphone a third of a metre from the mouth. Sabine's formula gives the walls' absorption."""
    size, mouth = np.array(size), np.array(mouth)
    absorbed = 0.161 * size.prod() / (2 * (size * np.roll(size, 1)).sum() * decay_s)
    images = np.array(list(product(range(-30, 31), repeat=3)))
    distance = np.linalg.norm(images * size + np.where(images % 2, size - mouth, mouth) - microphone, axis=1)
    bounces = np.abs(images).sum(1)
    strength = (-np.sqrt(1 - absorbed)) ** bounces * distance.min() / distance
    return np.bincount(np.rint((distance - distance.min()) / 343 * RATE).astype(int), strength)[: RATE // 2]


ROOM = room_response()
DAMAGE = {
    "gain of -12 dB": lambda samples, _: samples / 4,
    "a second of silence": lambda samples, _: np.pad(samples, (RATE // 2 + 37, RATE // 2 - 37)),
    "mp3 at 64 kbit/s": mp3,
    "babble at 30 dB SNR": babble,
    "white noise at 30 dB SNR": hiss,
    "small room": lambda samples, _: fftconvolve(samples, ROOM)[: len(samples)] / 2,
}


def damaged(corpus, clips, damage, folder):
    paths = [f"{folder}/{index}.wav" for index in range(len(clips))]
    for path, samples in zip(paths, clips, strict=True):
        soundfile.write(path, damage(samples, clips), RATE, "FLOAT")
    return ws.read(corpus.clips[["speaker", "task", "text"]].assign(path=paths))


def held_out_sample(fold):
    speakers = fold.held_out.corpus.units("speaker")
    corpus = fold.held_out.corpus.select(speakers <= speakers[: CLIPS + 1].max())
    spans = zip(corpus.files, clip_spans(corpus), strict=True)
    return corpus, [next(read_spans(file, [span])).samples for file, span in spans]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("corpus")
    arguments = parser.parse_args()
    fold = read_folds(arguments.data, arguments.corpus)[0]
    model, (corpus, clips) = ws.train(fold.training), held_out_sample(fold)
    clean = model.predict(corpus, "speaker").score
    for name, damage in DAMAGE.items():
        with tempfile.TemporaryDirectory() as folder:
            moved = model.predict(damaged(corpus, clips, damage, folder), "speaker").score - clean
        moved /= ratings(fold.training.corpus).label.std()
        print(f"{name:<26} mean absolute move {moved.abs().mean():.3f}, mean move {moved.mean():+.3f}", flush=True)


if __name__ == "__main__":
    main()
