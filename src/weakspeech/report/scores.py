"""Why this score? Each speaker's score by visit, beside the measures that a clinician knows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.features.acoustics import DESCRIPTIONS
from weakspeech.features.workers import LOCAL, Compute
from weakspeech.files import StrPath
from weakspeech.pipeline.model import Model
from weakspeech.report.page import places, render, write_text
from weakspeech.rules.builtin import default_rules

_VOICE = ("cpps_db", "hnr_db", "jitter_pct", "shimmer_pct")
MAIN_MEASURES = {
    "vowel": (*_VOICE, "f0_tremor_pct", "f0_hz"),
    "speech": (*_VOICE, "syllable_rate_hz", "pause_share", "f0_sd_st", "prompt_probability", "heard_probability"),
}
TITLES: dict[str, tuple[str, str]] = {
    **DESCRIPTIONS,
    "prompt_probability": ("Recogniser's belief in the prompt", "0 to 1"),
    "heard_probability": ("Recogniser's confidence", "0 to 1"),
}
MATERIALS = {"vowel": "Held vowels", "speech": "Connected speech"}


@dataclass(frozen=True, eq=False)
class Explanation:
    model: Model
    visits: pd.DataFrame  # as `Model.predict` gives them
    measures: pd.DataFrame  # each visit's means, indexed by material and by the row of `visits`
    inputs: set[str]

    def save(self, path: StrPath) -> None:
        """Write one HTML file, which holds no audio and needs no network."""
        numbers = self.visits.reindex(columns=["score", "lower", "upper"]).astype(float).stack().dropna()
        shown = [*numbers, *self.model.card.scale.cuts] or [0]
        ends = _with_margin(shown)
        speakers = list(self.visits.groupby("speaker", sort=False))
        page = render(
            "scores.html",
            card=self.model.card,
            speakers=[(name, own.to_dict("records"), dict(self._materials(own.index))) for name, own in speakers],
            has_scores=bool(len(numbers)) and self.model.card.scale.kind != "unordered",
            reach=(min(shown), max(shown)),
            ends=ends,
            units=places((ends[1] - ends[0]) / 4),
        )
        write_text(path, page, self.inputs)

    def _materials(self, visits: pd.Index) -> Iterator[tuple[str, list[dict[str, Any]]]]:
        """The main measures of one speaker's visits, for each kind of material that they recorded."""
        higher = {rule.name: rule.higher for rule in default_rules()}
        for material, names in MAIN_MEASURES.items():
            means, rows = self.measures.reindex([(material, visit) for visit in visits]), []
            for name in names:
                if means[name].notna().any():
                    values, usual = means[name].tolist(), self.model.card.cohort.get(material, {}).get(name)
                    rows.append(_measure_row(name, values, usual, higher.get(name)))
            if rows:
                yield MATERIALS[material], rows


def explain(model: Model, corpus: Corpus, *, compute: Compute = LOCAL) -> Explanation:
    """Each speaker's score by visit, and their main measures against the training cohort's range.

    A recording with no speaker is shown by itself, under its path.
    """
    clips = corpus.clips
    alone = clips.path + clips.start.map(lambda start: "" if np.isnan(start) else f" at {start:g} s").astype(str)
    named = clips[[column for column in clips if column not in corpus.metadata]]
    named = named.assign(speaker=clips.speaker.where(clips.speaker != "", alone))
    corpus = replace(corpus, clips=named, given=("speaker", "visit"))
    features = model.extract_features(corpus, compute=compute)
    visits = model.score(features, compute=compute).table("visit")
    means = features.measures.table.groupby([features.kinds, features.units("visit")]).mean()
    return Explanation(model, visits, means, corpus.inputs)


def _measure_row(name: str, values: list[float], usual: tuple[float, ...] | None, higher: str | None) -> dict[str, Any]:
    row = {"title": TITLES[name][0], "unit": TITLES[name][1], "visits": values, "usual": usual, "remark": ""}
    if not usual:
        return row | {"spec": ".3g", "worse": False}
    low, _, high = usual
    latest = next(value for value in reversed(values) if not np.isnan(value))
    side = "above" if latest > high else "below" if latest < low else ""
    worse = (side, higher) in (("above", "worse"), ("below", "better"))
    ends = _with_margin([*values, 1.5 * low - high / 2, 1.5 * high - low / 2])
    return row | {"remark": side, "worse": worse, "ends": ends, "spec": places(3 * (high - low))}


def _with_margin(values: list[float]) -> tuple[float, float]:
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.04 * (high - low) or 1
    return float(low - margin), float(high + margin)
