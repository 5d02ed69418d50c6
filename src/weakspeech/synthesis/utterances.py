"""The tasks of a speech examination: a held vowel, a sentence and repeated syllables. Each is float32 at 16 kHz."""

from collections.abc import Sequence

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.synthesis.source_filter import STEP, VOWELS, Voice, phonate

CLEAR = Voice()
RMS = 0.05
NEUTRAL_HZ = np.array([500.0, 1500.0])  # F1 and F2 of a tract at rest
RAMP = 15  # control points: 30 ms, so that a change of level makes no click
SHORTEST_SYLLABLE = 0.3  # of the mean length, however irregular the syllables
CONSONANT_SHARE, CONSONANT_GAIN = 0.15, 0.04  # half of the syllables start with a hiss, 25 dB under their vowel
_POINTS_PER_S = RATE // STEP


def vowel(
    voice: Voice = CLEAR, *, seconds: float = 2.0, formants_hz: Sequence[float] = VOWELS["a"], seed: int = 0
) -> np.ndarray:
    """A sustained vowel with the given F1 and F2."""
    count = round(seconds * _POINTS_PER_S)
    gain = np.interp(np.arange(count), [0, RAMP, count - 1 - RAMP, count - 1], [0, 1, 1, 0])
    formants = np.tile(formants_hz, (count, 1))
    return _scaled(phonate(voice, np.zeros(count), gain, formants, np.random.default_rng(seed)))


def sentence(
    voice: Voice = CLEAR,
    *,
    syllables: int = 10,
    rate_hz: float = 4.5,
    pauses_s: Sequence[float] = (),
    melody_st: float = 2.0,
    stress_db: float = 2.0,
    irregularity_pct: float = 15.0,
    articulation: float = 1.0,
    vowels: str = "aeiou",
    seed: int = 0,
) -> np.ndarray:
    """Syllables at `rate_hz`, with the pauses spread evenly between them.

    `melody_st`, `stress_db` and `irregularity_pct` are the standard deviations of the syllables' pitch, level and
    length. `articulation` scales each vowel's distance from the neutral one.
    """
    random = np.random.default_rng(seed)
    scatter = random.uniform(-1, 1, (3, syllables))
    scatter -= scatter.mean(axis=1, keepdims=True)
    length_z, stress_z, pitch_z = scatter / (scatter.std(axis=1, keepdims=True) + 1e-9)
    relative_lengths = np.maximum(1 + irregularity_pct / 100 * length_z, SHORTEST_SYLLABLE)
    lengths = relative_lengths * _POINTS_PER_S / rate_hz
    silences = np.zeros(syllables)
    after_pauses = np.arange(1, len(pauses_s) + 1) * syllables // (len(pauses_s) + 1)
    np.add.at(silences, after_pauses, pauses_s)
    stops = np.cumsum(lengths + silences * _POINTS_PER_S)
    starts, centres = stops - lengths, stops - lengths / 2

    points = np.arange(int(stops[-1]))
    which = stops.searchsorted(points)
    phase = np.clip((points - starts[which]) / lengths[which], 0, 1)
    gain = np.sin(np.pi * phase) ** 1.5 * 10 ** (stress_db * stress_z[which] / 20)
    chosen = random.permutation(np.resize(list(vowels), syllables))
    targets = NEUTRAL_HZ + articulation * (np.array([VOWELS[name] for name in chosen]) - NEUTRAL_HZ)
    holds = np.column_stack([centres - lengths / 5, centres + lengths / 5]).ravel()
    formants = np.column_stack([np.interp(points, holds, target.repeat(2)) for target in targets.T])
    semitones = np.interp(points, holds, melody_st * pitch_z.repeat(2))
    samples = phonate(voice, semitones, np.ones(len(points)), formants, random)

    # Vowels differ in natural level. Even that out, so that the envelope is the one asked for.
    step_power = (samples.reshape(-1, STEP) ** 2).mean(axis=1)
    power = np.convolve(step_power, np.hanning(2 * RAMP + 1) / RAMP)[RAMP:-RAMP]
    samples *= np.interp(np.arange(len(samples)) / STEP, points, gain / np.sqrt(power))

    has_consonant = random.random(syllables) < 0.5
    in_consonant = (phase > 0) & (phase < CONSONANT_SHARE) & has_consonant[which]
    hiss = np.diff(random.standard_normal(len(samples) + 1))
    return _scaled(samples + CONSONANT_GAIN * in_consonant.repeat(STEP) * hiss)


def repetitions(
    voice: Voice = CLEAR, *, syllables: int = 16, rate_hz: float = 6.0, irregularity_pct: float = 0.0, seed: int = 0
) -> np.ndarray:
    """One syllable over and over, as in a diadochokinetic task."""
    return sentence(
        voice,
        syllables=syllables,
        rate_hz=rate_hz,
        melody_st=0,
        stress_db=0,
        irregularity_pct=irregularity_pct,
        vowels="a",
        seed=seed,
    )


def _scaled(samples: np.ndarray) -> np.ndarray:
    return (samples * (RMS / samples.std())).astype(np.float32)
