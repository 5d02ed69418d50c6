"""What was understood of the input, and everything that is wrong with it, before any slow work."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from weakspeech.corpus.audio.spans import RATE, Audio, Span, read_spans
from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.layouts.locate import is_audio_name, names_in
from weakspeech.corpus.ratings.names import positions
from weakspeech.corpus.ratings.scale import Scale, as_classes, as_cuts, find_scale
from weakspeech.corpus.read import Data, as_corpus
from weakspeech.corpus.saving import clean_manifest, path_from, protect_ratings
from weakspeech.corpus.summary import summarise
from weakspeech.corpus.tables.writing import write_table
from weakspeech.corpus.wording import SEARCHES, abridged, count, grouped, nearest
from weakspeech.errors import InputError, UnusableAudio
from weakspeech.files import StrPath, check_output
from weakspeech.measures.recording import NAMES, measure_recording
from weakspeech.measures.speech import find_speech
from weakspeech.progress import progress

CASES_SHOWN = 50
NARROW_HZ = 4400  # telephone audio, with room for its filter's skirt
OVERRUN_S = 0.5  # an end may be rounded up to the next half second
SIGNIFICANCE = 0.05


class Decoded(NamedTuple):
    seconds: float = np.nan
    source_rate: float = np.nan
    bandwidth_hz: float = np.nan
    digest: str = ""
    note: str = ""  # why the clip is unusable


@dataclass(frozen=True, eq=False)
class Check:
    corpus: Corpus
    recordings: pd.DataFrame  # for each clip, the fields of `Decoded`
    scales: dict[str, Scale]  # of each dimension whose labels are sound
    errors: tuple[str, ...]  # what would stop training
    problems: tuple[str, ...]  # what would not

    def __str__(self) -> str:
        found = [abridged(problem, CASES_SHOWN) for problem in (*self.errors, *self.problems)]
        verdict = f"{count(len(found), 'problem')}:" if found else "No problem found."
        return "\n\n".join([summarise(self.corpus, self.scales, self.recordings), verdict, *found])

    __repr__ = __str__

    def save(self, path: StrPath) -> None:
        """Write the corpus as a plain manifest, whose paths start from its own folder, without rejected clips."""
        manifest = clean_manifest(self.corpus, path)
        check_output(path, self.corpus.inputs)
        protect_ratings(path, manifest)
        write_table(manifest, path)


def check(corpus: Data, *, classes: Sequence[str] = (), cuts: Sequence[float] = (), jobs: int | None = None) -> Check:
    """Decode every clip, and gather every problem. Print the result for the report."""
    corpus = as_corpus(corpus)
    classes, cuts = as_classes(classes), as_cuts(cuts)
    recordings = _decode_all(corpus, jobs)
    scales = {}
    errors: list[str] = []
    cautions: list[str] = []
    for name in corpus.dimensions:
        rated = corpus.dimension(name)
        of_what = f"{name}: " if len(corpus.dimensions) > 1 else ""
        try:
            scales[name] = find_scale(rated, classes, cuts)
        except InputError as error:
            is_idle = rated.clips.label.nunique() == 1 and corpus.labels.nunique().max() > 1  # training leaves it out
            (cautions if is_idle else errors).append(f"{of_what}{error}")
        else:
            cautions += [of_what + problem for problem in _bandwidth_confound(rated, scales[name], recordings)]
    if (recordings.note != "").all():
        errors.append("No clip can be measured.")

    problems = [
        *corpus.problems,
        *_unusable_clips(corpus, recordings.note),
        *_overruns(corpus, recordings.seconds),
        *_unlisted_files(corpus),
        *_unknown_speakers(corpus),
        *_duplicates(corpus, recordings.digest.to_numpy(object)),
        *cautions,
    ]
    return Check(corpus, recordings, scales, tuple(errors), tuple(problems))


def _decode_all(corpus: Corpus, jobs: int | None) -> pd.DataFrame:
    times = corpus.clips[["start", "end", "channel"]]
    spans = [Span(*row) for row in times.astype(object).where(times.notna(), None).to_numpy()]
    by_file = positions(corpus.files)

    def decode(file: str) -> list[Decoded]:
        return [_describe(audio) for audio in read_spans(file, [spans[at] for at in by_file[file]])]

    decoded: dict[int, Decoded] = {}
    pool = ThreadPoolExecutor(jobs if jobs and jobs > 0 else os.cpu_count())
    try:
        with progress("Decoding", len(by_file)) as advance:
            for clips, results in zip(by_file.values(), pool.map(decode, by_file), strict=True):
                decoded.update(zip(clips, results, strict=True))
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C need not wait for the rest
    return pd.DataFrame([decoded[clip] for clip in range(len(corpus))], columns=list(Decoded._fields))


def _describe(audio: Audio | UnusableAudio) -> Decoded:
    if isinstance(audio, UnusableAudio):
        return Decoded(note=str(audio))
    seconds = len(audio.samples) / RATE
    try:
        first, last, _ = find_speech(audio.samples)
    except UnusableAudio as reason:
        return Decoded(seconds, audio.source_rate, note=str(reason))
    bandwidth_hz = measure_recording(audio.samples, first, last)[NAMES.index("bandwidth_hz")]
    digest = hashlib.sha256(audio.samples.data).hexdigest()
    return Decoded(seconds, audio.source_rate, min(bandwidth_hz, audio.source_rate / 2), digest)


def _name(corpus: Corpus, clip: int) -> str:
    path, start, origin = corpus.clips.path.iloc[clip], corpus.clips.start.iloc[clip], corpus.where(clip)
    shown = path if np.isnan(start) else f"{path} from {start:g} s"
    return shown if origin == path else f"{origin} ({shown})"


def _unusable_clips(corpus: Corpus, notes: pd.Series) -> list[str]:
    unusable = notes[~notes.isin(["", "file not found"])]  # the reader has listed the missing files
    return grouped("Clips that cannot be measured", [f"{_name(corpus, at)}: {why}" for at, why in unusable.items()])


def _overruns(corpus: Corpus, seconds: pd.Series) -> list[str]:
    overruns = corpus.clips.end - corpus.clips.start.fillna(0) - seconds
    cases = [f"{_name(corpus, at)}: by {overrun:.1f} s" for at, overrun in overruns[overruns > OVERRUN_S].items()]
    return grouped("Clips that end after their recording", cases)


def _unlisted_files(corpus: Corpus) -> list[str]:
    """Recordings that lie beside a manifest's own, but have no row."""
    if corpus.origins is None:
        return []
    listed = set(corpus.files)
    from_manifest = corpus.origins != corpus.clips.path.to_numpy(object)
    folders = dict.fromkeys(map(os.path.dirname, corpus.files[from_manifest]))
    missing = [os.path.basename(file) for file in dict.fromkeys(corpus.files) if not os.path.exists(file)]
    cases: list[str] = []
    for folder in folders:
        for name in names_in(folder):
            file = os.path.join(folder, name)
            if is_audio_name(name) and not name.startswith(".") and file not in listed:
                hint = nearest(name, missing) if len(cases) < SEARCHES else ""
                cases.append(path_from(os.getcwd(), file) + hint)
    return grouped("Recordings that have no row", cases)


def _unknown_speakers(corpus: Corpus) -> list[str]:
    unknown = np.flatnonzero(corpus.clips.speaker == "").tolist()
    advice = 'Evaluation needs it: give a speaker column, `columns={"speaker": "NAME"}` or `pattern="{speaker}_*"`'
    if len(unknown) == len(corpus):
        return [f"No clip has a speaker. {advice}."]
    return grouped(f"Clips with no speaker. {advice}", [_name(corpus, at) for at in unknown])


def _duplicates(corpus: Corpus, digests: np.ndarray) -> list[str]:
    speakers = corpus.clips.speaker.to_numpy(object)
    across, within = [], []
    for digest, clips in positions(digests).items():
        if digest and len(set(speakers[clips])) > 1:
            across.append(" = ".join(f"{_name(corpus, at)}, speaker {speakers[at] or 'unknown'}" for at in clips))
        elif digest and len(set(corpus.files[clips])) > 1:
            within.append(" = ".join(_name(corpus, at) for at in clips))
    return [
        *grouped("The same audio under several speakers", across),
        *grouped("The same audio under several names", within),
    ]


def _bandwidth_confound(corpus: Corpus, scale: Scale, recordings: pd.DataFrame) -> list[str]:
    """Whether the speakers who were recorded at telephone bandwidth have other labels than the rest."""
    clips = recordings.assign(value=scale.encode(corpus.clips.label), speaker=corpus.people())
    by_speaker = clips.dropna(subset=["value", "bandwidth_hz"]).groupby("speaker")
    narrow = by_speaker.bandwidth_hz.max() <= NARROW_HZ
    if narrow.all() or not narrow.any() or by_speaker.value.first().nunique() < 2:
        return []
    from scipy.stats import chi2_contingency, mannwhitneyu

    if scale.kind == "unordered":
        p = chi2_contingency(pd.crosstab(narrow, by_speaker.value.first())).pvalue
    else:
        p = mannwhitneyu(by_speaker.value.mean()[narrow], by_speaker.value.mean()[~narrow]).pvalue
    if not p < SIGNIFICANCE:
        return []
    return [
        f"Bandwidth goes with the label (p = {p:.1g}): {narrow.sum():,} of {len(narrow):,} rated speakers have no "
        "sound above about 4 kHz, and their ratings differ from the others'. A model could learn the recorder in "
        "place of the speech. Resample every recording to 8 kHz, or add recordings that break the link."
    ]
