"""The label model's accuracy beside majority vote and Snorkel, for docs/label-model.md.

    python benchmarks/label_model.py [VOTES.csv ...]

Each file has `split` (train or test), `label` (a class's number) and a column for each rule, `rule_0` onwards, in
which a blank abstains. Generated votes are always scored too. Snorkel's column needs `pip install snorkel`.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from weakspeech import LabelModel

LABELS, DRAWS = 50, 8
KINDS = ("independent", "imbalanced", "a third useless", "half reworded", "two broad rules")


def generate(kind, seed, rows=3000):
    """Votes of rules that each name one of 2 to 6 classes, their true classes, and which rows are for training."""
    rng = np.random.default_rng(seed)
    classes = rng.choice([2, 2, 3, 4, 6])
    prior = 0.9 * rng.dirichlet(np.full(classes, 1.5 if kind == "imbalanced" else 8)) + 0.1 / classes
    truth = rng.choice(classes, rows, p=prior)
    rules = []
    for rule in range(classes * rng.integers(3, 7)):
        named = rule if rule < classes else rng.choice(classes)
        skill = 0 if kind == "a third useless" and rng.random() < 1 / 3 else rng.beta(2, 1)
        recall = np.exp(rng.uniform(np.log(0.04), np.log(0.7)))
        coverage = recall * prior[named] / (prior[named] + skill * (1 - prior[named]))
        fires = rng.random(rows) < np.where(truth == named, recall, coverage * (1 - skill))
        if kind == "half reworded" and rule >= classes and rng.random() < 0.5:
            named, original = rules[rng.integers(rule)]
            fires = original & (rng.random(rows) < rng.uniform(0.5, 1))
        rules.append((named, fires))
    if kind == "two broad rules":
        for named in rng.choice(classes, 2):
            rules.append((named, rng.random(rows) < np.where(truth == named, 0.8, rng.uniform(0.3, 0.7))))
    votes = np.column_stack([np.where(fires, named, np.nan) for named, fires in rules])
    return votes, truth, np.arange(rows) < 2000


def read(path):
    table = pd.read_csv(path)
    return table.filter(like="rule_").to_numpy(float), table["label"].to_numpy(), table["split"].eq("train").to_numpy()


def accuracies(votes, truth, train, draws):
    """On the test rows that have a vote. A tie is shared among its classes."""
    classes = np.arange(truth.max() + 1)
    test = ~train & ~np.isnan(votes).all(axis=1)

    def accuracy(support):
        best = support == support.max(axis=1, keepdims=True)
        return np.mean(best[np.arange(len(best)), truth[test]] / best.sum(axis=1))

    def ours(y):
        return accuracy(LabelModel(classes, ordered=False).fit(votes[train], y).predict_proba(votes[test]))

    found = {"majority": accuracy((votes[test][:, :, None] == classes).sum(axis=1))}
    if find_spec("snorkel"):
        from snorkel.labeling.model import LabelModel as Snorkel

        matrix = np.nan_to_num(votes, nan=-1).astype(int)
        snorkel = Snorkel(cardinality=len(classes), verbose=False)
        snorkel.fit(matrix[train], seed=0, progress_bar=False)
        found["snorkel"] = accuracy(snorkel.predict_proba(matrix[test]))
    found["ours"] = ours(None)
    masks = [np.random.default_rng(draw).permutation(train.sum()) < LABELS for draw in range(draws)]
    labelled = [ours(np.where(rated, truth[train], np.nan)) for rated in masks]
    return found | {"with labels": np.mean(labelled), "worst change": min(labelled) - found["ours"]}


def main():
    results = {Path(path).stem: accuracies(*read(path), DRAWS) for path in sys.argv[1:]}
    for kind in KINDS:
        matrices = pd.DataFrame([accuracies(*generate(kind, seed), draws=1) for seed in range(100, 100 + DRAWS)])
        results[kind] = matrices.mean().to_dict() | {"worst change": matrices["worst change"].min()}
    print(pd.DataFrame(results).T.round(3).to_string())


if __name__ == "__main__":
    main()
