"""Slips in the list of clips: one clip on two rows, and one person under two ids."""

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.values import refuse
from weakspeech.corpus.wording import grouped, quoted


def find_slips(corpus: Corpus) -> list[str]:
    """The slips that change no result, to be listed. One that would is refused."""
    return [*_repeated_clips(corpus), *_similar_ids(corpus)]


def _repeated_clips(corpus: Corpus) -> list[str]:
    spans = corpus.clips[["start", "end", "channel"]].assign(file=corpus.files)
    repeated = spans.duplicated().to_numpy()
    if repeated.any() and corpus.rated_per == "clip":
        rated_spans = spans.assign(speaker=corpus.clips.speaker)[corpus.rated]
        counts_twice = rated_spans.duplicated().reindex(spans.index, fill_value=False).to_numpy()
        advice = (
            "Clips that were listed and rated before, and would count twice. Keep one row of each, or add a column "
            "that tells the ratings apart, called rater, dimension or repeat"
        )
        refuse(counts_twice, corpus.clips.path.to_numpy(object), corpus.where, advice)
    return grouped("Clips that were listed before", [corpus.where(int(at)) for at in np.flatnonzero(repeated)])


def _similar_ids(corpus: Corpus) -> list[str]:
    ids = corpus.clips.speaker.groupby(corpus.people()).unique()
    cases = [quoted(spellings) for spellings in ids if len(spellings) > 1]
    return grouped(
        "Speaker ids that look alike. They are held out together, and spelt alike they are one person", cases
    )
