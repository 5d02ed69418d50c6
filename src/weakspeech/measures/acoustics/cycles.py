"""How alike neighbouring glottal cycles are, by waveform matching: harmonicity, subharmonics, jitter and shimmer."""

import math

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.measures.acoustics.kernel import kernel
from weakspeech.measures.acoustics.pitch import PAD
from weakspeech.measures.acoustics.series import runs
from weakspeech.measures.speech import HOP

WINDOW = 224  # 14 ms, about one period of a low voice, so that a change of pitch hardly counts as noise
RUMBLE_HZ = 40  # under any voice
LAG_REACH = 0.2  # of the tracked period: how far from it one cycle's length is sought
PULSE_REACH = 0.2  # of a period on either side of a pulse, where its amplitude is taken, as in Praat
MARK_CYCLES = 16  # between searches for the cycle's peak, from which the marks slowly slide
LARGEST_PERIOD_STEP = 1.3  # a larger ratio between neighbours is a break, and no longer jitter
LARGEST_AMPLITUDE_STEP = 1.6  # likewise for shimmer; both are the customary limits
LEAST_MATCH = 0.3  # a cycle that correlates less with the last one is no pulse

# Columns of the sums that `perturbation` returns
CYCLES, JITTER, RAP, SHIMMER, SHIMMER_DB = range(5)
# and of those that `pulse_steps` returns
PULSES, AMPLITUDE, STEPS, STEP, STEP_DB = range(5)


def periodicity(padded: np.ndarray, period: np.ndarray) -> np.ndarray:
    """Each frame's correlation with the signal half a period, one period and two periods later: (frames, 3)."""
    found = np.zeros((len(period), 3))
    _periodicity(padded, period, found)
    return found


def perturbation(padded: np.ndarray, period: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Each wanted frame's count of cycles, and its sums of their relative changes: (frames, 5)."""
    sums = np.zeros((len(period), 5))
    _follow_cycles(padded, period, wanted, sums)
    return sums


def pulse_steps(padded: np.ndarray, period: np.ndarray, voiced: np.ndarray) -> np.ndarray:
    """Each voiced frame's pulses, and the steps of amplitude that lead to them: (frames, 5).

    As in Praat, the pulses of a voiced stretch are followed outwards from the peak of its middle cycle.
    """
    sums = np.zeros((len(period), 5))
    for start, stop in zip(*runs(voiced), strict=True):
        for direction in (-1, 1):
            _follow_pulses(padded, period, start, stop, direction, sums)
    return sums


@kernel
def remove_rumble(signal: np.ndarray, padded: np.ndarray) -> None:
    """Copy `signal` into the middle of `padded` through a first-order high-pass filter."""
    keep, drift = np.float32(1 - 2 * math.pi * RUMBLE_HZ / RATE), np.float32(0)
    for i in range(len(signal)):
        padded[PAD + i] = signal[i] - (np.float32(1) - keep) * drift
        drift = keep * drift + signal[i] + np.float32(1e-20)  # digital silence must not decay into slow denormals


@kernel
def _match(signal: np.ndarray, start: int, width: int, lag: int) -> float:
    """Correlation of a window with the one `lag` later, short of division by the first one's norm."""
    here, there = signal[start:], signal[start + lag :]
    shared, energy = np.float32(0), np.float32(1e-12)
    for i in range(width):
        shared += here[i] * there[i]
        energy += there[i] * there[i]
    return float(shared) / math.sqrt(energy)


@kernel
def _best_lag(signal: np.ndarray, start: int, width: int, guess: float, reach: float) -> float:
    """The lag within `reach` of `guess` at which a window best recurs, to a fraction of a sample."""
    low, high = int(guess - reach), int(guess + reach) + 1
    best, lag = -1e30, low
    for trial in range(low, high + 1, 2):
        match = _match(signal, start, width, trial)
        if match > best:
            best, lag = match, trial
    before, after = _match(signal, start, width, lag - 1), _match(signal, start, width, lag + 1)
    if after > best and after >= before:
        lag, before, best, after = lag + 1, best, after, _match(signal, start, width, lag + 2)
    elif before > best:
        lag, before, best, after = lag - 1, _match(signal, start, width, lag - 2), before, best
    shift = 0.5 * (after - before) / (2 * best - before - after)
    return lag + shift if abs(shift) <= 0.5 and best >= before and best >= after else float(lag)


@kernel
def _correlation(signal: np.ndarray, start: int, lag: float) -> float:
    """Correlation of a window with the one a fractional `lag` later, which is read by cubic interpolation."""
    t = lag - int(lag)
    a, b = np.float32(-t * (t - 1) * (t - 2) / 6), np.float32((t + 1) * (t - 1) * (t - 2) / 2)
    c, d = np.float32(-(t + 1) * t * (t - 2) / 2), np.float32((t + 1) * t * (t - 1) / 6)
    here, there = signal[start:], signal[start + int(lag) - 1 :]
    shared, own, other = np.float32(0), np.float32(1e-12), np.float32(1e-12)
    for i in range(WINDOW):
        later = a * there[i] + b * there[i + 1] + c * there[i + 2] + d * there[i + 3]
        shared += here[i] * later
        own += here[i] * here[i]
        other += later * later
    return float(shared) / math.sqrt(own * other)


@kernel
def _periodicity(signal: np.ndarray, period: np.ndarray, found: np.ndarray) -> None:
    for frame in range(len(period)):
        if period[frame] > 0:
            for column in range(3):
                guess = (1 << column) * period[frame] / 2
                start = PAD + frame * HOP + (HOP - WINDOW - int(guess)) // 2
                lag = _best_lag(signal, start, WINDOW, guess, 1 + 0.02 * guess)
                found[frame, column] = _correlation(signal, start, lag)


@kernel
def _amplitude(signal: np.ndarray, centre: float, reach: float) -> float:
    """RMS around a pulse, under a bell-shaped window."""
    first = int(centre - reach) + 1
    near, offset, step = signal[first:], np.float32((first - centre) / reach), np.float32(1 / reach)
    energy, weights = np.float32(1e-12), np.float32(0)
    for i in range(int(centre + reach) + 1 - first):
        place = offset + np.float32(i) * step
        bell = np.float32(1) - place * place
        weight = bell * bell * bell * bell
        energy += weight * near[i] * near[i]
        weights += weight
    return math.sqrt(energy / weights)


@kernel
def _peak_of_cycle(signal: np.ndarray, near: float, period: float) -> float:
    """The largest sample in one period about a place. The search leans forwards, so that marks never go back."""
    first = peak = int(near - 0.4 * period)
    for i in range(first, first + int(period) + 1):
        if abs(signal[i]) > abs(signal[peak]):
            peak = i
    return float(peak)


@kernel
def _follow_pulses(
    signal: np.ndarray, period: np.ndarray, start: int, stop: int, direction: int, sums: np.ndarray
) -> None:
    """Go from the middle of the frames `start` to `stop` to one end. A step by too large a factor is left out."""
    middle = (start + stop) // 2
    pulse = _peak_of_cycle(signal, PAD + (middle + 0.5) * HOP, period[middle])
    last_amplitude = 0.0  # none
    while PAD + start * HOP <= pulse < PAD + stop * HOP:
        frame = int(pulse - PAD) // HOP
        guess = period[frame]
        first, width = int(pulse - guess / 2), int(guess)
        lag = _best_lag(signal, first, width, direction * guess, LAG_REACH * guess)
        amplitude = 0.0
        if _match(signal, first, width, round(lag)) > LEAST_MATCH * _match(signal, first, width, 0):
            amplitude = _amplitude(signal, pulse, PULSE_REACH * guess)
            sums[frame, PULSES] += 1
            sums[frame, AMPLITUDE] += amplitude
        smaller, larger = min(amplitude, last_amplitude), max(amplitude, last_amplitude)
        if larger < LARGEST_AMPLITUDE_STEP * smaller:
            sums[frame, STEPS] += 1
            sums[frame, STEP] += larger - smaller
            sums[frame, STEP_DB] += 20 * math.log10(larger / smaller)
        pulse, last_amplitude = pulse + lag, amplitude


@kernel
def _follow_cycles(signal: np.ndarray, period: np.ndarray, wanted: np.ndarray, sums: np.ndarray) -> None:
    """Step from pulse to pulse through each wanted stretch, each step to where the waveform best recurs."""
    pulse, chain = float(PAD), 0  # `chain` counts the cycles followed without a break
    last = before_last = last_amplitude = 1.0
    while pulse < PAD + len(period) * HOP:
        frame = int(pulse - PAD) // HOP
        guess = period[frame]
        if not wanted[frame] or guess == 0:
            pulse, chain = float(PAD + (frame + 1) * HOP), 0
            continue
        if chain % MARK_CYCLES == 0:
            pulse = _peak_of_cycle(signal, pulse, guess)
            last_amplitude = _amplitude(signal, pulse, PULSE_REACH * guess)
        length = _best_lag(signal, int(pulse - guess / 2), int(guess), guess, LAG_REACH * guess)
        pulse += length
        amplitude = _amplitude(signal, pulse, PULSE_REACH * guess)
        if not 1 / LARGEST_PERIOD_STEP < length / last < LARGEST_PERIOD_STEP:
            chain = 0
        if chain >= 2:
            step = amplitude / last_amplitude if amplitude > last_amplitude else last_amplitude / amplitude
            step = step if step < LARGEST_AMPLITUDE_STEP else LARGEST_AMPLITUDE_STEP
            sums[frame, CYCLES] += 1
            sums[frame, JITTER] += 2 * abs(length - last) / (length + last)
            sums[frame, RAP] += abs(2 * last - length - before_last) / (length + last + before_last)
            sums[frame, SHIMMER] += 2 * (step - 1) / (step + 1)
            sums[frame, SHIMMER_DB] += 20 * math.log10(step)
        before_last, last, last_amplitude, chain = last, length, amplitude, chain + 1
