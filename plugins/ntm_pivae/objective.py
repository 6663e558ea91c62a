"""The loss of a batch. JAX differentiates it, and numpy evaluates it for validation."""

from typing import Any, NamedTuple

from ntm_pivae.networks import Weights, gaussian, generate, run


class Label(NamedTuple):
    """One grid of labels. Cells are padded with ones that never occur."""

    cell: Any  # (window,), -1 where missing
    basis: Any  # (cell, feature): smooth functions of the labels
    log_share: Any  # (cell,)


class Data(NamedTuple):
    inputs: Any  # (window, input)
    activity: Any  # (window, unit): counts, or standardised values
    level: Any  # (unit,): the log of the mean count; for other values 1, or 0 if they are constant
    start: Any  # (window, component): where the encoder is pulled at first
    labels: list[Label]


class Batch(NamedTuple):
    rows: Any
    noise: Any  # (row, component)
    product: Any  # (row, 1): 1 to sample from q(z|x,u), and 0 from q(z|x)


class Parts(NamedTuple):
    """Means over a batch. The first two are minus the ELBO, apart from a constant."""

    misfit: Any
    divergence: Any
    confusion: Any  # the cross-entropy of the labels
    pull: Any


def parts(weights: Weights, data: Data, batch: Batch, kept: Any, poisson: bool, xp: Any) -> Parts:
    """``kept`` multiplies the inputs, for dropout."""
    rows = batch.rows
    output, hidden = run(weights, "encoder", data.inputs[rows] * kept, xp)
    prior, confusion = xp.zeros_like(output), xp.zeros(())
    for number, label in enumerate(data.labels):
        cell = label.cell[rows, None]
        chosen = (cell == xp.arange(len(label.basis))).astype(output.dtype)
        prior += chosen @ (label.basis @ weights[f"prior{number}"])
        prior += (cell < 0) * weights[f"missing{number}"]
        logits = hidden @ weights[f"head{number}"] @ label.basis.T + label.log_share
        logits -= logits.max(1, keepdims=True)
        surprise = ((xp.log(xp.exp(logits).sum(1, keepdims=True)) - logits) * chosen).sum(1)
        # Bounded, or windows of replay or bad tracking would have to be learned by heart.
        confusion -= xp.logaddexp(-surprise, chosen @ label.log_share - 1).sum()

    mean, log_variance = gaussian(output, xp)
    center, log_spread = gaussian(prior, xp)
    own, given = xp.exp(-log_variance), xp.exp(-log_spread)
    variance = 1 / (own + batch.product * given)  # q(z|x,u) ∝ q(z|x) p(z|u)
    middle = (mean * own + batch.product * center * given) * variance
    divergence = given * (variance + (middle - center) ** 2) - xp.log(given * variance) - 1

    seen = data.activity[rows]
    drive = generate(weights, middle + xp.sqrt(variance) * batch.noise, seen.shape[1], xp)
    if poisson:
        drive = xp.minimum(drive, 15)
        misfit = xp.exp(drive + data.level) - seen * drive
    else:
        noise = xp.maximum(4 * weights["noise"], -5)  # log variance; the factor lets it keep up
        misfit = ((drive - seen) ** 2 * xp.exp(-noise) + noise) * data.level / 2
    pull = (mean - data.start[rows]) ** 2
    sums = misfit.sum(), divergence.sum() / 2, confusion, pull.sum()
    return Parts(*(total / len(rows) for total in sums))
