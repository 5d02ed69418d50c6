"""`evaluate`, and what it returns."""

import json
import textwrap
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from weakspeech.corpus.corpus import UNITS, Unit
from weakspeech.corpus.dimension import find_dimension
from weakspeech.errors import InputError
from weakspeech.evaluation.dataset import build_dataset
from weakspeech.evaluation.metadata import other_ratings
from weakspeech.evaluation.metrics import Figures
from weakspeech.evaluation.results import Results, compute_results
from weakspeech.files import StrPath
from weakspeech.pipeline.config import Config, takes_config
from weakspeech.report import cautions, methods, overview, summary, tables, wording
from weakspeech.report.as_json import as_json
from weakspeech.report.page import render, write_text
from weakspeech.suffixes import JSON, PAGE, check_suffix

WIDTH = 100  # of the text in a terminal
MOST_LISTED = 50  # of the unusable and the duplicate clips; JSON has them all


@takes_config
def evaluate(
    data: Any,
    *,
    test: Any = None,
    group: str | None = None,
    curves: bool = True,
    per: Unit | None = None,
    config: Config,
) -> "Evaluation":
    """Test the model that `train` makes of this data and these options, on speakers that it has never heard.

    test: a separate set, in place of cross-validation. group: a column, such as site, whose values are held out whole.
    curves: whether to fit the learning curve and the sweep of alpha, which take most of the time.
    per: the unit of `predictions`, whose rows then also have their rating and their fold.
    """
    if per not in (None, *UNITS):
        raise InputError(f'`per=` is "{per}". Use clip, visit or speaker.')
    return Evaluation(compute_results(build_dataset(data, test, group, config), curves=curves, per=per))


@dataclass(frozen=True, eq=False)
class Evaluation:
    results: Results

    @property
    def dimensions(self) -> tuple[str, ...]:
        return tuple(own.name for own in self.results.dimensions)

    @property
    def metrics(self) -> Figures:
        """Of the first dimension, at the level at which it was rated. Each has `value`, `lower` and `upper`."""
        return self.results.dimensions[0].metrics

    @property
    def warnings(self) -> list[cautions.Caution]:
        """Each with `code` and `message`."""
        return cautions.all_cautions(self.results)

    @property
    def predictions(self) -> pd.DataFrame:
        """As `Model.predict` gives them, rated or not, each by a model that never heard its speaker."""
        return self.results.predictions

    def dimension(self, name: str) -> "Evaluation":
        """The same evaluation, for one of its `dimensions` alone."""
        name = find_dimension(str(name), self.dimensions, "The evaluation was asked for")
        if len(self.dimensions) == 1:
            return self
        own = self.results.dimensions[self.dimensions.index(name)]
        predictions = self.predictions[self.predictions.dimension == name].reset_index(drop=True)
        return Evaluation(replace(self.results, dimensions=[own], separation={}, predictions=predictions))

    def to_dict(self) -> dict[str, Any]:
        return as_json(self.results)

    def save_json(self, path: StrPath) -> None:
        check_suffix(path, JSON)
        write_text(path, json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n", self._inputs)

    def save(self, path: StrPath) -> None:
        """Write the report: one HTML file, which holds no audio and needs no network."""
        from weakspeech.report import plots

        check_suffix(path, PAGE)
        modules = {"cautions": cautions, "methods": methods, "overview": overview, "summary": summary}
        page = render(
            "report.html",
            results=self.results,
            other_ratings=other_ratings(self.results.dataset.corpus),
            most_listed=MOST_LISTED,
            plots=plots,
            tables=tables,
            wording=wording,
            **modules,
        )
        write_text(path, page, self._inputs)

    def __str__(self) -> str:
        results, first = self.results, self.results.dimensions[0]
        about = f"By {methods.design(results)}, one rating a {first.per}"
        if len(results.dimensions) > 1:
            table = tables.dimension_table(results)
        else:
            table = tables.baseline_table(first)
            if first.scale.cuts:
                about += f", classes cut at {', '.join(f'{cut:g}' for cut in first.scale.cuts)}"
        notes = [". ".join(meaning for name, meaning in wording.MEANINGS.items() if name in table) + "."]
        if len(results.dimensions) == 1:
            notes.append(summary.pooling_note(first))
        parts = [
            "\n".join(_wrapped(f"{answer.question} {answer.sentence}") for answer in overview.answers(results)),
            "\n".join([f"{about}:", table.to_string(), *(_wrapped(note) for note in notes if note)]),
            "\n".join(_wrapped(f"Warning: {caution.message}") for caution in self.warnings),
        ]
        return "\n\n".join(part for part in parts if part)

    @property
    def _inputs(self) -> set[str]:
        return self.results.dataset.corpus.inputs | self.results.dataset.config.files


def _wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent="  ")
