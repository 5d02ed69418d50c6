"""The default model's priors and constants, each with its reason. docs/model.md gives the equations that use them.

Variances are in units of the ratings' variance. A prior "worth n ratings" weighs as much as n of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

# For each thing that may be rated, the chance that each family of rules bears on it; 0 where a family is not listed.
# Voice follows the clinical standards for dysphonia, intelligibility the measures that Halpern et al. (2026) compared
# on seven corpora, and motor speech the signs of dysarthria: an unsteady vowel, and slow, indistinct words.
INCLUSION = {
    "voice": {
        "voice": 0.9,
        "flutter": 0.7,
        "steadiness": 0.25,
        "perturbation": 0.15,
        "recogniser": 0.1,
        "renditions": 0.1,
        "timing": 0.05,
        "confidence": 0.03,
        "articulation": 0.03,
    },
    "intelligibility": {
        "voice": 0.1,
        "flutter": 0.1,
        "steadiness": 0.1,
        "perturbation": 0.03,
        "vowels": 0.15,
        "recogniser": 0.9,
        "renditions": 0.7,
        "timing": 0.4,
        "confidence": 0.15,
        "articulation": 0.15,
    },
    "motor": {
        "voice": 0.15,
        "flutter": 0.9,
        "steadiness": 0.9,
        "perturbation": 0.05,
        "drift": 0.7,
        "vowels": 0.6,
        "recogniser": 0.7,
        "renditions": 0.5,
        "timing": 0.5,
        "confidence": 0.1,
        "articulation": 0.4,
    },
}
# Voice scales and diagnoses count up to worse. Intelligibility is scored both ways.
HIGHER_IS_WORSE = {"voice": 0.95, "intelligibility": 0.5, "motor": 0.95}
# The family that sets a dimension apart, by the dimension's name, and what a higher rating of it usually means.
NAMED_FAMILIES = {
    r"rough|^r$": ("roughness", "worse"),
    r"breath|^b$": ("breathiness", "worse"),
    r"strain|^s$": ("strain", "worse"),
    r"fluen": ("timing", "better"),
    r"intelligib|accuracy": ("recogniser", "better"),
}


@dataclass(frozen=True)
class Priors:
    """To try the model without a part, pass a changed copy: `train(corpus, priors=Priors(room_shrinkage=0))`."""

    # --- Which rules to believe ---
    inclusion: Mapping[str, Mapping[str, float]] = field(default_factory=INCLUSION.copy)
    higher_is_worse: Mapping[str, float] = field(default_factory=HIGHER_IS_WORSE.copy)
    # Someone who writes a rule for their own corpus is usually right that it bears on it.
    own_inclusion: float = 0.7
    # The chance that a family points the wrong way.
    reversed_family: float = 0.04

    # --- Standardising ---
    # A wild value, such as an octave error, counts for no more than this many standard deviations.
    clip_sd: float = 4
    # Statistics of fewer speakers would be noisy, and could tell on one of them.
    fewest_speakers: int = 5
    # Each task adds two vectors to the model file. Prompts, which may be thousands, add one number each.
    most_tasks: int = 24
    # A measure that applies to less than this share of a task's clips says more by its absence than by its value.
    least_coverage: float = 0.3

    # --- The projection ---
    # Each block's variance, beside the embedding's 1. Without weights, its thousands of columns would drown the others.
    acoustic_share: float = 0.15
    recogniser_share: float = 0.15
    own_share: float = 0.3
    # Accuracy still rises slowly up to here, while the cost of a fit rises with the square.
    components: int = 640
    # This many clips settle the principal components, so a larger corpus costs no more.
    basis_clips: int = 2400
    # The components must span what a room does to a clip, or the model could not cancel it.
    room_weight: float = 3
    # How dearly a weight pays for moving the score with the room. At this value, noise at 30 dB SNR moves a score by
    # under a tenth of a standard deviation. Much more would also hide a voice's unsteadiness, which echoes resemble.
    room_shrinkage: float = 10_000
    # The same for the differences among one visit's clips. They are mostly the words, but partly what is rated, so
    # the ratings choose between a kernel with this shrinkage and one without.
    visit_shrinkage: float = 1000
    # The same for the differences among prompts, so that a score ignores the words even where they are not known.
    prompt_shrinkage: float = 3000
    # Ridge penalty of the regression that stands in for a missing prompt's recogniser scores.
    imputation_ridge: float = 0.003

    # --- Distillation ---
    # Ridge penalties for each clip. An acoustic measure is only a sign of what listeners hear, so only its broad trend
    # is kept. Other rules, such as a recogniser's errors, are nearer to the thing itself.
    acoustic_ridge: float = 0.01
    rule_ridge: float = 0.002
    # A family whose votes the audio predicts with less than this correlation is believed less.
    fully_learnable: float = 0.4
    # With this many clips, a family's distilled score and its own measures count equally. Distillation removes a rule's
    # noise, but with few clips to learn from it loses the signal too.
    distillation_clips: float = 200
    distillation_folds: int = 5

    # --- The Gaussian process ---
    # The prior variance of the combined weak score: good rules explain most of the ratings, and never all.
    weak_variance: float = 0.7
    # The variances of the kernel and of the raters' noise that it averages over. A finer grid changes no figure.
    kernel_variances: tuple[float, ...] = (0.04, 0.12, 0.36, 1.1, 3.3)
    noise_variances: tuple[float, ...] = (0.045, 0.1, 0.2, 0.45, 1.0)
    # Of each family's own weight, apart from the combination. It is small, so that only many ratings can use it.
    family_variance: float = 0.015
    # So wide that the ratings alone set the mean.
    intercept_variance: float = 4
    # The least likely combinations of families are left out beyond this number.
    most_combinations: int = 120
    # The candidate models are all wrong in part, so their likelihoods are taken a little lightly.
    temperature: float = 1.5

    # --- Several dimensions ---
    # Dimensions of one clinical scale usually rise together. That belief is worth this many ratings.
    loading_prior: float = 3
    # A dimension's own part is mostly the raters' noise, so it gets smaller variances than the common part does.
    specific_weak_variance: float = 0.3
    specific_kernel_variances: tuple[float, ...] = (0.03, 0.12, 0.48, 1.92)
    specific_noise_variances: tuple[float, ...] = (0.1, 0.25, 0.5, 1.0)
    most_specific_combinations: int = 40
    # The chance that any one family helps to set a dimension apart.
    specific_inclusion: float = 0.1
    # The same for the family that the dimension's name points to.
    named_families: Mapping[str, tuple[str, str]] = field(default_factory=NAMED_FAMILIES.copy)
    named_inclusion: float = 0.9

    # --- Calibration ---
    # Each fold's model has seven eighths of the ratings, so its errors are near those of the final model.
    folds: int = 8
    # What the identity link is worth, in ratings: for its intercept, its slope and its curvature.
    link_prior: tuple[float, float, float] = (20, 30, 6)
    # The error's standard deviation before any rating is seen, and how its log grows with the audio's novelty.
    usual_error: float = 0.7
    novelty_slope: float = 0.05
    # What those are worth, in ratings: for the error's size, its trend with the score and its trend with novelty.
    error_prior: tuple[float, float, float] = (0.5, 15, 40)
    # With this many rated speakers, Student's t and the errors' own 90th percentile set the interval equally.
    parametric_speakers: float = 30

    # A model that explains less than this share of its ratings' variance says that it does not know.
    least_explained: float = 0.1
    # With n ratings it must also explain this much over n, up to a limit: chance does that about one time in twenty.
    chance_explained: float = 2.7
    most_chance_explained: float = 0.3

    # --- Change ---
    # The weights were chosen to make a visit's stretches agree, so new speakers' stretches scatter more. The variance
    # is raised by this share for a tiny corpus, and by half of it where there are this many stretches to compare.
    repeat_optimism: float = 0.5
    repeat_comparisons: float = 100

    # --- Adapting another model ---
    # How far local ratings lie from its scores: the chance of each case, and the spreads of the offset and the slope.
    # Mostly they agree. Otherwise the microphone or the raters differ, by about half a standard deviation.
    shifts: tuple[tuple[float, float, float], ...] = ((0.6, 0.08, 0.04), (0.38, 0.5, 0.2))
    # The chance that they are on another scale altogether, and the same two spreads for that case.
    other_scale: float = 0.02
    other_scale_spreads: tuple[float, float] = (1, 0.4)
    # The local error over the model's own: the chance of each ratio, and the ratio.
    error_ratios: tuple[tuple[float, float], ...] = ((0.3, 0.75), (0.52, 1), (0.15, 1.4), (0.03, 2.5))
    # With this many local ratings, a model of those alone is expected to deserve half of the score.
    adaptation_ratings: float = 20
    # How far its true share may lie from the expected one.
    share_sd: float = 0.15
    # With fewer local ratings than this, a poor fit is too likely to be chance for the model to say it does not know.
    ratings_to_doubt: int = 15

    # --- Choosing what to rate ---
    # With no ratings to average by, the process takes the middle of its settings.
    choosing_weak_variance: float = 0.6
    choosing_specific_variance: float = 0.1
    choosing_kernel_variance: float = 0.5
    choosing_noise_variance: float = 0.25

    # --- Wrong ratings ---
    # One rating in 200 is taken to be a slip, unless more slips explain the ratings better by this many nats.
    usual_reliability: float = 0.995
    clear_evidence: float = 4
    # Each round discounts the ratings that the last one doubted. They seldom change after the second.
    reliability_rounds: int = 4

    def is_beyond_chance(self, explained: float, ratings: int) -> bool:
        """Whether a model that explains this share of so many held-out ratings has learned something."""
        by_chance = min(self.chance_explained / ratings, self.most_chance_explained)
        return explained >= max(self.least_explained, by_chance)


PRIORS = Priors()
