"""How often the evaluation's 95% intervals hold the truth, and how often its audits cry wolf, in simulation.

    python benchmarks/interval_coverage.py [RUNS]

Each run draws a cohort, cross-validates a small learner on the evaluation's own folds, and takes the interval of the
pooled answers. The truth is what those folds' models score on 2,000 new speakers.
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.evaluation import class_metrics, metrics
from weakspeech.evaluation.audits import Covariate, audit_confounds
from weakspeech.evaluation.intervals import difference
from weakspeech.evaluation.scored import Scored
from weakspeech.evaluation.splits import assign_folds

FEATURES, NEW_SPEAKERS = 6, 2000
# The classes' shares, and the rated clips of a speaker.
DESIGNS = {
    "2 classes": ((0.5, 0.5), 1),
    "2 classes, 1 to 3": ((0.25, 0.75), 1),
    "4 classes": ((0.25,) * 4, 1),
    "2 classes, 10 clips each": ((0.5, 0.5), 10),
}
NUMBERS = Scale("numeric", ("low", "high"), (0,))
SEPARATIONS = (0, 1.5, 4)  # between neighbouring classes, in standard deviations


def cohort(speakers, shares, clips, separation, random):
    """A speaker's clips share most of their noise, as voices do."""
    classes = np.searchsorted(np.cumsum(shares), (np.arange(speakers) + 0.5) / speakers).repeat(clips)
    points = 0.9 * random.normal(size=(speakers, FEATURES)).repeat(clips, 0)
    points += 0.44 * random.normal(size=points.shape)
    points[:, 0] += separation * classes
    return points, classes, np.arange(speakers).repeat(clips)


def nearest_mean(points, classes, new):
    means = np.array([points[classes == index].mean(0) for index in range(classes.max() + 1)])
    return (new @ means.T - (means**2).sum(1) / 2).argmax(1)


def uar_covered(count, shares, clips, separation, random):
    scale = Scale("unordered", tuple("abcd"[: len(shares)]))
    points, classes, speakers = cohort(count, shares, clips, separation, random)
    new, new_classes, _ = cohort(NEW_SPEAKERS, shares, 1, separation, random)
    folds = assign_folds(speakers, classes * 1.0, scale, int(random.integers(2**31)))
    predicted, truths = np.empty(len(classes), int), []
    for out in np.equal.outer(np.unique(folds), folds):
        answers = nearest_mean(points[~out], classes[~out], np.vstack([points[out], new]))
        predicted[out] = answers[: out.sum()]
        truths.append((np.bincount(new_classes, answers[out.sum() :] == new_classes) / np.bincount(new_classes)).mean())
    scored = Scored.unanswered(scale, np.arange(len(classes)), speakers, classes * 1.0)
    scored = replace(scored, fold=folds, predicted_class=predicted)
    found = scored.estimate(class_metrics.uar(scored, scale))
    return found.lower <= np.mean(truths) <= found.upper


def ridge_r(points, ratings, folds):
    """The pooled answers, each fold's centred on the whole cohort as the evaluation centres them, and their true r."""
    count, ranks, truths = len(folds), np.empty(len(folds)), []
    for out in np.equal.outer(np.unique(folds), folds):
        known = points[:count][~out] - points[:count][~out].mean(0)
        penalty = FEATURES * np.eye(points.shape[1])
        answers = points @ np.linalg.solve(known.T @ known + penalty, known.T @ ratings[:count][~out])
        ranks[out] = answers[:count][out] - answers[:count].mean()
        truths.append(np.corrcoef(answers[count:], ratings[count:])[0, 1])
    scored = Scored.unanswered(NUMBERS, np.arange(count), np.arange(count), ratings[:count])
    return replace(scored, fold=folds, ranking=ranks[:, None]), np.mean(truths)


def r_covered(count, slope, paired, random, skewed=False):
    """`paired`: of the lead over a baseline that lacks one of the two features that matter."""
    points = random.normal(size=(count + NEW_SPEAKERS, FEATURES))
    if skewed:
        points[:, :2] = random.exponential(size=(len(points), 2))
    ratings = slope * (0.6 * points[:, 0] + 0.8 * points[:, 1]) + random.normal(size=len(points))
    folds = assign_folds(np.arange(count), ratings[:count], NUMBERS, int(random.integers(2**31)))
    scored, truth = ridge_r(points, ratings, folds)
    found = scored.estimate(metrics.association(scored))
    if paired:
        baseline, theirs = ridge_r(points[:, 1:], ratings, folds)
        found = difference(*map(metrics.association, (scored, baseline)), scored.speaker, scored.inflation)
        truth -= theirs
    return found.lower <= truth <= found.upper


def false_alarm(count, random):
    """Five audits of things that have nothing to do with the ratings."""
    scored = Scored.unanswered(NUMBERS, np.arange(count), np.arange(count), random.normal(size=count))
    covariates = [Covariate("measures", False, random.normal(size=(count, width))) for width in (6, 3, 2)]
    covariates += [Covariate("column", True, np.eye(levels)[random.integers(levels, size=count)]) for levels in (2, 4)]
    return any(audit.found for audit in audit_confounds(scored, covariates, NUMBERS, 0)[0])


def main(runs):
    random, counts = np.random.default_rng(0), (8, 20, 60)

    def row(title, trial):
        shares = (np.mean([trial(count) for _ in range(runs)]) for count in counts)
        print(f"{title:<48}", *(f"{share:6.1%}" for share in shares), flush=True)

    print(f"{'Rated speakers':<48}", *(f"{count:6}" for count in counts))
    for (name, design), separation in product(DESIGNS.items(), SEPARATIONS):
        row(f"UAR, {name}, {separation} SD apart", lambda n, own=(*design, separation): uar_covered(n, *own, random))
    for paired, slope in product((False, True), (0, 1, 3)):
        title = f"{'Lead in r' if paired else 'r'}, signal {slope} times the noise"
        row(title, lambda n, own=(slope, paired): r_covered(n, *own, random))
    row("r, signal 3 times the noise, skewed", lambda n: r_covered(n, 3, False, random, skewed=True))
    row("Any false alarm among five audits", lambda n: false_alarm(n, random))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
