"""Our measures against Praat's, on a corpus of vowels and sentences.

    python benchmarks/praat_agreement.py pvqd/clips.csv --every 4

Praat reads each clip as recorded, with its standard settings, those of Murton et al. 2020 for CPPS, and those of
Barsties and Maryn 2016 for AVQI.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import parselmouth
from parselmouth.praat import call

from weakspeech.corpus.audio.spans import RATE, Audio, Span, read_spans
from weakspeech.measures.acoustics import NAMES, measure_acoustics
from weakspeech.measures.acoustics.avqi import avqi
from weakspeech.measures.acoustics.voice import avqi_regression
from weakspeech.measures.speech import isolate_speech

PERIODS = (0, 0, 0.0001, 0.02, 1.3)  # the whole clip; shortest and longest period; largest step
BANDS = (0, 1000, 1000, 10000, "energy")


def praat_cpps(samples: np.ndarray, rate: int) -> float:
    cepstra = call(parselmouth.Sound(samples.astype(float), rate), "To PowerCepstrogram", 60, 0.002, 5000, 50)
    return call(cepstra, "Get CPPS", "no", 0.01, 0.001, 60, 330, 0.05, "parabolic", 0.001, 0, "Straight", "Robust")


def praat_pitch(sound: parselmouth.Sound) -> dict[str, float]:
    return {"f0_hz": call(sound.to_pitch(), "Get quantile", 0, 0, 0.5, "Hertz")}


def praat_measures(sound: parselmouth.Sound) -> dict[str, float]:
    pulses = call([sound, sound.to_pitch()], "To PointProcess (cc)")
    formants = sound.to_formant_burg(0.01)
    return {
        **praat_pitch(sound),
        "cpps_db": praat_cpps(sound.values[0], RATE),
        "hnr_db": call(sound.to_harmonicity(), "Get mean", 0, 0),
        "jitter_pct": 100 * call(pulses, "Get jitter (local)", *PERIODS),
        "jitter_rap_pct": 100 * call(pulses, "Get jitter (rap)", *PERIODS),
        "shimmer_pct": 100 * call([sound, pulses], "Get shimmer (local)", *PERIODS, 1.6),
        "shimmer_db": call([sound, pulses], "Get shimmer (local_dB)", *PERIODS, 1.6),
        "slope_db": call(call(sound, "To Ltas", 1), "Get slope", *BANDS),
        "f1_hz": call(formants, "Get quantile", 1, 0, 0, "hertz", 0.5),
        "f2_hz": call(formants, "Get quantile", 2, 0, 0, "hertz", 0.5),
    }


def praat_voiced_speech(speech: parselmouth.Sound, rate: int) -> np.ndarray:
    """The loud 30 ms frames with few zero crossings, between the pauses."""
    pauses = call(speech, "To TextGrid (silences)", 50, 0.003, -25, 0.1, 0.1, "silence", "sounding")
    parts = call([speech, pauses], "Extract intervals where", 1, "no", "does not contain", "silence")
    sounding = call(parts, "Concatenate").values[0]
    size = round(0.03 * rate)
    frames = sounding[: len(sounding) // size * size].reshape(-1, size)
    is_loud = (frames**2).mean(axis=1) > 0.3 * (sounding**2).mean()
    crossings_hz = np.diff(frames > 0).sum(axis=1) / 0.03
    return frames[is_loud & (crossings_hz < 3000)].ravel()


def praat_avqi(vowel: np.ndarray, speech: np.ndarray, rate: int) -> float:
    sounds = (parselmouth.Sound(samples.astype(float), rate) for samples in (vowel, speech))
    held, spoken = (call(sound, "Filter (stop Hann band)", 0, 34, 0.1) for sound in sounds)
    joined = parselmouth.Sound(np.append(praat_voiced_speech(spoken, rate), held.values[0][-3 * rate :]), rate)
    pulses = call(joined, "To PointProcess (periodic, cc)", 50, 400)
    pitch = call(joined, "To Pitch (cc)", 0, 75, 15, "no", 0.03, 0.45, 0.01, 0.35, 0.14, 600)
    report = call([joined, pitch, pulses], "Voice report", 0, 0, 75, 600, 1.3, 1.6, 0.03, 0.45)
    spectrum = call(joined, "To Ltas", 1)
    return avqi_regression(
        cpps_db=praat_cpps(joined.values[0], rate),
        hnr_db=pd.to_numeric(report.partition("harmonics-to-noise ratio:")[2].split()[0], errors="coerce"),
        shimmer_pct=100 * call([joined, pulses], "Get shimmer (local)", *PERIODS, 1.6),
        shimmer_db=call([joined, pulses], "Get shimmer (local_dB)", *PERIODS, 1.6),
        slope_db=call(spectrum, "Get slope", *BANDS),
        tilt_db=call(call(spectrum, "Compute trend line", 1, 10000), "Get slope", *BANDS),
    )


def read_clips(manifest: Path, every: int, tasks: list[str]) -> pd.DataFrame:
    """The clips of every `every`th speaker, with their `samples`."""
    clips = pd.read_csv(manifest)
    clips = clips[clips.task.isin(tasks)]
    clips = clips[clips.speaker.isin(clips.speaker.unique()[::every])]
    samples = []
    for clip in clips.to_dict("records"):
        (audio,) = read_spans(str(manifest.parent / clip["path"]), [Span(clip.get("start"), clip.get("end"))])
        if not isinstance(audio, Audio):
            raise audio
        samples.append(audio.samples)
    return clips.assign(samples=samples)


def compare(ours: pd.DataFrame, praat: pd.DataFrame) -> pd.DataFrame:
    """Spearman's rho, the median of ours - Praat's, and the distance that 90% of the speakers stay within."""
    differences = ours - praat
    rho = ours.corrwith(praat, method="spearman")
    return pd.DataFrame({"rho": rho, "offset": differences.median(), "90%": differences.abs().quantile(0.9)})


def agreement(manifest: Path, every: int = 1, oracle: Callable = praat_measures) -> pd.DataFrame:
    """On each speaker's held vowels."""
    clips = read_clips(manifest, every, ["vowel"])
    our_rows = [measure_acoustics(isolate_speech(samples), "vowel") for samples in clips.samples]
    praat_rows = [oracle(parselmouth.Sound(samples.astype(float), RATE)) for samples in clips.samples]
    praat = pd.DataFrame(praat_rows, clips.speaker).groupby("speaker").mean()
    ours = pd.DataFrame(our_rows, clips.speaker, NAMES)[praat.columns].groupby("speaker").mean()
    return compare(ours, praat)


def avqi_agreement(manifest: Path, every: int = 1) -> pd.DataFrame:
    """On each speaker's first vowel and all of their sentences."""
    our_rows, praat_rows = [], []
    for _, own in read_clips(manifest, every, ["vowel", "sentence"]).groupby("speaker"):
        vowels, sentences = own.samples[own.task == "vowel"], own.samples[own.task == "sentence"]
        if len(vowels) and len(sentences):
            recorded = (vowels.iloc[0], np.concatenate(list(sentences)), RATE)
            our_rows.append(avqi(*recorded))
            praat_rows.append(praat_avqi(*recorded))
    return compare(pd.DataFrame({"avqi": our_rows}), pd.DataFrame({"avqi": praat_rows}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path, help="a CSV file with path, speaker and task, and perhaps start and end")
    parser.add_argument("--every", type=int, default=1, help="take every so many speakers, since Praat is slow")
    options = parser.parse_args()
    print(pd.concat([table(options.manifest, options.every) for table in (agreement, avqi_agreement)]).round(3))
