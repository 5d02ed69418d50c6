"""From samples to tracks with one value every 10 ms, which every measure then summarises."""

from typing import NamedTuple

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.acoustics import cepstrum, cycles, spectra
from weakspeech.features.acoustics.formants import track_formants
from weakspeech.features.acoustics.pitch import PAD, track_pitch
from weakspeech.features.recording import noise_ceiling
from weakspeech.features.speech import HOP

FRAME_RATE = RATE // HOP
BLOCK, CONTEXT = 1000, 30  # frames analysed at once, and seen on either side
FEWEST_FRAMES = 5  # for any statistic

# Levels are relative to the speech's own, which `isolate_speech` has set.
QUIET_DB = -30
SOUNDING_DB = -22
VOCALIC_DB = -10


class Tracks(NamedTuple):
    level_db: np.ndarray
    vowel_band_db: np.ndarray  # 250 to 2500 Hz, where syllables peak
    sounding: np.ndarray  # speech of any kind
    voiced: np.ndarray
    vocalic: np.ndarray  # as loud in the vowel band as a vowel is, whether or not there is voice
    phonated: np.ndarray  # where voice quality is measured: voiced, or so loud that it should be
    period: np.ndarray  # samples; a best guess where unvoiced
    correlation: np.ndarray  # (frames, 3), across half a period, one and two
    perturbation: np.ndarray  # (frames, 5), see `cycles.perturbation`
    cpp_db: np.ndarray
    masked_cpp_db: np.ndarray
    h1_h2_db: np.ndarray
    formants_hz: np.ndarray  # (frames, 2), in every second vocalic frame
    bands: np.ndarray  # (frames, filters), power through `spectra.FILTERS`
    mfcc_db: np.ndarray  # (frames, 12)


def track(speech: np.ndarray) -> Tracks:
    """The tracks of speech of any length, in blocks, so that only the tracks themselves grow with it."""
    count = len(speech) // HOP
    if count <= BLOCK:
        return _track_block(speech)
    blocks = []
    for first in range(0, count, BLOCK):
        lead = min(first, CONTEXT)
        block = _track_block(speech[(first - lead) * HOP : (first + BLOCK + CONTEXT) * HOP])
        blocks.append([values[lead : lead + BLOCK] for values in block])
    return Tracks(*map(np.concatenate, zip(*blocks, strict=True)))


def _track_block(speech: np.ndarray) -> Tracks:
    count = len(speech) // HOP
    padded = np.zeros(len(speech) + 2 * PAD, np.float32)
    cycles.remove_rumble(np.ascontiguousarray(speech, np.float32), padded)

    short = spectra.power_of(spectra.transform(padded, count, spectra.SHORT), len(spectra.SHORT_HZ))
    bands = spectra.band_powers(short)
    level_db = 10 * np.log10(bands[:, spectra.WHOLE] + 1e-6, dtype=np.float64)
    vowel_band_db = 10 * np.log10(bands[:, spectra.VOWEL_BAND] + 10 ** (QUIET_DB / 10), dtype=np.float64)
    sounding = level_db > SOUNDING_DB
    vocalic = (vowel_band_db > VOCALIC_DB) & (vowel_band_db > level_db - 10)

    period, voiced = track_pitch(padded, sounding)
    power = bands[:, spectra.WHOLE]
    sounding &= voiced | (power > noise_ceiling(power))
    vocalic &= sounding
    phonated = voiced | vocalic
    cpp_db, masked_cpp_db, h1_h2_db = cepstrum.harmonic_tracks(padded, period, voiced)
    return Tracks(
        level_db=level_db,
        vowel_band_db=vowel_band_db,
        sounding=sounding,
        voiced=voiced,
        vocalic=vocalic,
        phonated=phonated,
        period=period,
        correlation=cycles.periodicity(padded, period),
        perturbation=cycles.perturbation(padded, period, phonated),
        cpp_db=cpp_db,
        masked_cpp_db=masked_cpp_db,
        h1_h2_db=h1_h2_db,
        formants_hz=track_formants(short, vocalic & (np.arange(count) % 2 == 0)),
        bands=bands,
        mfcc_db=spectra.mel_cepstra(bands),
    )
