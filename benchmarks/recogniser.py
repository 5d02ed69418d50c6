"""How well the recogniser does on single words, on each word of a sentence, and on speech that is damaged by steps.

    python benchmarks/recogniser.py words speechocean/clips.csv speechocean/words.csv
    python benchmarks/recogniser.py digits digits/clips.csv
    python benchmarks/recogniser.py damage pvqd/clips.csv

`words.csv` has `path`, `position` and the experts' `accuracy`. The digits' prompts are "zero" to "nine".
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import butter, sosfiltfilt
from sklearn.metrics import roc_auc_score

import weakspeech as ws
from weakspeech import defaults
from weakspeech.corpus.audio.spans import RATE, read_spans
from weakspeech.features.encoders.encoder import Utterance
from weakspeech.features.encoders.loading import load_encoder
from weakspeech.features.encoders.source import find_encoder
from weakspeech.features.extract import clip_jobs
from weakspeech.measures.speech import isolate_speech

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
DAMAGED_CLIPS = 12


def words(clips: Path, ratings: Path, encoder: str) -> None:
    found = ws.measure(ws.read(clips), per="word", encoder=encoder)[["path", "position", "clarity"]]
    both = found.merge(pd.read_csv(ratings, keep_default_na=False))
    print(f"r {both.clarity.corr(both.accuracy):.3f} on {len(both):,} words")
    print(both.groupby("accuracy").clarity.agg(["mean", "size"]).round(2))


def digits(clips: Path, encoder: str) -> None:
    corpus = ws.read(clips)
    said = corpus.clips.text.map(DIGITS.index).to_numpy()

    def measured(prompts: np.ndarray | str) -> pd.DataFrame:
        table = pd.DataFrame({"path": corpus.files, "text": prompts})
        return ws.measure(ws.read(table), per="word", encoder=encoder, language="en")

    right, wrong = (measured(np.array(DIGITS)[(said + step) % 10]).clarity for step in (0, 3))
    heard = measured("")
    spelt = heard.word.str.lower().replace({str(number): name for number, name in enumerate(DIGITS)})
    transcripts = spelt.groupby(heard.path).agg(list)[corpus.files]
    print(f"heard right {np.mean([own == [DIGITS[n]] for own, n in zip(transcripts, said, strict=True)]):.2f}")
    print(f"with a repeated word {np.mean([len(set(own)) < len(own) for own in transcripts]):.2f}")
    is_right = np.arange(2 * len(right)) < len(right)
    print(f"AUC of the right prompt over a wrong one {roc_auc_score(is_right, [*right, *wrong]):.3f}")


def with_noise(speech: np.ndarray, snr_db: float) -> np.ndarray:
    return speech + np.random.default_rng(0).normal(0, speech.std() * 10 ** (-snr_db / 20), len(speech))


def low_passed(speech: np.ndarray, hertz: float) -> np.ndarray:
    return sosfiltfilt(butter(8, hertz, fs=RATE, output="sos"), speech)


def scrambled(speech: np.ndarray, piece_ms: int) -> np.ndarray:
    size = piece_ms * RATE // 1000
    pieces = np.split(speech, range(size, len(speech), size))
    return np.concatenate([pieces[index] for index in np.random.default_rng(0).permutation(len(pieces))])


DAMAGE: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "none": np.copy,
    **{f"noise at {level} dB SNR": partial(with_noise, snr_db=level) for level in (10, -5, -20)},
    **{f"low-pass at {hertz} Hz": partial(low_passed, hertz=hertz) for hertz in (1500, 700, 200)},
    **{f"shuffled in {size} ms": partial(scrambled, piece_ms=size) for size in (400, 150, 15)},
}


def damage(clips: Path, encoder: str) -> None:
    prompted = [job for job in clip_jobs(ws.read(clips)) if job.prompt]
    jobs = prompted[:: len(prompted) // DAMAGED_CLIPS][:DAMAGED_CLIPS]
    clean = [isolate_speech(audio.samples) for job in jobs for audio in read_spans(job.file, [job.span])]
    model, means = load_encoder(find_encoder(encoder), "auto"), {}
    for name, alter in DAMAGE.items():
        damaged = [isolate_speech(alter(speech).astype(np.float32)) for speech in clean]
        pairs = zip(damaged, jobs, strict=True)
        utterances = [Utterance(speech, prompt, True) for speech, job in pairs for prompt in (job.prompt, "")]
        means[name] = pd.DataFrame(output.recognition.scores for output in model.process(utterances, "en")).mean()
    print(pd.DataFrame(means).T.round(2).to_csv())


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (words, digits, damage)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--encoder", default=defaults.ENCODER)
    arguments = parser.parse_args()
    jobs[arguments.job](*arguments.tables, arguments.encoder)
