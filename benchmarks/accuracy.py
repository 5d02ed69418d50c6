"""The default model's accuracy on unseen speakers, and what each of its parts adds.

    python benchmarks/accuracy.py DATA TABLE [TABLE ...]

Each figure is a mean over draws of the ratings, spread over the three folds. docs/accuracy.md holds the results.
"""

import argparse
import logging
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from protocol import draws, ratings, read_folds, uar
from sklearn.linear_model import RidgeCV

import weakspeech as ws
from weakspeech.rules.builtin import FAMILIES

BUDGETS = {"pvqd": (8, 20, "all"), "speechocean": (10, 50, "all"), "parkinson": (8, "all"), "voiced": ("all",)}
ABLATED = {"pvqd": (8, "all"), "speechocean": (10,), "parkinson": (8,)}
FEW = {"pvqd": (8,), "speechocean": (10, 50)}


def cells(folds_of, budgets, spoil=lambda corpus, seed: corpus, **options):
    """One row for each corpus and budget."""
    rows = []
    for name, some in budgets.items():
        for fold in (folds := folds_of(name)):
            config = ws.Config(cuts=[fold.cut], balanced=True, **options)
            for budget in some:
                for _, corpus, seed in (draw for draw in draws(folds, budget) if draw[0] is fold):
                    rows.append({"cell": f"{name} {budget}"} | fold.figures(fold.train(spoil(corpus, seed), config)))
    return pd.DataFrame(rows).groupby("cell", sort=False).mean()


def budgets(folds_of):
    return cells(folds_of, BUDGETS)


def probe(folds_of):
    """The peer: ridge regression on the same embedding, standardised within each task and averaged over a unit."""

    def points(features, reference):
        embedding, tasks = features.embedding, features.corpus.clips.task.to_numpy()
        for task in np.unique(tasks):
            known = reference.embedding[reference.corpus.clips.task == task]
            embedding[tasks == task] = (embedding[tasks == task] - known.mean(axis=0)) / (known.std(axis=0) + 1e-6)
        return (
            pd.DataFrame(embedding.clip(-4, 4))
            .groupby(features.corpus.units(features.corpus.rated_per))
            .mean()
            .to_numpy()
        )

    rows = []
    for name, some in BUDGETS.items():
        folds = folds_of(name)
        both = {id(fold): [points(own, fold.training) for own in (fold.training, fold.held_out)] for fold in folds}
        for budget in some:
            for fold, corpus, _ in draws(folds, budget):
                (known, new), labels = both[id(fold)], ratings(corpus).iloc[:, 0]
                ridge = RidgeCV(np.geomspace(1e2, 1e6, 9)).fit(known[labels.notna()], labels.dropna())
                scores, truth = ridge.predict(new), ratings(fold.held_out.corpus).iloc[:, 0]
                figures = {"r": np.corrcoef(scores, truth)[0, 1], "uar": uar(truth >= fold.cut, scores >= fold.cut)}
                rows.append({"cell": f"{name} {budget}"} | figures)
    return pd.DataFrame(rows).groupby("cell", sort=False).mean()


def acoustic(folds_of):
    return cells(partial(folds_of, encoder="none"), BUDGETS)


def prompts(folds_of):
    return cells(partial(folds_of, prompts=False), {"speechocean": (10, 50, "all")})


def ablation(folds_of):
    rules, priors = ws.default_rules(), ws.Priors()
    variants = {
        "nothing": {},
        "weak labels": {"alpha": 0},
        "a rule's own measures": {"priors": replace(priors, distillation_clips=0)},
        "room shrinkage": {"priors": replace(priors, room_shrinkage=0)},
        "visit shrinkage": {"priors": replace(priors, visit_shrinkage=0)},
    }
    for families in (("voice", "flutter"), ("steadiness", "drift"), ("recogniser",), ("renditions",)):
        variants[" and ".join(families)] = {"rules": [rule for rule in rules if rule.family not in families]}
    minor = ("perturbation", "confidence", "timing", "articulation")
    variants["the four other families"] = {"rules": [rule for rule in rules if rule.family not in minor]}
    return pd.DataFrame({title: cells(folds_of, ABLATED, **options).r for title, options in variants.items()}).T


def rules(folds_of):
    """The built-in rules made useless (each clip gets a random clip's votes) or inverted."""

    def useless(rule):
        def votes(evidence):
            return np.random.default_rng(FAMILIES.index(rule.family)).permutation(np.asarray(rule.votes(evidence)))

        return replace(rule, votes=votes, reads=())

    def inverted(rule):
        return replace(rule, votes=lambda evidence: -rule.votes(evidence))

    spoilt = {spoil.__name__: [spoil(rule) for rule in ws.default_rules()] for spoil in (useless, inverted)}
    return pd.DataFrame({title: cells(folds_of, FEW, rules=own).r for title, own in ({"none": []} | spoilt).items()}).T


def swaps(folds_of):
    """A fifth of 300 speechocean ratings swapped for ratings from across the cut."""
    cut = folds_of("speechocean")[0].cut

    def swap(corpus, seed):
        labels, random = corpus.clips.label.to_numpy(float, copy=True), np.random.default_rng(seed + 1000)
        rated = np.flatnonzero(~np.isnan(labels))
        given = labels[rated]
        for clip in random.choice(rated, len(rated) // 5, replace=False):
            labels[clip] = random.choice(given[(given >= cut) != (labels[clip] >= cut)])
        return corpus.with_labels(labels)

    table = {
        (title, f"reliability {on}"): cells(folds_of, {"speechocean": (300,)}, spoil, reliability=on).r
        for title, spoil in (("clean", lambda corpus, seed: corpus), ("swapped", swap))
        for on in (True, False)
    }
    return pd.DataFrame(table).T


def unrated(folds_of):
    table = {}
    for name, target in (("pvqd", "voice"), ("parkinson", "motor"), ("speechocean", "intelligibility")):
        config = ws.Config(target=target)
        table[name, target] = np.mean([fold.figures(fold.train(fold.keep([]), config))["r"] for fold in folds_of(name)])
    return pd.Series(table)


def motor(folds_of):
    """Patients in `parkinson` are older than its controls, so r is also given within one band of ages."""
    rows = []
    for target in (None, "motor"):
        config = ws.Config(target=target)
        for name, budget in (("parkinson", 8), ("parkinson", "all"), ("voiced", 8)):
            for fold, corpus, _ in draws(folds_of(name), budget):
                clips, scores = fold.held_out.corpus.clips, fold.estimates(fold.train(corpus, config))[0].score
                band = clips.age.between(50, 75)
                figures = {"r": scores.corr(clips.label), "r at 50 to 75": scores[band].corr(clips.label[band])}
                rows.append({"cell": f"{name} {budget}, target {target}"} | figures)
    return pd.DataFrame(rows).groupby("cell", sort=False).mean()


def dimensions(folds_of):
    """Each dimension's r from one model, and r of roughness less breathiness."""
    rows, config = [], ws.Config()
    for budget in BUDGETS["pvqd"]:
        for fold, corpus, _ in draws(folds_of("pvqd", every_dimension=True), budget):
            truth = ratings(fold.held_out.corpus)
            found = fold.estimates(fold.train(corpus, config))
            scores = pd.DataFrame({name: own.score for name, own in zip(truth, found, strict=True)})
            contrast = (scores.roughness - scores.breathiness).corr(truth.roughness - truth.breathiness)
            each = scores.corrwith(truth)
            rows.append({"budget": budget, **each, "mean": each.mean(), "contrast": contrast})
    return pd.DataFrame(rows).groupby("budget", sort=False).mean()


def sentences(folds_of):
    """How far PVQD's six sentences score apart, and how often chance exceeds the detectable change."""
    rows = []
    for fold in folds_of("pvqd"):
        model = fold.train(fold.training.corpus, ws.Config())
        said = fold.held_out.select(fold.held_out.corpus.clips.task == "sentence")
        clips, scores = said.corpus.clips, model.predict(said).score
        by_sentence = (scores - scores.groupby(clips.speaker).transform("mean")).groupby(clips.text).mean()

        halves = clips.assign(visit=np.where(clips.groupby("speaker").cumcount() % 2, "post", "pre"))
        later = model.predict(said.with_corpus(replace(said.corpus, clips=halves)), "visit").dropna(subset="change")
        rows.append(
            {
                "spread among sentences": by_sentence.std(),
                "r from one sentence": scores.corr(clips.label),
                "false alarms": (later.change.abs() > later.detectable_change).mean(),
                "detectable change": later.detectable_change.median(),
            }
        )
    return pd.DataFrame(rows).mean()


def adapting(folds_of):
    """Each large site in turn is new. The mean absolute error is over that of the model as it is."""
    manifest = folds_of("pvqd")[0].training.corpus.sources[0]
    features, rows = ws.extract_features(manifest, language="en"), []
    clips = features.corpus.clips
    for site in (site for site, own in clips.groupby("site") if own.speaker.nunique() >= 20):
        base = ws.train(features.select(clips.site != site), scale=(0, 100))
        local = features.select(clips.site == site)
        truth, speakers = ratings(local.corpus).label, local.corpus.units("speaker")
        for count, seed in ((count, seed) for count in (5, 15) for seed in range(12)):
            is_rated = np.random.default_rng(seed).permutation(len(truth)) < count

            def error(model, slope=1, offset=0, local=local, truth=truth, is_rated=is_rated):
                return ((model.predict(local, "speaker").score - offset) / slope - truth)[~is_rated].abs().mean()

            row = {"ratings": count, "as it is": error(base)}
            cases = {"same": (1, 0, base), "harsher": (0.8, 20, base), "0 to 3": (0.03, 0, base), "alone": (1, 0, None)}
            for title, (slope, offset, start) in cases.items():
                labels = (slope * truth + offset).where(is_rated).to_numpy()[speakers]
                rated = local.with_corpus(local.corpus.with_labels(labels))
                model = ws.train(rated, from_model=start, scale=(0, 3) if title == "0 to 3" else None)
                row[title] = error(model, slope, offset)
            rows.append(row)
    table = pd.DataFrame(rows).groupby("ratings").mean()
    return table.div(table.pop("as it is"), axis=0)


def curve(folds_of):
    """Writes learning-curve.png."""
    from matplotlib.figure import Figure

    panels = {"pvqd": ("rated speakers", (4, 8, 16, 32, 64)), "speechocean": ("rated clips", (4, 10, 20, 50, 300))}
    lines = {"weakspeech": {}, "without rules (--alpha 0)": {"alpha": 0}}
    figure, table = Figure(figsize=(8, 3.2), layout="constrained"), {}
    for axes, (name, (unit, counts)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for title, options in lines.items():
            table[name, title] = cells(folds_of, {name: counts}, **options).r.tolist()
            axes.plot(counts, table[name, title], "o-", label=title)
        axes.set(xscale="log", title=name, xlabel=unit, ylabel="r on unseen speakers")
        axes.set_xticks(counts, map(str, counts))
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig("learning-curve.png", dpi=110)
    return pd.DataFrame(table).T


TABLES = (
    budgets,
    probe,
    acoustic,
    prompts,
    ablation,
    rules,
    swaps,
    unrated,
    motor,
    dimensions,
    sentences,
    adapting,
    curve,
)


def main():
    tables = {table.__name__: table for table in TABLES}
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
