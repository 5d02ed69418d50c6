"""How far and how fast the vocal tract moves, from the formants and the mel cepstrum; and the long-term spectrum."""

import math

import numpy as np

from weakspeech.measures.acoustics import spectra
from weakspeech.measures.acoustics.catalogue import BANDS, MFCC_MEANS, MFCC_SPREADS
from weakspeech.measures.acoustics.prosody import ONSET_FRAMES
from weakspeech.measures.acoustics.series import decibels, mean, median, quantiles
from weakspeech.measures.acoustics.tracks import FEWEST_FRAMES, FORMANT_STRIDE, FRAME_RATE, Tracks

CHANGE_FRAMES = 4  # 40 ms, about the length of a transition between two sounds
BOUNDARY_DB = 2.0  # least change of the mel spectrum in that time that divides two sounds
FIRST_DETAIL_MFCC = 4  # those after it follow the formants, and not the effort of the voice


def formant_movement(tracks: Tracks, held: bool) -> dict[str, float]:
    """By quantiles, which the odd mistaken formant does not move."""
    f1, f2 = tracks.formants_hz[tracks.formants_hz[:, 0] > 0].T
    if len(f1) < FEWEST_FRAMES:
        return {}
    f1_low, f1_hz, f1_high = quantiles(f1, 0.1, 0.5, 0.9)
    f2_low, f2_hz, f2_high = quantiles(f2, 0.1, 0.5, 0.9)
    found = {"f1_hz": f1_hz, "f2_hz": f2_hz}
    if held:
        distances = np.hypot(f1 / f1_hz - 1, f2 / f2_hz - 1)
        return found | {"formant_instability_pct": 100 * median(distances)}

    f1_range_hz, f2_range_hz = f1_high - f1_low, f2_high - f2_low
    f2_track = tracks.formants_hz[:, 1]
    steps_hz = np.abs(f2_track[FORMANT_STRIDE:] - f2_track[:-FORMANT_STRIDE])
    usual_step_hz = median(steps_hz[~np.isnan(steps_hz)])
    return found | {
        "f1_range_hz": f1_range_hz,
        "f2_range_hz": f2_range_hz,
        "f2_speed_hz_per_s": usual_step_hz * FRAME_RATE / FORMANT_STRIDE,
        "vowel_space_khz2": f1_range_hz * f2_range_hz / 2 / 1000**2,
    }


def spectrum_summary(tracks: Tracks) -> dict[str, float]:
    """The mean and spread of the sounding frames' spectra, and how fast they change."""
    sounding = tracks.sounding
    count = np.count_nonzero(sounding)
    if count < FEWEST_FRAMES:
        return {}
    mfcc = tracks.mfcc_db[sounding].astype(np.float64)
    means = mfcc.sum(axis=0) / count
    mfcc -= means
    variances = np.einsum("ij,ij->j", mfcc, mfcc) / count

    power = tracks.bands[sounding, spectra.PLAIN].sum(axis=0, dtype=np.float64) / count
    power += spectra.BAND_FLOOR[spectra.PLAIN]
    band_levels_db = 10 * np.log10(power / power.sum())

    differences = tracks.mfcc_db[CHANGE_FRAMES:] - tracks.mfcc_db[:-CHANGE_FRAMES]
    change_db = np.sqrt(np.einsum("ij,ij->i", differences, differences))
    sounding_midway = sounding[CHANGE_FRAMES // 2 : -CHANGE_FRAMES // 2]
    phones = 1 + _count_boundaries(change_db, sounding_midway)
    return {
        "mfcc_spread_db": math.sqrt(variances.sum()),
        "spectral_change_db": mean(change_db[sounding_midway]),
        "phone_s": count / FRAME_RATE / phones,
        **dict(zip(BANDS, band_levels_db.tolist(), strict=True)),
        **dict(zip(MFCC_MEANS, means.tolist(), strict=True)),
        **dict(zip(MFCC_SPREADS, np.sqrt(variances).tolist(), strict=True)),
    }


def spectral_drift_db(tracks: Tracks) -> float:
    """How much of a held vowel's spectral variation is slow: its spread over that of its 10 ms steps.

    Breath noise makes both large, and a tongue or jaw that will not hold still makes only the first large.
    """
    detail = tracks.mfcc_db[tracks.phonated, FIRST_DETAIL_MFCC:]
    steady = detail[ONSET_FRAMES:-ONSET_FRAMES]
    if len(steady) < 2 * ONSET_FRAMES:
        return math.nan
    step_db = np.diff(steady, axis=0).std(axis=0).mean()
    spread_db = steady.std(axis=0).mean()
    return 2 * decibels(spread_db / (step_db + 1e-6))


def _count_boundaries(change_db: np.ndarray, sounding: np.ndarray) -> int:
    """Frames where the spectrum changes faster than in the two on either side."""
    inner = change_db[2:-2]
    before = np.maximum(change_db[1:-3], change_db[:-4])
    after = np.maximum(change_db[3:-1], change_db[4:])
    is_peak = (inner > before) & (inner >= after)
    return int(np.count_nonzero(is_peak & (inner > BOUNDARY_DB) & sounding[2:-2]))
