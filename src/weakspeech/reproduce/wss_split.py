"""Which clips the weak speech supervision experiment trains on, and which it tests on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.wording import count, quoted
from weakspeech.errors import InputError
from weakspeech.reproduce import published

UNSEEN_SHARE = 0.3  # of the rated speakers
SEEN_TEST_SHARE = 1 / 3  # of each seen speaker's clips
MOST_SEEN_TEST = published.SEEN_CLIPS_EACH * len(published.SEEN_SPEAKERS)


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of `measured_clips`. No audio is in two of the parts, and no speaker is in `unseen` and another."""

    trusted: pd.DataFrame  # each budget is its first so many
    weak: pd.DataFrame
    seen: pd.DataFrame
    unseen: pd.DataFrame

    @property
    def budgets(self) -> list[int]:
        """The paper's, or where there are fewer trusted clips, the same shares of them."""
        least, most = self.trusted.label.nunique(), published.BUDGETS[0]
        return [max(least, round(budget * len(self.trusted) / most)) for budget in published.BUDGETS]

    def __str__(self) -> str:
        parts = {"Trusted": self.trusted, "weak": self.weak, "seen test": self.seen, "unseen test": self.unseen}
        sizes = {name: (len(part), part.speaker[part.speaker != ""].nunique()) for name, part in parts.items()}
        return "; ".join(
            f"{name}: {count(clips, 'clip')}" + f" of {count(speakers, 'speaker')}" * bool(speakers)
            for name, (clips, speakers) in sizes.items()
        )


def has_papers_speakers(corpus: Corpus) -> bool:
    return set(published.SEEN_SPEAKERS) <= set(corpus.clips.speaker[corpus.clips.label.notna()])


def papers_clips(corpus: Corpus) -> Corpus:
    """UA-Speech's rated speakers. The unseen ones say each of its 455 different words once."""
    clips = corpus.clips
    repeated = clips.duplicated(["speaker", "word"]) & (clips.word != "") if "word" in clips else False
    return corpus.select((clips.label.notna() & (clips.speaker.isin(published.SEEN_SPEAKERS) | ~repeated)).to_numpy())


def split_clips(clips: pd.DataFrame, scale: Scale, seed: int, *, name: str, has_weak: bool, exact: bool) -> Split:
    """With `has_weak`, the weak clips are the `extra` ones. With `exact`, the seen speakers are the paper's."""
    table = clips[clips.extra | (clips.speaker != "")]
    table = table.iloc[np.random.default_rng(seed).permutation(len(table))]
    table = table.sort_values("label", key=lambda label: label < 0, kind="stable").drop_duplicates("audio")
    rated = table[table.label >= 0]
    pool = table[table.extra] if has_weak else table[table.label < 0]

    if exact:
        seen_people, hidden = rated.person[rated.speaker.isin(published.SEEN_SPEAKERS)], rated.person[:0]
        unseen_people = rated.person[~rated.person.isin(seen_people)]
    else:
        unseen_people, rest = _set_aside(rated, UNSEEN_SHARE)
        # Where few clips are unrated, half the other speakers lose their ratings to supply the weak ones.
        spare = (~pool.person.isin(unseen_people)).sum()
        short = not has_weak and spare < min(len(rest), published.WEAK_CLIPS) / 2
        hidden, rest = _set_aside(rest, 0.5 * short)
        seen_people = rest.person

    unseen = rated[rated.person.isin(unseen_people)].groupby("speaker").head(published.UNSEEN_CLIPS_EACH)
    known = rated[rated.person.isin(seen_people)]
    turn, size = known.groupby("speaker").cumcount(), known.groupby("speaker").label.transform("size")
    tested = (turn < published.SEEN_CLIPS_EACH) & (turn + 1 <= size * SEEN_TEST_SHARE)
    trusted = _in_turns(_in_turns(known[~tested], "speaker"), "label").head(published.BUDGETS[0])
    seen = _in_turns(known[tested & known.speaker.isin(trusted.speaker)], "speaker").head(MOST_SEEN_TEST)

    pool = pd.concat([pool, rated[rated.person.isin(hidden)].assign(label=-1)])
    pool = pool[~pool.person.isin(unseen_people)]
    split = Split(trusted, _in_turns(pool, "speaker").head(published.WEAK_CLIPS), seen, unseen)
    _check(split, scale, name, has_weak=has_weak)
    return split


def _set_aside(rated: pd.DataFrame, share: float) -> tuple[pd.Series, pd.DataFrame]:
    """A share of the people of each class, and the clips of the rest. A person's class is their rarest."""
    rarity = rated.groupby("label").person.transform("nunique")
    classes = rated.assign(rarity=rarity).sort_values("rarity", kind="stable").drop_duplicates("person")
    turn, size = classes.groupby("label").cumcount(), classes.groupby("label").person.transform("size")
    chosen = classes.person[turn < np.minimum(np.ceil(size * share), size - 1)]
    return chosen, rated[~rated.person.isin(chosen)]


def _in_turns(clips: pd.DataFrame, column: str) -> pd.DataFrame:
    """One clip of each value of `column`, then a second of each, and so on, so that any start is evenly spread."""
    return clips.iloc[np.argsort(clips.groupby(column).cumcount().to_numpy(), kind="stable")]


def _check(split: Split, scale: Scale, name: str, *, has_weak: bool) -> None:
    for part in (split.trusted, split.unseen):
        if missing := [own for index, own in enumerate(scale.classes) if index not in set(part.label)]:
            raise InputError(
                f"{name}: too few speakers with usable clips are rated {quoted(missing)}. Each class needs one to "
                "train on and one to test on. Rate more speakers, or merge classes with `cuts=`."
            )
    if split.weak.empty:
        raise InputError(
            "`weak=` has no usable clip that is not already a test or trusted one. Give recordings of other speakers."
            if has_weak
            else f"{name} has no speakers to spare for weak labels. Give more recordings with `weak=`."
        )
