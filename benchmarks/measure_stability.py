"""How far the acoustic measures move when a recording is damaged, in standard deviations among the clips of a task.

    python benchmarks/measure_stability.py pvqd/clips.csv

Each figure is the mean absolute change over every fifth clip.
"""

import argparse
import io
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

from weakspeech.corpus.audio.spans import RATE, Audio, Span, read_spans
from weakspeech.measures.acoustics import NAMES, measure_acoustics
from weakspeech.measures.speech import find_speech, isolate_speech


def mp3(samples: np.ndarray) -> np.ndarray:
    """At a constant 64 kbit/s."""
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, format="MP3", bitrate_mode="CONSTANT", compression_level=0.62)
    file.seek(0)
    return soundfile.read(file, dtype="float32")[0]


def noise(samples: np.ndarray) -> np.ndarray:
    """White, at 30 dB SNR."""
    rms = find_speech(samples)[2] * 10 ** (-30 / 20)
    return samples + rms * np.random.default_rng(len(samples)).standard_normal(len(samples), np.float32)


DAMAGE = {
    "gain": lambda samples: samples / 4,
    "silence": lambda samples: np.pad(samples, RATE // 2),
    "mp3": mp3,
    "noise": noise,
    "8 kHz": lambda samples: soxr.resample(soxr.resample(samples, RATE, 8000), 8000, RATE),
}


def stability(manifest: Path) -> pd.DataFrame:
    clips = pd.read_csv(manifest).iloc[::5]
    recordings = []
    for clip in clips.to_dict("records"):
        (audio,) = read_spans(str(manifest.parent / clip["path"]), [Span(clip.get("start"), clip.get("end"))])
        if not isinstance(audio, Audio):
            raise audio
        recordings.append(audio.samples)
    clean, *damaged = (
        pd.DataFrame([measure_acoustics(isolate_speech(damage(x))) for x in recordings], clips.task, NAMES)
        for damage in (np.asarray, *DAMAGE.values())
    )
    scale = clean.groupby("task").transform("std")
    return pd.DataFrame([((table - clean).abs() / scale).mean() for table in damaged], list(DAMAGE)).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path, help="a CSV file with path and task, and perhaps start and end")
    print(stability(parser.parse_args().manifest).round(2).to_string())
