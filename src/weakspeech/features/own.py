"""The user's own features."""

from typing import Any

import numpy as np
import pandas as pd

from weakspeech.corpus.wording import count, quoted
from weakspeech.errors import InputError


def own_features(table: Any, clips: int) -> pd.DataFrame:
    """The table as float32 with named columns, once it is known to fit the corpus. NaN is a missing value."""
    try:
        frame = pd.DataFrame(table).reset_index(drop=True).rename(columns=str)
    except (TypeError, ValueError) as error:
        raise InputError("Give your own features as a DataFrame or a 2-D array, with one row a clip.") from error
    if len(frame) != clips or not frame.shape[1]:
        raise InputError(
            f"Your features have {count(len(frame), 'row')} and {count(frame.shape[1], 'column')}, and the corpus has "
            f"{count(clips, 'clip')}. Give one row a clip, in the corpus's order, with NaN where you have no value."
        )
    if not frame.columns.is_unique:
        raise InputError(f"Several of your features are called {quoted(frame.columns[frame.columns.duplicated()])}.")
    if texts := [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]:
        raise InputError(f"Your features {quoted(texts)} are not numbers. Leave those columns out.")
    return frame.astype(np.float32).replace([np.inf, -np.inf], np.nan)
