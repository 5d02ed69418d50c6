"""`--model cnn` and `--model reliability` on PVQD with 20 rated speakers, with and without weak labels.

Usage: python benchmarks/paper_models.py DATA
"""

import sys

import pandas as pd
from protocol import read_folds

import weakspeech as ws

if __name__ == "__main__":
    folds = read_folds(sys.argv[1], "pvqd", encoder="none")
    for model in ("reliability", "cnn"):
        for alpha in (0, 1):
            config = ws.Config(model=model, alpha=alpha, cuts=[folds[0].cut], balanced=True)
            mean = pd.DataFrame([fold.figures(fold.train(fold.draw(20, 0), config)) for fold in folds]).mean()
            print(f"{model}, alpha {alpha}: r {mean.r:.2f}, UAR {mean.uar:.2f}", flush=True)
