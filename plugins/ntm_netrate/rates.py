"""One target's transmission rates: the optimum of NetRate's likelihood, with its certificate."""

from dataclasses import dataclass

import numpy as np

from ntm_netrate.cascades import Problem
from ntm_netrate.transmission import Kernel

TOLERANCE = 1e-7  # of the duality gap, in nats for each infection


@dataclass(frozen=True)
class Rates:
    parts: np.ndarray  # (source, part of the kernel)
    background: np.ndarray  # Hz, while not stimulated and while stimulated
    gap: float

    def blame(self, problem: Problem, kernel: Kernel) -> np.ndarray:
        """For each spike that precedes an infection, the chance that it was the cause."""
        own = (kernel.hazard(problem.delay) * self.parts[problem.source]).sum(1)
        total = self.background[problem.driven.astype(int)]
        total = total + np.bincount(problem.infection, own, len(total))
        return own / total[problem.infection].clip(1e-300)


def fit_rates(problem: Problem, kernel: Kernel, background: bool) -> Rates:
    """Minimise ``exposure @ rates - sum(log(hazards @ rates))`` over rates of 0 or more."""
    from ntm_netrate._solver import assemble, solve

    infection, source, hazard = problem.infection, problem.source, kernel.hazard(problem.delay)
    # The two backgrounds are two more sources, which precede every infection with a hazard of 1.
    sources, parts = problem.exposure.shape
    exposure = np.vstack([problem.exposure, np.zeros((2, parts))])
    if background:
        exposure[sources:, 0] = problem.seconds
        infection = np.r_[infection, np.arange(len(problem.driven))]
        source = np.r_[source, sources + problem.driven]
        hazard = np.vstack([hazard, np.ones((len(problem.driven), parts))])
    found, gap = np.zeros(exposure.shape), 0.0
    if len(infection):
        matrix = assemble(infection, source, np.ascontiguousarray(hazard), exposure)
        if matrix.size:
            caused, gap = solve(matrix, TOLERANCE * matrix.shape[1])
            found = caused.reshape(exposure.shape) / np.where(exposure > 0, exposure, 1)
    return Rates(found[:sources], found[sources:, 0], gap)
