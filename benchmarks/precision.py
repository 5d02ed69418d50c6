"""Each type of matrix product that this machine has: its speed, its hardware's limit, and how far it moves scores.

    python benchmarks/precision.py MANIFEST [--model MODEL] [--encoder NAME] [--clips 300]

It scores a sample of the manifest's clips from an empty cache, with MODEL or else with a model trained on the manifest.
Scores are compared with those of float32 on the CPU, in standard deviations of the manifest's ratings.
"""

import argparse
import os
import tempfile
import time
from unittest.mock import patch

import numpy as np
import torch

import weakspeech as ws
from weakspeech import defaults
from weakspeech.devices import choose_device, matrix_type, threads
from weakspeech.features.encoders import loading
from weakspeech.features.encoders.linear import linear_layer

# Multiply-adds of whisper-base's linear layers for a second of speech: the two convolutions, and six layers.
PRODUCTS = 100 * 240 * 512 + 50 * 512**2 * (3 + 6 * 12)


def cpu_limit(dtype):
    """Seconds of speech a second, were there nothing to do but those products at their best rate on every core."""
    floats = dtype if dtype.is_floating_point else torch.float32
    rows, weight, times = torch.randn(3008, 512).to(floats), torch.randn(2048, 512).to(floats), []
    layer = linear_layer(weight, None, dtype)
    with threads(1):
        for _ in range(20):
            start = time.perf_counter()
            layer(rows)
            times.append(time.perf_counter() - start)
    return ws.Compute().cores * rows.numel() * len(weight) / min(times) / PRODUCTS


def score(model, corpus, device, dtype):
    """The scores, and the seconds that they took."""
    with tempfile.TemporaryDirectory() as cache, patch.object(loading, "matrix_type", return_value=dtype):
        os.environ["WEAKSPEECH_CACHE"] = cache
        loading._load.cache_clear()
        start = time.perf_counter()
        return model.predict(corpus, compute=ws.Compute(device=device)).score, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest")
    parser.add_argument("--model")
    parser.add_argument("--encoder", default=defaults.ENCODER)
    parser.add_argument("--clips", type=int, default=300)
    arguments = parser.parse_args()
    corpus = ws.read(arguments.manifest)
    model = ws.load(arguments.model) if arguments.model else ws.train(corpus, encoder=arguments.encoder)
    some = corpus.select(np.unique(np.linspace(0, len(corpus) - 1, arguments.clips).astype(int)))
    audio_s = ws.measure(some, encoder="none").duration_s.sum()

    best = choose_device("auto")
    cases = [("cpu", torch.float32), ("cpu", torch.int16), ("cpu", matrix_type("cpu"))]
    exact = None
    for device, dtype in dict.fromkeys([*cases, (best, matrix_type(best))]):
        scores, seconds = score(model, some, device, dtype)
        exact = scores if exact is None else exact
        apart = (scores - exact).abs() / corpus.clips.label.std()
        limit = f", limit {cpu_limit(dtype):.0f} s/s" if device == "cpu" else ""
        moved = f"{len(apart)} scores move by {apart.mean():.4f} SD on average and {apart.max():.4f} at most"
        print(f"{device}, {dtype}: {audio_s / seconds:.0f} s/s{limit}; {moved}", flush=True)


if __name__ == "__main__":
    main()
