"""Linear dynamics, dz/dt = A z + input, fitted to trajectories. Time is counted in steps."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import expm
from scipy.optimize import minimize

STARTS = 6
TRIAL_ITERATIONS, ITERATIONS = 150, 800
SPEED_PENALTY = 1e-5  # on the squares of A; without it a mode may race away to fit a single step
RIDGE = 1e-10


class Dynamics(NamedTuple):
    matrix: np.ndarray  # A, (component, component)
    readout: np.ndarray  # (dimension, component), orthonormal
    initial: np.ndarray  # (condition, component)
    input: np.ndarray  # (condition, component)


def one_step(courses: np.ndarray, seen: np.ndarray, rank: int) -> Dynamics:
    """Regress each change of the first ``rank`` principal ``courses`` on where it happens.

    ``courses`` is (condition, step, dimension) and ``seen`` is (condition, step).
    """
    latent, pairs = courses[..., :rank], seen[:, 1:, None]
    change, place = np.diff(latent, axis=1), (latent[:, 1:] + latent[:, :-1]) / 2
    mean_change, mean_place = (one.mean(1, where=pairs) for one in (change, place))
    matrix = np.linalg.lstsq(
        (place - mean_place[:, None])[seen[:, 1:]],
        (change - mean_change[:, None])[seen[:, 1:]],
        rcond=1e-5,
    )[0].T
    readout = np.eye(courses.shape[2], rank)
    return Dynamics(matrix, readout, latent[:, 0], mean_change - mean_place @ matrix.T)


def refined(courses: np.ndarray, seen: np.ndarray, rank: int, rng: np.random.Generator) -> Dynamics:
    """Minimise the error of the free run, from the one-step fit and from variations of it."""
    fit, first = FreeRun(courses, seen, rank), one_step(courses, seen, rank).matrix
    steps = seen.shape[1]
    # A start that grows quickly overflows before it can be improved.
    first -= np.eye(rank) * max(0, np.linalg.eigvals(first).real.max() - 2 / steps)
    tried = []
    for start in range(STARTS):
        turn = rng.standard_normal((rank, rank)) * start / (steps * np.sqrt(rank))
        tried.append(fit.improved(fit.packed(first + turn - turn.T), TRIAL_ITERATIONS))
    best = min(tried, key=lambda vector: fit.loss(vector)[0])
    return fit.dynamics(fit.improved(best, ITERATIONS))


class FreeRun:
    """The free run's squared error, as a function of A and of the readout alone.

    The run is linear in each condition's initial state and input, so these are solved for
    exactly (variable projection). Latents have unit variance at the start, and the readout may
    tilt into the principal components beyond the first ``rank``.
    """

    def __init__(self, courses: np.ndarray, seen: np.ndarray, rank: int) -> None:
        self.rank, self.seen, self.lengths = rank, seen, seen.sum(1)
        self.size = np.sqrt(np.square(courses).sum() / seen.sum())
        self.courses = courses / self.size
        self.spread = self.courses[seen][:, :rank].std(0).clip(0.02)
        # With A in these units, every parameter moves the error about equally.
        self.unit = 1 / (seen.shape[1] * self.spread[:, None]) * 4

    def packed(self, matrix: np.ndarray) -> np.ndarray:
        vector = np.zeros((self.courses.shape[2], self.rank))
        vector[: self.rank] = matrix * self.spread / self.spread[:, None] / self.unit
        return vector.ravel()

    def unpacked(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        matrix, tilt = np.split(vector.reshape(-1, self.rank), [self.rank])
        return matrix * self.unit, np.vstack([np.diag(self.spread), tilt])

    def improved(self, vector: np.ndarray, iterations: int) -> np.ndarray:
        options = {"maxiter": iterations, "maxcor": 20, "ftol": 1e-9, "gtol": 1e-7}
        return minimize(self.loss, vector, jac=True, method="L-BFGS-B", options=options).x

    def dynamics(self, vector: np.ndarray) -> Dynamics:
        matrix, readout = self.unpacked(vector)
        _, given = self._run(_powers(expm(_generator(matrix)), self.seen.shape[1]), readout)
        # Turn the latents into the principal axes of the activity that they stand for.
        basis = np.linalg.qr(readout)[0]
        inside = self.courses[self.seen] @ basis
        basis = basis @ np.linalg.eigh(inside.T @ inside)[1][:, ::-1]
        turn = basis.T @ readout
        initial, drive = (self.size * part @ turn.T for part in np.hsplit(given, 2))
        return Dynamics(turn @ matrix @ np.linalg.inv(turn), basis, initial, drive)

    def loss(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        """The share of variance left unexplained, and its gradient."""
        rank, (matrix, readout) = self.rank, self.unpacked(vector)
        generator = _generator(matrix)
        with np.errstate(all="ignore"):
            powers = _powers(expm(generator), self.seen.shape[1])
        if not np.abs(powers).max() < 1e6:  # worse than no run at all, so the search steps back
            return 2.0, np.zeros_like(vector)
        latent, given = self._run(powers, readout)
        error = latent @ readout.T - self.courses
        slope = error * (2 / self.seen.sum())
        # How the error depends on each state, through all the states that follow from it.
        blame, reach = slope @ readout, 1
        while reach < len(powers):
            blame[:, :-reach] += blame[:, reach:] @ powers[reach, :, :rank]
            reach *= 2
        by_step = np.zeros_like(generator)
        by_step[:rank, :rank] = np.tensordot(blame[:, 1:], latent[:, :-1], ([0, 1], [0, 1]))
        by_step[:rank, rank:] = blame[:, 1:].sum(1).T @ given[:, rank:]
        # The corner of this exponential is the derivative through the generator's.
        both = np.kron(np.eye(2), generator.T)
        both[: 2 * rank, 2 * rank :] = by_step
        by_matrix = expm(both)[:rank, 2 * rank : 3 * rank] + 2 * SPEED_PENALTY * matrix
        by_tilt = np.tensordot(slope[..., rank:], latent, ([0, 1], [0, 1]))
        loss = np.vdot(error, slope) / 2 + SPEED_PENALTY * np.vdot(matrix, matrix)
        return float(loss), np.vstack([by_matrix * self.unit, by_tilt]).ravel()

    def _run(self, powers: np.ndarray, readout: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best latents (condition, step, component), and the initial state and input."""
        flat = powers.reshape(-1, 2 * self.rank)
        wanted = (self.courses @ readout).reshape(len(self.seen), -1) @ flat
        weighted, given = (readout.T @ readout) @ powers, np.empty_like(wanted)
        for length in np.unique(self.lengths):
            gram = flat[: length * self.rank].T @ weighted[:length].reshape(-1, 2 * self.rank)
            gram += RIDGE * np.diag(gram.diagonal())
            own = self.lengths == length
            given[own] = np.linalg.solve(gram, wanted[own].T).T
        return (given @ flat.T).reshape(*self.seen.shape, -1) * self.seen[..., None], given


def _generator(matrix: np.ndarray) -> np.ndarray:
    """The dynamics of the state together with its input, which stays as it is."""
    generator = np.eye(2 * len(matrix), k=len(matrix))
    generator[: len(matrix), : len(matrix)] = matrix
    return generator


def _powers(step: np.ndarray, count: int) -> np.ndarray:
    """(step, component, 2 × component): the state at each step, from initial state and input."""
    powers = np.eye(len(step) // 2, len(step))
    while len(powers) < count * len(step) // 2:
        powers, step = np.vstack([powers, powers @ step]), step @ step
    return powers.reshape(-1, len(step) // 2, len(step))[:count]
