"""The metadata columns, as the audits and the subgroups read them."""

import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.vocabulary import is_usual_dimension
from weakspeech.corpus.tables.values import to_number

FEW_NUMBERS = 5  # a column with no more distinct numbers than this names groups
MOSTLY = 0.8  # the share of a column's filled cells that must be numbers, beside the odd "unknown"


def other_ratings(corpus: Corpus) -> list[str]:
    """Metadata such as "breathiness": ratings that were not modelled. That they predict the others is no confound."""
    named_so = [column for column in corpus.metadata if is_usual_dimension(column)]
    return [column for column in named_so if _as_numbers(corpus.text(column)) is not None]


def audited_columns(corpus: Corpus) -> list[str]:
    ratings = other_ratings(corpus)
    return [column for column in corpus.metadata if column not in ratings]


def numbers_in(column: pd.Series) -> pd.Series | None:
    """A column of text as numbers, NaN where it has none; or None if it names groups."""
    numbers = _as_numbers(column)
    return numbers if numbers is not None and numbers.nunique() > FEW_NUMBERS else None


def _as_numbers(column: pd.Series) -> pd.Series | None:
    numbers = column.map({text: to_number(text) for text in column.unique()}).astype(float)
    return numbers if numbers.count() >= MOSTLY * (column != "").sum() else None
