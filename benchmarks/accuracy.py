"""The default model's accuracy on unseen speakers, and what each of its parts adds.

    python benchmarks/accuracy.py DATA budgets|ablation|rules|swaps|unrated|prompts|acoustic|curve

Each figure is a mean over draws of the ratings, spread over the three folds. docs/accuracy.md holds the results.
"""

import argparse
import logging
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from protocol import read_folds

import weakspeech as ws
from weakspeech.pipeline.default import calibrate, space
from weakspeech.rules.builtin import FAMILIES

BUDGETS = {"pvqd": (8, 20, "all"), "speechocean": (10, 50, 300, "all"), "parkinson": (8, "all"), "voiced": (20, "all")}
ABLATED = {"pvqd": (8, "all"), "speechocean": (10, 50, "all"), "parkinson": (8, "all")}
FEW = {"pvqd": (8, 20), "speechocean": (10, 50)}
FIRST_DRAW, DRAWS = 100, 18


def cell(folds, budget, spoil=lambda corpus, draw: corpus, **settings):
    figures = []
    for draw in range(FIRST_DRAW, FIRST_DRAW + (len(folds) if budget == "all" else DRAWS if budget < 100 else 6)):
        fold = folds[draw % len(folds)]
        figures.append(fold.score(fold.train(spoil(fold.draw(budget, draw), draw), **settings)))
    return pd.DataFrame(figures).mean()


def row(folds_of, budgets, **settings):
    cells = {f"{name} {budget}": (name, budget) for name, some in budgets.items() for budget in some}
    return pd.DataFrame({title: cell(folds_of(name), budget, **settings) for title, (name, budget) in cells.items()})


def budgets(folds_of):
    return row(folds_of, BUDGETS).T


def acoustic(folds_of):
    return row(folds_of, BUDGETS, encoder="none").T


def prompts(folds_of):
    both = {name: BUDGETS[name] for name in FEW}
    hidden = partial(folds_of, prompts=False)
    return pd.DataFrame({"prompts": row(folds_of, both).loc["r"], "none": row(hidden, both).loc["r"]})


def ablation(folds_of):
    rules = ws.default_rules()
    rows = {"default": {}, "alpha 0": {"alpha": 0}, "no reliability": {"reliability": False}}
    rows |= {f"no {family} rules": {"rules": [r for r in rules if r.family != family]} for family in FAMILIES}
    table = {title: row(folds_of, ABLATED, **settings).loc["r"] for title, settings in rows.items()}
    constants = {
        "no link": (calibrate, "LINK_RIDGE", np.full(3, 1e9)),
        "no room shrinkage": (space, "ROOM_SHRINKAGE", 0),
        "no visit shrinkage": (space, "VISIT_SHRINKAGE", 0),
    }
    for title, change in constants.items():
        folds_of.cache_clear()  # their memos hold the space
        with patch.object(*change):
            table[title] = row(folds_of, ABLATED).loc["r"]
    return pd.DataFrame(table).T


def rules(folds_of):
    """The built-in rules made useless (each clip gets a random clip's votes) or inverted, beside no rules."""

    def useless(rule):
        def votes(evidence):
            return np.random.default_rng(FAMILIES.index(rule.family)).permutation(np.asarray(rule.votes(evidence)))

        return replace(rule, votes=votes)

    def inverted(rule):
        return replace(rule, votes=lambda evidence: -rule.votes(evidence))

    rows = {"alpha 0": {"alpha": 0}} | {
        f.__name__: {"rules": [*map(f, ws.default_rules())]} for f in (useless, inverted)
    }
    return pd.DataFrame({title: row(folds_of, FEW, **settings).loc["r"] for title, settings in rows.items()}).T


def swaps(folds_of):
    """A fifth of 300 speechocean ratings swapped for ratings from across the cut."""
    folds = folds_of("speechocean")

    def swap(corpus, draw):
        labels, random = corpus.clips.label.to_numpy(float, copy=True), np.random.default_rng(draw + 1000)
        rated = np.flatnonzero(~np.isnan(labels))
        given = labels[rated]
        for clip in random.choice(rated, len(rated) // 5, replace=False):
            labels[clip] = random.choice(given[(given >= folds[0].cut) != (labels[clip] >= folds[0].cut)])
        return corpus.with_labels(labels)

    return pd.DataFrame(
        {
            f"reliability {on}": {
                "clean": cell(folds, 300, reliability=on).r,
                "swapped": cell(folds, 300, swap, reliability=on).r,
            }
            for on in (True, False)
        }
    )


def unrated(folds_of):
    aims = {"pvqd": "voice", "parkinson": "voice", "speechocean": "intelligibility"}
    scores = {
        name: np.mean([fold.score(fold.train(fold.keep([]), target=aim))["r"] for fold in folds_of(name)])
        for name, aim in aims.items()
    }
    return pd.DataFrame({"target": aims, "r": scores})


def curve(folds_of):
    """Writes learning-curve.png."""
    from matplotlib.figure import Figure

    panels = {"pvqd": ("rated speakers", (4, 8, 16, 32, 64)), "speechocean": ("rated clips", (4, 10, 20, 50, 300))}
    lines = {"weakspeech": {}, "without rules (--alpha 0)": {"alpha": 0}}
    figure, table = Figure(figsize=(8, 3.2), layout="constrained"), {}
    for axes, (name, (unit, counts)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for title, settings in lines.items():
            table[name, title] = [cell(folds_of(name), count, **settings).r for count in counts]
            axes.plot(counts, table[name, title], "o-", label=title)
        axes.set(xscale="log", title=name, xlabel=unit, ylabel="r on unseen speakers")
        axes.set_xticks(counts, map(str, counts))
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig("learning-curve.png", dpi=110)
    return pd.DataFrame(table).T


def main():
    tables = {table.__name__: table for table in (budgets, ablation, rules, swaps, unrated, prompts, acoustic, curve)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("tables", nargs="+", choices=tables)
    arguments = parser.parse_args()
    logging.getLogger("weakspeech").setLevel(logging.ERROR)
    folds_of = cache(partial(read_folds, arguments.data))
    for name in arguments.tables:
        print(f"{name}\n{tables[name](folds_of).round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
