"""Voice quality: how periodic, steady and rich in harmonics the voice is."""

import numpy as np

from weakspeech.measures.acoustics import cycles, spectra
from weakspeech.measures.acoustics.catalogue import BAND_EDGES_HZ
from weakspeech.measures.acoustics.series import decibels, fit_line, mean, median, spread
from weakspeech.measures.acoustics.tracks import FEWEST_FRAMES, Tracks, voice_frames

MASK_SHARE = 0.01  # of each frame's power, taken as noise: 20 dB, above which HNR tells more of the room
PAIRED = 0.8  # a period whose halves correlate so well is a pair of cycles
PITCH_BREAK_RATIO = 1.2  # about 3 semitones within 10 ms
UPPER_BAND_RATIO = 9  # the slope's upper band counts as 1 to 10 kHz, nine times as wide as the lower

_EDGES_HZ = np.array(BAND_EDGES_HZ, float)
_WIDTHS_HZ, _CENTRES_HZ = np.diff(_EDGES_HZ), (_EDGES_HZ[1:] + _EDGES_HZ[:-1]) / 2
_LOW, _NARROW = BAND_EDGES_HZ.index(1000), BAND_EDGES_HZ.index(4000)


def voice_quality(tracks: Tracks) -> dict[str, float]:
    """Measured wherever there should be voice, so that a voice that fails scores badly and does not go missing."""
    frames = voice_frames(tracks.phonated, tracks.sounding)
    cpp_db = tracks.cpp_db[frames]
    half, once, twice = tracks.correlation[frames].T
    hnr_db = harmonicity_db(once)
    # A subharmonic with a share s of the power makes two cycles correlate better than one, by 2s.
    gain_by_pairs = np.where(half > PAIRED, once - half, twice - once)
    found = {
        "cpps_phonated_db": mean(cpp_db),
        "cpps_masked_db": mean(tracks.masked_cpp_db[frames]),
        "cpps_sd_db": spread(cpp_db),
        "hnr_db": mean(hnr_db),
        "hnr_masked_db": mean(harmonicity_db(once * (1 - MASK_SHARE))),
        "hnr_sd_db": spread(hnr_db),
        "subharmonic_pct": 100 * mean(np.maximum(gain_by_pairs, 0)) / 2,
        "h1_h2_db": mean(tracks.h1_h2_db[tracks.voiced]),
        **local_shimmer(tracks.pulse_steps),
        **_perturbation(tracks),
        **_breaks(tracks),
        **_slope(tracks.bands[frames, spectra.PLAIN]),
    }
    terms = ("cpps_phonated_db", "hnr_db", "shimmer_phonated_pct", "shimmer_phonated_db", "slope_db", "tilt_db")
    return found | {"hoarseness_index": avqi_regression(*(found[name] for name in terms))}


def avqi_regression(
    cpps_db: float, hnr_db: float, shimmer_pct: float, shimmer_db: float, slope_db: float, tilt_db: float
) -> float:
    """The formula of the Acoustic Voice Quality Index, version 03.01 (Barsties and Maryn 2016)."""
    periodicity = -0.177 * cpps_db - 0.006 * hnr_db
    shimmer = -0.037 * shimmer_pct + 0.941 * shimmer_db
    spectrum = 0.01 * slope_db + 0.093 * tilt_db
    return 2.8902 * (4.152 + periodicity + shimmer + spectrum)


def harmonicity_db(correlation: np.ndarray) -> np.ndarray:
    """From -9.5 dB, where even noise correlates by chance, to 40 dB."""
    harmonic = np.minimum(np.maximum(correlation, 0.1), 0.9999)
    return 10 * np.log10(harmonic / (1 - harmonic))


def local_shimmer(pulse_steps: np.ndarray) -> dict[str, float]:
    """The standard shimmer, of the voiced pulses that `cycles.pulse_steps` sums; none without any."""
    totals = pulse_steps.sum(axis=0)
    if not totals[cycles.STEPS]:
        return {"shimmer_pct": np.nan, "shimmer_db": np.nan}
    mean_amplitude = totals[cycles.AMPLITUDE] / totals[cycles.PULSES]
    mean_step = totals[cycles.STEP] / totals[cycles.STEPS]
    return {
        "shimmer_pct": 100 * mean_step / mean_amplitude,
        "shimmer_db": totals[cycles.STEP_DB] / totals[cycles.STEPS],
    }


def _perturbation(tracks: Tracks) -> dict[str, float]:
    """Over all phonated frames, so these go on rising where the voice breaks up."""
    has_cycles = tracks.perturbation[:, cycles.CYCLES] > 0
    sums = tracks.perturbation[has_cycles].T
    means = sums.sum(axis=1) / (sums[cycles.CYCLES].sum() or np.nan)
    return {
        "jitter_pct": 100 * means[cycles.JITTER],
        "jitter_rap_pct": 100 * means[cycles.RAP],
        "shimmer_phonated_pct": 100 * means[cycles.SHIMMER],
        "shimmer_phonated_db": means[cycles.SHIMMER_DB],
        # In running speech the means are swollen by the edges of syllables, and the medians are not.
        "jitter_median_pct": 100 * median(sums[cycles.RAP] / sums[cycles.CYCLES]),
        "shimmer_median_pct": 100 * median(sums[cycles.SHIMMER] / sums[cycles.CYCLES]),
    }


def _breaks(tracks: Tracks) -> dict[str, float]:
    voiced, period = tracks.voiced, tracks.period + 1e-9
    vocalic = tracks.vocalic if np.count_nonzero(tracks.vocalic) >= FEWEST_FRAMES else tracks.sounding
    ratio = period[1:] / period[:-1]
    unbroken = voiced[1:] & voiced[:-1] & (ratio < PITCH_BREAK_RATIO) & (ratio > 1 / PITCH_BREAK_RATIO)
    return {
        "voiced_share": mean(voiced[tracks.sounding]),
        "voice_break_share": 1 - mean(voiced[vocalic]),
        "pitch_break_share": 1 - mean(unbroken[vocalic[1:] & vocalic[:-1]]),
    }


def _slope(bands: np.ndarray) -> dict[str, float]:
    """Mean power density above 1 kHz against that below: of the long-term spectrum, and of its straight trend."""
    power = bands.sum(axis=0, dtype=np.float64) + len(bands) * spectra.BAND_FLOOR[spectra.PLAIN] + 1e-12
    density_db = 10 * np.log10(power / _WIDTHS_HZ)
    db_per_hz, _ = fit_line(_CENTRES_HZ[:_NARROW], density_db[:_NARROW])  # in the band that a telephone keeps
    trend = _WIDTHS_HZ * 10 ** (db_per_hz * _CENTRES_HZ / 10)
    return {"slope_db": _upper_over_lower_db(power), "tilt_db": _upper_over_lower_db(trend)}


def _upper_over_lower_db(band_power: np.ndarray) -> float:
    return decibels(band_power[_LOW:].sum() / band_power[:_LOW].sum() / UPPER_BAND_RATIO)
