"""One target's transmission rates: the optimum of NetRate's likelihood, with its certificate."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ntm_netrate.cascades import Problem
from ntm_netrate.transmission import Kernel

TOLERANCE = 1e-7  # of the duality gap, in nats for each infection


@dataclass(frozen=True)
class Rates:
    parts: np.ndarray  # (source, part of the kernel)
    background: np.ndarray  # Hz, while not stimulated and while stimulated
    gap: float
    # For each spike that precedes an infection: the chance that it was the cause.
    blame: np.ndarray


def fit_rates(problem: Problem, kernel: Kernel, background: bool) -> Rates:
    """Minimise ``exposure @ rates - sum(log(hazards @ rates))`` over rates of 0 or more."""
    from ntm_netrate._solver import solve

    hazard, infections = kernel.hazard(problem.delay), len(problem.driven)
    parts, rates = hazard.shape[1], problem.exposure.size
    exposure = np.r_[problem.exposure.ravel(), problem.seconds * background]
    rows = np.r_[problem.infection.repeat(parts), np.arange(infections)]
    columns = np.r_[
        (problem.source[:, None] * parts + np.arange(parts)).ravel(), rates + problem.driven
    ]
    values = np.r_[hazard.ravel(), np.ones(infections)]
    # Infections that nothing can explain, and rates that explain none, are no part of it.
    real = (values > 0) & (exposure[columns] > 0)
    explained = np.bincount(rows[real], minlength=infections) > 0
    used = np.bincount(columns[real], minlength=len(exposure)) > 0
    found, gap = np.zeros(len(exposure)), 0.0
    if real.any():
        # In units of expected infections, the problem is the same on any clock.
        places = (np.cumsum(explained)[rows[real]] - 1, np.cumsum(used)[columns[real]] - 1)
        scaled = sparse.csr_array((values[real] / exposure[columns[real]], places))
        found[used], gap = solve(
            scaled.indptr.astype(np.int64), scaled.indices.astype(np.int64), scaled.data,
            int(used.sum()), TOLERANCE * explained.sum(),
        )  # fmt: skip
        found[used] /= exposure[used]
    fitted = found[:rates].reshape(-1, parts)
    total = np.bincount(rows, values * found[columns], infections).clip(1e-300)
    blame = (hazard * fitted[problem.source]).sum(1) / total[problem.infection]
    return Rates(fitted, found[rates:], gap, blame)
