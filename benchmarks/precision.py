"""The encoder in bfloat16 and in float32, which a CPU without bfloat16 uses: speed, the hardware's limit, and scores.

    python benchmarks/precision.py MANIFEST

It trains on the manifest, and then scores every eighth clip from an empty cache. It needs a CPU with bfloat16.
"""

import os
import sys
import tempfile
import time
from unittest.mock import patch

import torch

import weakspeech as ws
from weakspeech.features.encoders import encoder

# Multiply-adds of whisper-base for a second of audio: the stem, six layers, and the decoder's keys and values.
PRODUCTS = 100 * 240 * 512 + 50 * 512**2 * (3 + 6 * 12 + 6 * 2)


def limit(dtype):
    """Seconds of audio a second, were there nothing to do but those products at their best rate on every core."""
    rows, weight, times = torch.randn(3008, 512).to(dtype), torch.randn(2048, 512).to(dtype), []
    with encoder.threads(1):
        for _ in range(50):
            start = time.perf_counter()
            torch.nn.functional.linear(rows, weight)
            times.append(time.perf_counter() - start)
    return ws.Compute().cores * rows.numel() * len(weight) / min(times) / PRODUCTS


def main():
    corpus = ws.read(sys.argv[1])
    model, some, scores = ws.train(corpus), corpus.select(range(0, len(corpus), 8)), []
    seconds = ws.measure(some, encoder="none").duration_s.sum()
    for dtype in (torch.bfloat16, torch.float32):
        with tempfile.TemporaryDirectory() as cache, patch.object(encoder, "matrix_type", return_value=dtype):
            os.environ["WEAKSPEECH_CACHE"] = cache
            encoder._load.cache_clear()
            start = time.perf_counter()
            scores.append(model.predict(some, compute=ws.Compute(device="cpu")).score)
            print(f"{dtype}: {seconds / (time.perf_counter() - start):.0f} s/s, limit {limit(dtype):.0f} s/s")
    apart = (scores[0] - scores[1]).abs() / corpus.clips.label.std()
    print(f"{len(apart)} scores differ by {apart.mean():.3f} SD on average, and {apart.max():.3f} at most.")
    print(f"{(apart > 0.02).sum()} differ by over 0.02.")


if __name__ == "__main__":
    main()
