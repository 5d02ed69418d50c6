"""The clinical measures of a patient's page, by task, and the words that were least clear."""

import math
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from weakspeech.features.features import Features
from weakspeech.features.words import prompt_clarity
from weakspeech.measures.kinds import REPETITION, SPEECH, VOWEL
from weakspeech.pipeline.card import Card
from weakspeech.rules.rule import Higher

Word = tuple[str, float]  # as it is written, and its clarity

MOST_WORDS = 5  # for a visit
CLEAR = 0.9  # a word of this clarity is not listed, even if it is the visit's least clear
BOTH = "both"
TASK_TITLES = {
    VOWEL: "Held vowels",
    SPEECH: "Connected speech",
    BOTH: "Vowel and speech together",
    REPETITION: "Repeated syllables",
}


class Measure(NamedTuple):
    task: str
    column: str  # of `unit_measures`
    title: str
    unit: str
    decimals: int
    higher: Higher | None
    meaning: str
    in_cohort: str = ""  # its name among the training cohort's ranges, where that is not `column`


_CPPS = "Cepstral peak prominence, CPPS"
# fmt: off
MEASURES = (
    Measure(VOWEL, "cpps_db", _CPPS, "dB", 1, "better",
            "How clearly the harmonics stand out. Lower is breathier or rougher."),
    Measure(VOWEL, "hnr_db", "Harmonics-to-noise ratio", "dB", 1, "better",
            "The voice's tone against its noise. Lower is hoarser."),
    Measure(VOWEL, "jitter_pct", "Jitter", "%", 2, "worse",
            "How much the pitch varies from cycle to cycle. Higher is rougher."),
    Measure(VOWEL, "shimmer_pct", "Shimmer", "%", 1, "worse",
            "How much the amplitude varies from cycle to cycle. Higher is hoarser."),
    Measure(VOWEL, "f0_tremor_pct", "Pitch tremor", "%", 2, "worse",
            "How deeply the pitch swings, at 3 to 15 times a second."),
    Measure(VOWEL, "f0_vowel_hz", "Pitch", "Hz", 0, None,
            "The vowel's median fundamental frequency.", "f0_hz"),
    Measure(VOWEL, "max_phonation_time_s", "Longest phonation", "s", 1, None,
            "The maximum phonation time, if the vowel was held as long as possible."),
    Measure(SPEECH, "cpps_speech_db", _CPPS, "dB", 1, "better",
            "How clearly the harmonics stand out. Speech gives less than a vowel.", "cpps_db"),
    Measure(SPEECH, "f0_hz", "Pitch", "Hz", 0, None,
            "The median fundamental frequency in speech."),
    Measure(SPEECH, "f0_sd_st", "Pitch variation", "semitones", 1, None,
            "The pitch's standard deviation. Low is monotone."),
    Measure(SPEECH, "syllable_rate_hz", "Speaking rate", "syllables/s", 1, None,
            "Pauses included."),
    Measure(SPEECH, "articulation_rate_hz", "Articulation rate", "syllables/s", 1, None,
            "Pauses left out."),
    Measure(SPEECH, "pause_share", "Time in pauses", "0 to 1", 2, "worse",
            "The share of the speech that is silences of 0.2 s or more."),
    Measure(SPEECH, "prompt_probability", "Recogniser's belief in the text", "0 to 1", 2, "better",
            "How likely a speech recogniser finds the text that was read. Lower is less clear."),
    Measure(BOTH, "avqi", "Acoustic Voice Quality Index, AVQI", "index", 2, "worse",
            "Overall hoarseness. Higher is worse; its cut-off depends on the language and passage."),
    Measure(REPETITION, "repetition_rate_hz", "Repetition rate", "syllables/s", 1, "better",
            "How fast syllables such as pa-ta-ka were repeated."),
    Measure(REPETITION, "repetition_interval_cv_pct", "Irregularity of timing", "%", 0, "worse",
            "How much the time between syllables varies.", "syllable_interval_cv_pct"),
)
# fmt: on


@dataclass(frozen=True)
class MeasureRow:
    measure: Measure
    values: list[str]  # one a visit
    usual: str  # the middle 80% of the training speakers, or ""
    sides: list[str]  # for each visit: "above" or "below" that range, or ""

    def is_worse(self, side: str) -> bool:
        return (side, self.measure.higher) in (("above", "worse"), ("below", "better"))


def measure_rows(visits: Sequence[Mapping[str, float]], card: Card) -> dict[str, list[MeasureRow]]:
    """Under each task's title, the measures that any of a patient's visits has."""
    rows: dict[str, list[MeasureRow]] = {}
    for measure in MEASURES:
        values = [round(float(visit[measure.column]), measure.decimals) for visit in visits]
        if all(map(math.isnan, values)):
            continue
        centiles = card.cohort.get(measure.task, {}).get(measure.in_cohort or measure.column, [math.nan])
        low, high = (round(centile, measure.decimals) for centile in (centiles[0], centiles[-1]))
        spec = f"z.{measure.decimals}f"
        row = MeasureRow(
            measure,
            values=["-" if math.isnan(value) else format(value, spec) for value in values],
            usual="" if math.isnan(low) else f"{low:{spec}} to {high:{spec}}",
            sides=["above" if value > high else "below" if value < low else "" for value in values],
        )
        rows.setdefault(TASK_TITLES[measure.task], []).append(row)
    return rows


def least_clear_words(features: Features) -> dict[int, list[Word]]:
    """By the visit's number, least clear first. A visit in which no word was scored has no entry."""
    lowest: dict[int, dict[str, float]] = {}
    stretches = zip(features.units("visit"), features.stretches.clips.text, features.measures.clarity, strict=True)
    for visit, prompt, clarities in stretches:
        if not prompt or np.isnan(clarities).all():
            continue
        words = lowest.setdefault(int(visit), {})
        for written, clarity in prompt_clarity(prompt, clarities):
            word = written.strip(string.punctuation) or written
            if clarity < words.get(word, CLEAR):
                words[word] = clarity
    return {visit: sorted(words.items(), key=lambda pair: pair[1])[:MOST_WORDS] for visit, words in lowest.items()}
