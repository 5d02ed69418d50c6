"""Which clips the weak speech supervision experiment trains on, and which it tests on.

This is the paper's own protocol, with one fixed split in place of cross-validation. Every table here holds rows of
`measured_clips`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.wording import count, quoted
from weakspeech.errors import InputError
from weakspeech.reproduce import published
from weakspeech.reproduce.clips import UNRATED

UNSEEN_SHARE = 0.3  # of the rated speakers: a usual test share, which leaves enough for trusted and weak clips
HIDDEN_SHARE = 0.5  # of the others, where they must supply the weak clips: as many as supply the trusted ones
SEEN_TEST_SHARE = 1 / 3  # of each seen speaker's clips, so that a speaker with three has one to test
MOST_SEEN_TEST = published.SEEN_CLIPS_EACH * len(published.SEEN_SPEAKERS)


@dataclass(frozen=True, eq=False)
class Split:
    """No audio is in two of the parts, and no speaker is in `unseen` and another."""

    trusted: pd.DataFrame  # each budget takes its first rows
    weak: pd.DataFrame
    seen: pd.DataFrame  # test clips of the trusted clips' speakers
    unseen: pd.DataFrame  # test clips of other speakers

    @property
    def budgets(self) -> list[int]:
        """The paper's, or where there are fewer trusted clips, the same shares of them. Each has every class."""
        classes = self.trusted.label.nunique()
        largest = published.BUDGETS[0]
        return [max(classes, round(budget * len(self.trusted) / largest)) for budget in published.BUDGETS]

    def __str__(self) -> str:
        parts = {"Trusted": self.trusted, "weak": self.weak, "seen test": self.seen, "unseen test": self.unseen}
        return "; ".join(f"{name}: {_size_in_words(clips)}" for name, clips in parts.items())


def has_papers_speakers(corpus: Corpus) -> bool:
    return set(published.SEEN_SPEAKERS) <= set(corpus.clips.speaker[corpus.rated])


def papers_clips(corpus: Corpus) -> Corpus:
    """UA-Speech's rated speakers. The unseen ones say each of its 455 different words once."""
    clips = corpus.clips
    if "word" not in clips:
        return corpus.select(corpus.rated)
    is_repeat = clips.duplicated(["speaker", "word"]) & (clips.word != "")
    is_seen = clips.speaker.isin(published.SEEN_SPEAKERS)
    return corpus.select(corpus.rated & (is_seen | ~is_repeat).to_numpy())


def split_clips(clips: pd.DataFrame, seed: int, *, has_weak: bool, as_published: bool) -> Split:
    """has_weak: whether the weak clips come from a corpus of their own. as_published: use the paper's seen speakers."""
    clips = _shuffled_without_copies(clips, seed)
    rated = clips[clips.label != UNRATED]
    unlabelled = clips[clips.from_weak] if has_weak else clips[clips.label == UNRATED]

    if as_published:
        seen_people = rated.person[rated.speaker.isin(published.SEEN_SPEAKERS)]
        of_seen, of_unseen = rated[rated.person.isin(seen_people)], rated[~rated.person.isin(seen_people)]
    else:
        of_seen, of_unseen = _hold_out_people(rated, UNSEEN_SHARE)
    unlabelled = unlabelled[~unlabelled.person.isin(of_unseen.person)]

    # Where few clips are unrated, some speakers' ratings are hidden so that they can supply the weak ones.
    has_enough_unlabelled = len(unlabelled) >= min(len(of_seen), published.WEAK_CLIPS) / 2
    if not has_weak and not has_enough_unlabelled:
        of_seen, hidden = _hold_out_people(of_seen, HIDDEN_SHARE)
        unlabelled = pd.concat([unlabelled, hidden.assign(label=UNRATED)])

    trusted, seen = _split_seen_speakers(of_seen)
    weak = _interleaved(unlabelled, "speaker").head(published.WEAK_CLIPS)
    unseen = of_unseen.groupby("speaker").head(published.UNSEEN_CLIPS_EACH)
    return Split(trusted, weak, seen, unseen)


def require_complete(split: Split, scale: Scale, corpus_name: str, *, has_weak: bool) -> None:
    """Refuse a split with no weak clips, or with a class that is missing from training or from the unseen test."""
    for clips in (split.trusted, split.unseen):
        present = set(clips.label)
        missing = [name for index, name in enumerate(scale.classes) if index not in present]
        if missing:
            raise InputError(
                f"{corpus_name}: too few speakers with usable clips are rated {quoted(missing)}. Each class needs one "
                "to train on and one to test on. Rate more speakers, or merge classes with `cuts=`."
            )
    if split.weak.empty and has_weak:
        raise InputError(
            "`weak=` has no usable clip that is not already a test or trusted one. Give recordings of other speakers."
        )
    if split.weak.empty:
        raise InputError(f"{corpus_name} has no speakers to spare for weak labels. Give more recordings with `weak=`.")


def _shuffled_without_copies(clips: pd.DataFrame, seed: int) -> pd.DataFrame:
    """In random order. Of several clips with the same audio one stays, and a rated one if there is any."""
    clips = clips[clips.from_weak | (clips.speaker != "")]  # a clip of no known speaker could be an unseen one's
    shuffled = clips.iloc[np.random.default_rng(seed).permutation(len(clips))]
    rated_first = shuffled.sort_values("label", key=lambda label: label == UNRATED, kind="stable")
    return rated_first.drop_duplicates("audio")


def _hold_out_people(rated: pd.DataFrame, share: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clips that stay, and those of a share of each class's people. One person of each class always stays."""
    # A person with ratings in several classes counts towards the rarest.
    people_in_class = rated.groupby("label").person.transform("nunique")
    rarest_first = rated.iloc[np.argsort(people_in_class.to_numpy(), kind="stable")]
    people = rarest_first.drop_duplicates("person")

    by_class = people.groupby("label").person
    class_size = by_class.transform("size")
    quota = np.minimum(np.ceil(class_size * share), class_size - 1)
    is_held_out = rated.person.isin(people.person[by_class.cumcount() < quota])
    return rated[~is_held_out], rated[is_held_out]


def _split_seen_speakers(clips: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trusted clips, and the test clips of the same speakers."""
    by_speaker = clips.groupby("speaker").label
    quota = np.minimum(by_speaker.transform("size") * SEEN_TEST_SHARE, published.SEEN_CLIPS_EACH)
    is_test = by_speaker.cumcount() + 1 <= quota

    spread_over_speakers = _interleaved(clips[~is_test], "speaker")
    trusted = _interleaved(spread_over_speakers, "label").head(published.BUDGETS[0])
    test = clips[is_test & clips.speaker.isin(trusted.speaker)]
    return trusted, _interleaved(test, "speaker").head(MOST_SEEN_TEST)


def _interleaved(clips: pd.DataFrame, column: str) -> pd.DataFrame:
    """One clip of each value of `column`, then a second of each, and so on, so that any start is evenly spread."""
    place_in_group = clips.groupby(column).cumcount().to_numpy()
    return clips.iloc[np.argsort(place_in_group, kind="stable")]


def _size_in_words(clips: pd.DataFrame) -> str:
    speakers = clips.speaker[clips.speaker != ""].nunique()
    of_speakers = f" of {count(speakers, 'speaker')}" if speakers else ""
    return count(len(clips), "clip") + of_speakers
