"""Pauses, rate and rhythm; and which kind of material a clip sounds like."""

import numpy as np

from weakspeech.measures.acoustics.prosody import modulation_spectrum
from weakspeech.measures.acoustics.series import decibels, mean, median, quantiles, runs, spread
from weakspeech.measures.acoustics.syllables import loudness_envelope_db, loudness_peaks, syllable_nuclei
from weakspeech.measures.acoustics.tracks import FRAME_RATE, Tracks
from weakspeech.measures.kinds import REPETITION, VOWEL

SHORTEST_PAUSE_S = 0.2  # longer than the closure of a stop
BREATH_S = 0.3  # about the quickest that a speaker can breathe in
FEWEST_SYLLABLES = 4  # three intervals, the least that shows a rhythm
LONGEST_INTERVAL = 1.75  # times the usual one; longer is a breath or a missed syllable
RHYTHM_HZ = (0.5, 4.0, 10.0)  # the slow band's edges, then the fast one's (Liss et al. 2010)

SHAPE_MFCCS = 4  # the broad shape of the spectrum, which tells vowels apart and ignores the harmonics
SHORTEST_HELD_S = 0.8  # longer than any vowel of a word
HELD_CHANGE_DB = 4.5  # a vowel's spectrum and level typically change by 1 dB on this scale, and a sentence's by 8
HELD_STEP_DB = 9  # change of level in 80 ms, which tells one repeated syllable from one vowel
HELD_STEP_FRAMES = 8
FEWEST_REPETITIONS = 8  # a short phrase can have one vowel throughout
REPEATED_VOWEL_DB = 2.0  # how far the nuclei's spectra typically lie from their mean; about 5 in a sentence
REPEATED_UNEVENNESS = 0.2  # the same for the intervals, as a share of the usual one


def is_held(tracks: Tracks) -> bool:
    """Whether the clip is a sustained vowel: long, with little change of spectrum and few deep dips."""
    frames = tracks.phonated.nonzero()[0]
    if len(frames) < SHORTEST_HELD_S * FRAME_RATE:
        return False
    level_db = tracks.vowel_band_db[frames[0] : frames[-1]]
    steps_db = np.abs(level_db[HELD_STEP_FRAMES:] - level_db[:-HELD_STEP_FRAMES])
    (step_db,) = quantiles(steps_db, 0.75)
    change_db = _spectral_scatter_db(tracks, frames) + step_db / 4
    return change_db < HELD_CHANGE_DB and step_db < HELD_STEP_DB


def _is_repeated(tracks: Tracks, nuclei: np.ndarray) -> bool:
    """Whether the syllables are many, fairly even, and all of one vowel, as in pa-pa-pa or pa-ta-ka."""
    if len(nuclei) < FEWEST_REPETITIONS:
        return False
    intervals = np.diff(nuclei)
    unevenness = median(np.abs(intervals / median(intervals) - 1))
    return unevenness < REPEATED_UNEVENNESS and _spectral_scatter_db(tracks, nuclei) < REPEATED_VOWEL_DB


def _spectral_scatter_db(tracks: Tracks, frames: np.ndarray) -> float:
    """The median distance of some frames' spectral shapes from their mean."""
    shapes = tracks.mfcc_db[frames, :SHAPE_MFCCS]
    departures = shapes - shapes.sum(axis=0) / len(shapes)
    return median(np.einsum("ij,ij->i", departures, departures)) ** 0.5


def timing(tracks: Tracks, kind: str) -> dict[str, float]:
    """`kind` is "" for a clip with syllables that may be speech or repetition."""
    starts, stops = runs(tracks.sounding)
    if not len(starts):
        return {}
    gaps_s = (starts[1:] - stops[:-1]) / FRAME_RATE
    pauses_s = gaps_s[gaps_s >= SHORTEST_PAUSE_S]
    speech_s, paused_s = (stops[-1] - starts[0]) / FRAME_RATE, pauses_s.sum()
    voice_starts, voice_stops = runs(tracks.voiced)
    found = {
        "speech_s": speech_s,
        "pause_share": paused_s / speech_s,
        "pause_rate_hz": len(pauses_s) / speech_s,
        "pause_mean_s": mean(pauses_s),
        "voiced_run_s": mean(voice_stops - voice_starts) / FRAME_RATE,
    }
    if kind == VOWEL:
        return found | {"phonation_s": _longest_phonation_s(tracks)}

    nuclei = syllable_nuclei(tracks)
    found["syllable_rate_hz"] = len(nuclei) / speech_s
    found["articulation_rate_hz"] = len(nuclei) / (speech_s - paused_s)
    is_repetition = kind == REPETITION if kind else _is_repeated(tracks, nuclei)
    if is_repetition and len(nuclei) >= FEWEST_SYLLABLES:
        found["repetition_rate_hz"] = _steady_rate_hz(np.diff(nuclei))
    return found | _beats(tracks, slice(starts[0], stops[-1]))


def _longest_phonation_s(tracks: Tracks) -> float:
    """The longest time on one breath. A break of the voice is no breath unless it is silent for BREATH_S."""
    starts, stops = runs(tracks.sounding)
    is_breath = starts[1:] - stops[:-1] >= BREATH_S * FRAME_RATE
    first_frames = starts[np.append(True, is_breath)]
    last_frames = stops[np.append(is_breath, True)]
    return float((last_frames - first_frames).max()) / FRAME_RATE


def _steady_rate_hz(intervals: np.ndarray) -> float:
    """Events a second, from the frames between them, without the breaths."""
    return FRAME_RATE / mean(intervals[intervals <= LONGEST_INTERVAL * median(intervals)])


def _beats(tracks: Tracks, spoken: slice) -> dict[str, float]:
    """How deep and how regular the peaks of loudness are."""
    envelope_db = loudness_envelope_db(tracks)
    peaks = loudness_peaks(envelope_db)
    found = {"syllable_depth_db": mean(peaks.rise_db)}
    if len(peaks.frames) < FEWEST_SYLLABLES:
        return found
    intervals = np.diff(peaks.frames)
    return found | {
        "loudness_peak_rate_hz": _steady_rate_hz(intervals),
        "syllable_interval_cv_pct": 100 * spread(intervals) / mean(intervals),
        "syllable_peak_sd_db": spread(envelope_db[peaks.frames]),
        **_rhythm(10 ** (envelope_db[spoken] / 20), median(intervals)),
    }


def _rhythm(envelope: np.ndarray, usual_interval: float) -> dict[str, float]:
    hz, power = modulation_spectrum(envelope - mean(envelope))
    low, middle, high = hz.searchsorted(RHYTHM_HZ)
    # The envelope's autocorrelation peaks within a quarter of the usual interval, if syllables are repeated evenly.
    autocorrelation = np.fft.irfft(power)
    near_usual = autocorrelation[int(0.75 * usual_interval) + 1 : int(1.25 * usual_interval) + 2]
    return {
        "rhythm_peak_hz": hz[low + power[low:high].argmax()],
        "rhythm_ratio_db": decibels(power[low:middle].sum() / power[middle:high].sum()),
        "repetition_strength": near_usual.max() / autocorrelation[0],
    }
