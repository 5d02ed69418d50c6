"""Which row of a table is its header."""

from collections.abc import Mapping, Sequence

from weakspeech.corpus import limits
from weakspeech.corpus.tables.columns import header_likeness

HEADER_WITHIN_ROWS = 50
SURE_LIKENESS = 2  # a title may hold one known column name by chance
INVISIBLE = " \t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"


def find_header(rows: Sequence[Sequence[str]], chosen: Mapping[str, str]) -> int:
    """The first row with the most known column names, below any title. Where that is not sure, the fullest of them."""
    ranks = []
    for row in rows[:HEADER_WITHIN_ROWS]:
        cells = [cell.strip(INVISIBLE) for cell in row[: limits.TABLE_COLUMNS]]
        likeness = header_likeness(cells, chosen)
        fullness = len(set(cells) - {""})
        ranks.append((likeness, fullness if likeness < SURE_LIKENESS else 0))
    return ranks.index(max(ranks)) if ranks else 0
