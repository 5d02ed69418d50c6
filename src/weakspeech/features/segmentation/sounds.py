"""Where someone is heard: the sounds of a recording, without its room noise, breaths, clicks and coughs."""

import numpy as np

from weakspeech.features.segmentation.frames import MEL_HZ, SILENCE_DB, Frames, in_frames
from weakspeech.features.segmentation.repetitions import find_syllables
from weakspeech.features.segmentation.tracks import Extent, extents, windows
from weakspeech.measures.speech import ACTIVE_RANGE_DB

NOISE_WINDOW_S = 0.2  # the shortest pause in which the room is heard alone
NOISE_SWING_DB = 8  # a room's level stays within this range, and that of speech does not
NOISE_REACH_S = 10  # how far to look for such a pause, since a fan may start or stop
ABOVE_NOISE_DB = 4  # above the loudest frame of that pause
LOW_SNR_DB = 10  # a steady noise that is nearer than this to the voice may be a whispered vowel
HUM_DB = 25  # and a hum that is nearer than this may be a soft vowel

NEARBY_S = 0.6  # a frame is compared with the loudest this near, so that a soft sentence after a loud vowel is kept
SHORTEST_GAP_S = 0.06  # a shorter dip does not end a sound
CLOSURE_S = 0.16  # the silence of a stop consonant, across which a weak burst or hiss belongs to its word
BREATH_DB = 18  # an unvoiced sound this far under the voice is a breath or a rustle
FAINT_DB = 32  # any sound this far under the voice is in the background
SHORTEST_VOICE_S = 0.06  # less than this is the pitch tracker's error
SHORTEST_WORD_S = 0.12  # a shorter sound that stands alone is a click
ALONE_S = 0.3  # a sound stands alone if the pauses around it are longer than this
COUGH_RISE_S = 0.04  # a cough or a knock peaks at once and dies away, where a syllable swells
COUGH_PEAK_DB, COUGH_DECAY_DB = 3, 6  # near its peak by then, and this far down for half of its length
COUGH_VOICED_SHARE = 0.4  # a cough often ends in a little voice
LONGEST_COUGH_S = 0.45  # a lone sound this short with no voice at all is no word, whatever its shape
LOUD_COUGH_DB = 6  # over a whisper
MOST_COUGHS = 5  # in one fit; more bursts than this are a whispered pa-pa-pa
WHISPERED_SYLLABLES = 4  # a breath in and out has fewer peaks
LOWEST_BEEP_HZ, BEEP_PURITY = 400, 0.998  # the share of its power in three bands; a soft, low voice may be as pure
BEEP_STEADINESS = 0.8  # the share of its frames that peak in one band


def find_sounds(frames: Frames) -> list[Extent]:
    """The runs of voice or whisper, in order. Any gap of a stop consonant's length or more parts two of them."""
    level_db = frames.level_db
    nearby_peak_db = windows(level_db, in_frames(NEARBY_S)).max(axis=1)
    audible = level_db > _noise_ceiling(frames) + ABOVE_NOISE_DB
    sounding = audible & (level_db > nearby_peak_db - ACTIVE_RANGE_DB)
    sounds = extents(sounding, bridge=in_frames(SHORTEST_GAP_S) - 1)
    if not sounds:
        return []

    voice_db = _voice_level(level_db, sounds)
    strong = np.zeros(len(level_db), bool)
    for first, stop in sounds:
        strong[first:stop] = _is_strong(frames.cut(first, stop), voice_db)
    for first, stop in extents(sounding, bridge=in_frames(ALONE_S)):
        if not strong[first:stop].any() and _is_soft_whisper(level_db[first:stop], sounding[first:stop], voice_db):
            strong[first:stop] = sounding[first:stop]

    # In a whisper, a word that begins with a stop is a burst too. There, only a loud burst is a cough.
    is_whispered = np.mean(frames.voiced[sounding]) < COUGH_VOICED_SHARE
    faintest_cough_db = voice_db + LOUD_COUGH_DB if is_whispered else SILENCE_DB
    for first, stop in extents(strong, bridge=in_frames(ALONE_S)):
        group, own = frames.cut(first, stop), strong[first:stop]
        is_click = np.count_nonzero(own) < in_frames(SHORTEST_WORD_S)
        if is_click or (group.level_db.max() > faintest_cough_db and _is_cough(group, own)):
            strong[first:stop] = False

    near_strong = windows(strong, in_frames(CLOSURE_S)).max(axis=1)
    return [
        (first, stop)
        for first, stop in sounds
        if strong[first] or (near_strong[first:stop].any() and stop - first <= in_frames(CLOSURE_S))
    ]


def _noise_ceiling(frames: Frames) -> np.ndarray:
    """For each frame, the level of the quietest steady pause near it."""
    reach = in_frames(NOISE_WINDOW_S / 2)
    levels = windows(frames.level_db, reach)
    highest, lowest = levels.max(axis=1), levels.min(axis=1)
    under_voice_db = np.quantile(highest, 0.95) - highest
    is_toneless = windows(~frames.voiced, reach).all(axis=1)
    is_noise = is_toneless & (highest - lowest < NOISE_SWING_DB) & (under_voice_db > LOW_SNR_DB)
    is_pause = is_noise | (under_voice_db > HUM_DB)
    # Silence that an editor put in says nothing of the room, unless it has replaced all of the room's noise.
    is_edited = highest < SILENCE_DB + 1
    if np.count_nonzero(is_edited) < np.count_nonzero(is_pause & is_toneless & ~is_edited):
        is_pause &= lowest > SILENCE_DB + 1

    second = in_frames(1)
    quietest_by_second = np.minimum.reduceat(np.where(is_pause, highest, np.inf), np.arange(0, len(highest), second))
    quietest = windows(quietest_by_second, NOISE_REACH_S).min(axis=1)
    quietest[np.isinf(quietest)] = SILENCE_DB
    return np.repeat(quietest, second)[: len(highest)]


def _voice_level(level_db: np.ndarray, sounds: list[Extent]) -> float:
    """The usual peak level of the sounds, by time, leaving out those far below the loudest second."""
    peaks_db = np.array([level_db[first:stop].max() for first, stop in sounds])
    by_frame = np.sort(np.repeat(peaks_db, [stop - first for first, stop in sounds]))
    loud_db = by_frame[-in_frames(1) :][0]
    return float(np.median(by_frame[by_frame > loud_db - ACTIVE_RANGE_DB]))


def _is_strong(sound: Frames, voice_db: float) -> bool:
    has_voice = np.count_nonzero(sound.voiced) >= in_frames(SHORTEST_VOICE_S)
    return bool(sound.level_db.max() > voice_db - (FAINT_DB if has_voice else BREATH_DB)) and not _is_beep(sound)


def _is_beep(sound: Frames) -> bool:
    """Whether a sound is a pure tone, such as a program gives for the patient to start."""
    power = sound.mel_power[len(sound.mel_power) // 2]
    peak = int(power.argmax())
    if MEL_HZ[peak] < LOWEST_BEEP_HZ or power[peak - 1 : peak + 2].sum() < BEEP_PURITY * power.sum():
        return False
    return bool(np.mean(sound.mel_power.argmax(axis=1) == peak) > BEEP_STEADINESS)


def _is_soft_whisper(level_db: np.ndarray, sounding: np.ndarray, voice_db: float) -> bool:
    """Whether weak unvoiced sounds rise and fall as syllables do, which a breath does not."""
    return level_db.max() > voice_db - FAINT_DB and len(find_syllables(level_db, sounding)) >= WHISPERED_SYLLABLES


def _is_cough(group: Frames, sounding: np.ndarray) -> bool:
    """Whether sounds that stand alone are a few unvoiced bursts."""
    bursts = [group.level_db[first:stop] for first, stop in extents(sounding)]
    if not group.voiced.any() and len(sounding) <= in_frames(LONGEST_COUGH_S):
        return True
    is_unvoiced = np.mean(group.voiced[sounding]) < COUGH_VOICED_SHARE
    return bool(is_unvoiced) and len(bursts) <= MOST_COUGHS and all(map(_is_burst, bursts))


def _is_burst(level_db: np.ndarray) -> bool:
    onset = level_db[: in_frames(COUGH_RISE_S) + 1]
    is_brief = len(level_db) <= 2 * len(onset)
    peaks_at_once = onset.max() > level_db.max() - COUGH_PEAK_DB
    dies_away = np.median(level_db) < onset.max() - COUGH_DECAY_DB
    return bool(is_brief or (peaks_at_once and dies_away))
