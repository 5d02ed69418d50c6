"""Who is held out when. A fold holds whole speakers, with every speaker who shares audio with them."""

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import count, quoted
from weakspeech.errors import InputError
from weakspeech.grouping import renumber

FEWEST_RATED = 4
ONE_OUT_UP_TO = 15
TEN_FOLDS_UP_TO = 100


def spellings(column: pd.Series) -> np.ndarray:
    """A number for each distinct name, whatever its case and spacing."""
    codes, names = column.factorize()
    return pd.factorize(np.array([fold(name) for name in names], dtype=object))[0][codes]


def require_known_speakers(corpus: Corpus) -> None:
    if (unknown := corpus.clips.speaker == "").any():
        raise InputError(
            f"{corpus.where(int(unknown.argmax()))} has no speaker ({count(unknown.sum(), 'clip')} in all), so it "
            "cannot be kept apart from the same person's other recordings. Fill in a speaker column, or give a "
            '--pattern such as "{speaker}_*.wav". If each file is another person, use --pattern "{speaker}.wav".'
        )


def require_ratings(corpus: Corpus, labels: np.ndarray, speakers: np.ndarray, scale: Scale, remark: str = "") -> None:
    """Refuse too few rated speakers, in all or in one class."""
    rated = ~np.isnan(labels)
    if (found := len(np.unique(speakers[rated]))) < FEWEST_RATED:
        raise InputError(
            f"{corpus.name} has {count(found, 'rated speaker')}{remark}. Testing on unseen speakers needs at least "
            f"{FEWEST_RATED}. Rate {FEWEST_RATED - found} more: `weakspeech suggest` says which."
        )
    for index, name in enumerate(scale.classes if scale.kind != "numeric" else ()):
        if len(np.unique(speakers[labels == index])) == 1:
            raise InputError(
                f'{corpus.name}: class "{name}" has 1 rated speaker ({corpus.clips.speaker[labels == index].iloc[0]})'
                f"{remark}. Testing on unseen speakers needs at least 2. Rate another speaker, or merge two classes."
            )


def group_column(corpus: Corpus, group: str) -> str:
    """The column that --group names, which every rated clip must fill in."""
    columns = [column for column in (*corpus.metadata, "task", "visit", "speaker") if column in corpus.given]
    if not (named := [column for column in columns if fold(column) == fold(group)]):
        raise InputError(f'--group is "{group}", but {corpus.name} has no such column. It has {quoted(columns)}.')
    if (blank := (corpus.text(named[0]) == "") & corpus.clips.label.notna()).any():
        raise InputError(f"{corpus.where(int(blank.argmax()))} has no {named[0]}. Fill it in, or leave --group out.")
    return named[0]


def deal(groups: np.ndarray, labels: np.ndarray, scale: Scale, seed: int, folds: int | None = None) -> np.ndarray:
    """Each row's fold. Groups stay whole, and each fold gets a like share of every class or stretch of the scale."""
    groups, random = renumber(groups), np.random.default_rng(seed)
    rated = stratified(groups, labels, scale, random)
    wanted = ONE_OUT_UP_TO if len(rated) <= ONE_OUT_UP_TO else 10 if len(rated) <= TEN_FOLDS_UP_TO else 5
    folds = min(folds or wanted, len(rated))
    if scale.kind == "numeric":  # neighbours on the scale go to different folds, at random
        rated = rated[np.argsort(np.arange(len(rated)) // folds + random.random(len(rated)))]
    unrated = random.permutation(np.setdiff1d(groups, rated))
    return (np.argsort(np.concatenate([rated, unrated])) % folds)[groups]


def stratified(groups: np.ndarray, labels: np.ndarray, scale: Scale, random: np.random.Generator) -> np.ndarray:
    """The rated groups, sorted by their mean rating or their rarest class, with ties in random order."""
    table = pd.DataFrame({"group": groups, "label": labels}).dropna()
    if scale.kind == "numeric":
        strata = table.groupby("group").label.mean()
    else:
        table = table.drop_duplicates()
        table["rarity"] = table.label.map(table.label.value_counts())
        strata = table.sort_values(["rarity", "label"]).groupby("group").label.first()
    return strata.index.to_numpy()[np.lexsort([random.random(len(strata)), strata])]


def require_variety(corpus: Corpus, labels: np.ndarray, folds: np.ndarray, column: str) -> None:
    """Each fold must leave two different ratings to learn from."""
    for number in np.unique(folds):
        left = labels[folds != number]
        if len(np.unique(left[~np.isnan(left)])) < 2:
            held = corpus.text(column)[(folds == number) & ~np.isnan(labels)].unique()
            raise InputError(
                f"{corpus.name}: with the {column} {quoted(held)} held out, no two different ratings are left to learn "
                f"from. At least 2 {column}s that share no speaker or audio must have each kind of rating. Rate more."
            )
