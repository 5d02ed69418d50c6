"""The name, plain title and unit of every acoustic measure, in the order of the result."""

from itertools import pairwise
from typing import NamedTuple


class Description(NamedTuple):
    title: str
    unit: str


MFCC_COUNT = 12
BAND_EDGES_HZ = (0, 250, 500, 1000, 2000, 3000, 4000, 6000, 8000)
BANDS = {f"band_{low}_{high}_db": (low, high) for low, high in pairwise(BAND_EDGES_HZ)}
MFCC_MEANS = tuple(f"mfcc{order}_mean_db" for order in range(1, MFCC_COUNT + 1))
MFCC_SPREADS = tuple(f"mfcc{order}_sd_db" for order in range(1, MFCC_COUNT + 1))

_VOICE_QUALITY = {
    "cpps_db": ("Cepstral peak prominence", "dB"),
    "cpps_phonated_db": ("Cepstral peak prominence while phonating", "dB"),
    "cpps_masked_db": ("Cepstral peak prominence in standard noise", "dB"),
    "cpps_sd_db": ("Spread of cepstral peak prominence", "dB"),
    "hnr_db": ("Harmonics-to-noise ratio", "dB"),
    "hnr_masked_db": ("Harmonics-to-noise ratio in standard noise", "dB"),
    "hnr_sd_db": ("Spread of harmonics-to-noise ratio", "dB"),
    "jitter_pct": ("Jitter", "%"),
    "jitter_rap_pct": ("Jitter over three cycles", "%"),
    "jitter_median_pct": ("Typical jitter over three cycles", "%"),
    "shimmer_pct": ("Shimmer", "%"),
    "shimmer_db": ("Shimmer in decibels", "dB"),
    "shimmer_phonated_pct": ("Shimmer, breaks included", "%"),
    "shimmer_phonated_db": ("Shimmer in decibels, breaks included", "dB"),
    "shimmer_median_pct": ("Typical shimmer", "%"),
    "subharmonic_pct": ("Subharmonic power", "%"),
    "voiced_share": ("Voiced speech", "share"),
    "voice_break_share": ("Voice breaks", "share"),
    "pitch_break_share": ("Pitch breaks", "share"),
    "slope_db": ("Spectral slope", "dB"),
    "tilt_db": ("Spectral tilt", "dB"),
    "h1_h2_db": ("First harmonic over second", "dB"),
    "hoarseness_index": ("Hoarseness index", "index"),
}
_HELD_VOWEL = {
    "phonation_s": ("Longest phonation", "s"),
    "f0_tremor_pct": ("Pitch tremor", "%"),
    "f0_tremor_hz": ("Rate of pitch tremor", "Hz"),
    "f0_drift_pct": ("Slow instability of pitch", "%"),
    "loudness_tremor_pct": ("Loudness tremor", "%"),
    "loudness_tremor_hz": ("Rate of loudness tremor", "Hz"),
    "loudness_drift_pct": ("Slow instability of loudness", "%"),
    "formant_instability_pct": ("Formant instability", "%"),
    "spectral_drift_db": ("Slow drift of the spectrum", "dB"),
}
_TABLE = {
    **_VOICE_QUALITY,
    # Pitch and loudness
    "f0_hz": ("Pitch", "Hz"),
    "f0_sd_st": ("Pitch variation", "semitones"),
    "f0_range_st": ("Pitch range", "semitones"),
    "f0_change_share": ("Moving pitch", "share"),
    "f0_slope_st_per_s": ("Pitch trend", "semitones/s"),
    "f0_curvature_st": ("Pitch arch", "semitones"),
    "f0_residual_st": ("Pitch movement about its arch", "semitones"),
    "loudness_sd_db": ("Loudness variation", "dB"),
    "loudness_slope_db_per_s": ("Loudness trend", "dB/s"),
    **_HELD_VOWEL,
    # Timing
    "speech_s": ("Length of the speech", "s"),
    "pause_share": ("Time in pauses", "share"),
    "pause_rate_hz": ("Pauses a second", "Hz"),
    "pause_mean_s": ("Mean pause", "s"),
    "syllable_rate_hz": ("Speaking rate", "syllables/s"),
    "articulation_rate_hz": ("Articulation rate", "syllables/s"),
    "syllable_interval_cv_pct": ("Irregularity of syllable timing", "%"),
    "syllable_peak_sd_db": ("Irregularity of syllable loudness", "dB"),
    "syllable_depth_db": ("Contrast between syllables and their edges", "dB"),
    "loudness_peak_rate_hz": ("Rate of loudness peaks", "Hz"),
    "repetition_rate_hz": ("Rate of repeated syllables", "syllables/s"),
    "repetition_strength": ("Regularity of repeated syllables", "correlation"),
    "rhythm_peak_hz": ("Strongest rhythm", "Hz"),
    "rhythm_ratio_db": ("Slow rhythm over fast", "dB"),
    "voiced_run_s": ("Mean voiced stretch", "s"),
    "phone_s": ("Mean steady sound", "s"),
    # Articulation
    "f1_hz": ("First formant", "Hz"),
    "f2_hz": ("Second formant", "Hz"),
    "f1_range_hz": ("Range of the first formant", "Hz"),
    "f2_range_hz": ("Range of the second formant", "Hz"),
    "f2_speed_hz_per_s": ("Speed of the second formant", "Hz/s"),
    "vowel_space_khz2": ("Vowel space", "kHz²"),
    "mfcc_spread_db": ("Variety of speech sounds", "dB"),
    "spectral_change_db": ("Speed of spectral change", "dB"),
    # Whether the sound is a voice
    "tone_share": ("Steady tones", "share"),
    "in_tune_share": ("Pitch on a musical scale", "share"),
    "formant_depth_db": ("Depth between resonances", "dB"),
    # Spectrum
    **{name: (f"Level from {low} to {high} Hz", "dB") for name, (low, high) in BANDS.items()},
    **{name: (f"Mean of MFCC {order}", "dB") for order, name in enumerate(MFCC_MEANS, 1)},
    **{name: (f"Spread of MFCC {order}", "dB") for order, name in enumerate(MFCC_SPREADS, 1)},
}
DESCRIPTIONS = {name: Description(*row) for name, row in _TABLE.items()}

# A visit gives these from its held vowels, on which their norms were set.
VOWEL_MEASURES = (*_VOICE_QUALITY, *_HELD_VOWEL)

# These go missing in the worst voices, depend on where a clip was cut, or screen it. No model reads them.
NOT_FOR_MODELS = ("shimmer_pct", "shimmer_db", "phonation_s", "tone_share", "in_tune_share", "formant_depth_db")

# Kumar and Narayanan give the families and their sizes, but not the statistics: these 13 are a reconstruction.
PAPER_FAMILIES: dict[str, tuple[str, ...]] = {
    "prosody": ("f0_change_share", "f0_slope_st_per_s", "f0_curvature_st", "f0_residual_st", "f0_sd_st", "f0_range_st"),
    "pronunciation": ("mfcc_spread_db", "phone_s"),
    "voice_quality": ("hnr_db", "hnr_sd_db", "jitter_pct", "jitter_rap_pct", "shimmer_phonated_pct"),
}
