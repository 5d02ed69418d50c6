"""What becomes of a row, given its recording's stretches and the task and prompt that the user gave."""

from itertools import groupby

from weakspeech.features.segmentation.segmenter import OTHER_VOICE, Stretch
from weakspeech.measures.kinds import REPETITION, SPEECH, VOWEL, stated_kind

SENTENCE_SYLLABLES = 30  # speech with no more than this may be one sentence, however long it takes
SCRAP_S = 1.0  # a shorter stretch, such as an "um" or a click of the tongue, does not make a clip into a visit
INSTRUCTION_SYLLABLES = 3  # "and say ah"; fewer may be the ragged end of a vowel


def is_one_clip(stretches: list[Stretch], task: str, prompt: str) -> bool:
    """Whether the recording is to be measured as a whole. `stretches` come from `under_stated_task`."""
    if seconds_of(stretches, OTHER_VOICE) >= SCRAP_S:
        return False
    main = [stretch for stretch in stretches if stretch.end - stretch.start >= SCRAP_S]
    is_speech = all(stretch.task == SPEECH for stretch in main)
    is_short = sum(stretch.syllables for stretch in stretches) <= SENTENCE_SYLLABLES
    is_one_sound = len(main) == 1 and len(stretches) <= 3  # with a scrap at either end
    return bool(task or prompt) or is_one_sound or (is_speech and is_short)


def under_stated_task(stretches: list[Stretch], task: str) -> list[Stretch]:
    """In a recording of vowels or repetitions alone, a little speech is an instruction, and so another voice."""
    kind = stated_kind(task)
    if kind not in (VOWEL, REPETITION) or seconds_of(stretches, kind) <= seconds_of(stretches, SPEECH):
        return stretches
    return [
        stretch._replace(task=OTHER_VOICE)
        if stretch.task == SPEECH and stretch.syllables >= INSTRUCTION_SYLLABLES
        else stretch
        for stretch in stretches
    ]


def join_turns(stretches: list[Stretch]) -> list[Stretch]:
    """One stretch for each of the patient's turns, so that a prompted reading stays whole where it can."""
    joined = []
    for is_other, group in groupby(stretches, lambda stretch: stretch.task == OTHER_VOICE):
        turn = list(group)
        joined += turn if is_other else [join(turn)]
    return joined


def join(stretches: list[Stretch]) -> Stretch:
    """One stretch from the first to the last, with the task that takes most of the time."""
    task = max((stretch.task for stretch in stretches), key=lambda task: seconds_of(stretches, task))
    return Stretch(stretches[0].start, stretches[-1].end, task, sum(stretch.syllables for stretch in stretches))


def seconds_of(stretches: list[Stretch], task: str) -> float:
    return sum(stretch.end - stretch.start for stretch in stretches if stretch.task == task)
