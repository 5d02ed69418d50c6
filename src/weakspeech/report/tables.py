"""The results as tables, for the page and for the terminal."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.results import DimensionResults, Results
from weakspeech.report.overview import separation_status
from weakspeech.report.page import places
from weakspeech.report.wording import BASELINES, SHORT_NAMES, gain_format

MOST_METADATA = 3  # columns beside a speaker, for the table to fit on paper


class Metric(NamedTuple):
    title: str
    in_rating_units: bool = False


METRICS = {
    "r": Metric("Correlation (Pearson's r)"),
    "rank_correlation": Metric("Rank correlation"),
    "mae": Metric("Mean absolute error", True),
    "bias": Metric("Bias (score less rating)", True),
    "uar": Metric("Mean share of each class found (UAR)"),
    "accuracy": Metric("Accuracy"),
    "auc": Metric("Area under the ROC curve (AUC)"),
    "sensitivity": Metric("Sensitivity (recall)"),
    "specificity": Metric("Specificity"),
    "precision": Metric("Precision"),
    "f1": Metric("F1"),
    "weighted_kappa": Metric("Weighted kappa"),
    "coverage": Metric("Ratings inside the 90% interval"),
    "interval_width": Metric("Width of the 90% interval", True),
    "calibration_slope": Metric("Calibration slope"),
    "overconfidence": Metric("Stated probability less accuracy"),
}


def number_format(results: DimensionResults, metric: str) -> str:
    return places(results.scored.rating.std()) if METRICS[metric].in_rating_units else "z.2f"


def speaker_table(results: Results) -> pd.DataFrame:
    """One row a tested speaker, with the metadata that all of that speaker's clips share."""
    corpus, speakers = results.dataset.corpus, results.dataset.units["speaker"]
    is_several = len(results.dimensions) > 1
    parts = []
    for dimension in results.dimensions:
        scored = dimension.held_out["speaker"]
        own = _speaker_scores(dimension).set_axis(speakers[scored.clip])
        if is_several:  # the error alone, since six dimensions' ratings and scores would not fit
            own = own["Error" if "Error" in own else "Predicted"].to_frame(dimension.name)
        parts.append(own)
    scores = pd.concat(parts, axis=1).sort_index()

    about = pd.DataFrame({name: corpus.text(name) for name in ("speaker", *corpus.metadata)}).groupby(speakers)
    steady = about.first().loc[scores.index, (about.nunique() == 1).all()]
    rated_clips = np.bincount(speakers, results.dataset.rated).astype(int)
    who = pd.DataFrame({"Speaker": steady.speaker, "Rated clips": rated_clips[scores.index]})
    return pd.concat([who, scores, steady.iloc[:, 1 : 1 if is_several else 1 + MOST_METADATA]], axis=1)


def duplicate_table(dataset: Dataset) -> pd.DataFrame:
    clips = dataset.corpus.clips
    described = (clips.path + " (" + clips.speaker + ")").to_numpy(object)
    pairs = dataset.duplicates
    return pairs.assign(first=described[pairs["first"]], second=described[pairs["second"]])


def baseline_table(results: DimensionResults) -> pd.DataFrame:
    """As text: the model, each baseline, and the model's lead over it."""
    shown = [name for name in ("r", "uar") if results.metrics[name].known]
    if "as_it_is" in results.baselines and results.metrics["mae"].known:
        shown = ["r", "mae"]
    title = "The model, adapted" if "as_it_is" in results.baselines else "The model"
    figures = {title: results.compared} | {BASELINES[name][0]: own.metrics for name, own in results.baselines.items()}
    if share := results.random_share:
        figures[f"Random share ({share.ratings})"] = share.metrics
    table = pd.DataFrame(index=list(figures))
    for name in shown:
        table[SHORT_NAMES.get(name, "mean error")] = [
            f"{own[name]:{number_format(results, name)}}" for own in figures.values()
        ]
    gains = {BASELINES[name][0]: own.difference[results.headline] for name, own in results.baselines.items()}
    leads = {title: format(gain, gain_format(gain)) for title, gain in gains.items()}
    table[f"model's lead in {SHORT_NAMES[results.headline]}"] = [leads.get(row, "") for row in table.index]
    return table


def dimension_table(results: Results) -> pd.DataFrame:
    """As text: one row a dimension."""
    rows = {}
    for own in results.dimensions:
        row = {"r": f"{own.metrics['r']}", "mean error": f"{own.metrics['mae']:{number_format(own, 'mae')}}"}
        if own.headline == "uar":
            row["UAR"] = f"{own.metrics['uar']}"
        for name in ("as_it_is", "from_nothing"):
            if name in own.baselines:
                error = own.baselines[name].metrics["mae"].value
                row[f"error {name.replace('_', ' ')}"] = format(error, number_format(own, "mae"))
        if separation := results.separation.get(own.name):
            row |= {"r beyond severity": f"{separation.r}", "": separation_status(separation)}
        rows[own.name] = row
    return pd.DataFrame.from_dict(rows, "index").fillna("-")


def _speaker_scores(results: DimensionResults) -> pd.DataFrame:
    scored = results.held_out["speaker"]
    table = pd.DataFrame(index=range(len(scored)))
    if results.scale.kind != "unordered":
        numbers = {"Rating": scored.rating, "Score": scored.score, "Lower": scored.lower, "Upper": scored.upper}
        table = table.assign(**numbers, Error=scored.score - scored.rating).dropna(axis=1, how="all")
    if results.dimension.trained_scale.classes:
        names = np.array(results.scale.classes, dtype=object)
        table = table.assign(Rated=names[scored.rated_class], Predicted=names[scored.predicted_class])
    return table
