"""The rules as fitted on one group of rows: their validities, and what their votes add up to."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, softmax

from weakspeech.rules.label_model import one_class
from weakspeech.rules.label_model.coding import VoteCoder
from weakspeech.rules.label_model.inputs import ParsedVotes, TrustedLabels
from weakspeech.rules.label_model.validity import (
    Correlations,
    consensus_validity,
    correlate,
    independent_parts,
    shared_error,
    trusted_validity,
)

_NEAR_MISS = 0.25  # how much a vote for an ordered class says for the next one
_DEGREES_OF_FREEDOM = 4  # of the Student's t by which rules that disagree lower a score's reliability
_SIGNIFICANCE = 0.01  # at which trusted labels may give rows a class that no rule named


@dataclass(frozen=True)
class Posterior:
    """What each row's votes add up to."""

    score: np.ndarray  # the target's posterior mean, in its standard deviations. NaN where no rule votes.
    explained: np.ndarray  # 1 less its posterior variance, which grows where the rules disagree
    probabilities: np.ndarray  # (rows, classes)
    weights: np.ndarray  # (rows, rules): each vote's weight, not normalised


class FactorModel:
    """Each vote is the target times its rule's validity, plus an error that other rules may share.

    `expected` holds each rule's prior validity, and `ordered` says whether the target lies on one axis.
    """

    def __init__(self, votes: ParsedVotes, labels: TrustedLabels, expected: np.ndarray, *, ordered: bool) -> None:
        self._coder = coder = VoteCoder(votes, labels, ordered=ordered)
        self._gives_classes = votes.gives_classes

        observed = votes.voted | coder.one_sided
        codes = np.concatenate([coder.codes(votes, observed), coder.label_codes(labels)[:, None]], axis=1)
        all_pairs = correlate(codes, np.column_stack([observed, labels.rated]))
        self._between = Correlations(all_pairs.r[:-1, :-1], all_pairs.rows[:-1, :-1])
        agreement = all_pairs.r[-1, :-1]
        ratings_met = np.minimum(all_pairs.rows[-1, :-1], labels.count_units(observed))
        self.agreement = np.where(ratings_met > 0, agreement, np.nan)

        self.validity = self._estimate_validity(expected, agreement, ratings_met)
        self._shared_error = shared_error(self._between, self.validity)
        self._skill = np.abs(self.validity)  # for a class vote: the chance that it knows the class
        self._keep_to_named_classes = False
        if coder.names_one_class.any() and np.isnan(labels.numbers).all():
            self._fit_one_class_rules(votes, labels)
            self._keep_to_named_classes = not self._unnamed_classes_win(votes, labels)

    def posterior(self, votes: ParsedVotes) -> Posterior:
        """Combine each row's votes. A row's result does not depend on the other rows."""
        parts = self._independent_parts(votes.voted)
        codes = self._coder.codes(votes, votes.voted)[:, :, 0]
        error_variance = 1 - self.validity**2
        weights = parts * self.validity / error_variance
        information = weights @ self.validity
        weighted_sum = (weights * codes).sum(axis=1)
        score = np.where(votes.voted.any(axis=1), weighted_sum / (1 + information), np.nan)

        # As under Student's t, votes that scatter more than they should widen the posterior.
        total_squares = (parts * codes**2) @ (1 / error_variance)
        scatter = np.maximum(total_squares - weighted_sum**2 / np.maximum(information, 1e-12), 0)
        expected_scatter = np.maximum(parts.sum(axis=1) - 1, 0)
        widening = (_DEGREES_OF_FREEDOM + scatter) / (_DEGREES_OF_FREEDOM + expected_scatter)
        explained = information / (information + widening)
        return Posterior(score, explained, self._probabilities(votes, parts), np.abs(weights))

    def _estimate_validity(self, expected: np.ndarray, agreement: np.ndarray, ratings_met: np.ndarray) -> np.ndarray:
        validity = consensus_validity(self._between, expected)
        if ratings_met.any():
            all_vote = np.ones((1, len(expected)))
            shared = shared_error(self._between, validity)
            parts = independent_parts(all_vote, validity, shared, self._between.copies)[0]
            validity = trusted_validity(validity, agreement, ratings_met, parts, directed=bool(expected.any()))
        if not self._coder.ordered:
            validity = np.maximum(validity, 0)  # unordered classes have no reverse
        return validity * (self._coder.varies | self._gives_classes)

    def _fit_one_class_rules(self, votes: ParsedVotes, labels: TrustedLabels) -> None:
        rules, prior = self._coder.names_one_class, self._coder.prior
        fired = votes.voted[:, rules]
        named = self._class_shares(votes)[:, rules].sum(axis=0).argmax(axis=1)
        from_others = self._probabilities(votes, self._independent_parts(votes.voted & ~rules))
        self._skill[rules] = one_class.estimate_skill(fired, named, prior, labels, from_others)
        # On a scale of three or more, validity stays the correlation with the scale, not with the one class.
        if len(prior) == 2 or not self._coder.ordered:
            size = one_class.skill_as_validity(self._skill[rules], fired.mean(axis=0), prior[named])
            self.validity[rules] = np.where(self.validity[rules] < 0, -size, size)
            self._shared_error = shared_error(self._between, self.validity)

    def _unnamed_classes_win(self, votes: ParsedVotes, labels: TrustedLabels) -> bool:
        """Whether, on the rated rows, it pays to let the classes' prior overrule every rule that fired: a sign test.

        Where only a weak rule fires, the prior decides the row, and a few labels misjudge the prior. Unchecked, one
        unlucky sample would move all such rows to a wrong class together.
        """
        rated_votes, rated = votes.take(labels.rated), labels.take(labels.rated)
        free = self._probabilities(rated_votes, self._independent_parts(rated_votes.voted))
        kept = free * self._named_classes(rated_votes)
        rows = np.arange(len(free))
        gain = rated.one_hot[rows, free.argmax(axis=1)] - rated.one_hot[rows, kept.argmax(axis=1)]
        wins = round(rated.weights @ (gain > 0))
        losses = round(rated.weights @ (gain < 0))
        p_value = bdtrc(wins - 1, wins + losses, 0.5)
        rival_classes = len(self._coder.prior) - 1  # the same labels chose the winner among these
        return bool(p_value * rival_classes < _SIGNIFICANCE)

    def _independent_parts(self, voted: np.ndarray) -> np.ndarray:
        return independent_parts(voted, self.validity, self._shared_error, self._between.copies)

    def _class_shares(self, votes: ParsedVotes) -> np.ndarray:
        """(rows, rules, classes), mirrored for the rules that point the wrong way."""
        return np.where(self.validity[:, None] < 0, votes.shares[:, :, ::-1], votes.shares)

    def _named_classes(self, votes: ParsedVotes) -> np.ndarray:
        """(rows, classes): those named in a row where only one-class rules vote, and all classes in other rows."""
        named = self._class_shares(votes).sum(axis=1) > 0
        others_vote = votes.voted[:, ~self._coder.names_one_class].any(axis=1)
        return named | (others_vote | ~named.any(axis=1))[:, None]

    def _probabilities(self, votes: ParsedVotes, parts: np.ndarray) -> np.ndarray:
        """Naive Bayes, with each vote's likelihood raised to the power of its independent part."""
        log_posterior = np.tile(np.log(self._coder.prior), (len(parts), 1))
        if not log_posterior.size:
            return log_posterior
        for rule in np.flatnonzero(self._gives_classes).tolist():
            log_posterior += parts[:, [rule]] * self._class_vote_log_likelihood(votes.shares[:, rule], rule)
        if not self._gives_classes.all():
            scoring = ~self._gives_classes
            log_likelihood = self._score_log_likelihood(votes)[:, scoring]
            log_posterior += (parts[:, scoring, None] * log_likelihood).sum(axis=1)
        if self._keep_to_named_classes:
            named = self._named_classes(votes)
            best_named = log_posterior.max(axis=1, where=named, initial=-np.inf, keepdims=True)
            log_posterior = np.where(named, log_posterior, np.minimum(log_posterior, best_named - 1e-6))
        return softmax(log_posterior, axis=1)

    def _class_vote_log_likelihood(self, shares: np.ndarray, rule: int) -> np.ndarray:
        """(rows, classes). A vote knows the class with probability `skill`, and is otherwise a guess."""
        coder = self._coder
        is_reversed = self.validity[rule] < 0
        guesses = coder.usual_shares[rule]
        if coder.names_one_class[rule]:
            guesses = coder.prior[::-1] if is_reversed else coder.prior
        ranks = np.arange(len(guesses))
        nearness = np.eye(len(ranks))
        if coder.ordered and len(ranks) > 2:
            nearness = _NEAR_MISS ** (np.subtract.outer(ranks, ranks) ** 2)
        exact_lift = shares / np.maximum(guesses, 1e-3)
        near_lift = shares @ nearness / np.maximum(guesses @ nearness, 0.02)
        lift = (2 * exact_lift + near_lift) / 3
        if is_reversed:
            lift = lift[:, ::-1]
        return np.log1p(self._skill[rule] * (lift - 1))

    def _score_log_likelihood(self, votes: ParsedVotes) -> np.ndarray:
        """(rows, rules, classes). A score is normal about its mean in the class."""
        coder = self._coder
        if coder.ordered:
            scores = coder.codes(votes, votes.voted)
            class_means = self.validity[:, None] * coder.class_codes.T
            variance = 1 - self.validity**2
        else:
            scores = np.nan_to_num(coder.normal_scores(votes))[:, :, None]
            class_means = coder.class_means
            variance = np.maximum(1 - class_means**2 @ coder.prior, 0.1)
        return -0.5 * (scores - class_means) ** 2 / variance[:, None]
