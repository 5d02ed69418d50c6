"""Loading an encoder once a process, and sharing it among threads."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from functools import lru_cache

from weakspeech.devices import choose_device, matrix_type
from weakspeech.errors import InputError
from weakspeech.features.encoders.encoder import Encoder, EncoderOutput, Utterance
from weakspeech.features.encoders.source import EncoderSource, cannot_load

_loading, _gpu = threading.Lock(), threading.Lock()


def run_encoder(
    source: EncoderSource, device: str, utterances: Sequence[Utterance], language: str
) -> list[EncoderOutput]:
    """Threads take turns at a GPU, even those of a cluster's worker: two at once kill the process on Apple's."""
    with nullcontext() if choose_device(device) == "cpu" else _gpu:
        return load_encoder(source, device).process(utterances, language)


def load_encoder(source: EncoderSource, device: str) -> Encoder:
    """The encoder, loaded once for all the threads of a process."""
    with _loading:
        return _load(source, choose_device(device))


@lru_cache(maxsize=1)
def _load(source: EncoderSource, device: str) -> Encoder:
    try:
        if source.read_json("config.json")["model_type"] == "whisper":
            from weakspeech.features.encoders.whisper import Whisper

            return Whisper(source, device, matrix_type(device))
        from weakspeech.features.encoders.wav2vec import Wav2Vec

        return Wav2Vec(source, device, matrix_type(device))
    except ModuleNotFoundError as error:
        raise InputError(
            f'The encoder {source.id.name} needs {error.name}. Install weakspeech with its extra "wav2vec".'
        ) from error
    except Exception as error:  # damaged files fail in each library's own way
        raise cannot_load(source.id.name, error) from error
