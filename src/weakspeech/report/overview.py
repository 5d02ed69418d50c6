"""The opening sentences of the report. With several dimensions, each sums up the answers of the single ones."""

from collections import defaultdict
from dataclasses import replace

from weakspeech.corpus.wording import count
from weakspeech.evaluation.results import DimensionResults, Results
from weakspeech.evaluation.separation import Separation
from weakspeech.report import summary
from weakspeech.report.wording import Answer, Tone, listed, named_dimensions, source

SEPARATION = "Does it tell the dimensions apart?"


def answers(results: Results) -> list[Answer]:
    dimensions = results.dimensions
    if len(dimensions) == 1:
        return summary.answers(dimensions[0], results.dataset)
    apart = [separation(results.separation)] if results.separation else []
    if results.dataset.config.from_model:
        adapted = replace(_accuracy(dimensions), question=summary.ONCE_ADAPTED)
        gains = _gains("Against the model as it is, adapting", {own.name: summary.adapting(own) for own in dimensions})
        return [_as_it_is(dimensions), adapted, *apart, gains, _confounds(dimensions)]
    by_rules = {own.name: summary.rules(own, results.dataset.unrated_training_clips) for own in dimensions}
    gains = _gains("Against the same model without rules, labelling the audio by rules", by_rules)
    if all("trusted_only" not in own.baselines for own in dimensions):
        gains = by_rules[dimensions[0].name]  # that no rule took part
    return [_accuracy(dimensions), *apart, gains, _confounds(dimensions)]


def separation_status(own: Separation) -> str:
    if own.found:
        return "told apart"
    return "severity only" if own.r.upper < summary.WEAK_CONFOUND and not own.r.lower > 0 else "cannot tell"


def separation(found: dict[str, Separation]) -> Answer:
    names: dict[str, list[str]] = defaultdict(list)
    for name, own in found.items():
        names[separation_status(own)].append(name)
    apart, only_severity, unknown = names["told apart"], names["severity only"], names["cannot tell"]
    if len(only_severity) == len(found):
        sentence = "No, it only hears overall severity: among speakers of the same overall severity, no dimension's "
        sentence += f"scores follow its ratings with a correlation above {summary.WEAK_CONFOUND}."
        return Answer(SEPARATION, "bad", sentence)
    if not apart:
        sentence = "We cannot tell: among speakers of the same overall severity, no dimension's scores are shown to "
        return Answer(SEPARATION, "unsure", sentence + "follow its ratings, so it may only hear overall severity.")

    is_all = len(apart) == len(found)
    sentence = (
        f"{'Yes' if is_all else 'In part'}: among speakers of the same overall severity, its scores still follow "
    )
    correlations = _correlations([found[name].r.value for name in apart])
    sentence += f"the ratings of {named_dimensions(apart, len(found))}, with {correlations}."
    if only_severity:
        sentence += f" For {listed(only_severity)} it hears little but overall severity."
    if unknown:
        sentence += f" We cannot tell for {listed(unknown)}."
    return Answer(SEPARATION, "good" if is_all else "unsure", sentence)


def _accuracy(dimensions: list[DimensionResults]) -> Answer:
    skilled = [own for own in dimensions if summary.beats_chance(own)]
    unskilled = [own.name for own in dimensions if summary.skill_is_ruled_out(own)]
    unknown = [own.name for own in dimensions if own not in skilled and own.name not in unskilled]
    speakers = sorted(own.scored.speakers for own in dimensions)
    people = ("" if speakers[0] == speakers[-1] else f"{speakers[0]} to ") + count(speakers[-1], "speaker")

    clauses = []
    if skilled:
        names = named_dimensions([own.name for own in skilled], len(dimensions))
        clause = f"the model's scores follow the ratings of {names}"
        if all(own.headline == "r" for own in skilled):
            correlations = _correlations([own.metrics["r"].value for own in skilled])
            clause += f", with {correlations}, where 1 is perfect and 0 is chance"
        clauses.append(clause)
    if unskilled:
        clauses.append(f"the model is no better than chance for {named_dimensions(unskilled, len(dimensions))}")
    if unknown:
        clauses.append(
            f"we cannot tell whether it is better than chance for {named_dimensions(unknown, len(dimensions))}"
        )
    tone = _common_tone([summary.accuracy(own).tone for own in dimensions])
    return Answer(summary.ACCURACY, tone, f"On {people} {summary.unheard(dimensions[0])}, {'; '.join(clauses)}.")


def _as_it_is(dimensions: list[DimensionResults]) -> Answer:
    figures = {own.name: own.as_it_is.metrics["r"] for own in dimensions if own.as_it_is}
    followed = {name: r.value for name, r in figures.items() if r.lower > 0}
    sentences = []
    if followed:
        names, correlations = named_dimensions(list(followed), len(dimensions)), _correlations(list(followed.values()))
        sentences.append(f"The scores of the model as it is follow the ratings of {names}, with {correlations}.")
        sentences.append(summary.MAY_FLATTER)
    if unshown := [name for name in figures if name not in followed]:
        sentences.append(
            f"We cannot say that it is better than chance for {named_dimensions(unshown, len(dimensions))}."
        )
    if unscored := [own.name for own in dimensions if own.name not in figures]:
        sentences.append(f"It gives no score for {named_dimensions(unscored, len(dimensions))}.")
    return Answer(
        summary.AS_IT_IS, _common_tone([summary.as_it_is(own).tone for own in dimensions]), " ".join(sentences)
    )


def _gains(start: str, by_dimension: dict[str, Answer]) -> Answer:
    question = next(iter(by_dimension.values())).question
    clauses = []
    for tone, effect in (("good", "helped"), ("bad", "did harm"), ("unsure", "is not shown to help")):
        if names := [name for name, answer in by_dimension.items() if answer.tone == tone]:
            is_none_shown = tone == "unsure" and len(names) == len(by_dimension)
            which = "any dimension" if is_none_shown else named_dimensions(names, len(by_dimension))
            clauses.append(f"{effect} for {which}")
    tone = _common_tone([answer.tone for answer in by_dimension.values()])
    return Answer(question, tone, f"{start} {', and '.join(clauses)}.")


def _confounds(dimensions: list[DimensionResults]) -> Answer:
    tone = _common_tone([summary.confounds(own).tone for own in dimensions])
    found = list(dict.fromkeys(source(audit) for own in dimensions for audit in own.audits if audit.found))
    if tone == "good":
        sentence = "The speech, as far as we checked: nothing else that we tried predicts the ratings with a "
        return Answer(summary.CONFOUNDS, tone, sentence + f"correlation above {summary.WEAK_CONFOUND}.")
    if not found:
        sentence = "We cannot tell: nothing else is shown to predict the ratings, but that is not ruled out either."
        return Answer(summary.CONFOUNDS, tone, sentence)

    confounded = [own for own in dimensions if any(audit.found for audit in own.audits)]
    still = [own.name for own in confounded if own.beyond_confounds.lower > 0]
    unknown = [own.name for own in confounded if own.name not in still]
    sentence = f"Some of the ratings can be partly guessed from {listed(found)}."
    if still:
        sentence += " Among speakers who are alike in that, the model still follows the ratings of "
        sentence += f"{named_dimensions(still, len(dimensions))}."
    if unknown:
        sentence += f" We cannot tell that it hears anything more for {named_dimensions(unknown, len(dimensions))}."
    return Answer(summary.CONFOUNDS, "bad" if unknown else "unsure", sentence)


def _correlations(values: list[float]) -> str:
    lowest, highest = f"{min(values):.2f}", f"{max(values):.2f}"
    return f"a correlation of {lowest}" if lowest == highest else f"correlations of {lowest} to {highest}"


def _common_tone(tones: list[Tone]) -> Tone:
    return tones[0] if len(set(tones)) == 1 else "unsure"
