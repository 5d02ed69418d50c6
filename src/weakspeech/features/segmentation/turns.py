"""Which frames of a recording are in another voice than the patient's."""

from itertools import compress, pairwise

import numpy as np

from weakspeech.features.segmentation.frames import FRAME_RATE, VOICED_SHARE, Frames, in_frames
from weakspeech.features.segmentation.patient import patient_first, vowels_of_the_second
from weakspeech.features.segmentation.repetitions import find_syllables
from weakspeech.features.segmentation.sentences import find_sentences, split_long
from weakspeech.features.segmentation.timbre import timbre
from weakspeech.features.segmentation.tracks import Extent, count_within, covered, extents
from weakspeech.features.segmentation.voices import TwoVoices, find_two_voices

LONGEST_PHRASE_S = 2.2  # a longer sentence may be two people's
SHORTEST_PHRASE_S, FEWEST_SYLLABLES = 0.4, 2  # with less, a phrase's timbre is that of its one vowel
MOST_OTHER_VOICES = 3  # a clinician, a student and a relative
DISTANT_DB, DISTANT_SHARE = 20, 0.25  # a little speech this far under the rest comes from across the room

# The cost of a change of speaker, as log odds. A syllable gives about 8 for its own speaker, give or take 4.
TURN_COST, INTERRUPTION_COST = 6.0, 16.0
TURN_PAUSE_S = 0.3


def find_other_voices(frames: Frames, speech: np.ndarray, vowels: list[Extent]) -> np.ndarray:
    """Whether each frame is someone else's. `speech` marks the frames of speech, and `vowels` are the held ones."""
    timbres = timbre(frames)
    other = np.zeros(len(speech), bool)
    for _ in range(MOST_OTHER_VOICES):
        two = find_two_voices(frames, timbres, *_phrases(frames.level_db, speech & ~other))
        if two is not None:
            two = patient_first(frames, two, vowels)
        if two is None:
            break
        turns = _turns_of_the_second(frames.level_db, timbres, two, speech & ~other)
        shown = vowels_of_the_second(frames, two, vowels)
        other |= covered(turns + shown, len(speech))
        vowels = [vowel for vowel in vowels if vowel not in shown]
    return other | _distant_speech(frames, speech & ~other)


def _phrases(level_db: np.ndarray, speech: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """The frames of each sentence, or of each part of a long one, and how many syllables each has."""
    syllables = find_syllables(level_db, speech)
    phrases, counts = [], []
    for first, stop in split_long(find_sentences(speech, level_db), level_db, LONGEST_PHRASE_S):
        own, count = first + np.flatnonzero(speech[first:stop]), count_within(syllables, (first, stop))
        if len(own) >= in_frames(SHORTEST_PHRASE_S) and count >= FEWEST_SYLLABLES:
            phrases.append(own)
            counts.append(count)
    return phrases, np.array(counts)


def _turns_of_the_second(level_db: np.ndarray, timbres: np.ndarray, two: TwoVoices, speech: np.ndarray) -> list[Extent]:
    syllables = _cut_at_dips(speech, level_db)
    frame_evidence = two.log_odds(timbres)
    is_second = _follow_turns(syllables, [frame_evidence[first:stop].sum() for first, stop in syllables])
    return list(compress(syllables, is_second))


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
        if peak_db < usual_db - DISTANT_DB and frames.voiced[first:stop].mean() > VOICED_SHARE
    ]
    distant = covered(faint, len(speech)) & speech
    return distant & (distant.sum() <= DISTANT_SHARE * speech.sum())
