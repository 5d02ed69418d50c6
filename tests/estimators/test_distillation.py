import numpy as np

from weakspeech.estimators.distillation import Distilled, blend_with_inputs
from weakspeech.priors import Priors


def test_two_measures_of_one_rare_event_do_not_get_huge_opposite_weights():
    random = np.random.default_rng(0)
    common, rare = random.normal(size=100), (np.arange(100) < 2) - 0.02
    points = np.column_stack([common, rare, 1.1 * rare + 1e-7 * random.normal(size=100)]).astype(np.float32)
    weak = common + rare + 0.3 * random.normal(size=100)
    start = Distilled(np.array([[1.0], [0], [0]]), np.ones(1))
    weights = blend_with_inputs(start, points, weak[:, None], [[0, 1, 2]], Priors()).weights
    assert np.abs(weights).max() < 2
