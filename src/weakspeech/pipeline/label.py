"""Weak labels for a corpus, with how each rule fared and which ratings deserve a second listen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.writing import beside
from weakspeech.errors import InputError
from weakspeech.grouping import first_of
from weakspeech.pipeline.default.fit import fit_default
from weakspeech.pipeline.study import Settings, Study
from weakspeech.pipeline.unit_table import unit_table
from weakspeech.rules.builtin import FAMILIES

DOUBTED_BELOW = 0.5
DOUBTS_SHOWN = 20


@dataclass(frozen=True, eq=False)
class Labelling:
    clips: pd.DataFrame  # the input's columns but `label`; vote_<rule>, weak_label, reliability, note
    rules: pd.DataFrame  # rule, family, coverage, agreement, direction, weight
    doubted: pd.DataFrame  # ratings likelier to be slips than not, worst first; the index is the unit's first clip

    def __str__(self) -> str:
        text = self.rules.to_string(index=False, float_format="{:.2f}".format, na_rep="-")
        if self.doubted.empty:
            return text
        doubts = self.doubted.head(DOUBTS_SHOWN).to_string(index=False, float_format="{:.2f}".format)
        return f"{text}\n\nRatings that deserve a second listen ({len(self.doubted)}):\n{doubts}"


def label(corpus: Corpus, **settings: Any) -> Labelling:
    """Each rule's vote on each clip, and their combination. The settings are those of `train`."""
    study = Study(corpus, Settings(**settings))
    rules, scale = study.voters(FAMILIES), study.scale
    if not rules:
        raise InputError(f"No rule votes on any clip of {corpus.name}. Choose another --target, or add --rules.")
    votes = study.ballot.votes[[rule.name for rule in rules]]
    model = study.ballot.combine(rules, study.direction)
    weak: Any = model.predict(votes, study.tasks)
    found = votes.add_prefix("vote_").assign(weak_label=weak, reliability=model.reliability(votes, study.tasks))
    if scale.cuts and weak.dtype != object:
        found.insert(found.shape[1] - 1, "weak_class", np.array([*scale.classes, None])[scale.classify(weak)])
    found = found.round(6).set_axis(np.flatnonzero(study.usable)).reindex(range(len(corpus)))
    found["note"] = study.audition.everything.notes
    clips = beside(unit_table(corpus, "clip"), found)

    table = model.summary()[["rule", "coverage", "agreement", "direction", "weight"]]
    table.insert(1, "family", [rule.family for rule in rules])
    return Labelling(clips, table, doubted_ratings(study))


def doubted_ratings(study: Study) -> pd.DataFrame:
    """Each rating's reliability is its gamma in the default model, judged without its own speaker's ratings."""
    corpus, first = study.corpus, first_of(study.units)
    keys = {"speaker": ["speaker"], "visit": ["speaker", "visit"]}.get(corpus.rated_per, ["path", "start", "speaker"])
    table = corpus.clips.loc[first, [key for key in keys if key in corpus.given]]
    table = table.assign(rating=corpus.clips.label, expected=np.nan, reliability=np.nan)
    if study.is_rated:
        outcome = fit_default(study)
        names = np.array(study.scale.classes, dtype=object)
        expected = (
            outcome.expected if study.scale.kind == "numeric" else names[np.nan_to_num(outcome.expected).astype(int)]
        )
        table = table.assign(expected=expected, reliability=outcome.gamma)
    table = table.set_axis(np.flatnonzero(study.usable)[first])
    return table[table.reliability < DOUBTED_BELOW].sort_values("reliability")
