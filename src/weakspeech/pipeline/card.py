"""What a model says about itself. It speaks of the cohort, and never of one recording or person."""

from dataclasses import dataclass
from typing import Any

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.wording import count
from weakspeech.features.encoders.source import EncoderId
from weakspeech.rules.rule import Higher

LEAST_EXPLAINED = 0.1  # below this, predictions say that the model does not know


@dataclass(frozen=True)
class Card:
    kind: str
    scale: Scale
    higher: Higher | None  # None where the classes have no order or nothing shows it
    rated_per: str
    tasks: tuple[str, ...]
    language: str
    prompts: bool  # whether any training clip had one
    encoder: EncoderId | None
    measure_versions: dict[str, int]
    counts: dict[str, int]  # speakers, clips, minutes, rated_speakers, ratings
    settings: dict[str, Any]
    alpha: float | None
    family_weights: dict[str, float]
    explained: float | None  # the share of the ratings' variance explained on unseen speakers, within training
    cohort: dict[
        str, dict[str, tuple[float, ...]]
    ]  # for vowels and for speech: each measure's 10th, 50th, 90th centile
    written_by: str

    @property
    def validated(self) -> bool:
        return self.counts["ratings"] > 0

    @property
    def caveat(self) -> str:
        """What every prediction's note says."""
        if not self.validated:
            return "unvalidated: trained without ratings"
        if self.explained is not None and self.explained < LEAST_EXPLAINED:
            return "the model does not know: it did little better than guessing on its own ratings"
        return ""

    def __str__(self) -> str:
        counts, scale = self.counts, self.scale
        classes = (", " if scale.kind == "unordered" else " < ").join(scale.classes)
        cuts = f", cut at {', '.join(f'{cut:g}' for cut in scale.cuts)} into {classes}" if scale.cuts else ""
        numbers = "numbers" if self.validated else "standard deviations"
        weights = sorted(self.family_weights.items(), key=lambda pair: -abs(pair[1]))
        lines = {
            "Model": f"{self.kind}, written by weakspeech {self.written_by}",
            "Scale": numbers + cuts if scale.kind == "numeric" else f"{scale.kind} classes: {classes}",
            "Direction": self.higher and f"higher is {self.higher}",
            "Cohort": ", ".join(count(counts[f"{noun}s"], noun) for noun in ("speaker", "clip", "minute")),
            "Ratings": self.validated
            and f"{counts['ratings']:,}, one a {self.rated_per}, of {count(counts['rated_speakers'], 'speaker')}",
            "Tasks": ", ".join(self.tasks),
            "Language": self.language,
            "Prompts": "used" if self.prompts else "none",
            "Encoder": f"{self.encoder.name} {self.encoder.revision[:8]}".strip() if self.encoder else "none",
            "Alpha": self.alpha is not None and f"{self.alpha:.3g}",
            "Rules": ", ".join(f"{name} {weight:+.2f}" for name, weight in weights if abs(weight) >= 0.005),
            "Settings": ", ".join(f"{name}={value}" for name, value in self.settings.items() if name != "rules"),
            "Caution": self.caveat,
        }
        return "\n".join(f"{title + ':':<11}{text}" for title, text in lines.items() if text)
