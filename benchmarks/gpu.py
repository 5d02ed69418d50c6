"""Measuring on a GPU, beside transformers' batched bfloat16 Whisper encoder on the same clips, decoding included.

    python benchmarks/gpu.py MANIFEST [--encoder NAME]

The clips must be at 16 kHz and under 30 s. Each figure is seconds of audio a second, with the model loaded. Ours starts
from an empty cache, and includes the acoustics, the recogniser and the start of the worker processes. The peer is the
encoder alone, fed in three ways.
"""

import argparse
import os
import tempfile
import time

import soundfile
import torch
from torch.utils.data import DataLoader
from transformers import WhisperFeatureExtractor, WhisperModel

import weakspeech as ws
from weakspeech import defaults
from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.encoders.source import find_encoder
from weakspeech.features.extract import clip_jobs

PEER_BATCH = 64
SERIAL_CLIPS = 640  # the peer with no workers is timed on a sample


def decode(job):
    stop = None if job.span.end is None else round(job.span.end * RATE)
    return soundfile.read(job.file, start=round((job.span.start or 0) * RATE), stop=stop, dtype="float32")[0]


class Peer:
    def __init__(self, encoder, device):
        model = WhisperModel.from_pretrained(find_encoder(encoder).folder, dtype=torch.bfloat16)
        self.encoder, self.device = model.encoder.to(device).eval(), device
        self.extractor = WhisperFeatureExtractor(model.config.num_mel_bins)

    def spectrograms(self, clips, device):
        return self.extractor(clips, sampling_rate=RATE, return_tensors="pt", device=device).input_features

    @torch.inference_mode()
    def speed(self, jobs, workers, spectrograms_on_gpu):
        def load(batch):
            clips = [decode(job) for job in batch]
            return sum(map(len, clips)), clips if spectrograms_on_gpu else self.spectrograms(clips, "cpu").bfloat16()

        start, samples = time.perf_counter(), 0
        for count, loaded in DataLoader(jobs, PEER_BATCH, num_workers=workers, collate_fn=load):
            features = self.spectrograms(loaded, self.device) if spectrograms_on_gpu else loaded
            self.encoder(features.to(self.device, torch.bfloat16)).last_hidden_state.mean(1).cpu()
            samples += count
        return samples / RATE / (time.perf_counter() - start)


def our_speed(corpus, encoder, device):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["WEAKSPEECH_CACHE"] = cache
        start = time.perf_counter()
        table = ws.measure(corpus, encoder=encoder, language="en", compute=ws.Compute(device=device))
        return table.duration_s.sum() / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest")
    parser.add_argument("--encoder", default=defaults.ENCODER)
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    corpus, encoder, device = ws.read(arguments.manifest), arguments.encoder, arguments.device
    jobs, cores = clip_jobs(corpus), ws.Compute().cores

    our_speed(corpus.select(range(min(len(corpus), PEER_BATCH))), encoder, device)
    ours = our_speed(corpus, encoder, device)
    print(f"weakspeech: {ours:.0f} s/s on {len(corpus)} clips and {cores} cores", flush=True)
    peer = Peer(encoder, device)
    peer.speed(jobs[:PEER_BATCH], 0, spectrograms_on_gpu=True)
    for name, some, workers, on_gpu in (
        ("decoding in one process, spectrograms on the GPU", jobs[:SERIAL_CLIPS], 0, True),
        ("decoding on all cores, spectrograms on the GPU", jobs, cores, True),
        ("decoding and spectrograms on all cores", jobs, cores, False),
    ):
        theirs = peer.speed(some, workers, on_gpu)
        print(f"transformers, {name}: {theirs:.0f} s/s. Ours is {ours / theirs:.2f} times that.", flush=True)


if __name__ == "__main__":
    main()
