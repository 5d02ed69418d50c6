"""Opening a model file."""

import os
from importlib import import_module
from pathlib import Path

from weakspeech.defaults import READY_MODELS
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
    "adapted": ("adapted.predictor", "AdaptedPredictor"),
    "cnn": ("papers.cnn", "CnnPredictor"),
    "reliability": ("papers.reliability", "ReliabilityPredictor"),
}
READY_FOLDER = Path(__file__).parent.parent / "ready"


def load(path: StrPath, *, encoder: StrPath | None = None) -> Model:
    """Read a model file, or the ready model "voice" or "pronunciation".

    `encoder` is the folder of its encoder, where that does not come from the model hub.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"load takes the path of a model file. It was given a {type(path).__name__}.")
    if not Path(path).is_file():
        if str(path) not in READY_MODELS:
            raise InputError(f"There is no model file {path}. The ready models are {' and '.join(READY_MODELS)}.")
        path = READY_FOLDER / f"{path}.wss"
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
    return Model(card, predictor, os.fspath(encoder) if encoder else None, os.fspath(path))
