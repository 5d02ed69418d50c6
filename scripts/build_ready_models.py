"""Rebuild the ready models, and print their accuracy on speakers and sites that they did not hear.

    python scripts/build_ready_models.py DATA [voice] [pronunciation]

DATA holds the two public corpora, laid out as docs/accuracy.md describes. Every figure comes from models that are
trained here as the ready one is, but without the speakers that they score.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import weakspeech as ws
from weakspeech.grouping import first_of
from weakspeech.pipeline.loading import READY_FOLDER

CREDITS = {
    "voice": "Perceptual Voice Qualities Database, by Patrick R. Walden and its clinician raters "
    "(doi:10.17632/9dz247gnyb), CC BY 4.0",
    "pronunciation": "speechocean762, by Zhang et al. (2021) and its five expert raters, CC BY 4.0",
}
# speechocean762 has one site, so its intervals grow by what a new site needs in PVQD, on average.
USUAL_WIDENING = 1.13
FEWEST_AT_A_SITE = 20  # speakers, for it to be tested by itself


def read_voice(data):
    """PVQD's whole recordings, as a clinic would give them, with CAPE-V's six dimensions."""
    clips = pd.read_csv(data / "pvqd" / "clips.csv").drop_duplicates("path")
    recordings = clips[["speaker", "site", "fold"]].assign(path=[str(data / "pvqd" / path) for path in clips.path])
    scales = pd.read_csv(data / "pvqd" / "scales.csv")
    return ws.read(recordings.merge(scales), dimensions=list(scales.columns.drop("speaker")), scale=(0, 100))


def read_pronunciation(data):
    clips = pd.read_csv(data / "speechocean" / "clips.csv", dtype={"speaker": str})
    scales = pd.read_csv(data / "speechocean" / "scales.csv")
    table = clips[["path", "speaker", "text", "fold"]].merge(scales)
    table["path"] = [str(data / "speechocean" / path) for path in table.path]
    table["site"] = np.where(clips.age < 16, "children", "adults")  # to show what another population costs
    return ws.read(table, dimensions=list(scales.columns.drop("path")), scale=(0, 10), rated_per="clip")


RECIPES = {"voice": (read_voice, "worse"), "pronunciation": (read_pronunciation, "better")}


def held_out(features, groups, higher):
    """Each group's predictions and ratings, from a model of the other groups. A small group is never held out."""
    speakers = features.corpus.clips.speaker.groupby(groups).nunique()
    tables = []
    for group in speakers.index[speakers >= FEWEST_AT_A_SITE]:
        model, unseen = ws.train(features.select(groups != group), higher=higher), features.select(groups == group)
        per = unseen.corpus.rated_per
        ratings = unseen.corpus.labels.iloc[first_of(unseen.corpus.units(per))]
        tables.append(model.predict(unseen, per).assign(rating=ratings.to_numpy().ravel(), group=group))
    return pd.concat(tables, ignore_index=True).dropna(subset="score")


def widening(table):
    """By how much the intervals must grow to hold 90% of these ratings. They never shrink."""
    error = table.rating - table.score
    half_width = np.where(error > 0, table.upper - table.score, table.score - table.lower)
    return max(float(np.quantile(error.abs() / np.maximum(half_width, 1e-9), 0.9)), 1.0)


def figures(table):
    inside = (table.lower <= table.rating) & (table.rating <= table.upper)
    error = (table.score - table.rating).abs()
    return pd.Series({"r": table.score.corr(table.rating), "mean error": error.mean(), "inside": inside.mean()})


def widened(model, factors):
    readouts = []
    for dimension, readout in zip(model.card.dimensions, model.predictor.readouts, strict=True):
        multiplier = factors[dimension.name] * readout.calibration.multiplier
        readouts.append(replace(readout, calibration=replace(readout.calibration, multiplier=multiplier)))
    return replace(model, predictor=replace(model.predictor, readouts=tuple(readouts)))


def build(name, data):
    read, higher = RECIPES[name]
    features = ws.extract_features(read(data), language="en")
    clips = features.corpus.clips
    by_fold, by_site = (held_out(features, clips[column].to_numpy(), higher) for column in ("fold", "site"))
    factors = by_site.groupby("dimension", sort=False).apply(widening)
    if name == "pronunciation":
        factors[:] = USUAL_WIDENING

    tables = {"unseen speakers": by_fold, "unseen sites": by_site}
    summary = pd.concat(
        {title: own.groupby("dimension", sort=False).apply(figures) for title, own in tables.items()}, axis=1
    )
    summary["unseen sites", "widening"] = factors
    print(f"{name}\n{summary.round(3).to_string()}")
    print(by_site.groupby(["dimension", "group"], sort=False).apply(figures).unstack().round(3).to_string(), flush=True)

    model = widened(ws.train(features, higher=higher), factors)
    replace(model, card=replace(model.card, name=name, credit=CREDITS[name])).save(READY_FOLDER / f"{name}.wss")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=list(RECIPES))
    arguments = parser.parse_args()
    for name in arguments.models:
        build(name, arguments.data.resolve())


if __name__ == "__main__":
    main()
