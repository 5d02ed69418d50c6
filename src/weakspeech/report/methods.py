"""How the evaluation was done: paragraphs for a paper, and the settings to repeat it."""

import platform
from importlib.metadata import version

import numpy as np

from weakspeech import __version__
from weakspeech.corpus.audio.spans import RATE
from weakspeech.corpus.ratings.raters import are_classes
from weakspeech.corpus.wording import count, quoted
from weakspeech.evaluation.results import DimensionResults, Results
from weakspeech.evaluation.scored import POOLED_INFLATION
from weakspeech.report.wording import BASELINES, listed

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "torch")
MODELS = {
    "default": "a Gaussian process with a linear kernel on the features' principal components, whose scores and 90% "
    "intervals were calibrated by an inner cross-validation by speaker",
    "cnn": "a convolutional network that classifies chunks of mel cepstra",
    "reliability": "a classifier on acoustic measures that estimates each label's reliability by the EM algorithm",
}
ENCODER_PAPERS = {
    "whisper": "Radford et al. 2022, arXiv:2212.04356",
    "wav2vec2": "Baevski et al. 2020, arXiv:2006.11477",
}


def design(results: Results) -> str:
    dataset, folds = results.dataset, len(results.cards)
    if dataset.has_test_set:
        return "a separate test set"
    if dataset.group:
        return f"{folds}-fold cross-validation by {dataset.group}"
    if folds == len(np.unique(dataset.people[dataset.rated])):
        return "leave-one-speaker-out cross-validation"
    return f"stratified {folds}-fold cross-validation by speaker"


def paragraphs(results: Results) -> list[str]:
    parts = _data(results), _model(results), _testing(results)
    return [" ".join(sentences) for sentences in parts]


def settings(results: Results, dimension: DimensionResults) -> dict[str, str]:
    config, card, scale = results.dataset.config, results.cards[0], dimension.dimension.trained_scale
    versions = [f"weakspeech {__version__}", f"Python {platform.python_version()}"]
    versions += [f"{name} {version(name)}" for name in LIBRARIES]
    rows = {
        "Data": results.dataset.corpus.name,
        "Split": design(results),
        "Model": card.kind,
        "Adapted from": card.adapted_from,
        "Scale": scale.kind + (f": {quoted(scale.classes)}" if scale.classes else ""),
        "Cuts": ", ".join(f"{cut:g}" for cut in scale.cuts),
        "Higher is": dimension.higher,
        "Target": config.target,
        "Balanced": "yes" if config.balanced else "no",
        "Alpha": "set from the data" if config.alpha is None else f"{config.alpha:g}",
        "Label reliability": "estimated" if config.reliability else "not used",
        "Encoder": f"{card.encoder.name} {card.encoder.revision}".strip() if card.encoder else "none",
        "Language": card.language,
        "Seed": str(config.seed),
        "Measures": ", ".join(f"{name} {number}" for name, number in card.measure_versions.items()),
        "Versions": ", ".join(versions),
    }
    return {name: text for name, text in rows.items() if text}


def _data(results: Results) -> list[str]:
    dataset, features = results.dataset, results.dataset.features
    recordings = count(int(features.usable.sum()), "usable recording")
    minutes = count(max(round(features.measures.table.duration_s.sum() / 60), 1), "minute")
    speakers = count(len(np.unique(dataset.people[features.usable])), "speaker")
    sentences = [f"The data were {recordings} ({minutes}) of {speakers}, analysed in mono at {RATE // 1000} kHz."]
    if len(features.clip) > features.usable.sum():
        sentences.append(f"The recordings were cut automatically into {len(features.clip):,} stretches.")
    if left_out_s := features.left_out_s.sum():
        sentences.append(f"Other voices ({left_out_s:,.0f} s in all) were left out.")

    per = dataset.corpus.rated_per
    names = [own.name for own in results.dimensions]
    of_what = f" of {listed(names)}" if len(names) > 1 else ""
    sentences.append(f"Each rating{of_what} covered one {per}.")
    ratings = results.dimensions[0].dimension.corpus.ratings
    if ratings is not None and ratings["clip"].duplicated().any():
        raters = ratings.rater.nunique()
        how = "by a mean that allows for each rater's bias and consistency"
        if are_classes(ratings.label):
            how = "by a vote that allows for each rater's accuracy"
        combined = f"The ratings of {raters} raters were combined {how}."
        sentences.append(combined if raters > 1 else "A rater's repeated ratings were combined into one.")
    return sentences


def _model(results: Results) -> list[str]:
    config, card, features = results.dataset.config, results.cards[0], results.dataset.features
    sentences = [f"We trained the {config.model} model of weakspeech {__version__}: {MODELS[config.model]}."]
    if config.model == "default":
        inputs = [] if features.own_only else ["acoustic measures of voice, timing and articulation"]
        if card.encoder:
            papers = [f" ({paper})" for family, paper in ENCODER_PAPERS.items() if family in card.encoder.name.lower()]
            inputs.append(f"the mean states and recognition scores of {card.encoder.name}{''.join(papers)}")
        if features.own is not None:
            inputs.append(f"{count(features.own.shape[1], 'feature')} of our own")
        sentences.append(f"Its features were {'; and '.join(inputs)}, standardised within each task.")

    if card.adapted_from:
        sentences.append(
            f"It was blended with an existing model ({card.adapted_from}), whose scores were first corrected by a "
            "Bayesian offset and slope. That model's own training speakers were not known to the evaluation."
        )
    rules = results.dimensions[0].rules
    if rules is None:
        return [*sentences, "No rule took part."]
    alpha = "set from the training data" if config.alpha is None else f"fixed at {config.alpha:g}"
    return [
        *sentences,
        f"Beside the ratings, training used the weak labels of {count(len(rules), 'rule')}, whose weight was {alpha}.",
    ]


def _testing(results: Results) -> list[str]:
    dataset, first = results.dataset, results.dimensions[0]
    most = max((own.scored for own in results.dimensions), key=len)
    up_to = "up to " if any(len(own.scored) < len(most) for own in results.dimensions) else ""
    ratings, speakers = count(len(most), "rating"), count(most.speakers, "speaker")
    sentences = [
        f"It was tested by {design(results)}, on {up_to}{ratings} of {speakers}.",
        "No recording of a tested speaker, rated or not, took part in any step of this training, and speakers who "
        "shared audio or whose ids looked alike counted as one.",
    ]
    if not dataset.has_test_set:
        sentences.append("Predictions were pooled over folds.")
    if not dataset.has_test_set and not dataset.group:
        sentences.append(
            "Where two models' correlations were compared, each fold's scores were first centred on its model's mean "
            "for one fixed set of recordings, since pooling is biased against the weaker model."
        )
    if first.dimension.trained_scale.cuts:
        sentences.append(f"Classes were cut at {listed([f'{cut:g}' for cut in first.scale.cuts])}.")
    elif first.scale.cuts:
        value = f" ({first.scale.cuts[0]:g})" if len(results.dimensions) == 1 else " of each dimension"
        sentences.append(f"Classes were cut at the median rating{value}.")
    sentences.append(
        "Intervals are 95% and treat the speaker as the sampling unit: a Bayesian bootstrap (Rubin 1981) with a "
        "conservative prior for proportions and AUC, and the jackknife with Student's t for the rest."
    )
    if not dataset.has_test_set:
        sentences.append(f"Variances were multiplied by {POOLED_INFLATION}, to allow for the folds' dependence.")
    baselines = ", ".join(BASELINES[name][0].lower() for name in first.baselines)
    sentences.append(f"Baselines ({baselines}) used the same split, and differences were paired by speaker.")
    if first.audits:
        sentences.append(
            "To look for confounds, ridge regression predicted the ratings of held-out speakers from the silence, from "
            "the recordings' level, length and bandwidth, and from each metadata column, with a Bonferroni correction."
        )
    if results.separation:
        sentences.append(
            "A dimension counted as told apart if the normal scores of its predictions and ratings correlated, after a "
            "Bonferroni correction, both given the mean prediction over all dimensions and given the mean rating too."
        )
    return sentences
