"""What a model says about itself. It speaks of the cohort, and never of one recording or person."""

from dataclasses import dataclass, field
from typing import Any

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.wording import count
from weakspeech.features.encoders.source import EncoderId
from weakspeech.rules.rule import Higher

UNVALIDATED = "unvalidated: trained without ratings"
DOES_NOT_KNOW = "the model does not know: it did little better than guessing on its own ratings"


@dataclass(frozen=True)
class Dimension:
    """One thing that the model scores."""

    name: str
    scale: Scale
    higher: Higher | None  # None where the classes have no order or nothing shows it
    ratings: int
    rated_speakers: int
    bounds: tuple[float, ...] | None = None  # the lowest and the highest rating, where they were stated
    alpha: float | None = None
    family_weights: dict[str, float] = field(default_factory=dict)
    explained: float | None = None  # the share of the ratings' variance explained on unseen speakers, within training
    knows: bool = True  # whether that is clearly more than guessing would explain
    repeated_visits: bool = False  # whether its detectable change includes the variation from day to day

    @property
    def caveat(self) -> str:
        """What every prediction's note says."""
        if not self.ratings:
            return UNVALIDATED
        return "" if self.knows else DOES_NOT_KNOW


@dataclass(frozen=True)
class Cohort:
    """Whom and what the model was trained on."""

    speakers: int
    clips: int
    minutes: int
    tasks: tuple[str, ...]
    kinds: tuple[str, ...]  # of task, that it can judge: vowel, speech or repetition
    ranges: dict[str, dict[str, tuple[float, ...]]]  # for each kind: each measure's 10th, 50th and 90th centile


@dataclass(frozen=True)
class Card:
    """`scale`, `higher`, `alpha`, `family_weights`, `explained` and `caveat` are those of the first dimension."""

    kind: str
    dimensions: tuple[Dimension, ...]
    rated_per: str
    trained_on: Cohort
    language: str
    prompts: bool  # whether any training clip had one
    encoder: EncoderId | None
    measure_versions: dict[str, int]  # of the parts of the features that the model reads
    settings: dict[str, Any]
    written_by: str
    name: str = ""  # of a ready model
    credit: str = ""  # to the makers of a public corpus that it learned from, with the licence
    adapted_from: str = ""

    @property
    def scale(self) -> Scale:
        return self.dimensions[0].scale

    @property
    def higher(self) -> Higher | None:
        return self.dimensions[0].higher

    @property
    def alpha(self) -> float | None:
        return self.dimensions[0].alpha

    @property
    def family_weights(self) -> dict[str, float]:
        return self.dimensions[0].family_weights

    @property
    def explained(self) -> float | None:
        return self.dimensions[0].explained

    @property
    def caveat(self) -> str:
        return self.dimensions[0].caveat

    @property
    def validated(self) -> bool:
        return self.dimensions[0].ratings > 0

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.trained_on.tasks

    @property
    def cohort(self) -> dict[str, dict[str, tuple[float, ...]]]:
        return self.trained_on.ranges

    @property
    def counts(self) -> dict[str, int]:
        cohort, first = self.trained_on, self.dimensions[0]
        heard = {"speakers": cohort.speakers, "clips": cohort.clips, "minutes": cohort.minutes}
        return heard | {"rated_speakers": first.rated_speakers, "ratings": first.ratings}

    def __str__(self) -> str:
        cohort = self.trained_on
        length = count(cohort.minutes, "minute") if cohort.minutes else "under a minute"
        sizes = count(cohort.speakers, "speaker"), count(cohort.clips, "clip"), length
        whole = {
            "Model": f"{self.name or self.kind}, written by weakspeech {self.written_by}",
            "From": self.adapted_from,
            "Credit": self.credit,
            "Cohort": ", ".join(sizes),
            "Tasks": ", ".join(cohort.tasks or cohort.kinds),
            "Language": self.language,
            "Prompts": "used" if self.prompts else "none",
            "Encoder": f"{self.encoder.name} {self.encoder.revision[:8]}".strip() if self.encoder else "none",
            "Settings": ", ".join(f"{name}={value}" for name, value in self.settings.items() if name != "rules"),
        }
        sections = [whole, *(_describe(dimension, self.rated_per) for dimension in self.dimensions)]
        return "\n\n".join(_aligned(section) for section in sections)


def _describe(dimension: Dimension, rated_per: str) -> dict[str, str]:
    weights = sorted(dimension.family_weights.items(), key=lambda pair: -abs(pair[1]))
    ratings = f"{dimension.ratings:,}, one a {rated_per}, of {count(dimension.rated_speakers, 'speaker')}"
    has_order = dimension.scale.kind != "unordered"
    return {
        "Dimension": dimension.name,
        "Scale": _describe_scale(dimension),
        "Direction": f"higher is {dimension.higher}" if dimension.higher else "not known" * has_order,
        "Ratings": ratings if dimension.ratings else "",
        "Alpha": "" if dimension.alpha is None else f"{dimension.alpha:.3g}",
        "Rules": ", ".join(f"{name} {weight:+.2f}" for name, weight in weights if abs(weight) >= 0.005),
        "Caution": dimension.caveat,
    }


def _describe_scale(dimension: Dimension) -> str:
    scale = dimension.scale
    classes = (", " if scale.kind == "unordered" else " < ").join(scale.classes)
    if scale.kind != "numeric":
        return f"{scale.kind} classes: {classes}"
    numbers = "numbers" if dimension.ratings else "standard deviations"
    bounds = " from {:g} to {:g}".format(*dimension.bounds) if dimension.bounds else ""
    cuts = f", cut at {', '.join(f'{cut:g}' for cut in scale.cuts)} into {classes}" if scale.cuts else ""
    return numbers + bounds + cuts


def _aligned(lines: dict[str, str]) -> str:
    return "\n".join(f"{title + ':':<11}{text}" for title, text in lines.items() if text)
