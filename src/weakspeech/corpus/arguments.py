"""The arguments of `read` in the forms that Python users give them, each as one type or else a clear error."""

import os
from collections.abc import Iterable, Mapping, Set
from typing import Any

import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.layouts.listing import Listing
from weakspeech.corpus.tables.tables import TableSource
from weakspeech.corpus.tables.values import BLANKS, fold
from weakspeech.errors import InputError


def as_sources(data: tuple[Any, ...]) -> list[TableSource | Listing]:
    """Each path or table, out of any lists that hold them."""
    sources = []
    for given in data:
        is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping | pd.DataFrame)
        if isinstance(given, Set):
            given = sorted(given, key=str)
        sources += list(given) if is_several and getattr(given, "ndim", 1) == 1 else [given]
    if not sources:
        raise InputError("Nothing to read. Give a manifest, a folder of recordings or audio files.")
    for source in sources:
        if isinstance(source, Corpus):
            raise InputError("A corpus is read already. Give `read` all the paths or DataFrames in one call.")
        if not isinstance(source, str | os.PathLike | pd.DataFrame | Listing):
            raise InputError(
                f"Cannot read {_kind_of(source)} as recordings. Give a corpus, a path, a list of paths or a DataFrame "
                "with a path column. For samples in memory, use from_arrays."
            )
    return sources


def as_sheets(ratings: Any) -> list[TableSource]:
    """A Series or a dict is a sheet with the ids of speakers or files as its keys."""
    if ratings is None:
        return []
    is_one = isinstance(ratings, str | os.PathLike | pd.DataFrame | pd.Series | Mapping)
    sheets = [ratings] if is_one or not isinstance(ratings, Iterable) else list(ratings)
    return [_as_sheet(sheet) for sheet in sheets]


def _as_sheet(sheet: Any) -> TableSource:
    if isinstance(sheet, Mapping):
        has_columns = any(pd.api.types.is_list_like(value) for value in sheet.values())
        try:
            sheet = pd.DataFrame(sheet) if has_columns else pd.Series(sheet)
        except ValueError as error:
            raise InputError(f"`ratings=` is a dict that makes no table: {error}.") from error
    if isinstance(sheet, pd.Series) and (any(sheet.index.names) or sheet.index.inferred_type == "string"):
        named = sheet if any(sheet.index.names) else sheet.rename_axis("id")
        return named.to_frame("label" if sheet.name is None else sheet.name)
    if not isinstance(sheet, str | os.PathLike | pd.DataFrame):
        raise InputError(
            f"`ratings=` has {_kind_of(sheet)}, which does not say what was rated. Give a sheet, a DataFrame, or a "
            "Series indexed by speaker or by path. For one label a clip, in order, use corpus.with_labels."
        )
    return sheet


def as_columns(columns: Any) -> dict[str, str]:
    """Each role's header. A list of headers is the same as their names with commas between, and None as ""."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        example = '`columns={"label": "Severity"}`'
        raise InputError(f"`columns=` needs a header for each role, as in {example}. It has {columns!r:.60}.")
    return {
        role: ",".join(map(str, header)) if pd.api.types.is_list_like(header) else "" if header is None else str(header)
        for role, header in columns.items()
    }


def as_dimensions(dimensions: Any) -> tuple[str, ...]:
    if dimensions is None:
        return ()
    names = dimensions.split(",") if isinstance(dimensions, str) else dimensions
    if isinstance(names, Set) or not isinstance(names, Iterable):
        raise InputError(f"`dimensions=` needs a list of names. It has {dimensions!r:.60}.")
    names = tuple(" ".join(str(name).split()) for name in names)
    if len({fold(name) for name in names} - BLANKS) < len(names):
        raise InputError(f"`dimensions=` needs different names, none of them blank. It has {', '.join(names)}.")
    return names


def _kind_of(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"
