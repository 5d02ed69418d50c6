"""The built-in rules: each is a measure with a prior direction. docs/rules.md says why."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal

import pandas as pd
from numpy.typing import ArrayLike

from weakspeech.features import vowel_contrasts
from weakspeech.rules.renditions import rendition_distance
from weakspeech.rules.rule import Evidence, Higher, Rule

Target = Literal["voice", "intelligibility", "motor"]
Material = Literal["any", "vowel", "speech"]
Family = tuple[Material, Mapping[str, Higher | None]]  # what it votes on, and what more of each measure means

_OVERALL: dict[str, Family] = {
    "voice": ("any", {"cpps_phonated_db": "better"}),
    "perturbation": (
        "any",
        {
            "hnr_db": "better",
            "jitter_pct": "worse",
            "shimmer_phonated_pct": "worse",
            "subharmonic_pct": "worse",
            "pitch_break_share": "worse",
            "voice_break_share": "worse",
            "hoarseness_index": "worse",
        },
    ),
    "steadiness": (
        "vowel",
        {
            "f0_tremor_pct": "worse",
            "f0_drift_pct": "worse",
            "loudness_tremor_pct": "worse",
            "loudness_drift_pct": "worse",
            "formant_instability_pct": "worse",
        },
    ),
    "flutter": ("vowel", {"spectral_flutter_db": "worse"}),
    "drift": ("vowel", {"spectral_drift_db": "worse"}),
    "vowels": ("vowel", dict.fromkeys(vowel_contrasts.NAMES, "better")),
    "renditions": ("speech", {"rendition_distance": "worse"}),
    "recogniser": ("any", {"prompt_words_missed": "worse", "heard_words_doubted": "worse"}),
    "confidence": (
        "any",
        {
            "prompt_probability": "better",
            "prompt_shortfall_nats": "worse",
            "heard_probability": "better",
            "language_log_odds": "better",
        },
    ),
    "timing": ("speech", {"speech_s": "worse", "prompt_letters_per_s": "better", "syllable_rate_hz": "better"}),
    "articulation": (
        "speech",
        {
            "vowel_space_khz2": "better",
            "f2_speed_hz_per_s": "better",
            "f0_sd_st": "better",
            "loudness_sd_db": "better",
            "rhythm_ratio_db": "worse",
            "syllable_interval_cv_pct": "worse",
            "pause_share": "worse",
            "articulation_rate_hz": None,
        },
    ),
}

# These tell dimensions apart, so they vote only where several are rated. "Worse" is more of that quality.
_QUALITIES: dict[str, Family] = {
    # Folds that close but vibrate unevenly give subharmonics, and a strong second harmonic.
    "roughness": ("any", {"rough_subharmonics": "worse", "rough_h1_h2": "better"}),
    # Folds that do not close give a strong first harmonic, and noise in place of the high ones.
    "breathiness": ("any", {"breathy_h1_h2": "worse", "breathy_noise": "worse", "breathy_cpps_sd": "better"}),
    # Pressed folds move the energy from the fundamental up to the first formant.
    "strain": ("any", {"strained_f1_band": "worse", "strained_f0_band": "better"}),
}

# The rules that are not named for one measure, and the measures whose mean they vote.
_READS = {
    "spectral_flutter_db": tuple(f"mfcc{order}_sd_db" for order in range(5, 13)),
    "rough_subharmonics": ("subharmonic_pct",),
    "rough_h1_h2": ("h1_h2_db",),
    "breathy_h1_h2": ("h1_h2_db",),
    "breathy_noise": ("band_6000_8000_db",),
    "breathy_cpps_sd": ("cpps_sd_db",),
    "strained_f1_band": ("band_500_1000_db",),
    "strained_f0_band": ("band_0_250_db",),
}


def _vowel_contrast(name: str, evidence: Evidence) -> pd.Series:
    clips = evidence.corpus.clips
    return vowel_contrasts.vowel_contrasts(clips.task, clips.text, evidence.measures, evidence.visits)[name]


# The rules that compare a stretch with others, and so are no measure of it alone.
_COMPARISONS: dict[str, Callable[[Evidence], ArrayLike]] = {
    "rendition_distance": rendition_distance,
    **{name: partial(_vowel_contrast, name) for name in vowel_contrasts.NAMES},
}

FAMILIES = (*_OVERALL, *_QUALITIES)
QUALITY_FAMILIES = tuple(_QUALITIES)
ACOUSTIC_FAMILIES = ("voice", "perturbation", "steadiness", "flutter", "drift", *_QUALITIES)

# The families that say what to learn where there is no rating, and what a higher score then means.
TARGETS: dict[Target, tuple[str, ...]] = {
    "voice": ("voice", "flutter"),
    "intelligibility": ("recogniser", "renditions", "timing"),
    "motor": ("flutter", "steadiness", "drift", "vowels", "recogniser", "renditions", "timing"),
}
HIGHER: dict[Target, Higher] = {"voice": "worse", "intelligibility": "better", "motor": "worse"}


def default_rules() -> list[Rule]:
    """The built-in rules."""
    return [
        _measure_rule(name, higher, family, material)
        for family, (material, members) in (_OVERALL | _QUALITIES).items()
        for name, higher in members.items()
    ]


def is_built_in(rule: Rule) -> bool:
    return rule.family in FAMILIES


def is_vowel(measures: pd.DataFrame) -> pd.Series:
    """Which stretches are held vowels: they alone have no syllable rate."""
    return measures.syllable_rate_hz.isna()


def _measure_rule(name: str, higher: Higher | None, family: str, material: Material) -> Rule:
    reads = () if name in _COMPARISONS else _READS.get(name, (name,))

    def votes(evidence: Evidence) -> pd.Series:
        measures = evidence.measures
        if name in _COMPARISONS:
            values = pd.Series(_COMPARISONS[name](evidence), measures.index)
        else:
            values = measures[list(reads)].mean(axis=1) if len(reads) > 1 else measures[reads[0]]
        return values if material == "any" else values.where(is_vowel(measures) == (material == "vowel"))

    return Rule(name, votes, higher, family, reads=reads)
