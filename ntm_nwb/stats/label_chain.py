"""How labels change from one window to the next."""

from dataclasses import dataclass

import numpy as np

LEAST_REDRAW = 1e-4  # so that the chain can always recover from a wrong place


@dataclass(frozen=True)
class Chain:
    """From cell i to j with the chance ``move[i, j] + leave[i] * land[j]``.

    It leaves ``prior`` as it is, so a window's place in its stretch says nothing of its label.
    """

    prior: np.ndarray
    move: np.ndarray
    leave: np.ndarray
    land: np.ndarray

    @classmethod
    def learn(
        cls, prior: np.ndarray, step: np.ndarray, before: np.ndarray, after: np.ndarray
    ) -> "Chain":
        """From the cells of consecutive windows; ``step`` (cell, cell) numbers each kind of step.

        It mixes three guesses, weighted by how well they predict a pair that they were not shown:
        a step seen from this cell, a step seen anywhere, and a fresh draw. Step 0, a change of
        category, is always a fresh draw, so the order of trials is not learned.
        """
        cells = len(prior)
        independent = cls(prior, np.zeros((cells, cells)), np.ones(cells), prior)
        pairs = np.bincount(before * cells + after, minlength=cells**2).reshape(cells, cells)
        own = pairs * (step > 0)
        if not own.any():
            return independent
        shared = np.bincount(step.ravel(), own.ravel())[step]
        i, j = np.nonzero(pairs)
        seen, count = step[i, j] > 0, pairs[i, j]
        guesses = np.stack(
            [(m[i, j] - seen) / (m.sum(1)[i] - seen).clip(1) for m in (own, shared)] + [prior[j]]
        )
        weight = np.full(3, 1 / 3)
        for _ in range(100):
            credit = weight[:, None] * guesses
            weight = (credit / credit.sum(0)) @ count / count.sum()
        gain = np.log(weight @ guesses / prior[j]) @ count
        if gain < 5 + 0.01 * count.sum():  # nats: no better than independent windows
            return independent
        move = weight[0] * own / own.sum(1, keepdims=True).clip(1)
        move += weight[1] * shared / shared.sum(1, keepdims=True).clip(1)
        move *= (move > LEAST_REDRAW) * (1 - LEAST_REDRAW)
        leave, column = 1 - move.sum(1), np.ones(cells)
        for _ in range(2000):  # Sinkhorn's scaling, to make the prior stationary
            row = 1 / (move @ column + leave * (prior @ column))
            flow = prior * row
            column = prior / (flow @ move + (flow @ leave) * prior)
        row = 1 / (move @ column + leave * (prior @ column))
        return cls(prior, row[:, None] * move * column, row * leave, prior * column)

    def posterior(self, log_likelihood: np.ndarray, joined: np.ndarray) -> np.ndarray:
        """Probabilities (window, cell). ``joined``: does a window follow on the one before?"""
        relative = log_likelihood - log_likelihood.max(1, keepdims=True)
        likelihood = np.exp(relative.clip(-80), dtype=float)
        if not (self.move.any() and joined.any()):
            likelihood *= self.prior
            return likelihood / likelihood.sum(1, keepdims=True)
        from ntm_nwb.stats._chain_kernels import forward_backward

        first = (self.move > 0).argmax(1)
        last = len(self.move) - (self.move[:, ::-1] > 0).argmax(1)
        return forward_backward(
            np.ascontiguousarray(likelihood), joined, self.prior, first, last, self.move,
            self.leave, self.land,
        )  # fmt: skip
