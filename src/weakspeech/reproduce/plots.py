"""Each experiment's plot, drawn from its table."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

GREY, BLUE, LIGHT_BLUE, RED, GREEN = "#999999", "#0072B2", "#56B4E9", "#D55E00", "#009E73"
COLOURS = (GREY, BLUE, LIGHT_BLUE, RED, GREEN)  # distinct for colour-blind readers too
BUDGET_MARKERS = "osD"
BASELINES = ("trusted only", "equal steps", "shuffled labels")
GROUP_WIDTH = 0.84  # of the space between two ticks, which leaves a gap between groups of bars
Y_LIMITS = (0, 1.08)  # room for a label above a bar of 1


def draw_wss(table: pd.DataFrame) -> Figure:
    """Figure 2's bars for seen and for unseen speakers, and Table I's sweep of alpha."""
    figure = Figure((13, 7), layout="constrained")
    sweep = table[table.system == "weak supervision"]
    alpha = table.alpha[table.system == "shuffled labels"].iloc[0]
    systems = pd.concat([table[table.system.isin(BASELINES)], sweep[sweep.alpha == alpha]])
    metrics = {"accuracy": "Accuracy", "f1": "Macro F1"}
    for (seen, unseen, by_alpha), (metric, name) in zip(figure.subplots(2, 3), metrics.items(), strict=True):
        for axes, side in ((seen, "seen"), (unseen, "unseen")):
            _draw_bars(axes, systems, groups="trusted", series="system", heights=f"{side}_{metric}")
            axes.set(title=f"{side.capitalize()} speakers, alpha {alpha:g}", xlabel="Trusted clips", ylabel=name)
        _draw_sweep(by_alpha, sweep, metric)
        by_alpha.set(title="Weak supervision", xlabel="Alpha", ylabel=name)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=4, frameon=False)
    return figure


def draw_reliability(table: pd.DataFrame) -> Figure:
    """Each model's accuracy and mean reliability, for each set of features."""
    figure = Figure((13, 8), layout="constrained")
    names = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "mean_reliability": "Mean reliability"}
    for axes, (column, name) in zip(figure.subplots(3, 1), names.items(), strict=True):
        _draw_bars(axes, table, groups="features", series="model", heights=column)
        axes.set(ylabel=name)
    figure.axes[0].set_title("On unseen speakers")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    return figure


def _draw_sweep(axes: Axes, sweep: pd.DataFrame, metric: str) -> None:
    """A line over alpha for each budget of trusted clips."""
    # The paper's F1 is not a mean over the classes, so only its accuracy can stand beside ours.
    shows_published = metric == "accuracy" and "published_accuracy" in sweep
    for marker, (budget, rows) in zip(BUDGET_MARKERS, sweep.groupby("trusted", sort=False), strict=False):
        axes.plot(rows.alpha, rows[f"unseen_{metric}"], f"{marker}-", color=RED, label=f"{budget} unseen")
        axes.plot(rows.alpha, rows[f"seen_{metric}"], f"{marker}--", color="0.3", label=f"{budget} seen")
        if shows_published:
            axes.plot(rows.alpha, rows.published_accuracy, f"{marker}:", color=GREEN, label=f"{budget} published")
    axes.set(xscale="log", ylim=Y_LIMITS)
    axes.legend(title="Trusted clips", ncols=3, fontsize="x-small", loc="lower center", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_bars(axes: Axes, table: pd.DataFrame, *, groups: str, series: str, heights: str) -> None:
    """Grouped bars, in the table's own order. Each keyword names one of its columns."""
    wide = table.pivot(index=groups, columns=series, values=heights)
    wide = wide.reindex(index=table[groups].unique(), columns=table[series].unique())
    ticks = np.arange(len(wide))
    bar_width = GROUP_WIDTH / len(wide.columns)
    for place, (name, values) in enumerate(wide.items()):
        centres = ticks - GROUP_WIDTH / 2 + (place + 0.5) * bar_width
        bars = axes.bar(centres, values, bar_width, label=name, color=COLOURS[place])
        axes.bar_label(bars, ["" if np.isnan(value) else f"{value:.2f}" for value in values], fontsize="x-small")
    axes.set_xticks(ticks, map(str, wide.index))
    axes.set(xlim=(-0.5, len(wide) - 0.5), ylim=Y_LIMITS)
    axes.spines[["top", "right"]].set_visible(False)
