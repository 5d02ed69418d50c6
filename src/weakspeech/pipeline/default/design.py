"""The inputs of the Gaussian process, for fitting it and for choosing what to rate."""

from dataclasses import dataclass

import numpy as np

from weakspeech.grouping import pool
from weakspeech.pipeline.default.families import Families, distil_families
from weakspeech.pipeline.study import Study


@dataclass(frozen=True, eq=False)
class Design:
    """Units as the process sees them: weak scores and each kernel's points, all centred."""

    families: Families
    centre: np.ndarray
    points: np.ndarray
    maps: list[np.ndarray]  # from points to each kernel's, of unit total variance
    weak_covariance: np.ndarray


def design(study: Study, units: np.ndarray) -> Design:
    space, families = study.audition.space, distil_families(study, units)
    points = pool(space.points, units)
    centre = points.mean(0)
    points -= centre
    covariance = (points.T @ points).astype(float) / len(points)
    maps = [kernel / np.sqrt(((covariance @ kernel) * kernel).sum() + 1e-12) for kernel in space.kernels]
    return Design(families, centre, points, maps, families.weights.T @ covariance @ families.weights)
