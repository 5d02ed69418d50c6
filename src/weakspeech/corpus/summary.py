"""A corpus in a few lines."""

import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.dimension import UNNAMED
from weakspeech.corpus.ratings.agreement import agreement
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.tables.columns import choice
from weakspeech.corpus.wording import count

MOST_NAMED = 8
MARGIN = 11


def summarise(corpus: Corpus, scales: Mapping[str, Scale], recordings: pd.DataFrame) -> str:
    """`scales` has each dimension whose labels are sound. `recordings` has each clip's `seconds` and `source_rate`."""
    lines = _describe_clips(corpus, recordings)
    metadata = {"Metadata": ", ".join(corpus.metadata)}
    if len(corpus.dimensions) == 1:
        lines |= _describe_dimension(corpus, scales.get(corpus.label_name)) | metadata
        return "\n".join([corpus.name, *_aligned(lines), *corpus.assumptions])

    lines |= metadata | {"Dimensions": ", ".join(corpus.dimensions)}
    blocks = ["\n".join([corpus.name, *_aligned(lines), *corpus.assumptions])]
    for name in corpus.dimensions:
        own = _describe_dimension(corpus.dimension(name), scales.get(name))
        gaps = {"Gaps": _describe_gaps(corpus, name)}
        blocks.append("\n".join(_aligned(own | gaps)))
    return "\n\n".join(blocks)


def _aligned(lines: dict[str, str]) -> list[str]:
    """Each text that is not empty, beside its heading."""
    indent = " " * (MARGIN + 1)
    return [f"{heading:{MARGIN}} {textwrap.indent(text, indent).lstrip()}" for heading, text in lines.items() if text]


def _describe_clips(corpus: Corpus, recordings: pd.DataFrame) -> dict[str, str]:
    clips = corpus.clips
    known = clips[clips.speaker != ""]
    speakers = known.speaker.unique()
    visits = known[known.visit != ""].groupby(["speaker", "visit"]).ngroups
    rates = recordings.source_rate.dropna().map(lambda rate: f"{rate / 1000:g} kHz")
    prompts = (clips.text != "").sum()
    return {
        "Clips": f"{len(corpus):,} in {count(len(set(corpus.files)), 'file')}, {_duration(recordings.seconds.sum())}",
        "Speakers": f"{len(speakers):,} ({_first_few(list(speakers))})" if len(speakers) else "unknown",
        "Visits": f"{visits:,}" if visits else "",
        "Tasks": _tally(clips.task[clips.task != ""]),
        "Prompts": f"for {count(prompts, 'clip')}" if prompts else "",
        "Sampled at": _tally(rates),
    }


def _describe_dimension(corpus: Corpus, scale: Scale | None) -> dict[str, str]:
    """The ratings of a corpus of one dimension."""
    lines = {"Dimension": "" if corpus.label_name == UNNAMED else corpus.label_name}
    labels = corpus.clips.label.groupby(corpus.units(corpus.rated_per)).first()
    rated = labels.dropna()
    if rated.empty:
        hint = f" (if a column holds ratings, give {choice('label', ['NAME'])})" if corpus.metadata else ""
        return lines | {"Rated": f"none{hint}"}

    lines["Rated"] = f"per {corpus.rated_per}: {len(rated):,} rated, {len(labels) - len(rated):,} unrated"
    lines["Scale"] = str(corpus.stated)
    if scale is not None:
        lines |= _describe_values(scale.encode(rated), scale)
    raters = agreement(corpus.ratings)
    return lines | {"Raters": str(raters) if raters else ""}


def _describe_values(values: np.ndarray, scale: Scale) -> dict[str, str]:
    lines, classes = {}, values
    if scale.kind == "numeric":
        lines["Labels"] = f"numbers from {values.min():.4g} to {values.max():.4g}, median {np.median(values):.4g}"
        classes = scale.classify(values)
    if scale.classes:
        sizes = ", ".join(f"{name} ({(classes == at).sum():,})" for at, name in enumerate(scale.classes))
        lines["Classes"] = sizes + ("; no order (`classes=` gives one)" if scale.kind == "unordered" else "")
    return lines


def _describe_gaps(corpus: Corpus, name: str) -> str:
    """The units that are rated on another dimension, and not on this one."""
    missing = corpus.clips[corpus.rated & corpus.labels[name].isna()]
    columns = {"clip": ["path"], "visit": ["speaker", "visit"], "speaker": ["speaker"]}[corpus.rated_per]
    units = missing[~pd.Index(corpus.units(corpus.rated_per)[missing.index]).duplicated()]
    names = [" ".join(cells) for cells in units[columns].to_numpy(object)]
    return f"{count(len(names), corpus.rated_per)} rated only on others ({_first_few(names)})" if names else ""


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (", ..." if len(names) > MOST_NAMED else "")


def _tally(values: pd.Series) -> str:
    sizes = values.value_counts()
    shown = [f"{value} ({size:,})" for value, size in sizes.head(MOST_NAMED).items()]
    return ", ".join(shown) + (f" and {len(sizes) - MOST_NAMED:,} more" if len(sizes) > MOST_NAMED else "")


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds >= 360 else count(round(seconds), "second")
