"""Speaker ids: which stand for nobody, and which may stand for one person."""

import re
import unicodedata

import numpy as np

from weakspeech.corpus.tables.values import BLANKS, fold

NOBODY = BLANKS | {"none", "nil", "unknown", "unk", "missing", "not known", "anonymous", "<na>", "?", "??", "???"}


def known_speakers(ids: np.ndarray) -> np.ndarray:
    """The ids, with "" for each that only says that the speaker is not known."""
    unknown = {name for name in set(ids) if fold(name) in NOBODY}
    return np.array(["" if name in unknown else name for name in ids], dtype=object)


def person_key(speaker: str) -> str:
    """What look-alike ids share: P001, p1 and P_1 have one key, and so do 3 and 3.0. 1-12 and 11-2 do not."""
    decomposed = unicodedata.normalize("NFKD", fold(speaker))
    unaccented = re.sub("[\u0300-\u036f]", "", decomposed).removesuffix(".0")
    numbers_apart = re.sub(r"0*(\d+)", r"<\1>", unaccented)
    return re.sub(r"[\s_.,:;'#/\\()\-\u2010-\u2015]", "", numbers_apart) or speaker
