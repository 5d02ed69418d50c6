"""What the user is told about the recordings that were split."""

import logging
from collections.abc import Mapping, Sequence

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.wording import abridged, grouped

CASES_SHOWN = 5


def warn_of(headline: str, cases: Sequence[str]) -> None:
    for problem in grouped(headline, cases):
        logging.getLogger("weakspeech").warning("%s", abridged(problem, CASES_SHOWN))


def warn_of_other_voices(corpus: Corpus, left_out_s: Mapping[int, float]) -> None:
    """Say how many seconds were left out of each row, the most first."""
    rows = sorted((row for row in left_out_s if left_out_s[row]), key=lambda row: -left_out_s[row])
    cases = [f"{corpus.clips.path.iloc[row]}: {left_out_s[row]:.1f} s" for row in rows]
    warn_of(f"Left out {sum(left_out_s.values()):,.1f} s of other voices, from these recordings", cases)
