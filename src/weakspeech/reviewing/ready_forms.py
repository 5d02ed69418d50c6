"""Forms with the dimensions and ranges of two clinical scales of voice quality. The wording is our own."""

from weakspeech.corpus.dimension import StatedScale
from weakspeech.reviewing.form import Form, Question


def _form(instruction: str, highest: int, **texts: str) -> Form:
    scale = StatedScale((0, highest), step=1, higher="worse")
    return Form(tuple(Question(dimension, text, scale) for dimension, text in texts.items()), instruction)


READY_FORMS = {
    "cape-v": _form(
        "How far from normal is the voice? 0 is normal.",
        100,
        severity="The voice as a whole",
        roughness="Irregular, rasping vibration",
        breathiness="Air heard in the voice",
        strain="Audible effort",
        pitch="Too high or too low for this speaker",
        loudness="Too soft or too loud, apart from the volume",
    ),
    "grbas": _form(
        "0 is normal, 1 slight, 2 moderate and 3 severe.",
        3,
        grade="The voice as a whole",
        roughness="Irregular, rasping vibration",
        breathiness="Air heard in the voice",
        asthenia="A weak voice, without power",
        strain="Audible effort",
    ),
}
