"""How far and how fast the vocal tract moves, from the formants and the mel cepstrum; and the long-term spectrum."""

import math

import numpy as np

from weakspeech.features.acoustics import spectra
from weakspeech.features.acoustics.catalogue import BANDS, MFCC_MEANS, MFCC_SPREADS
from weakspeech.features.acoustics.series import mean, quantiles
from weakspeech.features.acoustics.tracks import FEWEST_FRAMES, FRAME_RATE, Tracks

BOUNDARY_DB = 2.0  # least change of the mel spectrum over 40 ms that divides two sounds


def formant_movement(tracks: Tracks, held: bool) -> dict[str, float]:
    """By quantiles, which the odd mistaken formant does not move."""
    f1, f2 = tracks.formants_hz[tracks.formants_hz[:, 0] > 0].T
    if len(f1) < FEWEST_FRAMES:
        return {}
    (f1_low, f1_hz, f1_high), (f2_low, f2_hz, f2_high) = (quantiles(values, 0.1, 0.5, 0.9) for values in (f1, f2))
    found = {"f1_hz": f1_hz, "f2_hz": f2_hz}
    if held:
        (stray,) = quantiles(np.hypot(f1 / f1_hz - 1, f2 / f2_hz - 1), 0.5)
        return found | {"formant_instability_pct": 100 * stray}
    steps_hz = np.abs(tracks.formants_hz[2:, 1] - tracks.formants_hz[:-2, 1])
    return found | {
        "f1_range_hz": f1_high - f1_low,
        "f2_range_hz": f2_high - f2_low,
        "f2_speed_hz_per_s": quantiles(steps_hz[steps_hz >= 0], 0.5)[0] * FRAME_RATE / 2,
        "vowel_space_khz2": (f1_high - f1_low) * (f2_high - f2_low) / 2e6,
    }


def spectrum_summary(tracks: Tracks) -> dict[str, float]:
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

    delta = tracks.mfcc_db[4:] - tracks.mfcc_db[:-4]
    change = np.sqrt(np.einsum("ij,ij->i", delta, delta))
    inner = change[2:-2]
    peak = (inner > np.maximum(change[1:-3], change[:-4])) & (inner >= np.maximum(change[3:-1], change[4:]))
    boundaries = np.count_nonzero(peak & (inner > BOUNDARY_DB) & sounding[4:-4])
    return {
        "mfcc_spread_db": math.sqrt(variances.sum()),
        "spectral_change_db": mean(change[sounding[2:-2]]),
        "phone_s": count / FRAME_RATE / (boundaries + 1),
        **dict(zip(BANDS, (10 * np.log10(power / power.sum())).tolist(), strict=True)),
        **dict(zip(MFCC_MEANS, means.tolist(), strict=True)),
        **dict(zip(MFCC_SPREADS, np.sqrt(variances).tolist(), strict=True)),
    }
