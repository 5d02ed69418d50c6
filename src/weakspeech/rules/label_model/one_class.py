"""How far to trust rules that only ever name one class, such as a keyword or a threshold.

Such a rule's *skill* s is the share of its votes that know the class; the rest fall on rows at random. If the class has
prior p, the rule is right with probability p + s (1 - p). A correlation would not do in its place, since a narrow rule
correlates little with the target however often it is right.

Two independent rules that name different classes fire together (1 - s s') times as often as by chance, and two that
name the same class (1 + s s' (1/p - 1)) times. So skill shows in the overlaps, with no label.
"""

import numpy as np
from scipy.special import gammaln, softmax

from weakspeech.rules.label_model.inputs import TrustedLabels

_SKILLS = np.linspace(0.01, 0.99, 50)  # the grid on which each posterior is held
_LOG_PRIOR = 1.5 * np.log(_SKILLS) + 0.5 * np.log1p(-_SKILLS)  # Beta(2.5, 1.5): a rule is usually right, seldom always
_USUAL_MAX_RECALL = 0.9  # a rule cannot find more than all of its class, so a broad rule cannot be very precise
_RECALL_TOLERANCE = 0.03  # the prior falls to nearly nothing between that recall and 1
_MAX_RATE = 0.97  # so that one label that a rule missed is never impossible
# Coefficients of variation of a pair's overlap about the model's, however many rows there are. The likeliest is used.
_MISFITS = (0.05, 0.1, 0.2)
# The prior probability that a pair overlaps by design, as a rule and its exception or its rewording do.
_DEPENDENT_IF_RIVALS, _DEPENDENT_IF_ALLIES = 0.2, 0.5
_MIN_CHANCE_OVERLAP = 0.3  # rows. A pair that would hardly ever meet by chance says nothing.
_ROUNDS = 15


def estimate_skill(
    fired: np.ndarray, named: np.ndarray, prior: np.ndarray, labels: TrustedLabels, from_others: np.ndarray
) -> np.ndarray:
    """Each rule's posterior mean skill, by mean-field updates.

    fired: (rows, rules). named: each rule's class, as an index into `prior`.
    from_others: (rows, classes), the probabilities that the rules of other kinds give.
    """
    fired = fired.astype(float)
    class_prior = prior[named]
    coverage = (fired.sum(axis=0) + 0.5) / (len(fired) + 1)
    rate_in_class = coverage[:, None] * (1 + np.outer(1 / class_prior - 1, _SKILLS))
    rate_elsewhere = np.outer(coverage, 1 - _SKILLS)

    excess_recall = np.maximum(rate_in_class - np.maximum(_USUAL_MAX_RECALL, coverage)[:, None], 0)
    log_posterior = _LOG_PRIOR - 0.5 * (excess_recall / _RECALL_TOLERANCE) ** 2

    in_class = labels.one_hot[:, named] * labels.weights[:, None]
    elsewhere = (labels.one_hot.sum(axis=1) * labels.weights)[:, None] - in_class
    log_posterior += _firing_log_likelihood(fired, in_class, np.minimum(rate_in_class, _MAX_RATE))
    log_posterior += _firing_log_likelihood(fired, elsewhere, rate_elsewhere)
    log_posterior += _support_log_likelihood(fired, from_others[:, named])

    overlaps = _Overlaps(fired, named, class_prior)
    skill = softmax(log_posterior, axis=1) @ _SKILLS
    for _ in range(_ROUNDS):
        updated = softmax(log_posterior + overlaps.log_likelihood(skill), axis=1) @ _SKILLS
        skill = (skill + updated) / 2  # damped, since all rules move at once
    return skill


def skill_as_validity(skill: np.ndarray, coverage: np.ndarray, class_prior: np.ndarray) -> np.ndarray:
    """The correlation between a rule's firing and its class."""
    odds_of_firing = coverage / np.maximum(1 - coverage, 1e-9)
    odds_of_class = class_prior / (1 - class_prior)
    return np.minimum(skill * np.sqrt(odds_of_firing / odds_of_class), 0.95)


class _Overlaps:
    """How often each pair of rules fires together, as evidence on the first one's skill."""

    def __init__(self, fired: np.ndarray, named: np.ndarray, class_prior: np.ndarray) -> None:
        together = fired.T @ fired
        votes = together.diagonal()
        by_chance = np.outer(votes, votes) / len(fired)
        allies = named[:, None] == named

        # Near copies share one voice as witnesses, and are no witnesses for each other.
        likeness = allies * (together / np.maximum.outer(votes, votes)) ** 2
        witness_weights = (1 - likeness) / (likeness.sum(axis=1) - likeness * (likeness < 1))
        informative = (by_chance > _MIN_CHANCE_OVERLAP) & (witness_weights > 0)
        self._rule, self._witness = np.nonzero(informative)
        self._weights = witness_weights[informative][:, None]
        self._together = together[informative][:, None]
        self._by_chance = by_chance[informative][:, None]
        self._allies = allies[informative][:, None]
        self._slope = np.where(self._allies, 1 / class_prior[self._rule, None] - 1, -1)

    def log_likelihood(self, skill: np.ndarray) -> np.ndarray:
        """(rules, grid), with each witness held at its `skill`."""
        misfit = max(_MISFITS, key=lambda misfit: self._by_pair(skill[self._rule, None], skill, misfit).sum())
        by_pair = self._by_pair(_SKILLS, skill, misfit)
        by_rule = np.zeros((len(skill), len(_SKILLS)))
        np.add.at(by_rule, self._rule, by_pair)
        return by_rule

    def _by_pair(self, own_skill: np.ndarray, skill: np.ndarray, misfit: float) -> np.ndarray:
        expected = self._by_chance * (1 + self._slope * skill[self._witness, None] * own_skill)
        if_dependent = self._by_chance * (1 + np.maximum(self._slope, 0))
        dependent = np.where(self._allies, _DEPENDENT_IF_ALLIES, _DEPENDENT_IF_RIVALS)
        return self._weights * _robust_log_likelihood(self._together, expected, misfit, if_dependent, dependent)


def _firing_log_likelihood(fired: np.ndarray, row_weights: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """(rules, grid): the binomial likelihood of firing at `rate` on the weighted rows."""
    hits = (fired * row_weights).sum(axis=0)
    misses = row_weights.sum(axis=0) - hits
    return hits[:, None] * np.log(rate) + misses[:, None] * np.log1p(-rate)


def _support_log_likelihood(fired: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """(rules, grid). A skilled rule seldom fires where other kinds of rule give its class a low `probability`."""
    mean = probability.mean(axis=0)
    doubt = (fired * (1 - probability)).sum(axis=0)
    by_chance = fired.sum(axis=0) * (1 - mean)
    explained = probability.var(axis=0) / (mean * (1 - mean))
    expected = by_chance[:, None] * (1 - np.outer(explained, _SKILLS))
    return _robust_log_likelihood(doubt[:, None], expected, _MISFITS[-1], by_chance[:, None], _DEPENDENT_IF_RIVALS)


def _robust_log_likelihood(
    count: np.ndarray, expected: np.ndarray, misfit: float, if_dependent: np.ndarray, dependent: np.ndarray | float
) -> np.ndarray:
    """A count lies near `expected` or, with probability `dependent`, anywhere on the scale of `if_dependent`."""
    near = _negative_binomial(count, expected, shape=misfit**-2)
    anywhere = _negative_binomial(count, if_dependent, shape=1)
    return np.logaddexp(np.log1p(-dependent) + near, np.log(dependent) + anywhere)


def _negative_binomial(count: np.ndarray, mean: np.ndarray, shape: float) -> np.ndarray:
    """The log probability, less log(count!). Unlike SciPy's, it takes counts that are not whole."""
    share = mean / (mean + shape)
    return gammaln(count + shape) - gammaln(shape) + shape * np.log1p(-share) + count * np.log(share)
