"""What the default model learns from audio alone: a compact space, and which of its directions mean nothing."""

from dataclasses import dataclass, replace

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.features.copies import ROOMS
from weakspeech.features.encoders import scores
from weakspeech.features.extract import Measures, clip_jobs, extract
from weakspeech.features.record import Method
from weakspeech.features.workers import Compute
from weakspeech.grouping import pool
from weakspeech.pipeline.default.features import Standardiser, blocks, fill_gaps, task_names

SHARES = {"embedding": 1, "acoustics": 0.15, "recogniser": 0.15}  # each block's part of the total variance
COMPONENTS = 640
BASIS_CLIPS = 2400
COPIED_CLIPS = 120
COPIED_S = 400
ROOM_SHRINKAGE = 10_000
VISIT_SHRINKAGE = 1000
MOVE_WEIGHT = 3  # the basis spans the room's moves too, so that the model can tell them apart and cancel them
FILL_RIDGE = 0.003


@dataclass(frozen=True, eq=False)
class Space:
    standardiser: Standardiser
    filler: np.ndarray  # see `fill_gaps`
    basis: np.ndarray  # (features, dimensions): standard scores to points. It stays out of the model file.
    points: np.ndarray  # (clips, dimensions), of total variance about 1
    novelty: np.ndarray
    room: np.ndarray  # the precision that a prior on weights gains by ignoring the room
    kernels: list[np.ndarray]  # maps of the points that shrink the room's directions, and also those within a visit


def fit_space(corpus: Corpus, measures: Measures, method: Method, compute: Compute) -> Space:
    """`corpus` and `measures` hold usable clips only."""
    tasks, by_content = task_names(corpus), np.argsort(measures.audio_ids, kind="stable")
    standardiser = Standardiser.fit(measures, tasks, corpus.units("speaker"))
    sample = np.nan_to_num(standardiser.apply(measures, tasks, by_content[:BASIS_CLIPS])[0])
    seconds = np.cumsum(measures.take(by_content[:COPIED_CLIPS]).table.duration_s.to_numpy())
    copied = by_content[: np.searchsorted(seconds, COPIED_S)]
    jobs = [replace(job, alteration=room) for job in clip_jobs(corpus.select(copied)) for room in ROOMS]
    copies, originals = extract(jobs, method, compute), np.repeat(copied, len(ROOMS))
    moves = np.zeros((1, sample.shape[1]), np.float32)
    if copies.usable.any():
        moves = standardiser.apply(copies, tasks[originals], copies.usable)[0]
        moves = np.nan_to_num(moves - standardiser.apply(measures, tasks, originals[copies.usable])[0])

    basis = _basis(sample, moves, measures.embedding.shape[1])
    filler = _filler(sample, basis)
    points, novelty = np.empty((len(corpus), basis.shape[1]), np.float32), np.empty(len(corpus))
    for rows in blocks(len(corpus)):
        standard, novelty[rows] = standardiser.apply(measures, tasks, rows)
        points[rows] = fill_gaps(standard, filler) @ basis
    room = np.eye(points.shape[1]) + ROOM_SHRINKAGE * _second_moment(moves @ basis)

    visits, precisions = corpus.units("visit"), [room]
    if visits.max() + 1 < len(corpus):
        within = pool(points, visits)[visits]
        within -= points
        precisions.append(room + VISIT_SHRINKAGE * _second_moment(within))
    kernels = [np.linalg.inv(np.linalg.cholesky(precision)).T.astype(np.float32) for precision in precisions]
    return Space(standardiser, filler, basis, points, novelty, room, kernels)


def _second_moment(rows: np.ndarray) -> np.ndarray:
    return (rows.T @ rows).astype(float) / len(rows)


def _basis(sample: np.ndarray, moves: np.ndarray, width: int) -> np.ndarray:
    """The embedding's principal components, beside the measures as they are, each block weighted by its share."""
    edges = [0, width, sample.shape[1] - len(scores.NAMES), sample.shape[1]]
    variance, weight = (sample**2).mean(0), np.zeros(sample.shape[1], np.float32)
    for share, first, last in zip(SHARES.values(), edges[:-1], edges[1:], strict=True):
        weight[first:last] = np.sqrt(share / (variance[first:last].sum() or np.inf))
    weight /= np.sqrt(variance @ weight**2) or 1
    embedded = np.vstack([sample[:, :width], MOVE_WEIGHT * moves[:, :width]]) * weight[:width]
    components = _principal_axes(embedded) if width else np.empty((0, 0))
    count = components.shape[1]
    basis = np.zeros((len(weight), count + len(weight) - width), np.float32)
    basis[:width, :count] = weight[:width, None] * components
    basis[width:, count:] = np.diag(weight[width:])
    return basis


def _principal_axes(rows: np.ndarray) -> np.ndarray:
    """The first COMPONENTS, as columns. Subspace iteration finds them where there are many more rows than that."""
    gram, width = rows @ rows.T, COMPONENTS * 5 // 4
    if len(rows) > width:
        span = np.random.default_rng(0).standard_normal((len(rows), width), np.float32)
        for _ in range(2):
            span = np.linalg.qr(gram @ span).Q
        rows, gram = span.T @ rows, span.T @ gram @ span
    values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > 1e-6 * values[-1])[-COMPONENTS:]
    return rows.T @ (vectors[:, kept] / np.sqrt(values[kept]))


def _filler(sample: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Ridge regression of the recogniser's scores on all other features, for clips that come without a prompt."""
    count = len(scores.NAMES)
    rest = basis[:-count, :-count]
    points = sample[:, :-count] @ rest
    moment = _second_moment(points) + FILL_RIDGE * np.eye(points.shape[1])
    return rest @ np.linalg.solve(moment, points.T @ sample[:, -count:] / len(points)).astype(np.float32)
