"""The stretches as points in a compact space, and the directions in it that a score should ignore."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from weakspeech.devices import Compute
from weakspeech.estimators.projection import column_weights, fit_basis, fit_imputer, second_moment, whitening
from weakspeech.estimators.prompt_effects import prompt_effects
from weakspeech.estimators.standardiser import blocks, impute
from weakspeech.features.encoders import scores
from weakspeech.features.features import Features
from weakspeech.features.room_copies import room_copies
from weakspeech.grouping import pool, renumber
from weakspeech.pipeline.default.inputs import Columns, Inputs, fit_inputs
from weakspeech.pipeline.default.prompts import common_prompts, prompt_indices
from weakspeech.priors import Priors


@dataclass(frozen=True, eq=False)
class Space:
    inputs: Inputs
    imputer: np.ndarray  # estimates the recogniser's scores of a stretch that comes without a prompt
    basis: np.ndarray  # (features, components): from standard scores to points. It stays out of the model file.
    points: np.ndarray  # (stretches, components), of total variance about 1
    novelty: np.ndarray
    prompts: tuple[str, ...]
    prompt_of: np.ndarray  # each stretch's place among `prompts`, or -1
    prompt_effects: np.ndarray  # (prompts, components)
    penalty: np.ndarray  # the prior precision of weights that ignore the room
    kernels: list[np.ndarray]  # maps of the points that shrink the room's directions, and also those within a visit

    def components_of(self, measures: Sequence[str]) -> list[int]:
        """The measures are the last components, as they are."""
        own = self.inputs.columns.measures
        return [own.index(name) - len(own) for name in measures if name in own]

    def without_prompts(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The points, or their product with `weights`, less what comes from the prompt that each stretch reads."""
        points, effects = self.points, self.prompt_effects
        if weights is not None:
            points, effects = points @ weights.astype(np.float32), effects @ weights.astype(np.float32)
        return points - effects[self.prompt_of] * (self.prompt_of >= 0)[:, None] if self.prompts else points


def fit_space(features: Features, priors: Priors, compute: Compute) -> Space:
    inputs = fit_inputs(features, priors)
    by_content = np.argsort(features.measures.audio_ids, kind="stable")  # so that the order of the rows does not count
    sampled, others = np.split(by_content, [priors.basis_clips])
    sample, sample_novelty = inputs.standardise(features, sampled)
    is_missing = np.isnan(sample)
    sample[is_missing] = 0
    room_moves = _room_moves(features, inputs, compute) if not features.own_only else sample[:0]

    # The components must also span what another room does to a row, or the model could not ignore it.
    embedding, own, acoustic, recogniser = widths = _block_widths(inputs.columns, sample.shape[1])
    weights = column_weights(sample, widths, [1, priors.own_share, priors.acoustic_share, priors.recogniser_share])
    basis, projected = fit_basis(np.vstack([sample, priors.room_weight * room_moves]), weights, embedding + own, priors)
    sample_points, weighted_room_points = np.split(projected, [len(sample)])
    room_points = weighted_room_points / priors.room_weight if priors.room_weight else room_moves @ basis

    # The recogniser's scores, which are the last columns and the last components, are missing where a prompt is.
    present, partial = embedding + own + acoustic, basis.shape[1] - recogniser
    from_partial_points = fit_imputer(sample_points[:, :partial], sample[:, present:], priors)
    imputer = basis[:present, :partial] @ from_partial_points
    imputed = is_missing[:, present:] * (sample_points[:, :partial] @ from_partial_points)
    sample_points[:, partial:] += imputed * weights[present:]

    points, novelty = np.empty((len(features.clip), basis.shape[1]), np.float32), np.empty(len(features.clip))
    points[sampled], novelty[sampled] = sample_points, sample_novelty
    for rows in blocks(others):
        standard, novelty[rows] = inputs.standardise(features, rows)
        points[rows] = impute(standard, imputer) @ basis
    standardiser, novelty = inputs.standardiser.with_usual_novelty(novelty, len(np.unique(features.units("speaker"))))
    inputs = replace(inputs, standardiser=standardiser)

    visits, prompts = renumber(features.units("visit")), common_prompts(features, priors)
    prompt_of = prompt_indices(features, prompts)
    effects = prompt_effects(points, prompt_of, visits, renumber(features.tasks))

    penalty = np.eye(points.shape[1]) + priors.room_shrinkage * second_moment(room_points)
    penalty += priors.prompt_shrinkage * second_moment(effects)
    precisions = [penalty]
    if visits.max() + 1 < len(visits):
        within_visits = pool(points, visits)[visits]
        within_visits -= points
        precisions.append(penalty + priors.visit_shrinkage * second_moment(within_visits))
    kernels = [whitening(precision) for precision in precisions]
    return Space(inputs, imputer, basis, points, novelty, prompts, prompt_of, effects, penalty, kernels)


def _room_moves(features: Features, inputs: Inputs, compute: Compute) -> np.ndarray:
    """How the standard scores of some stretches change when each is put through another room or microphone."""
    originals, copies = room_copies(features, compute)
    distinct, place = np.unique(originals, return_inverse=True)
    before, _ = inputs.standardise(features, distinct)
    after, _ = inputs.standardise(copies, np.arange(len(originals)))
    moves = after - before[place]
    moves[np.isnan(moves)] = 0
    return moves


def _block_widths(columns: Columns, total: int) -> list[int]:
    """The numbers of columns of the embedding, the user's own features, the acoustics and the recogniser's scores."""
    recogniser = sum(name in scores.NAMES for name in columns.measures)
    embedding = total - len(columns.own) - len(columns.measures)
    return [embedding, len(columns.own), len(columns.measures) - recogniser, recogniser]
