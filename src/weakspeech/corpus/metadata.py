"""The type of each metadata column."""

from dataclasses import replace

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.values import cell_text, to_number


def with_typed_metadata(corpus: Corpus) -> Corpus:
    """The corpus, whose metadata is all text, with its columns of numbers as numbers."""
    typed = {column: _typed(corpus.clips[column]) for column in corpus.metadata}
    return replace(corpus, clips=corpus.clips.assign(**typed))


def _typed(cells: pd.Series) -> pd.Series:
    """Codes such as 007 stay text, as a number would lose their zeros. Whole numbers stay whole beside blanks."""
    codes, texts = cells.factorize()
    numbers = []
    for text in texts:
        number = to_number(text)
        without_trailing_zeros = text.rstrip("0").removesuffix(".") if "." in text else text
        if cell_text(number) not in (text, without_trailing_zeros):
            return cells
        numbers.append(number)
    column = pd.Series(np.array(numbers)[codes])
    if column.isna().all():
        return cells
    if any("." in text or "e" in text for text in texts):
        return column
    return column.astype("Int64" if column.isna().any() else "int64")
