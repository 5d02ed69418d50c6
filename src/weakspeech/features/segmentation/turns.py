"""Which frames of a recording are in another voice than the patient's."""

from itertools import pairwise

import numpy as np

from weakspeech.features.segmentation import voices
from weakspeech.features.segmentation.frames import FRAME_RATE, Frames, in_frames
from weakspeech.features.segmentation.repetitions import find_syllables
from weakspeech.features.segmentation.sentences import find_sentences, split_long
from weakspeech.features.segmentation.timbre import timbre
from weakspeech.features.segmentation.tracks import Extent, covered, extents, windows

VOCALIC_DB = 18  # frames this near the loudest around them carry the voice; weaker ones, the consonants and the room
LONGEST_PHRASE_S = 3.0  # a longer sentence may be two people's
FEWEST_FRAMES = in_frames(0.4)  # to compare a phrase with others
MOST_OTHER_VOICES = 3  # a clinician, a student and a relative
HOARSER = 0.15  # a voice whose periodicity is this much lower than the patient's is the patient's own, breaking
SHOWN_VOWEL = 0.15  # the likeness, for and against, that marks one vowel as the patient's and another as not
DISTANT_DB, DISTANT_SHARE = 20, 0.25  # a little speech this far under the rest comes from across the room

# The cost of a change of speaker, as log odds. A syllable gives about 8 for its own speaker, give or take 4.
TURN_COST, INTERRUPTION_COST = 6.0, 16.0
TURN_PAUSE_S = 0.3


class UnclearPatient(Exception):
    """There are two voices, and too little says which is the patient's."""


def find_other_voices(frames: Frames, speech: np.ndarray, vowels: list[Extent]) -> np.ndarray:
    """Whether each frame is someone else's. `speech` marks the frames of speech, and `vowels` are the held ones."""
    vocalic = frames.level_db > windows(frames.level_db, in_frames(0.6)).max(axis=1) - VOCALIC_DB
    timbres = timbre(frames)
    other = np.zeros(len(speech), bool)
    for _ in range(MOST_OTHER_VOICES):
        found = _find_one_more(frames, timbres, vocalic, speech & ~other, vowels)
        if not found.any():
            break
        other |= found
        vowels = [vowel for vowel in vowels if not other[vowel[0]]]
    return other | _distant_speech(frames, speech & ~other)


def _find_one_more(
    frames: Frames, timbres: np.ndarray, vocalic: np.ndarray, speech: np.ndarray, vowels: list[Extent]
) -> np.ndarray:
    nobody = np.zeros(len(speech), bool)
    parts = split_long(find_sentences(speech, frames.level_db), frames.level_db, LONGEST_PHRASE_S)
    phrases = [first + np.flatnonzero(speech[first:stop] & vocalic[first:stop]) for first, stop in parts]
    two = voices.find_two_voices(frames, timbres, [own for own in phrases if len(own) >= FEWEST_FRAMES])
    if two is None:
        return nobody

    held = np.flatnonzero(covered(vowels, len(speech)) & vocalic)
    log_odds = voices.patient_log_odds(frames, timbres, two, held)
    if abs(log_odds) < voices.CLEAR_LOG_ODDS:
        raise UnclearPatient
    two = two if log_odds > 0 else two.swapped()
    if frames.periodicity[two.second].mean() < frames.periodicity[two.first].mean() - HOARSER:
        return nobody

    syllables = _cut_at_dips(speech, frames.level_db)
    frame_evidence = two.log_odds(timbres) * vocalic
    is_other = _follow_turns(syllables, [frame_evidence[first:stop].sum() for first, stop in syllables])
    others = [syllable for syllable, theirs in zip(syllables, is_other, strict=True) if theirs]

    # A clinician may show how to hold a vowel.
    likeness = [voices.vowel_likeness(timbres, two, np.arange(first, stop)) for first, stop in vowels]
    if max(likeness, default=0) > SHOWN_VOWEL:
        others += [vowel for vowel, own in zip(vowels, likeness, strict=True) if own < -SHOWN_VOWEL]
    return covered(others, len(speech))


def _cut_at_dips(speech: np.ndarray, level_db: np.ndarray) -> list[Extent]:
    """The speech in pieces of about a syllable, between any two of which the speaker may change."""
    peaks = find_syllables(level_db, speech)
    dips = np.array([first + level_db[first:stop].argmin() for first, stop in pairwise(peaks)], int)
    pieces: list[Extent] = []
    for first, stop in extents(speech):
        inside = dips[dips.searchsorted(first, "right") : dips.searchsorted(stop)]
        pieces += pairwise([first, *inside.tolist(), stop])
    return pieces


def _follow_turns(syllables: list[Extent], evidence: list[float]) -> list[bool]:
    """Whether each syllable is the other voice's, by a Viterbi search. `evidence` is its log odds for the patient."""
    lead = 0.0  # of the best path that ends with the patient, over the best that ends with the other voice
    leads, costs = [], []
    for at, own in enumerate(evidence):
        pause_s = (syllables[at][0] - syllables[at - 1][1]) / FRAME_RATE if at else 0
        costs.append(float(np.interp(pause_s, [0, TURN_PAUSE_S], [INTERRUPTION_COST, TURN_COST])))
        lead = min(max(lead, -costs[-1]), costs[-1]) + own
        leads.append(lead)

    is_other = [lead < 0]
    for lead, cost in zip(leads[-2::-1], costs[:0:-1], strict=True):
        is_other.append(lead < 0 if abs(lead) > cost else is_other[-1])
    return is_other[::-1]


def _distant_speech(frames: Frames, speech: np.ndarray) -> np.ndarray:
    """Voiced remarks that are far fainter than the rest, which may be too short to tell by their timbre."""
    remarks = extents(speech, bridge=in_frames(TURN_PAUSE_S))
    if not remarks:
        return speech
    peaks_db = [frames.level_db[first:stop].max() for first, stop in remarks]
    usual_db = np.median(np.repeat(peaks_db, [stop - first for first, stop in remarks]))
    faint = [
        (first, stop)
        for (first, stop), peak_db in zip(remarks, peaks_db, strict=True)
        if peak_db < usual_db - DISTANT_DB and frames.voiced[first:stop].mean() > 0.25
    ]
    distant = covered(faint, len(speech)) & speech
    return distant & (distant.sum() <= DISTANT_SHARE * speech.sum())
