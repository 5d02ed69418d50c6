"""A wav2vec 2.0-family model as an embedding and, if it has a CTC head, as a listener."""

import threading
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoModelForCTC
from transformers.utils import logging as transformers_logging

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.encoders.ctc import align
from weakspeech.features.encoders.encoder import Encoder, EncoderOutput, Pool, Utterance, windows
from weakspeech.features.encoders.scores import Recognition, ScoredText, score
from weakspeech.features.encoders.source import EncoderSource

SPACE = "|"


class Wav2Vec(Encoder):
    """Windows run one at a time: these models normalise over time, so padding would change a clip's result."""

    def __init__(self, source: EncoderSource, device: str, dtype: torch.dtype) -> None:
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        listens = any(name.endswith("ForCTC") for name in source.read_json("config.json").get("architectures", []))
        loader: Any = AutoModelForCTC if listens else AutoModel
        self.model = loader.from_pretrained(source.folder, dtype=torch.float32).to(device).eval()
        self.device, self.dtype = device, dtype
        self.letters = (
            {letter.lower(): code for letter, code in source.read_json("vocab.json").items()} if listens else {}
        )
        self.spelling = {code: letter for letter, code in self.letters.items()}
        self.blank = self.model.config.pad_token_id
        self.fired = threading.local()  # each layer's feed-forward units, in this thread's pass
        for name, module in self.model.named_modules():
            if name.endswith(("feed_forward.output_dense", "ffn2.output_dense")):
                module.register_forward_pre_hook(lambda _, inputs: self.fired.units.append(inputs[0]))

    @torch.inference_mode()
    def process(self, utterances: Sequence[Utterance], language: str) -> list[EncoderOutput]:
        english_only = all(letter.isascii() for letter in self.letters)
        listen = SPACE in self.letters and (language == "en" or not english_only)
        return [self._process(utterance, listen=listen) for utterance in utterances]

    def _process(self, utterance: Utterance, *, listen: bool) -> EncoderOutput:
        pool, frames = Pool(self.model.config.num_hidden_layers, clips=1), []
        for window in windows(utterance.speech):
            samples = torch.from_numpy((window - window.mean()) / (window.std() + 1e-7))[None].to(self.device)
            self.fired.units = []
            with torch.autocast(self.device, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
                output = self.model(samples, output_hidden_states=True)
            for layer, (states, units) in enumerate(zip(output.hidden_states[1:], self.fired.units, strict=True)):
                pool.add(layer, states[0], units[0], states.new_zeros(states.shape[1], dtype=torch.long))
            if listen:
                frames.append(output.logits[0].float().log_softmax(1).cpu().numpy())
        if not listen or not (utterance.prompt or utterance.has_words):
            return EncoderOutput(pool.embeddings()[0], Recognition())
        reading = self._read(np.concatenate(frames), utterance.prompt)
        return EncoderOutput(
            pool.embeddings()[0],
            Recognition(score([reading], len(utterance.speech) / RATE, prompted=bool(utterance.prompt))),
        )

    def _read(self, frames: np.ndarray, prompt: str) -> ScoredText:
        """Each letter's log posterior where the alignment puts it: the goodness of its pronunciation."""
        heard = (self.spelling.get(code, "") for code, _ in groupby(frames.argmax(1).tolist()))
        text = prompt.lower() or "".join(letter for letter in heard if len(letter) == 1).replace(SPACE, " ")
        words = ("".join(letter for letter in word if letter in self.letters) for word in text.split())
        codes = np.array([self.letters[letter] for letter in SPACE.join(filter(None, words))], dtype=int)
        places = align(frames, codes, self.blank)
        spoken = (codes != self.letters[SPACE]) & (places >= 0)
        word = np.cumsum(codes == self.letters[SPACE])
        return ScoredText(text, frames[places, codes][spoken], frames.max(1)[places][spoken], word[spoken])
