"""The findings as tables, for the page and for JSON."""

import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.evaluation.findings import Findings, Rival
from weakspeech.evaluation.metrics import confusion
from weakspeech.report.methods import design, settings
from weakspeech.report.verdicts import answers, cautions

# Each metric's title, and whether it is in the units of the ratings.
METRICS = {
    "r": ("Pearson's r", False),
    "rank_correlation": ("Rank correlation", False),
    "mae": ("Mean absolute error", True),
    "bias": ("Bias (score less rating)", True),
    "uar": ("Unweighted average recall (UAR)", False),
    "accuracy": ("Accuracy", False),
    "auc": ("Area under the ROC curve (AUC)", False),
    "sensitivity": ("Sensitivity (recall)", False),
    "specificity": ("Specificity", False),
    "precision": ("Precision", False),
    "f1": ("F1", False),
    "weighted_kappa": ("Weighted kappa", False),
    "coverage": ("Ratings inside the 90% interval", False),
    "interval_width": ("Width of the 90% interval", True),
    "calibration_slope": ("Calibration slope", False),
    "overconfidence": ("Stated probability less accuracy", False),
}


def speaker_table(findings: Findings) -> pd.DataFrame:
    """One row a tested speaker, with the metadata that all of that speaker's clips share."""
    cohort, scored = findings.cohort, findings.trial.levels["speaker"]
    names, speakers = np.array(cohort.scale.classes, dtype=object), cohort.units("speaker")
    table = pd.DataFrame(
        {
            "Speaker": cohort.clips.speaker.to_numpy(object)[scored.clip],
            "Rated clips": np.bincount(speakers, cohort.tested)[speakers[scored.clip]].astype(int),
        }
    )
    if cohort.scale.kind != "unordered":
        numbers = {"Rating": scored.rating, "Score": scored.score, "Lower": scored.lower, "Upper": scored.upper}
        table = table.assign(**numbers, Error=scored.score - scored.rating).dropna(axis=1, how="all")
    if cohort.study.scale.classes:
        table = table.assign(Rated=names[scored.rated_class], Predicted=names[scored.predicted_class])
    about = pd.DataFrame({name: cohort.whole.text(name) for name in cohort.whole.metadata}, cohort.clips.index)
    steady = about.loc[scored.clip, (about.groupby(speakers).nunique() == 1).all()].reset_index(drop=True)
    return pd.concat([table, steady.iloc[:, :3]], axis=1)


def duplicate_table(findings: Findings) -> pd.DataFrame:
    pairs, corpus = findings.cohort.duplicates, findings.cohort.study.corpus
    described = {
        side: [f"{corpus.clips.path.iloc[clip]} ({corpus.clips.speaker.iloc[clip]})" for clip in pairs[side]]
        for side in ("first", "second")
    }
    return pairs.assign(**described)


def as_json(findings: Findings) -> dict[str, Any]:
    """docs/evaluation.md describes the keys."""
    scale, change, raters = findings.cohort.scale, findings.change, findings.raters

    def flat(rival: Rival) -> dict[str, Any]:
        return {**rival.metrics, "difference": rival.difference}

    tree = {
        "summary": [answer.sentence for answer in answers(findings)],
        "split": design(findings),
        "level": findings.per,
        "speakers": findings.scored.speakers,
        "ratings": len(findings.scored),
        "metrics": findings.metrics,
        "levels": findings.levels,
        "scale": scale,
        "positive_class": None if findings.positive is None else scale.classes[findings.positive],
        "classes": findings.classes,
        "confusion": confusion(findings.scored).tolist(),
        "baselines": {name: flat(rival) for name, rival in findings.baselines.items()},
        "learning_curve": [
            {"ratings": size, "weak_labels": weak, **flat(rival)} for (size, weak), rival in findings.curve.items()
        ],
        "alpha": [{"alpha": alpha, **flat(rival)} for alpha, rival in findings.alphas.items()],
        "audits": findings.audits,
        "beyond_confounds": findings.beyond_confounds,
        "subgroups": findings.subgroups,
        "change": change and {name: getattr(change, name) for name in ("speakers", "r", "smallest_detectable")},
        "raters": raters and {name: own for name, own in vars(raters).items() if name != "raters"},
        "random_share": findings.random_share,
        "unusable": findings.unusable,
        "duplicates": duplicate_table(findings),
        "warnings": cautions(findings),
        "settings": settings(findings),
    }
    return _plain(tree)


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
    return (round(value, 6) if math.isfinite(value) else None) if isinstance(value, float) else value
