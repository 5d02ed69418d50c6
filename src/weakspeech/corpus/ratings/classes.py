"""Words that are not classes: misspellings, ways to say "not rated", and free text."""

import re
from collections import Counter
from itertools import permutations

import numpy as np

from weakspeech.corpus.tables.columns import choice, words
from weakspeech.corpus.tables.values import Where, fold, refuse
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError

MOST_CLASSES = 30  # well above any clinical classification, and below the number of prompts or remarks in a corpus
NO_RATING = re.compile(
    r"(not|no|never|cannot|can't|could not) (be |yet )?(rated?|rating|scored?|assess(ed)?|done|known|available"
    r"|applicable|tested|data|audio|recording|tell)|un(rated|scored|ratable|rateable|known|usable|sure)|missing"
    r"|skip(ped)?|tbd|tbc|to ?do|pending|redo|excluded?|nr|n\.r\."
)
NEGATIONS = ("a", "ab", "un", "in", "non", "dis", "dys")  # "atypical" is no misspelling of "typical"
MOST_COMPARED = 100  # every pair is compared
SHORTEST_TO_MISSPELL = 4
SHORTEST_FOR_TWO_ERRORS = 8


def refuse_false_classes(labels: np.ndarray, where: Where) -> None:
    """`labels` has each rating's class."""
    sizes = Counter(labels)
    if len(sizes) > MOST_CLASSES:
        raise InputError(
            f"{where(0)}: the ratings are {len(sizes):,} different texts, such as {quoted(sizes, 3)}. There can be "
            f"at most {MOST_CLASSES} classes. Choose another column with {choice('label', ['NAME'])}, or none with "
            f"{choice('label', [])}"
        )
    unrated = [name for name in sizes if NO_RATING.fullmatch(fold(name).replace("_", " "))]
    refuse(np.isin(labels, unrated), labels, where, "Words that say that there is no rating. Leave those cells blank")
    refuse_misspellings(labels, where, "Classes")


def refuse_misspellings(names: np.ndarray, where: Where, what: str) -> None:
    """Refuse the cells whose name is a letter or two from a commoner one."""
    sizes = dict(Counter(names).most_common(MOST_COMPARED))
    for rare, common in permutations(sizes, 2):
        if sizes[rare] <= sizes[common] and _is_misspelling(rare, common, is_rare=2 * sizes[rare] <= sizes[common]):
            advice = f'{what} spelt almost like "{common}". Spell them alike, or rename one if they are not the same'
            refuse(names == rare, names, where, advice)


def _is_misspelling(one: str, other: str, *, is_rare: bool) -> bool:
    from rapidfuzz.distance import OSA

    one_words, other_words = words(one), words(other)
    signs = [re.findall(r"[+<>]|-$", name) for name in (one, other)]  # "mild+" and "mild" are two grades
    if signs[0] != signs[1] or not one_words:
        return False
    if "".join(one_words) == "".join(other_words):
        return not any(map(str.isdigit, one_words))
    differing = [pair for pair in zip(one_words, other_words, strict=False) if pair[0] != pair[1]]
    if len(one_words) != len(other_words) or len(differing) != 1:
        return False
    shorter, longer = sorted(differing[0], key=len)
    is_contrast = longer.removesuffix(shorter) in NEGATIONS or (shorter[:4], longer[:5]) == ("hypo", "hyper")
    if is_contrast or len(longer) < SHORTEST_TO_MISSPELL or not longer.isalpha() or set(longer) <= set("ivx"):
        return False
    errors = OSA.distance(shorter, longer)
    return errors == 1 or (errors == 2 and is_rare and len(shorter) >= SHORTEST_FOR_TWO_ERRORS)
