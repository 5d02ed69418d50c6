"""Opening a model file."""

import os
from importlib import import_module
from pathlib import Path

from weakspeech.errors import InputError
from weakspeech.features.record import NAMES, VERSIONS
from weakspeech.files import StrPath
from weakspeech.pipeline.archive import build, read_archive
from weakspeech.pipeline.card import Card
from weakspeech.pipeline.migrations import migrate
from weakspeech.pipeline.model import Model

# The only classes that a model file can ask for. Each loads on first use.
PREDICTORS = {
    "default": ("default.predictor", "DefaultPredictor"),
    "cnn": ("papers.cnn", "CnnPredictor"),
    "reliability": ("papers.reliability", "ReliabilityPredictor"),
}


def load(path: StrPath, *, encoder: StrPath | None = None) -> Model:
    """Read a model file. `encoder` is the folder of its encoder, where that does not come from the model hub."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"load takes the path of a model file. It was given a {type(path).__name__}.")
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}.")
    try:
        parts = migrate(read_archive(path))
        card = build(Card, parts["card"])
        module, name = PREDICTORS[card.kind]
        predictor = build(getattr(import_module(f"weakspeech.pipeline.{module}"), name), parts["predictor"])
    except InputError:
        raise
    except Exception as error:  # damage shows in as many ways as there are libraries that read it
        raise InputError(f"{path} is damaged, or is not a weakspeech model. Copy it again, or train again.") from error

    # An older model reads today's corrected measures. A newer one may need measures that are not here yet.
    is_newer = any(version > VERSIONS.get(part, 0) for part, version in card.measure_versions.items())
    if is_newer or not set(predictor.measure_names) <= set(NAMES):
        raise InputError(f"{path} needs measures that this weakspeech lacks. Upgrade to {card.written_by} or later.")
    return Model(card, predictor, encoder and os.fspath(encoder))
