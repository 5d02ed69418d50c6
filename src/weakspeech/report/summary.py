"""One dimension's results in words that a clinician can read. Each claim rests on an interval, never on a point."""

import math
from dataclasses import replace

from weakspeech.corpus.wording import count
from weakspeech.evaluation.audits import Audit
from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.intervals import Estimate
from weakspeech.evaluation.results import DimensionResults
from weakspeech.report.page import places
from weakspeech.report.wording import PLAIN_NAMES, SHORT_NAMES, Answer, Tone, listed, signed, source, with_interval

NEGLIGIBLE = 0.02  # a difference in r or UAR that no user would notice
USEFUL = 0.4  # of the way from chance to perfect: an interval that reaches this has not ruled skill out
WEAK_CONFOUND = 0.3  # an audit whose interval stays below this r explains under a tenth of the ratings' variance
COMPARED_SPEAKERS = 8  # the fewest for which the paired intervals' coverage is measured

ACCURACY = "How good is it on new people?"
RULES = "Did the rules and the unrated audio help?"
AS_IT_IS = "Does the model work here as it is?"
ONCE_ADAPTED = "How good is it on new people, once adapted?"
ADAPTING = "Did adapting the model to these ratings help?"
CONFOUNDS = "Is it hearing the speech, or something else?"
MAY_FLATTER = "These figures flatter it if it was trained on any of these speakers."


def answers(results: DimensionResults, dataset: Dataset) -> list[Answer]:
    if dataset.config.from_model:
        return [
            as_it_is(results),
            replace(accuracy(results), question=ONCE_ADAPTED),
            adapting(results),
            confounds(results),
        ]
    return [accuracy(results), rules(results, dataset.unrated_training_clips), confounds(results)]


def beats_chance(results: DimensionResults) -> bool:
    return results.metrics[results.headline].lower > results.chance


def skill_is_ruled_out(results: DimensionResults) -> bool:
    """Pooling folds lowers a weak model's r, so the figure without that bias must rule it out too."""
    useful = results.chance + USEFUL * (1 - results.chance)
    figures = results.metrics[results.headline], results.compared[results.headline]
    return not beats_chance(results) and all(figure.upper < useful for figure in figures)


def gain_tone(results: DimensionResults, gain: Estimate) -> Tone:
    if results.scored.speakers < COMPARED_SPEAKERS:
        return "unsure"
    return "good" if gain.lower > 0 else "bad" if gain.upper < 0 else "unsure"


def unheard(results: DimensionResults) -> str:
    """A starting model may have heard anyone."""
    return "it was not adapted to" if "from_nothing" in results.baselines else "it had never heard"


def accuracy(results: DimensionResults) -> Answer:
    headline = results.metrics[results.headline]
    people = f"{count(results.scored.speakers, 'speaker')} {unheard(results)}"
    if not headline.has_interval:
        return Answer(ACCURACY, "unsure", f"We cannot tell: it was tested on only {people}, too few for an interval.")

    if results.headline == "uar":
        figure = f"the model finds {with_interval(headline, '.0%')} of each class on average, "
        figure += f"where guessing finds {results.chance:.0%}"
    else:
        correlation = f"a correlation of {with_interval(headline)}, where 1 is perfect and 0 is chance"
        figure = f"its scores have {correlation}"
    if skill_is_ruled_out(results):
        return Answer(ACCURACY, "bad", f"On {people}, the model is no better than chance: {figure}.")
    if not beats_chance(results):
        return Answer(ACCURACY, "unsure", f"We cannot tell whether it is better than chance: on {people}, {figure}.")
    if results.headline == "uar":
        return Answer(ACCURACY, "good", f"On {people}, {figure}.")

    tone: Tone = "good"
    sentence = f"On {people}, the model's scores follow the ratings with {correlation}."
    error, guessing = results.metrics["mae"], results.baselines["majority"]
    if error.known:
        units = places(results.scored.rating.std())
        sentence += f" They miss the rating by {with_interval(error, units)} on average, "
        sentence += f"and always guessing the mean misses it by {guessing.metrics['mae'].value:{units}}."
        if guessing.difference["mae"].value > 0:  # the speakers are in the right order, but the scores are off
            tone = "unsure"
    return Answer(ACCURACY, tone, sentence)


def rules(results: DimensionResults, unrated_clips: int) -> Answer:
    """Two comparisons, since the rules also label the rated audio, and unrated audio also helps without rules."""
    if "trusted_only" not in results.baselines:
        return Answer(RULES, "unsure", "We cannot tell: no rule took part, so nothing was labelled but by the raters.")
    gain = results.baselines["trusted_only"].difference[results.headline]
    if not gain.has_interval or results.scored.speakers < COMPARED_SPEAKERS:
        return Answer(RULES, "unsure", "We cannot tell: too few speakers were tested to compare two models.")

    audio = "the audio, rated or not," if unrated_clips else "the rated audio"
    metric = PLAIN_NAMES[results.headline]
    verdict, _ = _gain_words(gain)
    sentence = f"{verdict}: against the same model without rules, the labels that the rules gave to {audio} "
    sentence += f"changed {metric} by {signed(gain)}."
    if results.rated_audio_only is None:
        remark = f"With only {count(unrated_clips, 'unrated clip')}, their own part was not tested."
        sentence += f" {remark}" if unrated_clips else " There was no unrated audio."
        return Answer(RULES, gain_tone(results, gain), sentence)
    own_gain = results.rated_audio_only.difference[results.headline]
    _, remark = _gain_words(own_gain)
    sentence += (
        f" Against the same model and rules on the rated audio alone, the {count(unrated_clips, 'unrated clip')} "
    )
    sentence += f"changed it by {signed(own_gain)}, {remark}."
    return Answer(RULES, gain_tone(results, gain), sentence)


def as_it_is(results: DimensionResults) -> Answer:
    """It never says "unseen" of the speakers: a model's file does not record whom it heard."""
    if results.as_it_is is None:
        return Answer(AS_IT_IS, "unsure", "We cannot tell: the starting model gives no score for these ratings.")
    figures, people = results.as_it_is.metrics, count(results.as_it_is.speakers, "speaker")
    r, units = figures["r"], places(results.scored.rating.std())
    figure = f"a correlation of {with_interval(r)}, where 1 is perfect and 0 is chance"
    if not r.lower > 0:
        tone: Tone = "bad" if r.upper < USEFUL else "unsure"
        verdict = "No" if tone == "bad" else "We cannot tell"
        return Answer(AS_IT_IS, tone, f"{verdict}: on {people}, the scores of the model as it is have {figure}.")
    sentence = f"On {people}, the scores of the model as it is follow the ratings with {figure}. "
    sentence += f"They miss the rating by {with_interval(figures['mae'], units)} on average"
    if bias := figures["bias"].excludes_zero and figures["bias"].value:
        sentence += f", and run {abs(bias):{units}} too {'high' if bias > 0 else 'low'}"
    is_off = figures["mae"].value > results.baselines["majority"].metrics["mae"].value
    return Answer(AS_IT_IS, "unsure" if is_off else "good", f"{sentence}. {MAY_FLATTER}")


def adapting(results: DimensionResults) -> Answer:
    """Adapting mostly moves the scores onto the local scale, which the mean error shows and a correlation does not."""
    if results.as_it_is is None:
        return Answer(ADAPTING, "unsure", "There was nothing to adapt, so this model learned from the ratings alone.")
    unadapted, from_nothing = results.baselines["as_it_is"], results.baselines["from_nothing"]
    metric = "mae" if results.headline == "r" else "uar"
    if not unadapted.difference[metric].has_interval or results.scored.speakers < COMPARED_SPEAKERS:
        return Answer(ADAPTING, "unsure", "We cannot tell: too few speakers were scored by both to compare them.")

    spec = places(results.scored.rating.std()) if metric == "mae" else ".0%"
    name = "the mean error" if metric == "mae" else PLAIN_NAMES["uar"]
    tones = [gain_tone(results, _as_gain(own.difference[metric], metric)) for own in (unadapted, from_nothing)]
    verdict = {"good": "Yes", "bad": "No, it did harm", "unsure": "We cannot tell"}[tones[0]]
    against_nothing = {
        "good": "Starting from the model beats training from nothing.",
        "bad": "Training from nothing does better than adapting.",
        "unsure": "We cannot tell whether adapting beats training from nothing.",
    }[tones[1]]
    sentence = (
        f"{verdict}: {name} is {with_interval(unadapted.metrics[metric], spec)} for the model as it is, "
        f"{results.metrics[metric]:{spec}} once adapted, and {from_nothing.metrics[metric]:{spec}} for one trained "
        f"from nothing. {against_nothing}"
    )
    return Answer(ADAPTING, tones[0], sentence)


def _as_gain(difference: Estimate, metric: str) -> Estimate:
    """A difference turned so that more is better."""
    return Estimate(-difference.value, -difference.upper, -difference.lower) if metric == "mae" else difference


def audit_status(audit: Audit) -> str:
    """Not finding a confound is not ruling it out."""
    if audit.found:
        return "confound"
    if audit.r.upper < WEAK_CONFOUND:
        return "weak at most"
    return "suspect" if audit.r.lower > 0 else "cannot tell"


def confounds(results: DimensionResults) -> Answer:
    if not results.audits:
        return Answer(CONFOUNDS, "unsure", "We cannot tell: too few speakers were tested to check.")
    found, suspects, open_ones = (
        [audit for audit in results.audits if audit_status(audit) == status]
        for status in ("confound", "suspect", "cannot tell")
    )
    suspicion = "; ".join(f"{source(audit)}, at a correlation of {with_interval(audit.r)}" for audit in suspects)
    if found:
        answer = _beyond_confounds(results, found)
        return Answer(CONFOUNDS, answer.tone, answer.sentence + (f" Also suspect: {suspicion}." if suspects else ""))
    if suspects:
        return Answer(CONFOUNDS, "unsure", f"We cannot tell: the ratings may be partly guessed from {suspicion}.")
    if open_ones:
        names = listed([source(audit) for audit in open_ones])
        sentence = f"We cannot tell: {count(results.scored.speakers, 'speaker')} are too few to rule out that the "
        return Answer(CONFOUNDS, "unsure", f"{sentence}ratings can be partly guessed from {names}.")

    bound = math.ceil(100 * max(audit.r.upper for audit in results.audits)) / 100
    checked = f"{listed([source(audit) for audit in results.audits])} each predict the ratings"
    checked += f" with a correlation of {bound:.2f} at most"
    if not beats_chance(results):
        return Answer(CONFOUNDS, "unsure", f"We cannot tell that it hears anything, though {checked}.")
    return Answer(CONFOUNDS, "good", f"The speech, as far as we checked: {checked}.")


def more_ratings(results: DimensionResults, training_ratings: int) -> str:
    """What the last step of the learning curve bought."""
    if not results.curve:
        return ""
    last = max(point for point in results.curve if point.is_the_model)
    gain = results.curve[last].difference[results.headline]
    step = f"Going from {last.ratings:,} ratings to {training_ratings:,} changed {SHORT_NAMES[results.headline]}"
    advice = "We cannot tell whether more would help."
    if gain_tone(results, gain) == "good":
        advice = "The curve is still rising, though each doubling usually buys less than the last."
    elif gain.upper < NEGLIGIBLE and results.scored.speakers >= COMPARED_SPEAKERS:
        advice = "More ratings of the same kind would buy little."
    return f"{step} by {signed(gain)}. {advice}"


def pooling_note(results: DimensionResults) -> str:
    """Why the model's r among the baselines is not its headline r, where the two visibly differ."""
    pooled, centred = results.metrics["r"], results.compared["r"]
    if not pooled.known or f"{pooled.value:z.2f}" == f"{centred.value:z.2f}":
        return ""
    return (
        f"The scores as they are give r {pooled.value:z.2f}. Holding out a high rating lowers the mean that a model "
        "learns, which counts against a weak model and can make its r negative. This table takes each "
        "fold's mean out."
    )


def _beyond_confounds(results: DimensionResults, found: list[Audit]) -> Answer:
    beyond = results.beyond_confounds
    start = f"The ratings can be partly guessed from {listed([source(audit) for audit in found])}"
    alike = f"among speakers who are alike in {'those' if len(found) > 1 else 'that'}"
    figure = f"a correlation of {with_interval(beyond)}"
    if beyond.lower > 0:
        return Answer(CONFOUNDS, "unsure", f"{start}, but {alike} the model still follows them, with {figure}.")
    reason = f"{alike}, it has {figure}" if beyond.known else "too little else varies"
    return Answer(CONFOUNDS, "bad", f"{start}, and we cannot tell that the model hears anything more: {reason}.")


def _gain_words(gain: Estimate) -> tuple[str, str]:
    """As an answer to "did it help?", and as a remark on the figure."""
    if gain.lower > 0:
        return "Yes", "which is a gain"
    if gain.upper < 0:
        return "No, they did harm", "which is a loss"
    if gain.upper < NEGLIGIBLE:
        return "Not enough to matter", "which is no gain to speak of"
    return "We cannot tell", "which may be chance"
