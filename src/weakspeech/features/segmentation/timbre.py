"""What tells one voice from another in a recording, and how far apart two groups of phrases are by it.

Nothing here is trained. The recording supplies its own yardstick: differences between phrases are whitened by the
covariance of the frames within phrases, which is what the sounds of the language do to one voice.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from weakspeech.features.segmentation.frames import EVEN_HZ, MEL_HZ, Frames, decibels
from weakspeech.features.segmentation.tracks import cepstra, windows

CROSSOVER_HZ = 1850  # mel bands are the finer below this, and even bands above
FLOOR_DB = -80  # under the frame's level: the empty bands of a telephone recording hold no evidence
SHRINKAGE_FRAMES = 15  # the covariance is drawn towards its diagonal with the weight of this many frames
LEAST_SPREAD_DB = 0.1  # so that a coefficient which hardly varies cannot decide alone

# One voice's phrases scatter as if each had one independent frame a syllable. Where there are few phrases to show
# their scatter, that counts as much as this many of them.
PRIOR_PHRASES = 2
SYLLABLE_FRAMES = 9  # at a usual rate
LONG_SYLLABLE_FRAMES = 13  # a drawn-out syllable says no more of the voice than one of this length

STARTING_AXES, STARTING_PHRASES = 3, 5  # for k-means: the first find a voice that says much, the others little
PHRASES_A_MOVE = 40  # k-means moves one phrase at a time for each this many, so that an hour takes no more steps


def timbre(frames: Frames) -> np.ndarray:
    """Each frame's whole cepstrum, in which the first harmonics show as well as the formants."""
    is_low, is_high = MEL_HZ < CROSSOVER_HZ, EVEN_HZ > CROSSOVER_HZ
    powers = (np.hstack([part.mel_power[:, is_low], part.even_power[:, is_high]]) for part in frames.by_minute())
    return np.concatenate([cepstra(_floored_db(power), power.shape[1] - 1) for power in powers])


def vocal_tract(frames: Frames, pitch_hz: float) -> np.ndarray:
    """The part of the cepstrum that a change of register leaves alone, for any pitch up to `pitch_hz`.

    It has no band that the fundamental may leave, and no ripple as fine as the harmonics.
    """
    kept = pitch_hz < EVEN_HZ
    harmonics_coefficient = 2 * np.ptp(EVEN_HZ[kept]) / pitch_hz
    count = min(int(kept.sum()) - 1, int(0.75 * harmonics_coefficient))
    return np.concatenate([cepstra(_floored_db(part.even_power)[:, kept], count) for part in frames.by_minute()])


def _floored_db(power: np.ndarray) -> np.ndarray:
    return decibels(power + power.sum(axis=1, keepdims=True) * 10 ** (FLOOR_DB / 10))


def smoothed(features: np.ndarray) -> np.ndarray:
    """Without the noise of a single frame's spectrum, which averages away in a phrase's mean too."""
    return windows(features, 1).mean(axis=-1)


def within_whitening(features: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """The matrix that gives frames unit covariance about the means of their groups. Each group lists its frames."""
    scatter, count = np.zeros((features.shape[1], features.shape[1])), sum(map(len, groups))
    for own in groups:
        residuals = smoothed(features[own])
        residuals -= residuals.mean(axis=0)
        scatter += residuals.T @ residuals
    covariance = scatter / count
    shrinkage = SHRINKAGE_FRAMES / (SHRINKAGE_FRAMES + count)
    diagonal = np.diag(shrinkage * covariance.diagonal() + LEAST_SPREAD_DB**2)
    return np.linalg.inv(np.linalg.cholesky((1 - shrinkage) * covariance + diagonal)).T


class Contrast(NamedTuple):
    f_ratio: float  # the variance between two groups of phrases over that within them
    distance: float  # the mean squared difference of the groups' whitened means
    separation: float  # that difference, in standard deviations of the phrases along it


@dataclass(frozen=True, eq=False)
class Phrases:
    """Each phrase's mean in whitened coordinates."""

    means: np.ndarray  # (phrases, coordinates)
    sizes: np.ndarray  # the frames that count
    whitening: np.ndarray  # takes a frame's features to those coordinates

    @classmethod
    def of(cls, features: np.ndarray, phrases: list[np.ndarray], syllables: np.ndarray) -> Self:
        """`features` has a row a frame. `phrases` lists each phrase's frames, and `syllables` counts its own."""
        means = np.array([features[own].mean(axis=0) for own in phrases], float)
        sizes = np.array([len(own) for own in phrases])
        whitening = within_whitening(features, phrases)
        return cls(means @ whitening, np.minimum(sizes, LONG_SYLLABLE_FRAMES * syllables), whitening)

    def centre(self, group: np.ndarray) -> np.ndarray:
        return np.average(self.means[group], axis=0, weights=self.sizes[group])

    def contrast(self, group: np.ndarray) -> Contrast:
        """How the phrases that the mask `group` picks differ from the rest: an analysis of variance."""
        inside, outside = self.centre(group), self.centre(~group)
        difference = inside - outside
        distance = np.mean(difference**2)
        between = distance * self.sizes[group].sum() * self.sizes[~group].sum() / self.sizes.sum()
        residuals = self.means - np.where(group[:, None], inside, outside)
        within_sum = self.sizes @ np.mean(residuals**2, axis=1)
        within = (within_sum + PRIOR_PHRASES * SYLLABLE_FRAMES) / (len(group) - 2 + PRIOR_PHRASES)
        spread_along = np.sqrt(np.average((residuals @ difference) ** 2, weights=self.sizes))
        return Contrast(between / within, distance, difference @ difference / (spread_along + 1e-9))

    def candidate_groups(self) -> list[np.ndarray]:
        """Ways to part the phrases in two: k-means from the main axes, and from the phrases that lie furthest out."""
        centred = self.means - np.average(self.means, axis=0, weights=self.sizes)
        weighted = centred * np.sqrt(self.sizes)[:, None]
        axes = np.linalg.svd(weighted, full_matrices=False).Vh[:STARTING_AXES]
        furthest = np.argsort(-np.linalg.norm(weighted, axis=1))[:STARTING_PHRASES]
        starts = [centred @ axis > 0 for axis in axes] + [np.arange(len(centred)) == phrase for phrase in furthest]
        groups = [self._two_means(start) for start in starts if 0 < start.sum() < len(start)]
        return list({(group ^ group[0]).tobytes(): group for group in groups}.values())

    def _two_means(self, group: np.ndarray) -> np.ndarray:
        """Hartigan's k-means, which unlike Lloyd's does not stall when there are fewer phrases than coordinates."""
        sizes, squared_norms = self.sizes[:, None], np.sum(self.means**2, axis=1, keepdims=True)
        moves_at_once = 1 + len(group) // PHRASES_A_MOVE
        for _ in range(2 * PHRASES_A_MOVE):
            sides = np.column_stack([~group, group])
            totals = self.sizes @ sides
            centres = (sides * sizes).T @ self.means / totals[:, None]
            squares = squared_norms - 2 * self.means @ centres.T + np.sum(centres**2, axis=1)
            # What each phrase adds to each side's sum of squares, allowing for its own pull on the centre.
            totals_after = totals + np.where(sides, -sizes, sizes)
            costs = sizes * squares * totals / np.maximum(totals_after, 1)
            gains = np.where(totals_after[sides] > 0, costs[sides] - costs[~sides], 0)

            best = np.argsort(-gains)[:moves_at_once]
            moved = group.copy()
            moved[best] ^= gains[best] > 1e-6
            if np.array_equal(moved, group) or moved.all() or not moved.any():
                break
            group = moved
        return group
