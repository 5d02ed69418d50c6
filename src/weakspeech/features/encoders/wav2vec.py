"""A wav2vec 2.0-family model as an embedding and, if it has a CTC head, as a recogniser."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoModelForCTC
from transformers.utils import logging as transformers_logging

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.encoders.ctc_recogniser import CtcRecogniser
from weakspeech.features.encoders.encoder import Encoder, EncoderOutput, Pool, Utterance, windows
from weakspeech.features.encoders.scores import Recognition
from weakspeech.features.encoders.source import EncoderSource, has_ctc_head
from weakspeech.features.encoders.weights import refuse_missing

TRAINING_ONLY = "masked_spec_embed"  # a weight that many published models leave out


class Wav2Vec(Encoder):
    """Windows run one at a time: these models normalise over time, so padding would change a clip's result."""

    def __init__(self, source: EncoderSource, device: str, dtype: torch.dtype) -> None:
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        recognises = has_ctc_head(source.read_json("config.json"))
        self.model = _load_model(source, AutoModelForCTC if recognises else AutoModel).to(device).eval()
        self.device, self.dtype = device, dtype
        blank = self.model.config.pad_token_id
        self.recogniser = CtcRecogniser(source.read_json("vocab.json"), blank) if recognises else None
        self.fired = threading.local()  # each layer's feed-forward units, in this thread's pass
        for name, module in self.model.named_modules():
            if name.endswith(("feed_forward.output_dense", "ffn2.output_dense")):
                module.register_forward_pre_hook(lambda _, inputs: self.fired.units.append(inputs[0]))

    @torch.inference_mode()
    def process(self, utterances: Sequence[Utterance], language: str) -> list[EncoderOutput]:
        return [self._process(utterance, language) for utterance in utterances]

    def _process(self, utterance: Utterance, language: str) -> EncoderOutput:
        pool, frames = Pool(self.model.config.num_hidden_layers, clips=1), []
        for window in windows(utterance.speech):
            samples = torch.from_numpy((window - window.mean()) / (window.std() + 1e-7))[None].to(self.device)
            self.fired.units = []
            with torch.autocast(self.device, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
                output = self.model(samples, output_hidden_states=True)
            for layer, (states, units) in enumerate(zip(output.hidden_states[1:], self.fired.units, strict=True)):
                pool.add(layer, states[0], units[0], states.new_zeros(states.shape[1], dtype=torch.long))
            if self.recogniser:
                frames.append(output.logits[0].float().log_softmax(1).cpu().numpy())
        recognition = Recognition()
        if self.recogniser and self.recogniser.knows(language) and (utterance.prompt or utterance.has_words):
            seconds = len(utterance.speech) / RATE
            recognition = self.recogniser.recognise(np.concatenate(frames), utterance.prompt, seconds, language)
        return EncoderOutput(pool.embeddings()[0], recognition)


def _load_model(source: EncoderSource, loader: Any) -> Any:
    """transformers fills in at random any weight that it does not find, and goes on."""
    model, loading = loader.from_pretrained(source.folder, dtype=torch.float32, output_loading_info=True)
    refuse_missing([name for name in loading["missing_keys"] if not name.endswith(TRAINING_ONLY)])
    return model
