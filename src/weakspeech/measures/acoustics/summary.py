"""Every family of measures, on one pass of tracks."""

import numpy as np

from weakspeech.measures.acoustics.articulation import formant_movement, spectral_drift_db, spectrum_summary
from weakspeech.measures.acoustics.cpps import cpps_db
from weakspeech.measures.acoustics.prosody import prosody
from weakspeech.measures.acoustics.timing import is_held, timing
from weakspeech.measures.acoustics.tracks import track
from weakspeech.measures.acoustics.voice import voice_quality
from weakspeech.measures.acoustics.voice_likeness import voice_likeness
from weakspeech.measures.kinds import VOWEL


def summarise(speech: np.ndarray, kind: str = "") -> dict[str, float]:
    """The measures that apply to `speech`, by name."""
    tracks = track(speech)
    if not kind and is_held(tracks):
        kind = VOWEL
    return {
        "cpps_db": cpps_db(speech),
        **voice_quality(tracks),
        **prosody(tracks, held=kind == VOWEL),
        **timing(tracks, kind),
        **formant_movement(tracks, held=kind == VOWEL),
        **spectrum_summary(tracks),
        "spectral_drift_db": spectral_drift_db(tracks) if kind == VOWEL else np.nan,
        **voice_likeness(tracks),
    }
