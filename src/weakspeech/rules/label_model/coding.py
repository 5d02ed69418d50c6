"""Put scores and class votes on one standardised scale, so that they can be correlated and added."""

import numpy as np
from scipy.special import ndtr

from weakspeech.rules.label_model.inputs import ParsedVotes, TrustedLabels

_KNOTS = np.linspace(-3, 3, 41)  # normal scores at which each rule's quantiles are kept
_KNOT_QUANTILES = np.array([0, *ndtr(_KNOTS[1:-1]), 1])
_KNOT_DENSITY = np.exp(-0.5 * _KNOTS**2)
_BALANCE_WORTH_LABELS = 20  # how many trusted labels the rules' own balance of classes is worth
_MEAN_SHRINKAGE_LABELS = 2  # a score's mean in a class starts from this many labels at 0


class VoteCoder:
    """Learns each rule's scale, and the classes' prior.

    A vote's code has one dimension if the target is `ordered`, and otherwise one for each class.
    """

    def __init__(self, votes: ParsedVotes, labels: TrustedLabels, *, ordered: bool) -> None:
        self.ordered = ordered
        self._curves = [_normal_score_curve(column) for column in votes.scores.T]
        self.names_one_class = votes.shares.any(axis=0).sum(axis=1) == 1
        gives_one_score = np.array([len(values) == 1 for values, _ in self._curves])
        # A rule with only one thing to say informs by when it says it, so its abstentions are data.
        self.one_sided = self.names_one_class | gives_one_score
        observed = votes.voted | self.one_sided
        observations = np.maximum(observed.sum(axis=0), 1)
        self.usual_shares = votes.shares.sum(axis=0) / observations[:, None]

        self.prior = self._class_prior(votes, labels)
        self.class_codes = self._class_codes()
        if not ordered:
            scores = self.normal_scores(votes)
            labels_met = ~np.isnan(scores).T @ labels.one_hot
            self.class_means = np.nan_to_num(scores).T @ labels.one_hot / (labels_met + _MEAN_SHRINKAGE_LABELS)

        raw = self._raw_codes(votes)
        self._mean = raw.sum(axis=0) / observations[:, None]
        squared_deviation = ((raw - self._mean) ** 2).sum(axis=2)
        sd = np.sqrt((squared_deviation * observed).sum(axis=0) / observations)
        self.varies = sd >= 1e-9
        self._sd = np.where(self.varies, sd, np.inf)

    def codes(self, votes: ParsedVotes, observed: np.ndarray) -> np.ndarray:
        """(rows, rules, dimensions), standardised for each rule, and 0 where not `observed`."""
        standardised = (self._raw_codes(votes) - self._mean) / self._sd[:, None]
        return standardised * observed[:, :, None]

    def label_codes(self, labels: TrustedLabels) -> np.ndarray:
        """(rows, dimensions), and 0 where unrated."""
        if labels.one_hot.any() or not self.ordered:
            return labels.one_hot @ self.class_codes
        numbers = np.nan_to_num(labels.numbers)
        return numbers[:, None] / (np.abs(numbers).max() or 1)

    def normal_scores(self, votes: ParsedVotes) -> np.ndarray:
        """(rows, rules), and NaN where a rule gives no score."""
        columns = [np.interp(column, *curve) for column, curve in zip(votes.scores.T, self._curves, strict=True)]
        return np.where(np.isnan(votes.scores), np.nan, np.column_stack(columns))

    def _class_prior(self, votes: ParsedVotes, labels: TrustedLabels) -> np.ndarray:
        """From the trusted labels, and from the rules that choose among classes. Even, if there are neither."""
        balances = self.usual_shares[votes.gives_classes & ~self.one_sided]
        if len(balances):
            distinct = np.unique(balances.round(9), axis=0)  # so that copies of a rule count once
            balance = distinct.mean(axis=0)
        else:
            classes = votes.shares.shape[2]
            balance = np.ones(classes) / classes
        counts = labels.weights @ labels.one_hot + _BALANCE_WORTH_LABELS * balance + 0.1
        return counts / counts.sum()

    def _class_codes(self) -> np.ndarray:
        """(classes, dimensions), with mean 0 and variance 1 under the prior."""
        classes = len(self.prior)
        if not self.ordered:
            return (np.eye(classes) - self.prior) / np.sqrt(self.prior * (classes - 1))
        centred_ranks = np.arange(classes) - self.prior @ np.arange(classes)
        return centred_ranks[:, None] / np.sqrt(self.prior @ centred_ranks**2)

    def _raw_codes(self, votes: ParsedVotes) -> np.ndarray:
        """(rows, rules, dimensions), and 0 for an abstention."""
        scores = np.nan_to_num(self.normal_scores(votes))[:, :, None]
        if not self.ordered:
            score_directions = (self.class_means * self.prior) @ self.class_codes
            return votes.shares @ self.class_codes + scores * score_directions
        if not len(self.prior):
            return scores
        # The middle class's code may be 0, which would hide a rule that only ever votes for it.
        class_codes = np.where(np.abs(self.class_codes) < 1e-6, 1e-6, self.class_codes)
        return votes.shares @ class_codes + scores


def _normal_score_curve(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points of a rising curve that takes these scores to a standard normal, so that no outlier or unit matters."""
    ranked = np.sort(column[~np.isnan(column)])
    if not len(ranked):
        return np.array([0.0, 1.0]), np.zeros(2)
    knot_ranks = np.rint(_KNOT_QUANTILES * (len(ranked) - 1)).astype(int)
    values, tie = np.unique(ranked[knot_ranks], return_inverse=True)
    if len(values) == 1:
        return values, np.ones(1)  # against 0 for an abstention
    mean_of_tied_knots = np.bincount(tie, _KNOTS * _KNOT_DENSITY) / np.bincount(tie, _KNOT_DENSITY)
    return values, mean_of_tied_knots
