"""The built-in rules: each is one measure with a prior direction. docs/rules.md says why."""

from typing import Literal

import pandas as pd

from weakspeech.rules.rule import Evidence, Higher, Rule

Target = Literal["voice", "intelligibility", "motor"]
Material = Literal["any", "vowel", "speech"]

_FAMILIES: dict[str, tuple[Material, dict[str, Higher | None]]] = {
    "voice": ("any", {"cpps_db": "better"}),
    "perturbation": (
        "any",
        {
            "hnr_db": "better",
            "jitter_pct": "worse",
            "shimmer_pct": "worse",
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

_MEANS = {"spectral_flutter_db": [f"mfcc{order}_sd_db" for order in range(5, 13)]}  # rules on a mean of measures

# The families that say what to learn where there is no label.
TARGETS: dict[Target, tuple[str, ...]] = {
    "voice": ("voice", "flutter"),
    "intelligibility": ("recogniser", "timing"),
    "motor": ("flutter", "steadiness", "recogniser", "timing"),
}
HIGHER: dict[Target, Higher] = {"voice": "worse", "intelligibility": "better", "motor": "worse"}
FAMILIES = tuple(_FAMILIES)
ACOUSTIC_FAMILIES = ("voice", "perturbation", "steadiness", "flutter")


def is_built_in(rule: Rule) -> bool:
    return rule.family in FAMILIES


def is_vowel(measures: pd.DataFrame) -> pd.Series:
    """Which clips are held vowels: they alone have no syllable rate."""
    return measures.syllable_rate_hz.isna()


def _measure_rule(name: str, higher: Higher | None, family: str, material: Material) -> Rule:
    def votes(evidence: Evidence) -> pd.Series:
        values = evidence.measures[_MEANS[name]].mean(axis=1) if name in _MEANS else evidence.measures[name]
        return values if material == "any" else values.where(is_vowel(evidence.measures) == (material == "vowel"))

    return Rule(name, votes, higher, family)


def default_rules() -> list[Rule]:
    """The built-in rules."""
    return [
        _measure_rule(name, higher, family, material)
        for family, (material, members) in _FAMILIES.items()
        for name, higher in members.items()
    ]
