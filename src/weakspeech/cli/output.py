"""Where a command's results go."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from weakspeech.errors import InputError
from weakspeech.files import StrPath, check_output

if TYPE_CHECKING:
    import pandas as pd


def check_outputs(outputs: Iterable[Path | None], *inputs: Iterable[StrPath]) -> None:
    """Refuse, before any slow work, outputs that cannot be written or would replace an input, ratings or each other."""
    from weakspeech.corpus.saving import protect_rating_sheet

    given = [output for output in outputs if output]
    if len({os.path.realpath(output) for output in given}) < len(given):
        raise InputError("Two outputs have the same name. Give each its own.")
    for output in given:
        check_output(output, [path for some in inputs for path in some])
        protect_rating_sheet(output)


def keep_ratings(output: Path | None) -> None:
    """Refuse to put a blank sheet in the place of one that someone may have filled in."""
    from weakspeech.corpus.saving import protect_ratings

    if output:
        protect_ratings(output)


def write_table(table: "pd.DataFrame", output: Path | None) -> None:
    from weakspeech.corpus.tables import writing

    writing.write_table(table, output)
