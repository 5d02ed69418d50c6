"""A corpus in a few lines."""

import textwrap

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.agreement import agreement
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.wording import count

MOST_NAMED = 8
MARGIN = 11


def summarise(corpus: Corpus, scale: Scale | None, recordings: pd.DataFrame) -> str:
    """`recordings` gives each clip's `seconds` and `source_rate`."""
    clips = corpus.clips
    known = clips[clips.speaker != ""]
    speakers, visits = known.speaker.unique(), known[known.visit != ""].groupby(["speaker", "visit"]).ngroups
    named = ", ".join([*speakers[:MOST_NAMED], *["..."] * (len(speakers) > MOST_NAMED)])
    rates = recordings.source_rate.dropna().map(lambda rate: f"{rate / 1000:g} kHz")
    prompts = (clips.text != "").sum()
    raters = agreement(corpus.ratings)
    lines = {
        "Clips": f"{len(corpus):,} in {count(len(set(corpus.files)), 'file')}, {_duration(recordings.seconds.sum())}",
        "Speakers": f"{len(speakers):,} ({named})" if len(speakers) else "unknown",
        "Visits": f"{visits:,}" if visits else "",
        "Tasks": _tally(clips.task[clips.task != ""]),
        "Prompts": f"for {count(prompts, 'clip')}" if prompts else "",
        "Sampled at": _tally(rates),
        **_describe_labels(corpus, scale),
        "Raters": str(raters) if raters else "",
        "Metadata": ", ".join(corpus.metadata),
    }
    shown = [
        f"{head:{MARGIN}} {textwrap.indent(text, ' ' * (MARGIN + 1)).lstrip()}" for head, text in lines.items() if text
    ]
    return "\n".join([corpus.name, *shown, *corpus.assumptions])


def _describe_labels(corpus: Corpus, scale: Scale | None) -> dict[str, str]:
    labels = corpus.clips.label.groupby(corpus.units(corpus.rated_per)).first()
    rated = labels.dropna()
    if rated.empty:
        return {"Rated": "none" + " (if a column holds ratings, give --column label=NAME)" * bool(corpus.metadata)}
    lines = {"Rated": f"per {corpus.rated_per}: {len(rated):,} rated, {len(labels) - len(rated):,} unrated"}
    if scale is None:
        return lines
    values = scale.encode(rated)
    if scale.kind == "numeric":
        lines["Labels"] = f"numbers from {values.min():.4g} to {values.max():.4g}, median {np.median(values):.4g}"
        values = scale.classify(values)
    if scale.classes:
        sizes = ", ".join(f"{name} ({(values == at).sum():,})" for at, name in enumerate(scale.classes))
        lines["Classes"] = sizes + ("; no order (--classes gives one)" if scale.kind == "unordered" else "")
    return lines


def _tally(values: pd.Series) -> str:
    sizes = values.value_counts()
    shown = [f"{value} ({size:,})" for value, size in sizes.head(MOST_NAMED).items()]
    return ", ".join(shown) + (f" and {len(sizes) - MOST_NAMED:,} more" if len(sizes) > MOST_NAMED else "")


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds >= 360 else count(round(seconds), "second")
