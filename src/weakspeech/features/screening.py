"""Which clips no model should judge: those that hold no voice, and those that are heavily clipped.

Each test asks for something that no voice does, however disordered. A very poor voice must keep its score.
"""

import numpy as np
import pandas as pd

from weakspeech.measures.recording import MACHINE_SWING_DB

# Each limit lies well beyond every clip of five public corpora, aphonic and telephone voices among them.
IN_TUNE_SHARE = 0.65  # real voices reach 0.35, and a melody with vibrato 0.7
TONE_SHARE = 0.4  # the steadiest real vowels reach 0.16
TONE_RANGE_ST = 1.5  # steady tones at more than one pitch; at one pitch they could be a synthesiser's vowel
FORMANT_DEPTH_DB = 2.5  # noise stays under 2.3, and real whispers over 4.8
NOISE_VOICED_SHARE = 0.2  # noise is periodic in a few frames by chance
MACHINE_JITTER_PCT = 0.02  # the steadiest real vowels have 0.03

HEAVY_CLIPPING = 0.05  # of the samples; that much moves a severity score by about 3 points of 100


def not_a_voice(measures: pd.DataFrame) -> np.ndarray:
    """For each row of measures, why the clip is not a voice, or "" where it may be one."""
    is_steady_tone = measures.tone_share > TONE_SHARE
    is_melody = (measures.in_tune_share > IN_TUNE_SHARE) | (is_steady_tone & (measures.f0_range_st > TONE_RANGE_ST))
    lacks_formants = measures.formant_depth_db < FORMANT_DEPTH_DB
    is_tone = lacks_formants & (is_steady_tone | (measures.jitter_median_pct < MACHINE_JITTER_PCT))
    is_noise = lacks_formants & (measures.voiced_share < NOISE_VOICED_SHARE)
    reasons = {
        "a melody, not speech": is_melody,
        "a tone, not a voice": is_tone,
        "noise, not a voice": is_noise,
        "as steady as a machine, not a voice": measures.swing_db < MACHINE_SWING_DB,
    }
    return np.select(list(reasons.values()), list(reasons), "").astype(object)


def heavily_clipped(measures: pd.DataFrame) -> np.ndarray:
    """For each row of measures, whether the clip is clipped enough to move its score."""
    return (measures.clipped_share > HEAVY_CLIPPING).to_numpy()
