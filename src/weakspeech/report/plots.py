"""The report's plots."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from weakspeech.evaluation.class_metrics import confusion, share
from weakspeech.evaluation.cross_validation import CurvePoint
from weakspeech.evaluation.intervals import Estimate
from weakspeech.evaluation.metrics import bias, coverage
from weakspeech.evaluation.results import DimensionResults, Results
from weakspeech.evaluation.scored import Scored
from weakspeech.report.figures import BLUE, GREY, INK, ORANGE, data_url, numbered, tick_labels
from weakspeech.report.wording import BASELINES, SHORT_NAMES

MOST_POINTS = 1500  # of a scatter plot: more only make the file large
CROWDED = 300  # points, above which they are drawn smaller and fainter
MOST_BINS, SPEAKERS_A_BIN = 5, 5
AXIS_NAMES = {"r": "Correlation with the ratings (r)", "uar": "Mean share of each class found (UAR)"}


def of_dimension(results: Results, own: DimensionResults) -> dict[str, str]:
    """The plots that these results allow, by name. Each of several dimensions gets only the main ones."""
    has_scores = bool(np.isfinite(own.scored.score).all())
    has_chances = bool(np.isfinite(own.scored.probabilities).all())
    is_alone = len(results.dimensions) == 1
    wanted: dict[Callable[[Axes, DimensionResults], None], bool] = {
        scores: has_scores,
        confusion_matrix: is_alone or not has_scores,
        score_calibration: is_alone and has_scores,
        class_calibration: is_alone and has_chances,
        interval_coverage: is_alone and own.metrics["coverage"].known and not has_chances,
        baselines: is_alone,
        alpha: bool(own.alphas),
        change: own.change is not None,
    }
    with_names = {confusion_matrix, baselines} | ({scores} if own.scale.kind == "ordered" else set())
    images = {
        plot.__name__: data_url(partial(plot, results=own), has_names=plot in with_names)  # type: ignore[call-arg]
        for plot, is_wanted in wanted.items()
        if is_wanted
    }
    if own.curve:
        images["learning_curve"] = data_url(lambda axes: learning_curve(axes, own, results.training_ratings))
    return images


def of_all_dimensions(results: Results) -> dict[str, str]:
    return {"dimensions": data_url(lambda axes: dimensions(axes, results), has_names=True)}


def class_names(results: DimensionResults) -> dict[str, str]:
    """Each class as the plots call it, but in full."""
    return dict(zip(results.scale.classes, numbered(results.scale.classes), strict=True))


def dimensions(axes: Axes, results: Results) -> None:
    places = np.arange(len(results.dimensions))
    _intervals(axes, [own.metrics[own.headline] for own in results.dimensions], places - 0.12, BLUE, "o", "Overall")
    if results.separation:
        beyond = [
            results.separation[own.name].r if own.name in results.separation else Estimate()
            for own in results.dimensions
        ]
        _intervals(axes, beyond, places + 0.12, ORANGE, "s", "Beyond overall severity")
    axes.axvline(0, color=GREY, linewidth=0.6, linestyle=":")
    axes.set_yticks(places, tick_labels([own.name for own in results.dimensions], width=16))
    headlines = dict.fromkeys(own.headline for own in results.dimensions)
    label = AXIS_NAMES["r"] if list(headlines) == ["r"] else "r or, for classes, overall UAR"
    axes.set(xlabel=label, ylim=(len(places) - 0.5, -0.5))
    axes.set_xlim(right=1)
    axes.legend(loc="lower center", bbox_to_anchor=(0.45, 1), ncols=2, columnspacing=1)


def scores(axes: Axes, results: DimensionResults) -> None:
    scored, scale = results.scored, results.scale
    steps = np.diff(np.unique(scored.rating))
    has_few_values = 0 < len(steps) < min(15, len(scored) / 3)
    jitter = 0.22 * steps.min() if has_few_values else 0  # so that equal ratings do not hide each other
    _scatter(axes, scored.rating + np.random.default_rng(0).uniform(-jitter, jitter, len(scored)), scored.score)
    for cut in scale.cuts:
        axes.axvline(cut, color=GREY, linewidth=0.6, linestyle=":")
        axes.axhline(cut, color=GREY, linewidth=0.6, linestyle=":")
    if scale.kind == "ordered":
        axes.set_xticks(range(len(scale.classes)), tick_labels(scale.classes))
        axes.set_yticks(range(len(scale.classes)), tick_labels(scale.classes))
    axes.set(xlabel="Rating", ylabel="Score")


def confusion_matrix(axes: Axes, results: DimensionResults) -> None:
    counts, labels = confusion(results.scored), tick_labels(results.scale.classes)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    is_roomy = len(labels) <= 5
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
    for (row, column), number in np.ndenumerate(counts):
        text = f"{number:,}\n{shares[row, column]:.0%}" if is_roomy else f"{number:,}"
        colour = "white" if shares[row, column] > 0.55 else INK
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=9 if is_roomy else 7)
    middles = np.arange(len(labels)) + 0.5
    longest_line = max(len(line) for label in labels for line in label.split("\n"))
    axes.set_xticks(middles, labels, size=8, rotation=90 if len(labels) * longest_line > 50 else 0)
    axes.set_yticks(middles, labels, size=8)
    axes.set(xlabel="Predicted", ylabel="Rated", frame_on=False, ylim=(len(labels), 0))
    axes.tick_params(length=0)


def score_calibration(axes: Axes, results: DimensionResults) -> None:
    bins = _bins(results.scored, results.scored.score)
    mean_scores = np.array([own.score.mean() for own in bins])
    biases, bars = _error_bars([own.estimate(bias(own, results.scale)) for own in bins])
    axes.errorbar(mean_scores, mean_scores - biases, bars, fmt="o-", color=BLUE, linewidth=1.2)
    _diagonal(axes)
    axes.set(xlabel="Mean score", ylabel="Mean rating")


def interval_coverage(axes: Axes, results: DimensionResults) -> None:
    bins = _bins(results.scored, results.scored.score)
    inside, bars = _error_bars([own.estimate(coverage(own, results.scale)) for own in bins])
    axes.errorbar([own.score.mean() for own in bins], inside, bars, fmt="o-", color=BLUE, linewidth=1.2)
    axes.axhline(0.9, color=GREY, linewidth=0.8, zorder=0)
    axes.set(xlabel="Mean score", ylabel="Ratings inside their 90% interval", ylim=(0, 1.03))


def class_calibration(axes: Axes, results: DimensionResults) -> None:
    def stated(scored: Scored) -> np.ndarray:
        return scored.probabilities[np.arange(len(scored)), scored.predicted_class]

    bins = _bins(results.scored, stated(results.scored))
    right, bars = _error_bars([own.estimate(share(own, own.predicted_class == own.rated_class)) for own in bins])
    axes.errorbar([stated(own).mean() for own in bins], right, bars, fmt="o-", color=BLUE, linewidth=1.2)
    _diagonal(axes)
    axes.set(xlabel="Probability given to the predicted class", ylabel="Share that were right")


def baselines(axes: Axes, results: DimensionResults) -> None:
    model = results.compared[results.headline]
    others = [own.metrics[results.headline] for own in results.baselines.values()]
    _intervals(axes, [model], np.zeros(1), BLUE, "o")
    _intervals(axes, others, np.arange(len(others)) + 1, GREY, "o")
    axes.axvline(model.value, color=BLUE, linewidth=0.6, zorder=0)
    axes.axvline(results.chance, color=GREY, linewidth=0.6, linestyle=":")
    axes.set_yticks(range(len(others) + 1), ["The model", *(BASELINES[name][0] for name in results.baselines)])
    axes.set(xlabel=SHORT_NAMES[results.headline], ylim=(len(others) + 0.5, -0.5))


def learning_curve(axes: Axes, results: DimensionResults, all_ratings: int) -> None:
    metric = results.headline
    sizes = sorted({point.ratings for point in results.curve})
    across = [*sizes, all_ratings]
    figures = [results.curve[CurvePoint(size, True)].metrics[metric] for size in sizes]
    _band(axes, across, [*figures, results.compared[metric]], BLUE, "o-", "The model")
    for name in results.baselines.keys() & {"trusted_only", "from_nothing"}:
        figures = [results.curve[CurvePoint(size, False)].metrics[metric] for size in sizes]
        _band(axes, across, [*figures, results.baselines[name].metrics[metric]], ORANGE, "s--", BASELINES[name][0])
    if "as_it_is" in results.baselines:
        axes.axhline(results.baselines["as_it_is"].metrics[metric].value, color=GREY, label=BASELINES["as_it_is"][0])
    axes.set(xscale="log", xlabel="Ratings trained on", ylabel=AXIS_NAMES[metric])
    axes.minorticks_off()
    axes.set_xticks(across, [f"{size:,}" for size in across])
    axes.legend(loc="lower right")


def alpha(axes: Axes, results: DimensionResults) -> None:
    metric, tried = results.headline, {0.0: results.baselines["trusted_only"], **results.alphas}
    _band(axes, range(len(tried)), [own.metrics[metric] for own in tried.values()], ORANGE, "s--", "Alpha fixed")
    label = "The model" if results.chosen_alpha is None else f"The model (alpha {results.chosen_alpha:.2g})"
    axes.axhline(results.compared[metric].value, color=BLUE, label=label)
    axes.set_xticks(range(len(tried)), [f"{value:g}" for value in tried])
    axes.set(xlabel="Alpha: the weight of the rules' labels", ylabel=AXIS_NAMES[metric])
    axes.margins(y=0.3)
    axes.legend(loc="lower right")


def change(axes: Axes, results: DimensionResults) -> None:
    assert results.change is not None
    _scatter(axes, results.change.rated, results.change.predicted)
    smallest = results.change.smallest_detectable.value
    axes.axhspan(-smallest, smallest, color=GREY, alpha=0.13, linewidth=0, zorder=0)
    axes.set(xlabel="Rated change", ylabel="Predicted change")


def _error_bars(figures: Sequence[Estimate]) -> tuple[np.ndarray, np.ndarray]:
    values, lower, upper = np.array([(own.value, own.lower, own.upper) for own in figures]).reshape(-1, 3).T
    return values, np.abs([values - lower, upper - values])


def _intervals(
    axes: Axes, figures: Sequence[Estimate], places: np.ndarray, colour: str, marker: str, label: str = ""
) -> None:
    values, bars = _error_bars(figures)
    axes.errorbar(values, places, xerr=bars, fmt=marker, color=colour, linewidth=1.6, markersize=5, label=label)


def _band(
    axes: Axes, across: Sequence[float], figures: Sequence[Estimate], colour: str, style: str, label: str
) -> None:
    table = pd.DataFrame(figures)
    axes.fill_between(across, table.lower, table.upper, color=colour, alpha=0.13, linewidth=0)
    axes.plot(across, table.value, style, color=colour, label=label, markersize=4.5)


def _scatter(axes: Axes, across: np.ndarray, up: np.ndarray) -> None:
    rows = np.random.default_rng(0).permutation(len(up))[:MOST_POINTS]
    size, opacity = (9, 0.3) if len(rows) > CROWDED else (22, 0.65)
    axes.scatter(across[rows], up[rows], size, BLUE, alpha=opacity, linewidths=0)
    _diagonal(axes)


def _diagonal(axes: Axes) -> None:
    limits = [*axes.get_xlim(), *axes.get_ylim()]
    ends = min(limits), max(limits)
    axes.plot(ends, ends, color=GREY, linewidth=0.8, zorder=0)
    axes.set(xlim=ends, ylim=ends)


def _bins(scored: Scored, values: np.ndarray) -> list[Scored]:
    """Groups of equal size, from the lowest values to the highest."""
    count = np.clip(scored.speakers // SPEAKERS_A_BIN, 1, MOST_BINS)
    return [scored.take(rows) for rows in np.array_split(np.argsort(values, kind="stable"), count)]
