"""Clips that hold the same audio, and the speakers whom they tie together."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from weakspeech.corpus.audio.spans import Audio, Span, read_spans
from weakspeech.corpus.corpus import Corpus
from weakspeech.features.extract import Measures, clip_spans, hash_files
from weakspeech.grouping import first_of
from weakspeech.measures.acoustics.catalogue import MFCC_MEANS, MFCC_SPREADS

NEAR_DB = 0.6  # a re-encoded copy's MFCC statistics lie within this distance, and two speakers' seldom do
NEIGHBOURS = 3  # enough: among more copies than this, each still links to the others through its neighbours
SAME_WAVEFORM = 0.9  # the correlation above which two clips are one recording


def find_duplicates(
    corpus: Corpus, measures: Measures, people: np.ndarray, *, most_compared: int | None = None
) -> pd.DataFrame:
    """Pairs of clips (`first`, `second`) and their `kind`: identical, overlapping, or a quieter or re-encoded copy.

    Identical clips are listed whoever spoke them, and the other kinds only between two of `people`.
    most_compared: decode only this many suspected copies, the closest first. By default, all.
    """
    audio = pd.factorize(measures.audio_ids)[0]
    distinct_clips = first_of(audio)
    original = distinct_clips[audio]  # for each clip, the first with the same samples
    repeats = np.flatnonzero(original != np.arange(len(corpus)))

    identical = [(original[clip], clip, "identical") for clip in repeats]
    overlapping = [
        (first, second, "overlapping")
        for first, second in _overlaps(corpus)
        if people[first] != people[second] and audio[first] != audio[second]
    ]
    near = _near_neighbours(measures, distinct_clips)
    suspects = near[people[near[:, 0]] != people[near[:, 1]]][:most_compared]
    spans = clip_spans(corpus) if len(suspects) else []
    copies = [
        (first, second, "a copy")
        for first, second in sorted(suspects.tolist())
        if _is_same_waveform([(corpus.files[clip], spans[clip]) for clip in (first, second)])
    ]
    pairs = pd.DataFrame([*identical, *overlapping, *copies], columns=["first", "second", "kind"])
    return pairs.astype({"first": int, "second": int}).drop_duplicates(["first", "second"], ignore_index=True)


def tie(groups: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each clip's group, once the groups of each `first` and `second` clip are merged."""
    size = groups.max() + 1
    links = coo_array((np.ones(len(first)), (groups[first], groups[second])), (size, size))
    _, merged_groups = connected_components(links, directed=False)
    return merged_groups[groups]


def _overlaps(corpus: Corpus) -> Iterator[tuple[int, int]]:
    """Each segment that begins inside an earlier one of the same recording, whatever that file is called."""
    clips = corpus.clips
    if clips[["start", "end", "channel"]].isna().all(axis=None):
        return
    recording = pd.Series(corpus.files).map(hash_files(set(corpus.files)))
    # A clip with no channel mixes them all. Channels are apart only where every clip of the recording names one.
    channels_are_apart = clips.channel.notna().groupby(recording).transform("all")
    spans = pd.DataFrame(
        {
            "recording": recording,
            "channel": clips.channel.where(channels_are_apart, 0),
            "start": clips.start.fillna(0),
            "end": clips.end.fillna(np.inf),
        }
    )
    last_to_end: dict[tuple[str, float], tuple[int, float]] = {}  # of each track's clips so far, with its end
    for clip, file_hash, channel, start, end in spans.sort_values("start", kind="stable").itertuples():
        earlier, earlier_end = last_to_end.get((file_hash, channel), (-1, 0.0))
        if start < earlier_end:
            yield min(earlier, clip), max(earlier, clip)
        if end > earlier_end:
            last_to_end[file_hash, channel] = clip, end


def _near_neighbours(measures: Measures, clips: np.ndarray) -> np.ndarray:
    """(pairs, 2): those of `clips` that are close in measures that ignore the level, the closest first."""
    points = measures.table.loc[clips, [*MFCC_MEANS, *MFCC_SPREADS]].dropna()
    if len(points) < 2:
        return np.empty((0, 2), int)
    # With eps=1 the search is quick in many dimensions, and finds a neighbour within twice the nearest's distance.
    distances, neighbours = KDTree(points).query(points, NEIGHBOURS + 1, eps=1, distance_upper_bound=2 * NEAR_DB)
    rows, ranks = np.nonzero(distances < NEAR_DB)
    pairs = points.index.to_numpy()[np.column_stack([rows, neighbours[rows, ranks]])]
    pairs, places = np.unique(np.sort(pairs, axis=1), axis=0, return_index=True)
    return pairs[np.argsort(distances[rows, ranks][places], kind="stable")]


def _is_same_waveform(pair: list[tuple[str, Span]]) -> bool:
    """Whether the two clips correlate at some lag."""
    from scipy.signal import correlate  # slow to import, and most corpora have no pair to compare

    decoded = [next(read_spans(file, [span])) for file, span in pair]
    first, second = (audio.samples - audio.samples.mean() for audio in decoded if isinstance(audio, Audio))
    peak = np.abs(correlate(first, second, method="fft")).max()
    return bool(peak > SAME_WAVEFORM * np.linalg.norm(first) * np.linalg.norm(second))
