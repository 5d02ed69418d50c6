"""Rank correlation and offset of our measures against Praat's, across the speakers of a corpus of vowels.

    python benchmarks/praat_agreement.py pvqd/clips.csv

Praat reads each clip as recorded, with its standard settings, and with those of the AVQI script for CPPS and slope.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import parselmouth
from parselmouth.praat import call

from weakspeech.corpus.audio.spans import RATE, Audio, Span, read_spans
from weakspeech.features.acoustics import NAMES, measure_acoustics
from weakspeech.features.speech import isolate_speech

PERIODS = (0, 0, 0.0001, 0.02, 1.3)  # the whole clip; shortest and longest period; largest step


def praat_pitch(sound: parselmouth.Sound) -> dict[str, float]:
    return {"f0_hz": call(sound.to_pitch(), "Get quantile", 0, 0, 0.5, "Hertz")}


def praat_measures(sound: parselmouth.Sound) -> dict[str, float]:
    pulses = call([sound, sound.to_pitch()], "To PointProcess (cc)")
    cepstra = call(sound, "To PowerCepstrogram", 60, 0.002, 5000, 50)
    spectrum = call(sound, "To Ltas", 1)
    formants = sound.to_formant_burg(0.01)
    found = {
        **praat_pitch(sound),
        "cpps_db": call(
            cepstra, "Get CPPS", "no", 0.01, 0.001, 60, 330, 0.05, "parabolic", 0.001, 0, "Straight", "Robust"
        ),
        "hnr_db": call(sound.to_harmonicity(), "Get mean", 0, 0),
        "jitter_pct": 100 * call(pulses, "Get jitter (local)", *PERIODS),
        "jitter_rap_pct": 100 * call(pulses, "Get jitter (rap)", *PERIODS),
        "shimmer_pct": 100 * call([sound, pulses], "Get shimmer (local)", *PERIODS, 1.6),
        "shimmer_db": call([sound, pulses], "Get shimmer (local_dB)", *PERIODS, 1.6),
        "slope_db": call(spectrum, "Get slope", 0, 1000, 1000, 10000, "energy"),
        "tilt_db": call(call(spectrum, "Compute trend line", 1, 10000), "Get slope", 0, 1000, 1000, 10000, "energy"),
        "f1_hz": call(formants, "Get quantile", 1, 0, 0, "hertz", 0.5),
        "f2_hz": call(formants, "Get quantile", 2, 0, 0, "hertz", 0.5),
    }
    return found


def agreement(manifest: Path, every: int = 1, oracle: Callable = praat_measures) -> pd.DataFrame:
    """Spearman's rho and the median of ours - Praat's, over the vowels of every `every`th speaker."""
    clips = pd.read_csv(manifest).query("task == 'vowel'")
    clips = clips[clips.speaker.isin(clips.speaker.unique()[::every])]
    our_rows, praat_rows = [], []
    for clip in clips.to_dict("records"):
        (audio,) = read_spans(str(manifest.parent / clip["path"]), [Span(clip.get("start"), clip.get("end"))])
        if not isinstance(audio, Audio):
            raise audio
        our_rows.append(measure_acoustics(isolate_speech(audio.samples)))
        praat_rows.append(oracle(parselmouth.Sound(audio.samples.astype(float), RATE)))
    praat = pd.DataFrame(praat_rows, clips.speaker).groupby("speaker").mean()
    ours = pd.DataFrame(our_rows, clips.speaker, NAMES)[praat.columns].groupby("speaker").mean()
    return pd.DataFrame({"rho": ours.corrwith(praat, method="spearman"), "offset": (ours - praat).median()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path, help="a CSV file with path, speaker and task, and perhaps start and end")
    print(agreement(parser.parse_args().manifest).round(3))
