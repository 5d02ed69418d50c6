"""The figure for a paper: each speaker's course as a thin line, and the means with their intervals."""

import math
import warnings
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from weakspeech.corpus.dimension import find_dimension
from weakspeech.errors import InputError
from weakspeech.files import StrPath, atomic, check_output
from weakspeech.report.figures import BLUE, GREY, ORANGE, SIZE_INCHES, STYLE, data_url, tick_labels
from weakspeech.report.scores.scales import ShownScale
from weakspeech.report.scores.study import ALL, FEWEST_SPEAKERS, LATEST, Study
from weakspeech.suffixes import Format, check_suffix

Quantity = Literal["score", "change"]
QUANTITIES: tuple[Quantity, ...] = ("score", "change")
FIGURE = Format("a figure", (".svg", ".png", ".pdf"))
# Each group has a marker as well as a colour, so that the figure survives grey print.
GROUP_STYLES = ((BLUE, "o"), (ORANGE, "s"), ("#1a7046", "^"), ("#7a4fa3", "D"), ("#8a5b00", "v"), ("#566170", "P"))
MOST_LINES = 100  # speakers, above which their own lines would hide the means
MOST_LABELS = 6  # of visits, that fit side by side
GROUP_OFFSET = 0.06  # of the distance between visits, so that the groups' intervals do not overlap
PRINT_DPI = 300


def page_figures(study: Study, scale: ShownScale) -> dict[Quantity, str]:
    if (study.means(scale).visit == LATEST).all():
        return {}
    return {
        quantity: data_url(partial(draw_trajectories, study=study, scale=scale, quantity=quantity), has_names=True)
        for quantity in QUANTITIES
    }


def save_figure(path: StrPath, study: Study, dimension: str | None, inputs: Iterable[StrPath]) -> None:
    """A row of two panels, the score and its change, for each dimension."""
    check_suffix(path, FIGURE)
    check_output(path, inputs)
    scales = study.shown_scales
    if dimension is not None:
        name = find_dimension(dimension, [scale.dimension.name for scale in study.scales], "The figure was asked for")
        scales = [scale for scale in scales if scale.dimension.name == name]
    if not scales:
        raise InputError(
            "There is no change to draw. It needs two scored visits of a speaker in a known order, "
            "and a model that knows the dimension."
        )
    width, height = SIZE_INCHES
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(), atomic(path) as partial_file:
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure((width * len(QUANTITIES), height * len(scales)), layout="constrained")
        for scale, panels in zip(scales, figure.subplots(len(scales), len(QUANTITIES), squeeze=False), strict=True):
            for quantity, axes in zip(QUANTITIES, panels, strict=True):
                draw_trajectories(axes, study, scale, quantity)
        figure.savefig(partial_file, format=Path(path).suffix[1:].lower() or "svg", dpi=PRINT_DPI)


def draw_trajectories(axes: Axes, study: Study, scale: ShownScale, quantity: Quantity) -> None:
    compared = study.compared[study.scales.index(scale)].dropna(subset="visit")
    means = study.means(scale)
    means = means[means.visit != LATEST]
    visits = list(means.visit[means.group == ALL])
    places = {visit: place for place, visit in enumerate(visits)}
    groups = [group for group in means.group.unique() if group != ALL]
    if not 1 < len(groups) <= len(GROUP_STYLES):
        groups = [ALL]

    handles, labels = [], []
    for number, (group, name) in enumerate(zip(groups, tick_labels(groups, width=20), strict=True)):
        colour, marker = GROUP_STYLES[number]
        speakers = compared if group == ALL else compared[compared.group == group]
        if compared.speaker.nunique() <= MOST_LINES:
            lines = [_line(own, places, quantity) for _, own in speakers.groupby("speaker")]
            axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.6, alpha=0.3))

        own_means = means[means.group == group]
        x, mean = _line(own_means, places, quantity).T
        x += GROUP_OFFSET * (number - (len(groups) - 1) / 2)
        margin = own_means[f"{quantity}_upper"].to_numpy() - mean
        is_few = own_means.speakers.to_numpy() < FEWEST_SPEAKERS
        style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 5}
        axes.plot(x[is_few], mean[is_few], linestyle="", markerfacecolor="white", **style)
        handles.append(axes.errorbar(x[~is_few], mean[~is_few], margin[~is_few], capsize=3, **style))
        labels.append(f"{'All' if group == ALL else name} (n = {speakers.speaker.nunique():,})")

    axes.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0, columnspacing=1)
    every = max(math.ceil(len(visits) / MOST_LABELS), 1)
    axes.set_xticks(range(0, len(visits), every), tick_labels(visits[::every], width=10))
    axes.set_xlim(-0.3, len(visits) - 0.7)
    _label_values(axes, scale, quantity)


def _line(rows: pd.DataFrame, places: dict[str, int], quantity: Quantity) -> np.ndarray:
    """(visits, 2): each visit's place and value. The first visit has no change, and is drawn at zero."""
    return np.column_stack([[places[visit] for visit in rows.visit], rows[quantity].fillna(0)]).astype(float)


def _label_values(axes: Axes, scale: ShownScale, quantity: Quantity) -> None:
    higher = scale.dimension.higher
    direction = f"\n(higher is {higher})" if higher else ""
    (title,) = tick_labels([scale.title], width=30)
    if quantity == "score":
        axes.set(ylim=(scale.low, scale.high), yticks=scale.ticks, ylabel=title + direction)
    else:
        axes.axhline(0, color=GREY, linewidth=0.6, linestyle=":")
        axes.set_ylabel(f"{title}: change from first visit{direction}")
