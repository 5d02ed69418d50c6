"""Which stretches a model can judge, and what a prediction's note says of the others."""

import numpy as np
import pandas as pd

from weakspeech.features.features import Features
from weakspeech.features.recording import MACHINE_SWING_DB
from weakspeech.pipeline.card import Card


def screen(features: Features, card: Card) -> tuple[Features, np.ndarray]:
    """The features without what the model cannot judge, and for each stretch that is left, any reason to doubt it."""
    is_machine = features.measures.table.swing_db.to_numpy() < MACHINE_SWING_DB
    return features, np.where(is_machine, "holds a steady noise or tone, not a voice", "")


def unit_notes(features: Features, doubts: np.ndarray, units: np.ndarray) -> np.ndarray:
    """For each unit: which clips were unusable, what was left out and what is in doubt. `units` has one row a clip."""
    sizes = np.bincount(units)
    unusable, left_out, doubted = np.full((3, len(sizes)), "", object)
    for unit, reasons in _by_unit(features.notes, units).items():
        why = "; ".join(dict.fromkeys(reasons))
        unusable[unit] = why if sizes[unit] == 1 else f"{len(reasons)} of {sizes[unit]} clips unusable: {why}"
    seconds = np.bincount(units, features.left_out_s * features.usable)
    for unit in np.flatnonzero(seconds):
        left_out[unit] = f"left out {seconds[unit]:.1f} s of another voice"
    for unit, reasons in _by_unit(doubts, units[features.clip]).items():
        doubted[unit] = "; ".join(dict.fromkeys(reasons))
    return np.array(["; ".join(filter(None, parts)) for parts in zip(unusable, left_out, doubted, strict=True)], object)


def _by_unit(reasons: np.ndarray, units: np.ndarray) -> dict[int, list[str]]:
    given = reasons != ""
    return pd.Series(reasons[given]).groupby(units[given]).agg(list).to_dict() if given.any() else {}
