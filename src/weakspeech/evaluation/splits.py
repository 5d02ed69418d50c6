"""Who is held out when. A fold holds whole people: all whose ids look alike, or who share audio."""

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.scale import Scale, find_scale
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import count, quoted
from weakspeech.errors import InputError
from weakspeech.grouping import renumber
from weakspeech.pipeline.config import Config

FEWEST_RATED = 4  # three to learn from, and one to test
ONE_OUT_UP_TO = 15  # rated speakers: so few that no fold can spare two
TEN_FOLDS_UP_TO = 100  # above that, a fifth fewer ratings costs a model little, so five folds do


def spellings(column: pd.Series) -> np.ndarray:
    """A number for each distinct name, whatever its case and spacing."""
    codes, names = column.factorize()
    folded = np.array([fold(name) for name in names], dtype=object)
    return pd.factorize(folded)[0][codes]


def require_known_speakers(corpus: Corpus) -> None:
    is_unknown = corpus.clips.speaker == ""
    if is_unknown.any():
        raise InputError(
            f"{corpus.where(int(is_unknown.argmax()))} has no speaker ({count(is_unknown.sum(), 'clip')} in all), so "
            "it cannot be kept apart from the same person's other recordings. Fill in a speaker column, or give a "
            'pattern such as `pattern="{speaker}_*.wav"`. If each file is another person, use '
            '`pattern="{speaker}.wav"`.'
        )


def require_ratings(
    corpus: Corpus, usable: np.ndarray, people: np.ndarray, config: Config, *, measured: bool = False
) -> None:
    """Refuse too few rated speakers, in all or in one class."""
    scale = find_scale(corpus, config.classes, config.cuts)
    labels = scale.encode(corpus.clips.label.where(usable))
    remark = " with usable audio of their own" if measured else ""
    found = len(np.unique(people[~np.isnan(labels)]))
    if found < FEWEST_RATED:
        raise InputError(
            f"{corpus.name} has {count(found, 'rated speaker')}{remark}. Testing on unseen speakers needs at least "
            f"{FEWEST_RATED}. Rate {FEWEST_RATED - found} more: `weakspeech suggest` says which."
        )
    if scale.kind == "numeric":
        return
    for index, name in enumerate(scale.classes):
        if len(np.unique(people[labels == index])) == 1:
            raise InputError(
                f'{corpus.name}: class "{name}" has 1 rated speaker ({corpus.clips.speaker[labels == index].iloc[0]})'
                f"{remark}. Testing on unseen speakers needs at least 2. Rate another speaker, or merge two classes."
            )


def group_column(corpus: Corpus, group: str) -> str:
    """The column that `group` names, which every rated clip must fill in."""
    columns = [column for column in (*corpus.metadata, "task", "visit", "speaker") if column in corpus.given]
    matches = [column for column in columns if fold(column) == fold(str(group))]
    if not matches:
        raise InputError(f'`group=` is "{group}", but {corpus.name} has no such column. It has {quoted(columns)}.')
    is_blank = (corpus.text(matches[0]) == "") & corpus.rated
    if is_blank.any():
        raise InputError(
            f"{corpus.where(int(is_blank.argmax()))} has no {matches[0]}. Fill it in, or leave `group=` out."
        )
    return matches[0]


def assign_folds(
    groups: np.ndarray, labels: np.ndarray, scale: Scale, seed: int, folds: int | None = None
) -> np.ndarray:
    """Each row's fold. Groups stay whole, and each fold gets a like share of every class or part of the scale.

    scikit-learn's `StratifiedGroupKFold` takes neither numbers nor unrated groups.
    """
    groups, random = renumber(groups), np.random.default_rng(seed)
    rated = stratified(groups, labels, scale, random)
    folds = min(folds or _usual_folds(len(rated)), len(rated))
    if scale.kind == "numeric":  # neighbours on the scale go to different folds, at random
        rounds = np.arange(len(rated)) // folds
        rated = rated[np.argsort(rounds + random.random(len(rated)))]
    unrated = random.permutation(np.setdiff1d(groups, rated))
    turn = np.argsort(np.concatenate([rated, unrated]))
    return turn[groups] % folds


def stratified(groups: np.ndarray, labels: np.ndarray, scale: Scale, random: np.random.Generator) -> np.ndarray:
    """The rated groups, sorted by their mean rating or their rarest class, with ties in random order."""
    table = pd.DataFrame({"group": groups, "label": labels}).dropna()
    if scale.kind == "numeric":
        strata = table.groupby("group").label.mean()
    else:
        table = table.drop_duplicates()
        table["groups_in_class"] = table.label.map(table.label.value_counts())
        strata = table.sort_values(["groups_in_class", "label"]).groupby("group").label.first()
    order = np.lexsort([random.random(len(strata)), strata])
    return strata.index.to_numpy()[order]


def require_variety(corpus: Corpus, labels: np.ndarray, folds: np.ndarray, column: str) -> None:
    """Each fold must leave two different ratings to learn from."""
    is_rated = ~np.isnan(labels)
    for number in np.unique(folds):
        if len(np.unique(labels[is_rated & (folds != number)])) < 2:
            held_out = corpus.text(column)[is_rated & (folds == number)].unique()
            raise InputError(
                f"{corpus.name}: with the {column} {quoted(held_out)} held out, no two different ratings are left to "
                f"learn from. At least 2 {column}s that share no speaker or audio must have each kind of rating. "
                "Rate more."
            )


def _usual_folds(rated_groups: int) -> int:
    if rated_groups <= ONE_OUT_UP_TO:
        return rated_groups
    return 10 if rated_groups <= TEN_FOLDS_UP_TO else 5
