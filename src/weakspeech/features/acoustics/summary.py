"""Every family of measures, on one pass of tracks."""

import numpy as np

from weakspeech.features.acoustics.articulation import formant_movement, spectrum_summary
from weakspeech.features.acoustics.prosody import prosody
from weakspeech.features.acoustics.timing import is_held, timing
from weakspeech.features.acoustics.tracks import track
from weakspeech.features.acoustics.voice import voice_quality
from weakspeech.features.kinds import VOWEL


def summarise(speech: np.ndarray, kind: str = "") -> dict[str, float]:
    """The measures that apply to `speech`, by name."""
    tracks = track(speech)
    held = kind == VOWEL if kind else is_held(tracks)
    return (
        voice_quality(tracks)
        | prosody(tracks, held)
        | timing(tracks, held)
        | formant_movement(tracks, held)
        | spectrum_summary(tracks)
    )
