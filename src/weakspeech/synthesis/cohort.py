"""A small synthetic corpus, in which hoarseness and slowness grow with a known severity and nothing else does."""

import csv
from pathlib import Path

import numpy as np
import soundfile

from weakspeech.corpus.audio.spans import RATE
from weakspeech.errors import InputError
from weakspeech.files import StrPath, atomic
from weakspeech.synthesis.source_filter import VOWELS, Voice
from weakspeech.synthesis.utterances import sentence, vowel
from weakspeech.synthesis.visit import visit as whole_visit

RATER_SD = 4.0  # error of a synthetic rating, on its scale of 0 to 100
VISIT_SD = 15.0  # change of severity from one visit to the next
RECOVERY = 0.5  # the share of their severity that patients who improve lose
TRAIT_SD = 0.07  # how far a speaker's hoarseness and slowness each stray from severity, on a scale of 0 to 1


def write_corpus(
    folder: StrPath, *, speakers: int = 24, rated: int | None = None, clips: int = 4, visits: int = 1, seed: int = 0
) -> Path:
    """Write `clips` WAV files for each visit of each speaker, and return the path of their manifest, clips.csv.

    The first `rated` speakers (by default, all) have a label for each visit: severity from 0 to 100, with a rater's
    error. Clips are vowels and sentences in turn. truth.csv gives each clip's true `severity`.
    """
    rated = speakers if rated is None else rated
    if min(speakers, clips, visits) < 1 or not 0 <= rated <= speakers:
        raise InputError(
            f"Cannot synthesise {speakers} speakers, {rated} of them rated, with {visits} visits of {clips} clips. "
            "Ask for at least one of each, and no more rated speakers than speakers."
        )
    root = Path(folder)
    (root / "audio").mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    start = random.random()
    manifest, truth = [], []
    for number in range(speakers):
        # Steps of the golden ratio spread any run of speakers over the scale, and likewise each sex and each site.
        severity = 5 + 90 * ((start + number * 0.618034) % 1)
        speaker, female, site = f"s{number + 1:02}", number % 2 == 1, "AB"[number // 2 % 2]
        f0_hz, scale = np.array((205, 1.15) if female else (120, 1.0)) * np.exp(random.normal(0, (0.08, 0.03)))
        traits = random.normal(0, TRAIT_SD, 2)
        for visit in range(1, visits + 1):
            label = round(float(np.clip(severity + random.normal(0, RATER_SD), 0, 100)), 1)
            hoarseness, slowness = np.clip(severity / 100 + traits, 0, 1)
            voice = _hoarse_voice(hoarseness, f0_hz, scale)
            for clip in range(clips):
                task = ("vowel", "sentence")[clip % 2]
                path = f"audio/{speaker}_{visit}_{clip + 1}.wav"
                with atomic(root / path) as partial:
                    soundfile.write(partial, _record(_speak(task, voice, slowness, random), random), RATE, "PCM_16")
                keys = {"path": path, "speaker": speaker} | ({"visit": visit} if visits > 1 else {})
                metadata = {"task": task, "site": site, "sex": "F" if female else "M"}
                manifest.append(keys | {"label": label if number < rated else ""} | metadata)
                truth.append(keys | {"severity": round(severity, 1)})
            severity = float(np.clip(severity + random.normal(0, VISIT_SD), 0, 100))
    _write_table(root / "truth.csv", truth)
    _write_table(root / "clips.csv", manifest)
    return root / "clips.csv"


def write_visits(folder: StrPath, *, speakers: int = 20, seed: int = 0) -> Path:
    """Write one whole recording of each visit, with the clinician's voice in it, and return the folder.

    Each patient comes at baseline and in week 12, when every second one has improved. truth.csv gives the `severity`.
    """
    root = Path(folder)
    root.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    truth = []
    for number in range(speakers):
        baseline = 25 + 70 * (number * 0.618034 % 1)
        recovery = RECOVERY * (number % 2)
        f0_hz, scale = np.array((120, 1.0)) * np.exp(random.normal(0, (0.1, 0.03)))
        for name, severity in (("baseline", baseline), ("week12", baseline * (1 - recovery))):
            voice, rate_hz = _hoarse_voice(severity / 100, f0_hz, scale), 5.5 - 2.7 * severity / 100
            recording = whole_visit(voice, sentences=3, rate_hz=rate_hz, seed=int(random.integers(2**31)))
            speaker = f"p{number + 1:02}"
            with atomic(root / f"{speaker}_{name}.wav") as partial:
                soundfile.write(partial, recording.samples, RATE, "PCM_16")
            truth.append({"speaker": speaker, "visit": name, "severity": round(severity, 1)})
    _write_table(root / "truth.csv", truth)
    return root


def _hoarse_voice(hoarseness: float, f0_hz: float, formant_scale: float) -> Voice:
    return Voice(
        f0_hz=f0_hz,
        formant_scale=formant_scale,
        jitter_pct=0.3 * 10**hoarseness,
        shimmer_pct=2 * 7**hoarseness,
        hnr_db=28 - 24 * hoarseness,
        f0_tremor_pct=0.3 + 1.5 * hoarseness,
    )


def _speak(task: str, voice: Voice, slowness: float, random: np.random.Generator) -> np.ndarray:
    """A slow speaker says fewer syllables, in the same time."""
    seconds, seed = random.uniform(1.5, 2.3), int(random.integers(2**32))
    if task == "vowel":
        return vowel(voice, seconds=seconds, formants_hz=VOWELS["a"], seed=seed)
    pause_s = 0.15 + 0.3 * slowness
    syllables = round((seconds - pause_s) * (5.5 - 2.7 * slowness))
    return sentence(
        voice,
        syllables=syllables,
        rate_hz=syllables / (seconds - pause_s),
        pauses_s=[pause_s],
        melody_st=2.5 - 1.5 * slowness,
        articulation=1 - 0.4 * slowness,
        seed=seed,
    )


def _record(speech: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Add silence, a gain and a noise floor, each drawn afresh for every clip."""
    samples = np.pad(speech, (random.uniform(0.15, 0.35, 2) * RATE).astype(int))
    gain, noise = 10 ** (random.uniform((-10, -72), (2, -64)) / 20)
    return gain * samples + noise * random.standard_normal(len(samples))


def _write_table(path: Path, rows: list[dict]) -> None:
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
