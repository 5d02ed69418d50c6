"""A corpus from arrays in memory."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from weakspeech.corpus import limits
from weakspeech.corpus.audio.waveform import Waveform
from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.layouts.manifest import list_manifest
from weakspeech.corpus.read import read
from weakspeech.corpus.tables.tables import TableSource, read_table
from weakspeech.errors import InputError


def from_arrays(
    arrays: Iterable[ArrayLike],
    rate: int | Sequence[int],
    *,
    ratings: TableSource | Sequence[TableSource] | None = None,
    rated_per: Unit | None = None,
    **columns: Any,
) -> Corpus:
    """A corpus of one clip for each array of samples, which every function takes as it takes one from `read`.

    `rate` is the sample rate in Hz. Each other keyword is a manifest's column, such as `speaker`, `label`, `task` or
    `text`, and `path` names the clips. Like `rate`, it has one value for each array, or one for all of them.
    `ratings` and `rated_per` are as in `read`.
    """
    recordings = _list_recordings(arrays)
    columns.setdefault("path", [f"array {number}" for number in range(len(recordings))])
    cells = {name: _for_each(values, len(recordings), name) for name, values in columns.items()}
    table = read_table(pd.DataFrame({"path": cells.pop("path"), **cells}), {})
    names = table["path"]
    if len(set(names) - {""}) != len(recordings):
        raise InputError("path must give each array a name of its own. Leave it out to have them numbered.")

    rates = [_check_rate(value) for value in _for_each(rate, len(recordings), "rate")]
    waveforms = {
        name: Waveform.from_array(recording, own_rate, name)
        for name, recording, own_rate in zip(names, recordings, rates, strict=True)
    }
    return read(list_manifest(table, waveforms), ratings=ratings, rated_per=rated_per)


def _list_recordings(arrays: Iterable[ArrayLike]) -> list[ArrayLike]:
    if isinstance(arrays, str) or not isinstance(arrays, Iterable):
        raise InputError(f"from_arrays takes a list of arrays, not a {type(arrays).__name__}. For files, use read.")
    if getattr(arrays, "ndim", 1) > 1:
        raise InputError(
            "One array with several axes could be several clips or several channels. "
            "Give list(array) for one clip in each row, or [array] for one recording."
        )
    recordings = list(arrays)
    if not recordings or np.isscalar(recordings[0]):
        raise InputError("from_arrays takes a list with one array for each clip. For one clip, give [array].")
    return recordings


def _for_each(values: Any, clips: int, name: str) -> list[Any]:
    if not pd.api.types.is_list_like(values):
        return [values] * clips
    if isinstance(values, set | dict) or len(values := list(values)) != clips:
        raise InputError(f"{name} needs a list with one value for each of the {clips} arrays, or one value for all.")
    return values


def _check_rate(rate: Any) -> int:
    if not pd.api.types.is_number(rate) or not limits.LOWEST_RATE_HZ <= rate <= limits.HIGHEST_RATE_HZ or rate % 1:
        raise InputError(
            f"rate must be a whole number of Hz from {limits.LOWEST_RATE_HZ:,} to {limits.HIGHEST_RATE_HZ:,}, "
            f"such as 16000. It is {rate!r}."
        )
    return int(rate)
