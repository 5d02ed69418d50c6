from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weakspeech import InputError, energy_rule
from weakspeech.rules.energy import EnergyRule
from weakspeech.rules.rule import Evidence


def test_the_papers_rule():
    assert EnergyRule().vote([119.9, 120, 500, np.nan]) == pytest.approx([1, 0, 0, np.nan], nan_ok=True)


def test_as_a_rule_for_training():
    evidence = Evidence(None, pd.DataFrame({"wss_energy": [1, 119.9, 120]}), "", np.empty((3, 0)), np.arange(3))
    assert energy_rule().votes(evidence).tolist() == [0, 0, 1] and energy_rule().higher == "worse"
    assert energy_rule(50, classes=["low", "high"]).votes(evidence).tolist() == ["high", "low", "low"]
    assert energy_rule(None).votes(evidence) == pytest.approx(np.log([1, 119.9, 120]))
    for options in ({"threshold": -1}, {"classes": ["a", "b", "c"]}, {"threshold": None, "classes": ["a", "b"]}):
        with pytest.raises(InputError, match="energy rule"):
            energy_rule(**options)


def test_fits_threshold_and_direction_on_rated_clips_alone():
    energy = [1, 2, 4, 8, 3.5, np.nan]
    assert EnergyRule.fit(energy, [0, 0, 1, 1, np.nan, 0]) == EnergyRule((3.0,), 1)
    assert EnergyRule.fit(energy, [1, 1, 1, 0, np.nan, 0]) == EnergyRule((6.0,), -1)
    assert EnergyRule.fit(energy, [2, 1, 1, 0, np.nan, 0]) == EnergyRule((1.5, 6.0), -1)


def test_one_class_is_refused():
    with pytest.raises(InputError, match="every class"):
        EnergyRule.fit([1, 2], [0, 0])


@given(st.integers(2, 3), st.lists(st.integers(0, 6), min_size=3, max_size=20), st.integers(0, 99))
def test_no_rule_has_a_better_balanced_accuracy(classes, energy, seed):
    labels = np.r_[np.arange(classes), np.random.default_rng(seed).integers(classes, size=len(energy) - classes)]

    def recall(rule):
        return sum(np.mean(rule.vote(energy)[labels == label] == label) for label in range(classes))

    rivals = [EnergyRule(cuts, way) for cuts in combinations_with_replacement(range(8), classes - 1) for way in (-1, 1)]
    assert recall(EnergyRule.fit(energy, labels)) == pytest.approx(max(map(recall, rivals)))
