"""Every figure, as JSON. docs/evaluation.md describes the keys."""

import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.evaluation.class_metrics import confusion
from weakspeech.evaluation.comparison import Comparison
from weakspeech.evaluation.results import DimensionResults, Results
from weakspeech.report import cautions, methods, overview, summary
from weakspeech.report.tables import duplicate_table

DIGITS = 6


def as_json(results: Results) -> dict[str, Any]:
    """The top level has the first dimension's figures, so that a program may read any evaluation in one way."""
    corpus = results.dataset.corpus
    by_dimension = {own.name: _of_dimension(results, own) for own in results.dimensions}
    tree = {
        **by_dimension[results.dimensions[0].name],
        "summary": [answer.sentence for answer in overview.answers(results)],
        "warnings": cautions.all_cautions(results),
        "split": methods.design(results),
        "duplicates": duplicate_table(results.dataset),
        "assumptions": corpus.assumptions,
        "problems": corpus.problems,
    }
    if len(by_dimension) > 1:
        tree |= {"dimensions": by_dimension, "separation": results.separation}
    return _plain(tree)


def _of_dimension(results: Results, own: DimensionResults) -> dict[str, Any]:
    change, raters = own.change, own.raters
    curve_kind = "adapted" if results.dataset.config.from_model else "weak_labels"
    return {
        "dimension": own.name,
        "summary": [answer.sentence for answer in summary.answers(own, results.dataset)],
        "level": own.per,
        "speakers": own.scored.speakers,
        "ratings": len(own.scored),
        "metrics": own.metrics,
        "levels": own.levels,
        "scale": own.scale,
        "positive_class": None if own.positive is None else own.scale.classes[own.positive],
        "classes": own.classes,
        "confusion": confusion(own.scored).tolist(),
        "compared": own.compared,
        "baselines": {name: _flat(baseline) for name, baseline in own.baselines.items()},
        "rated_audio_only": own.rated_audio_only and _flat(own.rated_audio_only),
        "as_it_is": own.as_it_is,
        "learning_curve": [
            {"ratings": point.ratings, "weak_labels": True, curve_kind: point.is_the_model, **_flat(other)}
            for point, other in own.curve.items()
        ],
        "alpha": [{"alpha": alpha, **_flat(other)} for alpha, other in own.alphas.items()],
        "audits": own.audits,
        "beyond_confounds": own.beyond_confounds,
        "subgroups": own.subgroups,
        "omitted_groups": own.omitted_groups,
        "change": change and {name: getattr(change, name) for name in ("speakers", "r", "smallest_detectable")},
        "raters": raters and {name: value for name, value in vars(raters).items() if name != "raters"},
        "random_share": own.random_share,
        "unusable": own.unusable,
        "warnings": cautions.of_dimension(own),
        "settings": methods.settings(results, own),
    }


def _flat(comparison: Comparison) -> dict[str, Any]:
    return {**comparison.metrics, "difference": comparison.difference}


def _plain(value: Any) -> Any:
    """Only what JSON has, with null for NaN."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return {key: _plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(own) for own in value]
    if isinstance(value, float):
        return round(value, DIGITS) if math.isfinite(value) else None
    return value
