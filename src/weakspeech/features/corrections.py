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
FORMAT_1: dict[str, Correction] = {}
