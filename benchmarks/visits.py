"""How well whole recordings are split, and other voices left out. No encoder is needed.

    python benchmarks/visits.py DATA

DATA/pvqd/clips.csv has the corpus's own marks. Each speaker's second voice is another speaker of the same site who is
rated under 15, at 0.8 of the patient's level.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import parselmouth
import soundfile
from parselmouth.praat import call

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.copies import alter
from weakspeech.features.segmentation.frames import FRAME, FRAME_RATE, analyse_blocks
from weakspeech.features.segmentation.segmenter import OTHER_VOICE, segment_frames
from weakspeech.features.segmentation.tracks import covered
from weakspeech.measures.acoustics import measure_acoustics
from weakspeech.measures.speech import isolate_speech

PAUSE = np.zeros(RATE // 2, np.float32)
HEALTHY, DISORDERED = 15, 30


class Speaker:
    def __init__(self, folder, marks):
        self.marks = marks.sort_values("start")
        self.samples = soundfile.read(folder / marks.path.iloc[0], dtype="float32")[0]
        self.severity, self.site, self.sex = marks[["label", "site", "sex"]].iloc[0]

    def clips(self, task=None):
        marks = self.marks[self.marks.task == task] if task else self.marks
        return [self.samples[round(mark.start * RATE) : round(mark.end * RATE)] for mark in marks.itertuples()]


# Each scene is a list of parts: samples, and whether they are the other voice's.
def own(*clips):
    return [(samples, False) for clip in clips for samples in (clip, PAUSE)]


def theirs(*clips):
    return [(samples, True) for clip in clips for samples in (PAUSE, clip, PAUSE)]


def alone(patient, said):
    return [(patient.samples, False)]


def three_sentences(patient, said):
    middle = len(patient.marks) // 2
    cut = round((patient.marks.end.iloc[middle - 1] + patient.marks.start.iloc[middle]) / 2 * RATE)
    halves = (patient.samples[:cut], False), (patient.samples[cut:], False)
    return [*theirs(said[0]), halves[0], *theirs(said[1]), halves[1], *theirs(said[2])]


def one_sentence(patient, said):
    return [*theirs(said[0]), (patient.samples, False)]


def answered_at_once(patient, said):
    """Only the marks' own margins lie between an instruction and its answer."""
    clips = patient.clips()
    return [part for turn in range(3) for part in [(said[turn], True), *own(*clips[turn::3])]]


def clinician_talks_more(patient, said):
    return [*theirs(*said), *own(*patient.clips("vowel"), *patient.clips("sentence")[:3])]


def own_voice_raised(patient, said):
    """Two sentences are an octave higher for a man and eight semitones for a woman, by Praat's overlap-add."""
    sentences = patient.clips("sentence")
    for at in (0, len(sentences) - 2):
        manipulation = call(parselmouth.Sound(sentences[at].astype(float), RATE), "To Manipulation", 0.01, 70, 400)
        pitch = call(manipulation, "Extract pitch tier")
        call(pitch, "Multiply frequencies", 0, 100, 2 if patient.sex == "M" else 1.6)
        call([pitch, manipulation], "Replace pitch tier")
        sentences[at] = call(manipulation, "Get resynthesis (overlap-add)").values[0].astype(np.float32)
    return own(*patient.clips("vowel"), *sentences)


SCENES = {
    "the patient alone": (alone, ()),
    "own voice raised": (own_voice_raised, ()),
    "three sentences": (three_sentences, ()),
    "three, in one room": (three_sentences, ("coloured", "reverberant", "noisy")),
    "three, answered at once": (answered_at_once, ()),
    "one sentence": (one_sentence, ()),
    "clinician talks more": (clinician_talks_more, ()),
}


def marks_found(speakers):
    """A mark is found if stretches of its task cover 70% of it, and none of another task covers its middle."""
    rows = []
    for speaker in speakers:
        found = pd.DataFrame(segment_frames(analyse_blocks([speaker.samples])).stretches)
        for mark in speaker.marks.itertuples():
            is_right = found.task == ("vowel" if mark.task == "vowel" else "speech")
            shared = (found.end.clip(upper=mark.end) - found.start.clip(lower=mark.start)).clip(lower=0)
            joint = found.end.clip(lower=mark.end) - found.start.clip(upper=mark.start)
            middle = (mark.start + mark.end) / 2
            is_mistaken = (~is_right & (found.start < middle) & (middle < found.end)).any()
            is_found = shared[is_right].sum() >= 0.7 * (mark.end - mark.start) and not is_mistaken
            rows.append((mark.task, is_found, (shared / joint)[is_right].max() >= 0.7))
    return pd.DataFrame(rows, columns=["task", "found", "as one stretch"]).groupby("task").mean()


def play(scene, room, patient, other, seed):
    """The share of each voice's loud frames that end up on the wrong side, and whether there is no answer."""
    said = [clip * 0.8 * patient.samples.std() / other.samples.std() for clip in other.clips("sentence")]
    parts = scene(patient, said)
    samples = np.concatenate([samples for samples, _ in parts])
    for how in room:
        samples = alter(samples, how, seed)
    frames = analyse_blocks([samples])
    found, count = segment_frames(frames), len(frames.level_db)
    if found.is_unclear:
        return {"unclear": 1}

    is_other = np.concatenate([np.full(len(samples), flag) for samples, flag in parts])[FRAME // 2 :: FRAME][:count]
    is_loud = frames.level_db > np.quantile(frames.level_db, 0.95) - 20
    cut = [stretch for stretch in found.stretches if stretch.task == OTHER_VOICE]
    is_cut = covered([(round(each.start * FRAME_RATE), round(each.end * FRAME_RATE)) for each in cut], count)
    caught = is_cut[is_loud & is_other].mean() if is_other.any() else np.nan
    lost = is_cut[is_loud & ~is_other].mean()
    in_disorder = caught if patient.severity >= DISORDERED else np.nan
    return {"caught": caught, "caught, rated 30+": in_disorder, "lost": lost, "lost 5%+": lost >= 0.05, "unclear": 0}


def cpu_ms_a_second(work, clips):
    work(clips[0])
    start = time.process_time()
    for clip in clips:
        work(clip)
    return 1000 * (time.process_time() - start) / (sum(map(len, clips)) / RATE)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="for the pairs and the rooms")
    arguments = parser.parse_args()
    folder, random = arguments.data / "pvqd", np.random.default_rng(arguments.seed)
    speakers = [Speaker(folder, marks) for _, marks in pd.read_csv(folder / "clips.csv").groupby("speaker")]
    print(marks_found(speakers).round(3))

    pairs = []
    for patient in speakers:
        healthy = [other for other in speakers if other.severity < HEALTHY and other is not patient]
        near = [other for other in healthy if other.site == patient.site] or healthy
        pairs.append((patient, near[random.integers(len(near))], random.integers(2**31)))
    table = {name: pd.DataFrame([play(*scene, *pair) for pair in pairs]).mean() for name, scene in SCENES.items()}
    print(pd.DataFrame(table).T.astype(float).round(3).to_string())

    some = speakers[::8]
    splitting = cpu_ms_a_second(lambda own: segment_frames(analyse_blocks([own])), [one.samples for one in some])
    clips = [clip for one in some for clip in one.clips()]
    measuring = cpu_ms_a_second(lambda clip: measure_acoustics(isolate_speech(clip)), clips)
    print(f"CPU a second of audio: {splitting:.2f} ms to split, {measuring:.2f} ms for the acoustic measures")


if __name__ == "__main__":
    main()
