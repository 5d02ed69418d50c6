"""`LabelModel`: checks its inputs, and fits one factor model to all rows and one to each group."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from weakspeech.errors import InputError
from weakspeech.rules.label_model import inputs
from weakspeech.rules.label_model.factor_model import FactorModel, Posterior
from weakspeech.rules.label_model.inputs import ParsedVotes, TrustedLabels
from weakspeech.rules.label_model.validity import PRIOR_VALIDITY

if TYPE_CHECKING:
    import pandas as pd

MIN_GROUP_ROWS = 20  # a smaller group, or one not seen in fitting, is judged as all rows together are


class LabelModel:
    """Learns how far to trust each rule, from the rules' agreement and from any trusted labels.

    Votes are a (rows, rules) array, list or DataFrame. A cell is a score on any scale, a class, a {class: probability}
    mapping, or NaN or None to abstain. Soft votes may also be one (rows, rules, classes) array.

    classes: the class names, lowest first. Without it, text is taken as unordered classes and numbers as scores.
    ordered: False if `classes` have no order.
    directions: for each rule, +1 (the default) if its score rises with the target, -1 if it falls, 0 if unknown.
        Trusted labels may overrule it.
    names: the rules' names; by default a DataFrame's columns.
    """

    def __init__(
        self,
        classes: Sequence[Any] | None = None,
        *,
        ordered: bool = True,
        directions: Sequence[float] | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.classes = classes
        self.ordered = ordered
        self.directions = directions
        self.names = names

    def fit(self, votes: Any, y: Any = None, groups: Any = None, *, units: Any = None) -> Self:
        """`y` holds the trusted labels, NaN or None where unrated. Each of `groups` gets its own scales and weights.

        `units` names what each row's label rates, such as its speaker, so that a rating on many rows counts once.
        """
        cells = inputs.as_cells(votes)
        rows, rules = cells.shape[:2]
        label_cells = inputs.as_cells(np.full(rows, np.nan) if y is None else y)
        names = getattr(votes, "columns", None) if self.names is None else self.names
        self.names_ = [f"rule {rule}" for rule in range(rules)] if names is None else [str(name) for name in names]
        directions = np.ones(rules) if self.directions is None else np.sign(np.asarray(self.directions, dtype=float))
        if not rows:
            raise InputError("The votes have no rows.")
        if label_cells.shape != (rows, 1):
            raise InputError(
                f"y has {label_cells.size} labels for {rows} rows of votes. Give NaN or None where unrated."
            )
        if not len(self.names_) == len(directions) == rules:
            raise InputError(f"The votes have {rules} rules: give as many names and directions.")

        self._find_classes(cells, label_cells)
        self._votes = inputs.parse_votes(cells, self.classes_, self.names_)
        self._labels = self._parse_labels(label_cells, units)
        self._groups = inputs.rows_by_group(groups, rows)
        directions[self._votes.gives_classes & (directions == 0)] = 1  # a class vote says which way it points
        self._fit_factor_models(PRIOR_VALIDITY * directions)
        self._fit_label_scale()
        return self

    def predict(self, votes: Any, groups: Any = None) -> np.ndarray:
        """Each row's class, or its score: on the trusted labels' scale if two of them differ, else as `predict_score`.

        A row on which every rule abstains gets None or NaN.
        """
        posterior = self._posterior_of(votes, groups)
        if self._numeric:
            return self._offset + self._scale * posterior.score
        choice = np.where(np.isnan(posterior.score), -1, posterior.probabilities.argmax(axis=1))
        return np.array([*self.classes_, None], dtype=object)[choice]

    def predict_score(self, votes: Any, groups: Any = None) -> np.ndarray:
        """The expected target in its standard deviations, for numbers and ordered classes. NaN where no rule votes."""
        score = self._posterior_of(votes, groups).score
        if not self.ordered_:
            raise InputError("Unordered classes have no score. Use predict_proba, or give classes=[...] in order.")
        return score

    def predict_proba(self, votes: Any, groups: Any = None) -> np.ndarray:
        """(rows, classes), in the order of `classes_`. A row with no vote gets the classes' prior."""
        probabilities = self._posterior_of(votes, groups).probabilities
        if self._numeric:
            raise InputError("A numeric target has no class probabilities. Use predict, or give classes=[...].")
        return probabilities

    def reliability(self, votes: Any, groups: Any = None) -> np.ndarray:
        """0 to 1 for each row: the predicted class's probability, or the share of a score's variance that is signal."""
        posterior = self._posterior_of(votes, groups)
        value = posterior.explained if self._numeric else posterior.probabilities.max(axis=1)
        return np.where(np.isnan(posterior.score), 0.0, value)

    def summary(self, *, by_group: bool = False) -> "pd.DataFrame":
        """One row a rule, or with `by_group` one for each rule in each group.

        coverage: the share of rows on which it votes. rated: how many of those have a trusted label.
        agreement: its correlation with those labels, as it stands (NaN if there is none to compute).
        direction: +1, -1, or 0 if it is ignored. validity: the estimated size of its correlation with the target.
        weight: its share of the combined vote.
        """
        import pandas as pd

        self._check_fitted()
        weights = self._posterior(self._votes, self._groups).weights
        validities = self._votes.voted * self._pooled.validity  # of each vote, as its own group judges it
        for group, model in self._by_group.items():
            rows = self._groups[group]
            validities[rows] = self._votes.voted[rows] * model.validity

        def table(model: FactorModel, rows: np.ndarray) -> dict[str, Any]:
            voted = self._votes.voted[rows]
            validity = validities[rows].sum(axis=0) / np.maximum(voted.sum(axis=0), 1)
            weight = weights[rows].sum(axis=0)
            return {
                "rule": self.names_,
                "coverage": voted.mean(axis=0),
                "rated": self._labels.take(rows).count_units(voted),
                "agreement": model.agreement,
                "direction": np.sign(validity).astype(int),
                "validity": np.abs(validity),
                "weight": weight / (weight.sum() or 1),
            }

        all_rows = np.arange(len(weights))
        if not by_group:
            return pd.DataFrame(table(self._pooled, all_rows))
        groups = self._groups or {"": all_rows}
        tables = [
            pd.DataFrame({"group": group, **table(self._by_group.get(group, self._pooled), rows)})
            for group, rows in groups.items()
        ]
        return pd.concat(tables, ignore_index=True)

    def _find_classes(self, cells: np.ndarray, label_cells: np.ndarray) -> None:
        classes = inputs.named_classes(cells, label_cells) if self.classes is None else list(self.classes)
        self.classes_: list[Any] = classes
        if cells.ndim == 3 and not classes:
            self.classes_ = list(range(cells.shape[2]))
        if len(self.classes_) == 1 or len(set(self.classes_)) < len(self.classes_):
            raise InputError(f"The classes are {self.classes_}. Name two or more, each once, with classes=[...].")
        self.ordered_ = len(self.classes_) <= 2 or (self.classes is not None and self.ordered)

    def _parse_labels(self, cells: np.ndarray, units: Any) -> TrustedLabels:
        parsed = inputs.parse_votes(cells, self.classes_, ["y"])
        are_numbers = not np.isnan(parsed.scores).all()
        may_be_numbers = self.ordered_ and all(isinstance(label, str) for label in self.classes_)
        if are_numbers and not may_be_numbers:
            inputs.class_shares(cells[:, 0], self.classes_, "y")  # raises, naming the first label that is not a class
        self._numeric = are_numbers or not self.classes_
        if not self.ordered_ and not self._votes.gives_classes.any() and not parsed.shares.any():
            raise InputError("Scores say nothing about unordered classes without trusted labels. Give y or an order.")
        unit_numbers = np.arange(len(cells))
        if units is not None:
            _, unit_numbers = inputs.number_groups(units, len(cells), "units")
        return TrustedLabels(parsed.scores[:, 0], parsed.shares[:, 0], unit_numbers)

    def _fit_factor_models(self, expected: np.ndarray) -> None:
        self._pooled = FactorModel(self._votes, self._labels, expected, ordered=self.ordered_)
        if not expected.any():
            expected = self._pooled.validity  # with no direction given, this keeps all groups pointing one way
        self._by_group = {
            group: FactorModel(self._votes.take(rows), self._labels.take(rows), expected, ordered=self.ordered_)
            for group, rows in self._groups.items()
            if MIN_GROUP_ROWS <= len(rows) < len(self._votes.scores)
        }

    def _fit_label_scale(self) -> None:
        """The line from standard deviations to the trusted labels' own units."""
        self._offset, self._scale = 0.0, 1.0
        usable = ~np.isnan(self._labels.numbers) & self._votes.voted.any(axis=1)
        numbers = self._labels.numbers[usable]
        if len(np.unique(numbers)) > 1:
            scores = self._posterior(self._votes, self._groups).score[usable]
            self._scale = float(numbers.std(ddof=1))
            self._offset = float(np.mean(numbers - self._scale * scores))

    def _check_fitted(self) -> None:
        if not hasattr(self, "_scale"):
            raise InputError("This LabelModel is not fitted. Call fit first.")

    def _posterior_of(self, votes: Any, groups: Any) -> Posterior:
        """From votes and groups as the caller gives them."""
        self._check_fitted()
        columns = {str(column) for column in getattr(votes, "columns", [])}
        if self.names is None and columns == set(self.names_):
            votes = votes.rename(columns=str)[self.names_]
        cells = inputs.as_cells(votes)
        if cells.shape[1] != len(self.names_):
            raise InputError(f"The votes have {cells.shape[1]} rules, and the model was fitted on {len(self.names_)}.")
        parsed = inputs.parse_votes(cells, self.classes_, self.names_, scored=~self._votes.gives_classes)
        return self._posterior(parsed, inputs.rows_by_group(groups, len(cells)))

    def _posterior(self, votes: ParsedVotes, groups: dict[str, np.ndarray]) -> Posterior:
        posterior = self._pooled.posterior(votes)
        for group in groups.keys() & self._by_group.keys():
            rows = groups[group]
            in_group = self._by_group[group].posterior(votes.take(rows))
            for field, values in vars(in_group).items():
                getattr(posterior, field)[rows] = values
        return posterior
