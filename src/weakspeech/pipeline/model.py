"""A trained model: predicting with it, saving it and loading it."""

from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.tables.writing import beside
from weakspeech.errors import InputError
from weakspeech.features.encoders.source import EncoderSource, find_encoder
from weakspeech.features.extract import Measures, measure_corpus
from weakspeech.features.record import VERSIONS, Method
from weakspeech.features.recording import MACHINE_SWING_DB
from weakspeech.features.workers import LOCAL, Compute
from weakspeech.files import StrPath, check_output
from weakspeech.grouping import pool, renumber
from weakspeech.pipeline.archive import build, read_archive, write_archive
from weakspeech.pipeline.card import Card
from weakspeech.pipeline.estimates import Predictor
from weakspeech.pipeline.unit_table import require_speakers, unit_table
from weakspeech.rules.rule import Evidence, Rule

# The only classes that a model file can ask for. Each loads on first use.
PREDICTORS = {
    "default": ("default.predictor", "DefaultPredictor"),
    "cnn": ("cnn.predictor", "CnnPredictor"),
    "reliability": ("reliability.predictor", "ReliabilityPredictor"),
}
DIGITS = 6


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    predictor: Predictor
    encoder_folder: str | None = None  # where the encoder is on this machine, if not in the hub's cache. Never saved.

    def __str__(self) -> str:
        return str(self.card)

    def save(self, path: StrPath) -> None:
        check_output(path)
        if self.card.counts["speakers"] < 2:
            raise InputError(
                "This model heard only one speaker, so its file would hold that person's voice profile. "
                "Add other speakers' recordings, which need no ratings."
            )
        write_archive(path, {"card": self.card, "predictor": self.predictor})

    def measure(self, corpus: Corpus, compute: Compute = LOCAL) -> Measures:
        """The clips' measures, taken as they were in training."""
        if not self.card.prompts:
            corpus = replace(corpus, clips=corpus.clips.assign(text=""))
        return measure_corpus(corpus, Method(self._encoder(), self.card.language), compute)

    def predict(self, corpus: Corpus, per: Unit = "clip", *, compute: Compute = LOCAL) -> pd.DataFrame:
        """One row a clip, visit or speaker, in the input's order. docs/commands.md describes the columns."""
        if not len(corpus):
            raise InputError(f"{corpus.name} has no clips to score.")
        units, scale = corpus.units(per), self.card.scale
        require_speakers(corpus, per)
        measures = self.measure(corpus, compute)
        usable = measures.usable
        names = [] if scale.kind == "unordered" else ["score", "lower", "upper"]
        names += ["prediction", *(f"p_{name}" for name in scale.classes)] if scale.classes else []
        found = pd.DataFrame(columns=[*names, "reliability", "note"], dtype=float)
        if usable.any():
            found = self._estimate(corpus.select(usable), measures.take(usable), renumber(units[usable]), compute)
            found = found[[*names, "reliability", "note"]].set_axis(np.unique(units[usable]))
        found = found.reindex(range(units.max() + 1))
        notes = zip(_unusable_notes(measures, units), found.note.astype(object).fillna(""), strict=True)
        found["note"] = ["; ".join(filter(None, parts)) for parts in notes]
        return beside(unit_table(corpus, per), found)

    def as_rule(self, file: StrPath = "model") -> Rule:
        """This model's predictions as weak labels for another corpus. The rule takes its name from `file`."""

        def votes(evidence: Evidence) -> pd.Series:
            table = self.predict(evidence.corpus, compute=evidence.compute)
            return table.prediction if self.card.scale.kind == "unordered" else table.score

        return Rule(Path(file).name, votes, self.card.higher, family=Path(file).name, file=str(file))

    def _estimate(self, corpus: Corpus, measures: Measures, units: np.ndarray, compute: Compute) -> pd.DataFrame:
        found, scale = self.predictor.estimate(corpus, measures, units, compute), self.card.scale
        columns = {name: getattr(found, name) for name in ("score", "lower", "upper", "reliability")}
        columns |= {f"p_{name}": own for name, own in zip(scale.classes, found.probabilities.T, strict=True)}
        table = pd.DataFrame(columns).round(DIGITS) + 0.0  # never -0.0
        is_machine = pool((measures.table.swing_db.to_numpy() < MACHINE_SWING_DB) * 1.0, units)
        table["reliability"] *= 1 - is_machine
        if scale.classes:
            by_score = scale.cuts and not self.card.settings["balanced"] and table.score.notna().all()
            index = scale.classify(table.score) if by_score else found.probabilities.argmax(1)
            table["prediction"] = np.array(scale.classes, dtype=object)[index]
        notes = np.where(is_machine > 0, "holds a steady noise or tone, not a voice", found.notes)
        return table.assign(note=["; ".join(filter(None, [note, self.card.caveat])) for note in notes])

    def _encoder(self) -> EncoderSource | None:
        wanted = self.card.encoder
        if wanted is None:
            return None
        if not self.encoder_folder and not wanted.revision:
            raise InputError(
                f'This model needs the encoder in a folder called "{wanted.name}". Name it with --encoder.'
            )
        source = (
            find_encoder(self.encoder_folder) if self.encoder_folder else find_encoder(wanted.name, wanted.revision)
        )
        if source is None or source.id.fingerprint != wanted.fingerprint:
            raise InputError(
                f'"{self.encoder_folder or wanted.name}" is not the encoder that this model was trained with, which is '
                f"{wanted.name} {wanted.revision}. Give that one to --encoder, or train again."
            )
        return source


def _unusable_notes(measures: Measures, units: np.ndarray) -> list[str]:
    sizes, notes = np.bincount(units), [""] * (units.max() + 1)
    for unit, reasons in pd.Series(measures.notes)[~measures.usable].groupby(units[~measures.usable]):
        why = "; ".join(reasons.unique())
        notes[unit] = why if sizes[unit] == 1 else f"{len(reasons)} of {sizes[unit]} clips unusable: {why}"
    return notes


def predictor_class(kind: str) -> Any:
    module, name = PREDICTORS[kind]
    return getattr(import_module(f"weakspeech.pipeline.{module}"), name)


def load(path: StrPath, *, encoder: str | None = None) -> Model:
    """Read a model file. `encoder` is the folder of its encoder, where that does not come from the model hub."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}.")
    try:
        parts = read_archive(path)
        card = build(Card, parts["card"])
        predictor = build(predictor_class(card.kind), parts["predictor"])
    except InputError:
        raise
    except Exception as error:  # damage shows in as many ways as there are libraries that read it
        raise InputError(f"{path} is damaged, or is not a weakspeech model. Copy it again, or train again.") from error
    if any(version > VERSIONS.get(name, 0) for name, version in card.measure_versions.items()):
        raise InputError(f"{path} needs measures that this weakspeech lacks. Upgrade to {card.written_by} or later.")
    return Model(card, predictor, encoder)
