"""The course of training: what each step emphasises, and when to stop."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

import ntm_nwb as ntm
from ntm_pivae.networks import Weights
from ntm_pivae.objective import Batch, Data, parts

ROUND = 50  # steps in one compiled call
PULLED, VALIDATED = 0.3, 0.7  # shares of the steps, up to which each lasts
PULL, CONFUSION, DIVERGENCE = 3, 20, 4  # first weights in the loss, beside the misfit's 1
LAST_PULL = 1
MASKS = 2048  # rows of dropout masks that are drawn once; drawing them anew would cost most


class Plan(NamedTuple):
    """Each has a leading axis of steps."""

    batch: Batch
    mask: np.ndarray  # the first row of the dropout masks
    rate: np.ndarray
    emphasis: np.ndarray  # the weight of each of the loss's ``Parts``


@dataclass(frozen=True)
class Course:
    steps: int
    batch: int
    rate: float
    poisson: bool
    paper: bool

    def train(
        self,
        weights: Weights,
        data: Data,
        held: np.ndarray,
        dropout: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[Weights, Weights]:
        """The final weights, and the best of those that had not yet seen the ``held`` windows.

        Training goes on while they improve, and then cools down on all windows.
        """
        from ntm_pivae._steps import Optimiser

        masks = (rng.random((MASKS + self.batch, len(dropout))) >= dropout) / (1 - dropout)
        optimiser = Optimiser(weights, _padded(data), masks.astype(np.float32), self.poisson)
        first: list[float] = []

        def advance(weights: Weights, rows: np.ndarray, start: float, stop: float) -> Weights:
            plan = self.plan(data, rows, np.linspace(start, stop, ROUND, endpoint=False), rng)
            weights, losses = optimiser.advance(weights, plan)
            first.append(losses[0])
            if not np.median(losses) < first[0] + 10 * (abs(first[0]) + data.activity.shape[1]):
                raise ntm.NtmError(
                    "the pi-VAE diverged in training.\nLower --pivae-learning-rate from "
                    f"{self.rate:g}, or look for extreme values in the activity."
                )
            return weights

        rounds = -(-self.steps // ROUND)
        rows = rng.permutation(np.flatnonzero(held))[:1500]
        noise = rng.standard_normal((len(rows), data.start.shape[1]), np.float32)
        check = Batch(rows, noise, np.float32(self.paper and bool(data.labels)))
        best, lowest, done = weights, np.inf, 0
        for now in range(1, max(round(VALIDATED * rounds), 1) + 1):
            weights = advance(weights, np.flatnonzero(~held), (now - 1) / rounds, now / rounds)
            found = parts(weights, data, check, 1, self.poisson, np)
            loss = found.misfit + found.divergence + found.confusion * (not self.paper)
            # While the encoder is pulled hard to its start, a worse loss is no sign of overfitting.
            if loss < lowest or now <= PULLED * rounds:
                best, lowest, done = weights, loss, now
            elif now - done >= max(rounds // 5, 2):
                break
        weights, left = best, max(round(done * (1 / VALIDATED - 1)), 1)
        stages = np.linspace(min(done / rounds, VALIDATED), 1, left + 1)
        for start, stop in pairwise(stages):
            weights = advance(weights, np.arange(len(held)), start, stop)
        return weights, best

    def plan(
        self, data: Data, rows: np.ndarray, progress: np.ndarray, rng: np.random.Generator
    ) -> Plan:
        """Steps on these rows, each at a ``progress`` between 0 and 1."""
        shape = len(progress), self.batch
        # Every other row trains q(z|x) alone, which is all that new activity can be given to.
        product = (self.paper | (np.arange(self.batch) % 2 == 0)) & bool(data.labels)
        batch = Batch(
            rng.choice(rows, shape).astype(np.int32),
            rng.standard_normal((*shape, data.start.shape[1]), np.float32),
            np.broadcast_to(product[:, None], (*shape, 1)).astype(np.float32),
        )
        emphasis = np.tile(np.array([1, 1, 0, 0], np.float32), (len(progress), 1))
        if not self.paper:
            weighty = max(np.exp(data.level).sum() / 300, 1)  # the misfit grows with the counts
            emphasis[:, 1] += (DIVERGENCE - 1) * (1 - progress / VALIDATED).clip(0)
            emphasis[:, 2] = weighty * CONFUSION
            # Some pull stays, or the prior would draw distant parts of the data together.
            emphasis[:, 3] = weighty * (PULL * (1 - progress / PULLED)).clip(LAST_PULL)
        rate = self.rate * np.minimum(30 * progress + 0.01, (1 + np.cos(np.pi * progress)) / 2)
        mask = rng.integers(MASKS, size=len(progress), dtype=np.int32)
        return Plan(batch, mask, rate.astype(np.float32), emphasis)


def _padded(data: Data) -> Data:
    """With a power of two of windows, so that folds and controls share one compiled program."""
    extra = max(2 ** (len(data.inputs) - 1).bit_length(), 1024) - len(data.inputs)

    def pad(values: np.ndarray) -> np.ndarray:
        return np.pad(values, [(0, extra)] + [(0, 0)] * (values.ndim - 1))

    labels = [label._replace(cell=pad(label.cell)) for label in data.labels]
    return Data(pad(data.inputs), pad(data.activity), data.level, pad(data.start), labels)
