"""Bringing an older model file's contents up to today's format. Each step takes one format to the next."""

from typing import Any

import numpy as np

from weakspeech.corpus.dimension import UNNAMED
from weakspeech.features.corrections import FORMAT_1, Correction
from weakspeech.measures.kinds import SPEECH, VOWEL

Parts = dict[str, Any]

FORMAT_1_CLIP_SD = 4
FORMAT_1_LEAST_EXPLAINED = 0.1


def migrate(parts: Parts) -> Parts:
    steps = {1: _from_format_1}
    while parts["format_version"] in steps:
        parts = steps[parts["format_version"]](parts)
    return parts


def _from_format_1(parts: Parts) -> Parts:
    """Format 1 had one dimension, no offsets for prompts, and measures that have since been corrected."""
    card, predictor = parts["card"], parts["predictor"]
    kinds: list[str] = []  # not known, so none is refused
    if card["kind"] == "default":
        predictor = _default_predictor(predictor, has_encoder=card["encoder"] is not None)
        kinds = sorted({kind for own in predictor["inputs"]["task_kinds"] for kind in own})
    return {"format_version": 2, "card": _card(card, kinds), "predictor": predictor}


def _card(old: Parts, kinds: list[str]) -> Parts:
    counts = old["counts"]
    dimension = {name: old[name] for name in ("scale", "higher", "alpha", "family_weights", "explained")}
    dimension |= {"name": UNNAMED, "ratings": counts["ratings"], "rated_speakers": counts["rated_speakers"]}
    dimension["knows"] = old["explained"] is None or old["explained"] >= FORMAT_1_LEAST_EXPLAINED
    ranges = {kind: _corrected_ranges(own) for kind, own in old["cohort"].items()}
    return old | {
        "dimensions": [dimension],
        "trained_on": counts | {"tasks": old["tasks"], "kinds": kinds, "ranges": ranges},
    }


def _corrected_ranges(ranges: dict[str, list[float]]) -> dict[str, list[float]]:
    """A renamed measure keeps its range. One whose values have moved has none, which is truer than a shifted one."""
    corrections = {name: _correction(name) for name in ranges}
    return {own.name: ranges[name] for name, own in corrections.items() if (own.slope, own.offset) == (1, 0)}


def _default_predictor(old: Parts, *, has_encoder: bool) -> Parts:
    standardiser = old["standardiser"]
    names, slopes, offsets = zip(*map(_correction, standardiser["names"]), strict=True)
    mean, precision = standardiser["mean"].copy(), standardiser["precision"].copy()
    # (slope * today's + offset - mean) * precision is the standard score that the weights were fitted to.
    measures = slice(-len(names), None)
    mean[:, measures] = (mean[:, measures] - offsets) / slopes
    precision[:, measures] *= np.array(slopes, np.float32)

    head = old["head"]
    usual = head["usual_novelty"].tolist()
    inputs = {
        "columns": {"measures": list(names), "embedding": has_encoder},
        "tasks": standardiser["tasks"],
        "task_kinds": [_kinds(dict(zip(standardiser["names"], own, strict=True))) for own in precision[:, measures]],
        "standardiser": {"mean": mean, "precision": precision, "limit_sd": FORMAT_1_CLIP_SD, "usual_novelty": usual},
    }
    readout = {
        "weights": old["weights"],
        "intercept": old["intercept"],
        "prompt_offsets": np.empty((0, len(old["intercept"]))),
        "calibration": head | {"error": head["noise"], "multiplier": head["reach"]},
        "stretches_a_rating": old["clips_a_rating"],
        "stretch_variance": old["clip_variance"],
        "shared_error": old["shared_error"],
    }
    return {"inputs": inputs, "imputer": old["filler"], "prompts": [], "readouts": [readout]}


def _correction(name: str) -> Correction:
    return FORMAT_1.get(name, Correction(name))


def _kinds(precisions: dict[str, float]) -> list[str]:
    """A task's kinds show in which measures it counted: only vowels have a drift of pitch, and only speech a rate."""
    return [
        kind for kind, measure in ((SPEECH, "syllable_rate_hz"), (VOWEL, "f0_drift_pct")) if precisions[measure] > 0
    ]
