"""How a model file of format 1 reads the measures that have been corrected or renamed since it was written.

Such a model holds each measure's name, mean and deviation. The lines here are facts about two algorithms, fitted on
synthetic speech, so they hold for any corpus.
"""

from typing import NamedTuple


class Correction(NamedTuple):
    """old = slope * today's + offset, on the scale on which the model reads the measure."""

    name: str  # today's
    slope: float = 1.0
    offset: float = 0.0


# By the name that the file holds. A measure that is not listed is read as it was.
FORMAT_1: dict[str, Correction] = {
    # The same values, under names that claim no standard
    "cpps_db": Correction("cpps_phonated_db"),
    "shimmer_pct": Correction("shimmer_phonated_pct"),
    "shimmer_db": Correction("shimmer_phonated_db"),
    "avqi": Correction("hoarseness_index"),
    "repetition_rate_hz": Correction("loudness_peak_rate_hz"),
    # Syllables were peaks of loudness, and are now vowel nuclei
    "syllable_rate_hz": Correction("syllable_rate_hz", 0.93, 0.3),
    "articulation_rate_hz": Correction("articulation_rate_hz", 0.93, 0.3),
}
