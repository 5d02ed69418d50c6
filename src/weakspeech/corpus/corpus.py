"""The corpus: one row a clip, in one shape whatever it was read from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from weakspeech.corpus.dimension import (
    UNNAMED,
    UNSTATED,
    Dimension,
    ScaleOption,
    StatedScale,
    find_dimension,
    stated_by_option,
)
from weakspeech.corpus.ids import person_key
from weakspeech.corpus.tables.values import cell_text, refuse
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError

Unit = Literal["clip", "visit", "speaker"]
UNITS: tuple[Unit, ...] = ("clip", "visit", "speaker")
STANDARD = ("path", "start", "end", "channel", "speaker", "visit", "task", "text", "label")


@dataclass(frozen=True, eq=False)
class Corpus:
    """Clips with their speakers, prompts, ratings and metadata.

    `clips` has a RangeIndex and every column of `STANDARD`, then the metadata. `start` and `end` (seconds) and
    `channel` (from 1) are floats, NaN where not given. `label` is floats, or text for classes, and NaN where unrated;
    every clip of a rated unit carries its rating. Metadata that is all numbers is numeric. The other columns are text,
    "" where not given.

    `ratings` has one row for each individual rating: `clip` (the position of the rated unit's first clip), `rater`,
    `repeat` (from 1), `label` and `queue`. Each of `problems` is a headline, then one indented line for each case.

    Where several dimensions are rated, `clips.label`, `ratings` and `stated` are the first one's, and
    `dimension(name)` gives any of them as a corpus of its own. They all have one `rated_per`.
    """

    clips: pd.DataFrame
    files: np.ndarray  # each clip's absolute audio path, or its Waveform; `path` stays as the user wrote it
    given: tuple[str, ...]  # the columns that the input had, in its order
    rated_per: Unit = "clip"
    name: str = "the corpus"  # how messages refer to it
    sources: tuple[str, ...] = ()  # the tables that it was read from, which no output may replace
    ratings: pd.DataFrame | None = None  # each rater's own ratings, where a sheet gave them
    problems: tuple[str, ...] = ()  # what was odd but did not stop the reading
    origins: np.ndarray | None = None  # where each clip was listed, such as "clips.csv, row 5"
    assumptions: tuple[str, ...] = ()  # what was inferred, which the user should be told
    rejected: np.ndarray | None = None  # whether a rater marked each clip unusable
    label_name: str = UNNAMED  # the first dimension's name
    stated: StatedScale = UNSTATED
    other_dimensions: tuple[Dimension, ...] = ()
    visits: tuple[str, ...] = ()  # the visits' names in time order, where the user stated it

    def __len__(self) -> int:
        return len(self.clips)

    def __repr__(self) -> str:
        return (
            f"<Corpus of {self.name}: {len(self):,} clips, {self.rated.sum():,} rated on {', '.join(self.dimensions)}>"
        )

    @property
    def metadata(self) -> list[str]:
        return [column for column in self.clips if column not in STANDARD]

    @property
    def inputs(self) -> set[str]:
        """Every file that the corpus reads."""
        return {*self.sources, *self.files}

    @property
    def accepted(self) -> np.ndarray:
        """Whether each clip may be learned from, as far as the raters say."""
        return np.ones(len(self), bool) if self.rejected is None else ~self.rejected

    @property
    def notes(self) -> tuple[str, ...]:
        """All that the reader inferred or found odd."""
        return (*self.assumptions, *self.problems)

    @property
    def dimensions(self) -> tuple[str, ...]:
        """The name of each thing that is rated. There is always at least one."""
        return (self.label_name, *(other.name for other in self.other_dimensions))

    @property
    def all_dimensions(self) -> tuple[Dimension, ...]:
        first = Dimension(self.label_name, _as_labels(self.clips.label), self.ratings, self.stated)
        return (first, *self.other_dimensions)

    @property
    def labels(self) -> pd.DataFrame:
        """Each clip's label on each dimension."""
        return pd.DataFrame({each.name: _label_column(each.labels) for each in self.all_dimensions})

    @property
    def rated(self) -> np.ndarray:
        """Whether each clip has a label on any dimension."""
        return np.any([pd.notna(each.labels) for each in self.all_dimensions], axis=0)

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The lowest and highest rating that the scale allows, where that was stated."""
        return self.stated.bounds

    def where(self, clip: int) -> str:
        """How a message points at a clip."""
        return self.clips.path.iloc[clip] if self.origins is None else self.origins[clip]

    def text(self, column: str) -> pd.Series:
        """A column of `clips` as a table would show it, with "" where nothing is given."""
        if column not in self.clips:
            raise InputError(f'{self.name} has no column "{column}". It has {quoted(self.clips)}.')
        codes, distinct = self.clips[column].factorize()
        texts = np.array([*map(cell_text, distinct), ""], dtype=object)
        return pd.Series(texts[codes], name=column, dtype=str)

    def units(self, per: Unit) -> np.ndarray:
        """Each clip's unit, numbered from 0 in order of first appearance. A clip with no speaker stands alone."""
        if per not in UNITS:
            raise InputError(f'"{per}" is not a unit. Use clip, visit or speaker.')
        if per == "clip":
            return np.arange(len(self))
        groups = self.clips.groupby(["speaker", "visit"] if per == "visit" else "speaker", sort=False).ngroup()
        own_numbers = -1 - np.arange(len(self))
        return pd.factorize(np.where(self.clips.speaker == "", own_numbers, groups))[0]

    def people(self) -> np.ndarray:
        """The groups that no split may divide, numbered from 0 in order of first appearance.

        Ids that look alike, such as P001 and P_1, are one group. Clips with no speaker are grouped by their file.
        """
        speakers, ids = self.clips.speaker.factorize()
        keys = np.array([person_key(name) for name in ids], dtype=object)
        by_id = pd.factorize(keys)[0][speakers]
        by_file = -1 - pd.factorize(self.files)[0]
        return pd.factorize(np.where(self.clips.speaker == "", by_file, by_id))[0]

    def select(self, keep: np.ndarray | Sequence[int]) -> Self:
        """The corpus of the clips that a boolean mask or a list of positions picks."""
        rows = self._rows(keep)
        dimensions = [replace(each, labels=each.labels[rows]) for each in self.all_dimensions]
        if any(each.ratings is not None for each in dimensions):
            new_positions = self._first_clips_among(rows)
            dimensions = [replace(each, ratings=_moved(each.ratings, new_positions)) for each in dimensions]
        selected = replace(
            self,
            clips=self.clips.iloc[rows].reset_index(drop=True),
            files=self.files[rows],
            origins=None if self.origins is None else self.origins[rows],
            rejected=None if self.rejected is None else self.rejected[rows],
        )
        return selected.with_dimensions(dimensions)

    def dimension(self, name: str) -> Self:
        """The corpus as rated on one of its `dimensions` alone."""
        if name not in self.dimensions:
            name = find_dimension(str(name), self.dimensions, f"{self.name} was asked for")
        if not self.other_dimensions:
            return self
        return self.with_dimensions([self.all_dimensions[self.dimensions.index(name)]])

    def keep_ratings(self, keep: np.ndarray | Sequence[int]) -> Self:
        """The same clips, of which only those that a boolean mask picks stay rated, on every dimension."""
        kept = np.zeros(len(self), dtype=bool)
        kept[self._rows(keep)] = True
        positions = np.where(kept, np.arange(len(self)), -1)
        dimensions = []
        for each in self.all_dimensions:
            labels = _as_labels(np.where(kept, each.labels, np.nan))
            ratings = _moved(each.ratings, positions) if kept.any() else None
            dimensions.append(replace(each, labels=labels, ratings=ratings))
        return self.with_dimensions(dimensions)

    def with_labels(self, labels: ArrayLike | pd.DataFrame | Mapping[str, ArrayLike]) -> Self:
        """The same clips with only these labels, NaN for unrated: of the first dimension, or a column for each."""
        columns = labels if isinstance(labels, pd.DataFrame | Mapping) else {self.label_name: labels}
        scales = {each.name: each.stated for each in self.all_dimensions}
        dimensions = []
        for name, column in columns.items():
            if np.shape(column) != (len(self),):
                raise InputError(f"{self.name} needs one label for each of its {len(self):,} clips, NaN if unrated.")
            values = _as_labels(column)
            kinds = {isinstance(label, str) for label in values[pd.notna(values)]}
            if len(kinds) > 1 or (values.dtype == float and np.isinf(values).any()):
                raise InputError(f'The labels of "{name}" must be all finite numbers or all names of classes.')
            stated = stated_by_type(column) or scales.get(name, StatedScale())
            if not stated.admits(values).all():  # these labels are on another scale
                stated = StatedScale()
            dimensions.append(Dimension(str(name), values, None, stated))
        return self.with_dimensions(dimensions)

    def with_scale(self, scale: ScaleOption | None) -> Self:
        """The same corpus with the ratings' range stated, as `read` takes it."""
        ranges = stated_by_option(scale, self.dimensions)
        dimensions = []
        for each in self.all_dimensions:
            if each.name in ranges:
                each = replace(each, stated=replace(ranges[each.name], higher=each.stated.higher))
                texts = np.array([cell_text(label) for label in each.labels], dtype=object)
                headline = f"Ratings that are not on the scale {each.stated}"
                refuse(~each.stated.admits(each.labels), texts, self.where, headline)
            dimensions.append(each)
        return self.with_dimensions(dimensions)

    def with_dimensions(self, dimensions: Sequence[Dimension]) -> Self:
        """The same clips, rated on these dimensions alone."""
        if not dimensions:
            raise InputError(f"{self.name} needs at least one column of labels.")
        first, *others = dimensions
        return replace(
            self,
            clips=self.clips.assign(label=_label_column(first.labels)),
            ratings=first.ratings,
            label_name=first.name,
            stated=first.stated,
            other_dimensions=tuple(others),
        )

    def _rows(self, keep: np.ndarray | Sequence[int]) -> np.ndarray:
        try:
            return np.arange(len(self))[np.asarray(keep) if len(keep) else []]
        except (IndexError, TypeError) as error:
            raise InputError(f"Pick clips by a mask of {len(self):,} booleans, or a list of positions.") from error

    def _first_clips_among(self, rows: np.ndarray) -> np.ndarray:
        """For each clip, where its rated unit first appears among `rows`, or -1."""
        units = self.units(self.rated_per)
        kept_units, first_rows = np.unique(units[rows], return_index=True)
        by_unit = np.full(len(self), -1)
        by_unit[kept_units] = first_rows
        return by_unit[units]


def stated_by_type(column: object) -> StatedScale | None:
    """The order of an ordered Categorical's classes."""
    kind = getattr(column, "dtype", None)
    if isinstance(kind, pd.CategoricalDtype) and kind.ordered:
        return StatedScale(classes=tuple(map(cell_text, kind.categories)), ordered=True)
    return None


def _as_labels(column: ArrayLike) -> np.ndarray:
    """Floats, or else class names as objects. Either way, NaN is unrated."""
    values = np.asarray(column)
    if values.dtype.kind in "fiub":
        return values.astype(float, copy=False)
    values = np.asarray(column, dtype=object)
    values = np.where(pd.isna(values), np.nan, values)
    has_words = any(isinstance(value, str) for value in values)
    return values if has_words else values.astype(float)


def _label_column(labels: np.ndarray) -> pd.Series:
    """Class names stay objects beside their NaN, where pandas would choose its own type for text."""
    return pd.Series(labels, dtype=labels.dtype)


def _moved(ratings: pd.DataFrame | None, new_positions: np.ndarray) -> pd.DataFrame | None:
    """The ratings under their clips' new positions, without those whose position is -1."""
    if ratings is None:
        return None
    moved = ratings.assign(clip=new_positions[ratings["clip"].to_numpy(int)])
    return moved[moved["clip"] >= 0].reset_index(drop=True)
