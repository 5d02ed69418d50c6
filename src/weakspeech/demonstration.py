"""The main job, on synthetic voices."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from weakspeech import defaults
from weakspeech.corpus.read import read
from weakspeech.corpus.tables.writing import write_table
from weakspeech.devices import LOCAL, Compute
from weakspeech.errors import InputError
from weakspeech.files import StrPath
from weakspeech.pipeline.loading import load
from weakspeech.pipeline.train import train
from weakspeech.report.evaluation import Evaluation, evaluate
from weakspeech.report.scores import explain
from weakspeech.synthesis import write_corpus, write_visits

SPEAKERS, RATED, NEW_SPEAKERS = 40, 16, 10
MARKER = "SYNTHETIC.txt"
NOTICE = "These voices and their ratings are synthetic. They show how the tool works, not how accurate it is."

log = logging.getLogger("weakspeech")


@dataclass(frozen=True, eq=False)
class Demo:
    folder: Path
    scores: pd.DataFrame  # of the new speakers, beside their true severity
    evaluation: Evaluation

    def __str__(self) -> str:
        table = self.scores[["speaker", "severity", "score", "lower", "upper", "reliability"]]
        r = np.corrcoef(table.severity, table.score)[0, 1]
        return (
            f"Trained on {SPEAKERS} synthetic speakers, {RATED} of them rated. Scores for {NEW_SPEAKERS} new ones:\n\n"
            f"{table.round({'score': 1, 'lower': 1, 'upper': 1, 'reliability': 2}).to_string(index=False)}\n\n"
            f"Correlation with the true severity: {r:.2f}.\n\n{self.evaluation}\n\n{NOTICE}\n"
            f"The files are in {self.folder}. Open {self.folder / 'report.html'} in a browser."
        )


def demo(folder: StrPath = defaults.DEMO_FOLDER, *, encoder: str = defaults.ENCODER, compute: Compute = LOCAL) -> Demo:
    """Synthesise a corpus in `folder`, train on it, score new speakers, and evaluate the model."""
    root = _claim(Path(folder))
    log.info("Synthesising voices with graded hoarseness and slowness.")
    corpus = read(write_corpus(root / "training", speakers=SPEAKERS, rated=RATED, seed=0))
    new = read(write_corpus(root / "new", speakers=NEW_SPEAKERS, rated=0, seed=1))
    write_visits(root / "visits")  # for the tutorial
    log.info("Training.")
    train(corpus, encoder=encoder, language="en", compute=compute).save(root / "model.wss")
    model = load(root / "model.wss", encoder=encoder if Path(encoder).is_dir() else None)
    scores = model.predict(new, per="speaker", compute=compute)
    write_table(scores, root / "scores.csv")
    explain(model, new, compute=compute).save(root / "scores.html")
    log.info("Evaluating on unseen speakers.")
    evaluation = evaluate(replace(corpus, name="Synthetic voices"), encoder=encoder, language="en", compute=compute)
    evaluation.save(root / "report.html")
    truth = pd.read_csv(root / "new" / "truth.csv").groupby("speaker").severity.first()
    return Demo(root, scores.join(truth, on="speaker"), evaluation)


def _claim(root: Path) -> Path:
    """An empty folder, or an earlier demo's: never one that holds other files."""
    try:
        root.mkdir(parents=True, exist_ok=True)
        if any(root.iterdir()) and not (root / MARKER).exists():
            raise InputError(f"{root} already holds other files. Give the demo a new or empty folder.")
        (root / MARKER).write_text(f"{NOTICE}\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write to {root}: {error.strerror}.") from error
    return root
