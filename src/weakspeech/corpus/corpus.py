"""The corpus: one row a clip, in one shape whatever it was read from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from weakspeech.errors import InputError

Unit = Literal["clip", "visit", "speaker"]
UNITS: tuple[Unit, ...] = ("clip", "visit", "speaker")
STANDARD = ("path", "start", "end", "channel", "speaker", "visit", "task", "text", "label")


@dataclass(frozen=True, eq=False)
class Corpus:
    """Clips with their speakers, prompts, ratings and metadata.

    `clips` has a RangeIndex and every column of `STANDARD`, then the metadata as text. `start` and `end` (seconds) and
    `channel` (from 1) are floats, NaN where not given. `label` is floats, or text for classes, and NaN where unrated;
    every clip of a rated unit carries its rating. The other columns are text, "" where not given.

    `ratings` has one row for each individual rating: `clip` (the position of the rated unit's first clip), `rater`,
    `repeat` (from 1), `label` and `queue`. Each of `problems` is a headline, then one indented line for each case.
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
    bounds: tuple[float, float] | None = None  # the lowest and highest rating that the scale allows, where stated
    dimensions: tuple[str, ...] = ("label",)  # the name of each thing that is rated

    def __len__(self) -> int:
        return len(self.clips)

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

    def where(self, clip: int) -> str:
        """How a message points at a clip."""
        return self.clips.path.iloc[clip] if self.origins is None else self.origins[clip]

    def units(self, per: Unit) -> np.ndarray:
        """Each clip's unit, numbered from 0 in order of first appearance. A clip with no speaker stands alone."""
        if per not in UNITS:
            raise InputError(f'"{per}" is not a unit. Use clip, visit or speaker.')
        if per == "clip":
            return np.arange(len(self))
        groups = self.clips.groupby(["speaker", "visit"] if per == "visit" else "speaker", sort=False).ngroup()
        return pd.factorize(np.where(self.clips.speaker == "", -1 - np.arange(len(self)), groups))[0]

    def select(self, keep: np.ndarray | Sequence[int]) -> Self:
        """The corpus of the clips that a boolean mask or a list of positions picks."""
        rows = np.arange(len(self))[np.asarray(keep) if len(keep) else []]
        ratings = self.ratings
        if ratings is not None:
            units = self.units(self.rated_per)
            kept_units, first_clips = np.unique(units[rows], return_index=True)
            moved_to = np.full(len(self), -1)
            moved_to[kept_units] = first_clips
            ratings = ratings.assign(clip=moved_to[units[ratings["clip"]]])
            ratings = ratings[ratings["clip"] >= 0].reset_index(drop=True)
        clips = self.clips.iloc[rows].reset_index(drop=True)
        origins = None if self.origins is None else self.origins[rows]
        rejected = None if self.rejected is None else self.rejected[rows]
        return replace(self, clips=clips, files=self.files[rows], ratings=ratings, origins=origins, rejected=rejected)

    def with_labels(self, labels: np.ndarray | pd.Series) -> Self:
        """The same clips with other labels, NaN for unrated."""
        return replace(self, clips=self.clips.assign(label=np.asarray(labels)), ratings=None)

    def dimension(self, name: str) -> Self:
        """The corpus as rated on one of its `dimensions`."""
        if name not in self.dimensions:
            raise InputError(f'{self.name} has no dimension "{name}". It has {", ".join(self.dimensions)}.')
        return self

    def keep_ratings(self, keep: np.ndarray) -> Self:
        """The same clips, of which only those that a boolean mask picks stay rated, on every dimension."""
        return self.with_labels(self.clips.label.where(keep))
