"""Clips that hold the same audio, and the speakers whom they tie together."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from weakspeech.corpus.audio.spans import Audio, read_spans
from weakspeech.corpus.corpus import Corpus
from weakspeech.features.acoustics.catalogue import MFCC_MEANS, MFCC_SPREADS
from weakspeech.features.extract import Measures, clip_spans, hash_files
from weakspeech.grouping import first_of

NEAR_DB = 0.6  # a re-encoded copy's MFCC statistics lie within this distance, and two speakers' seldom do
NEIGHBOURS = 3
SAME_WAVEFORM = 0.9  # the correlation above which two clips are one recording


def find_duplicates(corpus: Corpus, measures: Measures, people: np.ndarray) -> pd.DataFrame:
    """Pairs of clips (`first`, `second`) and their `kind`: identical, overlapping, or a quieter or re-encoded copy.

    Identical clips are listed whoever spoke them, and the other kinds only between two of `people`.
    """
    contents = pd.factorize(measures.audio_ids)[0]
    originals = first_of(contents)
    later = np.flatnonzero(originals[contents] != np.arange(len(corpus)))
    pairs: list[tuple] = [(originals[contents[clip]], clip, "identical") for clip in later]
    for first, second in _overlaps(corpus):
        if people[first] != people[second] and contents[first] != contents[second]:
            pairs.append((first, second, "overlapping"))
    pairs += [(*pair, "a copy") for pair in _copies(corpus, measures, originals, people)]
    table = pd.DataFrame(pairs, columns=["first", "second", "kind"]).astype({"first": int, "second": int})
    return table.drop_duplicates(["first", "second"], ignore_index=True)


def tie(groups: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each clip's group, once the groups of each `first` and `second` clip are merged."""
    size = groups.max() + 1
    links = coo_array((np.ones(len(first)), (groups[first], groups[second])), (size, size))
    return connected_components(links, directed=False)[1][groups]


def _overlaps(corpus: Corpus) -> Iterator[tuple[int, int]]:
    """Each segment that begins inside an earlier one of the same recording, whatever that file is called."""
    clips = corpus.clips
    if clips[["start", "end", "channel"]].isna().all(axis=None):
        return
    recording = pd.Series(corpus.files).map(hash_files(set(corpus.files)))
    channel = clips.channel.where(clips.channel.notna().groupby(recording).transform("all"), 0)
    spans = pd.DataFrame({"recording": recording, "channel": channel, "start": clips.start.fillna(0)})
    spans = spans.assign(end=clips.end.fillna(np.inf)).sort_values("start", kind="stable")
    longest: dict[tuple[str, float], tuple[float, int]] = {}
    for clip, *track, start, end in spans.itertuples():
        reach, earlier = longest.get(key := (track[0], track[1]), (0.0, -1))
        if start < reach:
            yield min(earlier, clip), max(earlier, clip)
        if end > reach:
            longest[key] = end, clip


def _copies(corpus: Corpus, measures: Measures, clips: np.ndarray, people: np.ndarray) -> Iterator[tuple[int, int]]:
    """Near neighbours in measures that ignore the level, each confirmed by its waveform."""
    points = measures.table.loc[clips, [*MFCC_MEANS, *MFCC_SPREADS]].dropna()
    clips = points.index.to_numpy()
    if len(clips) < 2:
        return
    distances, places = KDTree(points).query(points, NEIGHBOURS + 1, eps=1, distance_upper_bound=2 * NEAR_DB)
    rows, columns = np.nonzero(distances < NEAR_DB)
    pairs = np.unique(np.sort([clips[rows], clips[places[rows, columns]]], axis=0), axis=1).T
    for pair in pairs[people[pairs[:, 0]] != people[pairs[:, 1]]]:
        if _same_waveform(corpus.select(pair)):
            yield pair[0], pair[1]


def _same_waveform(pair: Corpus) -> bool:
    from scipy.signal import correlate

    heard = [next(read_spans(file, [span])) for file, span in zip(pair.files, clip_spans(pair), strict=True)]
    first, second = (audio.samples - audio.samples.mean() for audio in heard if isinstance(audio, Audio))
    peak = np.abs(correlate(first, second, method="fft")).max()
    return bool(peak > SAME_WAVEFORM * np.linalg.norm(first) * np.linalg.norm(second))
