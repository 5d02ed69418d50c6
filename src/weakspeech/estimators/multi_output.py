"""Several outputs at once. Rated dimensions share one process for what they have in common, and each has its own."""

from dataclasses import dataclass

import numpy as np

from weakspeech.estimators.common_factor import fit_common_factor, regress_on_factor
from weakspeech.estimators.gaussian_process import Posterior, ProcessPrior, Spectrum, decompose, fit_process
from weakspeech.priors import Priors

LEAST_SPECIFIC_SD = 0.3  # of a dimension's own part: a few ratings that happen to agree do not show that it has none


@dataclass(frozen=True, eq=False)
class Outputs:
    own: list[ProcessPrior]  # for each output: of all of it or, if it is shared, of what the common factor leaves
    is_shared: np.ndarray  # for each output, whether it loads on the common factor
    common: ProcessPrior | None = None


def fit_outputs(
    weak: np.ndarray, points: np.ndarray, ratings: np.ndarray, trust: np.ndarray, outputs: Outputs, priors: Priors
) -> list[Posterior]:
    """`ratings` and `trust` are (units, outputs). A missing rating has no trust."""
    spectra: dict[bytes, list[Spectrum]] = {}

    def fit(values: np.ndarray, own_trust: np.ndarray, prior: ProcessPrior) -> Posterior:
        """Outputs that are trusted alike share the costly decomposition."""
        rows = own_trust > 0
        key = own_trust.tobytes()
        if key not in spectra:
            spectra[key] = decompose(points[:, rows], own_trust[rows])
        return fit_process(weak[rows], spectra[key], values[rows], own_trust[rows], prior, priors)

    alone = np.flatnonzero(~outputs.is_shared)
    posteriors = {output: fit(ratings[:, output], trust[:, output], outputs.own[output]) for output in alone}
    if outputs.common is None:
        return list(posteriors.values())

    shared = np.flatnonzero(outputs.is_shared)
    ratings, trust = ratings[:, shared], trust[:, shared]
    found = fit_common_factor(ratings, trust, weak, priors)
    common = fit(found.factor, found.trust.round(1), outputs.common)

    # A unit's other ratings tell its factor best. Where it has none, the audio must.
    has_company = (trust > 0).sum(axis=1) > 1
    factor = np.where(has_company, found.factor, common.predict(weak, points))[:, None]
    offsets, loadings = regress_on_factor(ratings, trust, factor, np.sign(found.loadings), priors)
    residuals = ratings - offsets - loadings * factor
    for place, output in enumerate(shared):
        own_trust = trust[:, place]
        spread = np.sqrt((own_trust @ residuals[:, place] ** 2 + LEAST_SPECIFIC_SD**2) / (own_trust.sum() + 1))
        specific = fit(residuals[:, place] / spread, own_trust, outputs.own[output])
        posteriors[output] = Posterior(
            offsets[place] + loadings[place] * common.intercept + spread * specific.intercept,
            loadings[place] * common.weak + spread * specific.weak,
            loadings[place] * common.kernels + spread * specific.kernels,
            common.alpha,
        )
    return [posteriors[output] for output in sorted(posteriors)]
