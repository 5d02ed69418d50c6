"""A trained model, and predicting with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from weakspeech.calls import checks_arguments
from weakspeech.corpus.corpus import Unit
from weakspeech.corpus.read import as_corpus
from weakspeech.corpus.visits import with_dated_visits, with_visits
from weakspeech.devices import LOCAL, Compute
from weakspeech.errors import InputError
from weakspeech.features.encoders.source import EncoderSource, find_encoder
from weakspeech.features.features import Features, measure_stretches
from weakspeech.features.record import Method
from weakspeech.features.stretches import find_stretches
from weakspeech.files import StrPath, check_output
from weakspeech.pipeline.archive import write_archive
from weakspeech.pipeline.card import Card
from weakspeech.pipeline.estimates import Predictor
from weakspeech.pipeline.scoring import Scoring, score_features
from weakspeech.pipeline.unit_table import require_speakers
from weakspeech.rules.builtin import FAMILIES
from weakspeech.rules.rule import Evidence, Rule
from weakspeech.suffixes import MODEL, check_suffix


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    predictor: Predictor
    encoder_folder: str | None = None  # where the encoder is on this machine, if not in the hub's cache. Never saved.
    file: str | None = None  # that it was read from

    def __str__(self) -> str:
        return str(self.card)

    def save(self, path: StrPath) -> None:
        check_output(path)
        check_suffix(path, MODEL)
        if self.card.trained_on.speakers < 2:
            raise InputError(
                "This model heard only one speaker, so its file would hold that person's voice profile. "
                "Add other speakers' recordings, which need no ratings."
            )
        write_archive(path, {"card": self.card, "predictor": self.predictor})

    @checks_arguments
    def predict(
        self, data: Any, per: Unit = "clip", *, visits: Sequence[str] | None = None, compute: Compute = LOCAL
    ) -> pd.DataFrame:
        """One row a clip, visit or speaker, in the input's order, or one for each of its dimensions.

        `data` is a corpus, or its `Features`. `visits` lists the visits, earliest first, where neither their names
        nor their dates settle the order. docs/commands.md describes the columns.
        """
        corpus = data.corpus if isinstance(data, Features) else as_corpus(data)
        corpus = with_visits(with_dated_visits(corpus) if per == "visit" else corpus, visits)
        require_speakers(corpus, per)
        ordered = replace(data, corpus=corpus) if isinstance(data, Features) else corpus
        return self.score(ordered, compute=compute).table(per)

    def score(self, data: Any, *, compute: Compute = LOCAL) -> Scoring:
        """The scores of every stretch, ready to be pooled by any unit."""
        features = self.extract_features(data, compute=compute)
        if not len(features):
            raise InputError(f"{features.corpus.name} has no clips to score.")
        return score_features(self.card, self.predictor, features, compute)

    def extract_features(self, data: Any, *, compute: Compute = LOCAL) -> Features:
        """The features of a corpus, taken as they were in training. `Features` come back as they are, if they fit."""
        if isinstance(data, Features):
            self._check_method(data.method)
            return data
        corpus = as_corpus(data)
        method = Method(self.find_encoder(), self.card.language)
        stretches = find_stretches(corpus, compute)
        if not self.card.prompts:
            unprompted = replace(stretches.corpus, clips=stretches.corpus.clips.assign(text=""))
            stretches = replace(stretches, corpus=unprompted)
        return measure_stretches(corpus, stretches, method, compute)

    def as_rule(self, file: StrPath = "model") -> Rule:
        """The first dimension's predictions, as weak labels for another corpus. The rule takes its name from `file`."""
        first = self.card.dimensions[0]

        def votes(evidence: Evidence) -> pd.Series:
            table = self.score(evidence.corpus, compute=evidence.compute).estimates("clip")[0]
            return table.prediction if first.scale.kind == "unordered" else table.score

        name = Path(file).name
        if name in FAMILIES:  # the ready model "voice" must not pass for the built-in rules of that name
            name += "_model"
        return Rule(name, votes, first.higher, family=name, file=str(file))

    def find_encoder(self) -> EncoderSource | None:
        """The encoder that the model was trained with, downloaded if need be."""
        wanted = self.card.encoder
        if wanted is None:
            return None
        if not self.encoder_folder and not wanted.revision:
            raise InputError(
                f'This model needs the encoder in a folder called "{wanted.name}". Name it with `encoder=`.'
            )
        source = (
            find_encoder(self.encoder_folder) if self.encoder_folder else find_encoder(wanted.name, wanted.revision)
        )
        if source is None or not source.matches(wanted):
            raise InputError(
                f'"{self.encoder_folder or wanted.name}" is not the encoder that this model was trained with, which is '
                f"{wanted.name} {wanted.revision}. Give that one as `encoder=`, or train again."
            )
        return source

    def _check_method(self, method: Method) -> None:
        wanted = self.card.encoder
        if wanted is None:
            return
        is_same_encoder = method.encoder is not None and method.encoder.matches(wanted)
        if not is_same_encoder or method.language != self.card.language:
            raise InputError(
                f'This model needs features from the encoder {wanted.name}, in the language "{self.card.language}". '
                "Make them with `model.extract_features(data)`."
            )
