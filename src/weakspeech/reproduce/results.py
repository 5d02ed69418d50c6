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
from weakspeech.errors import InputError
from weakspeech.features.cache import Cache
from weakspeech.files import StrPath, atomic, check_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VERSION = 1  # part of each finished run's key: raise it when a change to training or its features alters a result


@dataclass(frozen=True, eq=False)
class Reproduction:
    table: pd.DataFrame
    notes: tuple[str, ...]  # what was run, on how much, and how to read it
    _draw: Callable[[pd.DataFrame], "Figure"]

    def __str__(self) -> str:
        shown = self.table.assign(**{name: self.table[name].map("{:g}".format) for name in {"alpha"} & {*self.table}})
        text = shown.replace("nan", "-").to_string(index=False, float_format="{:.3f}".format, na_rep="-")
        return "\n".join([text, "", *self.notes])

    def figure(self) -> "Figure":
        return self._draw(self.table)

    def save(self, path: StrPath) -> None:
        """Write the table (.csv, .tsv, .xlsx or .jsonl), and the plot beside it under the same name as .png."""
        plot = plot_path(path)
        check_output(path)
        check_output(plot)
        write_table(self.table.round(4), path)
        with atomic(plot) as partial:
            self.figure().savefig(partial, dpi=150)


def plot_path(table: StrPath) -> Path:
    if Path(table).suffix.lower() == ".png" or not Path(table).name:
        raise InputError(f'"{table}" cannot hold the table. Name a .csv file: the plot goes beside it.')
    return Path(table).with_suffix(".png")


def resumed(inputs: Any, run: Callable[[], np.ndarray]) -> np.ndarray:
    """`run()`, or its result from the cache if it has finished before. `inputs` is all that the result depends on."""
    described = json.dumps(["reproduce", VERSION, __version__, inputs], default=lambda array: array.tolist())
    cache, key = Cache(), hashlib.sha256(described.encode()).digest()
    for _, packed in cache.get([key]):
        return np.array(json.loads(packed))
    result = run()
    cache.put({key: json.dumps(result.tolist()).encode()})
    return result
