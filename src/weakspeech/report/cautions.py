"""The report's warnings. docs/evaluation.md lists their codes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from weakspeech.corpus.wording import count, quoted
from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.results import DimensionResults, Results
from weakspeech.report.page import places
from weakspeech.report.summary import gain_tone
from weakspeech.report.wording import BASELINES, PLAIN_NAMES, SHORT_NAMES, named_dimensions, signed, source
from weakspeech.rules.rule import SIGN

FEW_SPEAKERS = 10
PROMISED_COVERAGE = 0.9
MOST_NAMED = 6


@dataclass(frozen=True)
class Caution:
    code: str
    message: str


def all_cautions(results: Results) -> list[Caution]:
    """With several dimensions, each of a dimension's own begins with its name, and a confound is given once for all."""
    if len(results.dimensions) == 1:
        return [
            *_of_starting_model(results.dataset),
            *of_dimension(results.dimensions[0]),
            *_of_dataset(results.dataset),
        ]
    cautions, confounded = [], defaultdict(list)
    for dimension in results.dimensions:
        for caution in of_dimension(dimension):
            if caution.code != "confound":
                cautions.append(replace(caution, message=f"{dimension.name}: {caution.message}"))
        for audit in dimension.audits:
            if audit.found:
                confounded[source(audit)].append(dimension.name)
    for confound, names in confounded.items():
        which = named_dimensions(names, len(results.dimensions))
        cautions.append(Caution("confound", f"The ratings of {which} can be partly guessed from {confound} alone."))
    return [*_of_starting_model(results.dataset), *cautions, *_of_dataset(results.dataset)]


def of_dimension(results: DimensionResults) -> list[Caution]:
    return [*_of_the_model(results), *_of_the_ratings(results)]


def _of_starting_model(dataset: Dataset) -> Iterator[Caution]:
    if model := dataset.config.from_model:
        corpus = f" It learned from this corpus: {model.card.credit}." if model.card.credit else ""
        yield Caution(
            "may_have_heard",
            "If the starting model was trained on any of these speakers, its figures flatter it, as it is and adapted: "
            "it has met their voices and ratings, and no split can undo that. Its file does not say whom it "
            f"heard.{corpus}",
        )


def _of_dataset(dataset: Dataset) -> Iterator[Caution]:
    for name, reason in dataset.untested.items():
        yield Caution("untested_dimension", f'"{name}" could not be tested. {reason}')
    if "visit" in dataset.levels and (doubts := [doubt for doubt in dataset.visit_order.doubt if doubt]):
        message = f"No change is measured for {count(len(doubts), 'visit')}: {doubts[0]}."
        yield Caution("unordered_visits", f"{message} List the visits with `visits=`, earliest first.")
    speakers = dataset.corpus.clips.speaker
    if len(pairs := dataset.duplicates):
        names = speakers.to_numpy(object)[pairs[["first", "second"]].to_numpy()]
        tied = dict.fromkeys(names[names[:, 0] != names[:, 1]].ravel())
        who = f" The speakers {quoted(tied, MOST_NAMED)} share audio, so each was held out with its double."
        message = f"The audio of {count(len(pairs), 'clip')} is also in another clip."
        yield Caution("duplicate_audio", message + (who if tied else ""))
    is_alike = speakers.groupby(dataset.corpus.people()).transform("nunique") > 1
    if is_alike.any():
        ids = quoted(speakers[is_alike].unique(), MOST_NAMED)
        yield Caution("alike_ids", f"The ids {ids} look alike, so each was held out with its double, as one person.")
    if unusable := int(dataset.is_unusable.sum()):
        yield Caution("unusable", f"{count(unusable, 'clip')} could not be used, and no figure here counts them.")


def _of_the_model(results: DimensionResults) -> Iterator[Caution]:
    metric, headline = SHORT_NAMES[results.headline], results.metrics[results.headline]
    if headline.lower <= results.chance:
        figure = f"{PLAIN_NAMES[results.headline]} is {headline}"
        yield Caution("chance", f"The model is not shown to be better than chance: {figure}.")
    for name, baseline in results.baselines.items():
        lead = baseline.difference[results.headline]
        if name != "majority" and gain_tone(results, lead) == "bad":
            message = f'The model is behind the baseline "{BASELINES[name][0]}": {metric} {signed(lead)}.'
            yield Caution("baseline_better", message)
    coverage = results.metrics["coverage"]
    if coverage.upper < PROMISED_COVERAGE:
        yield Caution("narrow_intervals", f"The 90% intervals hold only {coverage:.0%} of the ratings.")
    for group in results.subgroups:
        if group.biased:
            bias = format(group.metrics["bias"], "+" + places(results.scored.rating.std()))
            yield Caution("group_bias", f'Where {group.column} is "{group.name}", scores miss the ratings by {bias}.')
    if results.as_it_is and results.as_it_is.metrics["mae"].lower > results.baselines["majority"].metrics["mae"].upper:
        message = "The model as it is misses the ratings by more than a guess does, so its scale may be another."
        yield Caution("other_scale", f"{message} State the ratings' range with `scale=` to have its scores converted.")
    if results.unscored:
        ratings = count(results.unscored, "rating")
        yield Caution("unscored", f"The model would not judge the audio of {ratings}, and no figure here counts them.")


def _of_the_ratings(results: DimensionResults) -> Iterator[Caution]:
    for audit in results.audits:
        if audit.found:
            message = f"The ratings can be partly guessed from {source(audit)} alone, with a correlation of {audit.r}."
            yield Caution("confound", message)
    if results.scored.speakers < FEW_SPEAKERS:
        speakers = count(results.scored.speakers, "rated speaker")
        yield Caution("few_speakers", f"Only {speakers} could be tested, so every interval is wide.")
    if missing := [name for name in results.scale.classes if name not in results.classes]:
        yield Caution("missing_class", f"No tested rating is in {quoted(missing)}, so nothing is known of that class.")

    gap = results.unusable.rating_gap
    if gap.excludes_zero and gap.value * SIGN[results.higher] > 0:
        message = f"The unusable clips are the more severe ones (r {gap}), which flatters the model."
        yield Caution("unusable_severe", message)
    elif gap.excludes_zero and results.higher is None:
        end = "higher" if gap.value > 0 else "lower"
        yield Caution(
            "unusable_uneven", f"The unusable clips have {end} ratings (r {gap}), so that end is less tested."
        )

    ratings = results.dimension.corpus.ratings
    if ratings is not None and set(ratings.queue) - {"", "random"}:
        drawn = "None was."
        if results.random_share:
            drawn = f"The {count(results.random_share.ratings, 'rating')} drawn at random are reported apart."
        yield Caution("chosen_sample", f"Ratings not drawn at random are a biased sample. {drawn}")
