"""Where a command's results go."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from weakspeech.errors import InputError
from weakspeech.files import StrPath, check_output

if TYPE_CHECKING:
    import pandas as pd

NOT_WRITTEN = (".xls", ".xlsm", ".ods", ".parquet", ".sav", ".pdf", ".docx")  # their programs would fail to open ours


def check_outputs(outputs: Iterable[Path | None], *inputs: Iterable[StrPath]) -> None:
    """Refuse, before any slow work, outputs that cannot be written or that would replace an input or each other."""
    given = [output for output in outputs if output]
    if len({os.path.realpath(output) for output in given}) < len(given):
        raise InputError("Two outputs have the same name. Give each its own.")
    for output in given:
        if output.suffix.lower() in NOT_WRITTEN:
            raise InputError(f"Cannot write {output}. Tables are .csv, .tsv, .xlsx or .jsonl, and reports .html.")
        check_output(output, [path for some in inputs for path in some])


def keep_ratings(output: Path | None) -> None:
    """Refuse to put a blank sheet in the place of one that someone has filled in."""
    from weakspeech.corpus.tables.columns import rater_of
    from weakspeech.corpus.tables.tables import read_table

    if not output or not output.is_file():
        return
    try:
        table = read_table(output, {})
    except InputError:
        return
    if any(table[column].any() for column in table.cells if column == "label" or rater_of(column)):
        raise InputError(f"{output} holds ratings, which would be lost. Give -o another name, or delete it first.")


def write_table(table: "pd.DataFrame", output: Path | None) -> None:
    from weakspeech.corpus.tables import writing

    writing.write_table(table, output)
