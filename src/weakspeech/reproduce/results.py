"""An experiment's table and plot, and the finished runs that let it resume."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from weakspeech import __version__
from weakspeech.corpus.tables.writing import write_table
from weakspeech.features.cache import Cache
from weakspeech.files import StrPath, atomic, check_output
from weakspeech.suffixes import TABLE, check_suffix

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VERSION = 2  # part of each finished run's key: raise it when a change to training or its features alters a result


@dataclass(frozen=True, eq=False)
class Reproduction:
    """One paper's experiment, as run on a corpus."""

    table: pd.DataFrame
    notes: tuple[str, ...]  # what was run, on how much, and how to read it
    _draw: Callable[[pd.DataFrame], "Figure"]

    def __str__(self) -> str:
        alpha_format = {"alpha": "{:g}".format}  # 0.01 to 50, without trailing zeros
        text = self.table.to_string(index=False, formatters=alpha_format, float_format="{:.3f}".format, na_rep="-")
        return "\n".join([text, "", *self.notes])

    def figure(self) -> "Figure":
        return self._draw(self.table)

    def save(self, path: StrPath) -> None:
        """Write the table (.csv, .tsv, .xlsx or .jsonl), and the plot beside it under the same name as .png."""
        plot = plot_path(path)
        check_output(plot)
        write_table(self.table.round(4), path)
        with atomic(plot) as partial:
            self.figure().savefig(partial, dpi=150)


def plot_path(table: StrPath) -> Path:
    """Where the plot goes, once the table's own name is known to be sound."""
    check_output(table)
    check_suffix(table, TABLE)
    return Path(table).with_suffix(".png")


def cached_run(inputs: Any, run: Callable[[], np.ndarray]) -> np.ndarray:
    """`run()`, or its result from the cache if it has finished before. `inputs` is all that the result depends on."""
    description = json.dumps(["reproduce", VERSION, __version__, inputs], default=lambda array: array.tolist())
    key = hashlib.sha256(description.encode()).digest()
    cache = Cache()
    stored = dict(cache.get([key]))
    if key in stored:
        return np.array(json.loads(stored[key]))
    result = run()
    cache.put({key: json.dumps(result.tolist()).encode()})
    return result
