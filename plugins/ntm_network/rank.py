"""How many dimensions of the averages recur in data that did not suggest them."""

import numpy as np

from ntm_network.averages import Averages, leading, smoothed

HIGHEST = 20
LEAST_SHARE = 0.004  # of the variance that recurs; less is left to a nonlinearity's small change
STANDARD_ERRORS = 4.0
PARTS = 4  # of the steps and of the units, where there are no trials


def supported_rank(averages: Averages, smooth: float) -> tuple[int, np.ndarray]:
    """The rank, 0 for noise, and the share of held-out variance at each rank from 1."""
    repeated = (averages.trials > 0).sum(0)[averages.seen] > 1
    return _across_trials(averages, smooth) if repeated.mean() > 0.5 else _across_units(averages)


def _across_trials(averages: Averages, smooth: float) -> tuple[int, np.ndarray]:
    """Find patterns (a time course times a set of units) in some trials; measure them in the rest.

    Noise, however correlated, has a held-out amplitude of zero on average.
    """
    seen, trials, scale = averages.seen, averages.trials.sum(0), 1 / _noise(averages)
    count = min(HIGHEST, seen.sum() - 1, len(scale))

    def standard(sums: np.ndarray, own: np.ndarray, of: np.ndarray) -> np.ndarray:
        centred = sums - own[..., None] * (sums.sum((0, 1)) / max(own.sum(), 1))
        return (centred * scale / np.sqrt(of.clip(1))[..., None]).astype(np.float32)

    amplitudes = []
    for sums, own in zip(averages.sums, averages.trials, strict=True):
        training = standard(averages.total - sums, trials - own, trials - own)
        courses, _, units = leading(smoothed(training, seen, max(smooth, 1))[seen], count)
        amplitudes.append((courses * (standard(sums, own, trials)[seen] @ units.T)).sum(0))
    amplitude = np.sum(amplitudes, axis=0, dtype=np.float64)
    # Independent noise gives an error of 1, and noise that units share may give more.
    error = np.maximum(1, np.std(amplitudes, axis=0, ddof=1) * np.sqrt(len(amplitudes)))
    variance = amplitude * np.abs(amplitude)
    real = amplitude > STANDARD_ERRORS * error
    real &= variance > LEAST_SHARE * variance[real].sum()
    whole = np.square(standard(averages.total, trials, trials), dtype=np.float64).sum()
    return int(real.cumprod().sum()), variance.cumsum() / max(whole, 1e-300)


def _noise(averages: Averages) -> np.ndarray:
    """Each unit's SD from trial to trial, from the differences between folds."""
    mean = averages.rates(0)
    squares = sum(
        (np.square(sums - own[..., None] * mean) / own.clip(1)[..., None]).sum((0, 1))
        for sums, own in zip(averages.sums, averages.trials, strict=True)
    )
    variance = squares / ((averages.trials > 0).sum() - averages.seen.sum())
    # A unit with a spike or two must not count for more than the rest.
    return np.sqrt(variance.clip(0.1 * variance.mean() + 1e-8 * mean[averages.seen].var(0).mean()))


def _across_units(averages: Averages) -> tuple[int, np.ndarray]:
    """Predict held-out units from the others, at held-out steps.

    Smoothing makes noise alike in neighbouring steps, but not in different units.
    """
    rates, seen = averages.rates(0)[averages.seen], averages.seen
    condition, step = np.nonzero(seen)
    row_part = (step * PARTS // seen.sum(1)[condition] + condition) % PARTS
    rates = rates[:, np.ptp(rates, axis=0) > 0]
    unit_part = np.argsort(np.argsort(rates.var(0))) % PARTS
    count = min(
        HIGHEST,
        len(rates) - np.bincount(row_part).max() - 1,
        len(unit_part) - np.bincount(unit_part).max(),
    )
    if count < 1:
        return 0, np.zeros(1)
    gains = np.zeros((count, rates.shape[1]))
    for rows in (row_part == part for part in np.unique(row_part)):
        centred = rates - rates.mean(0)
        _, values, axes = leading(centred[~rows], count)
        axes = axes * (values > 1e-6 * values[0])[:, None]
        for units in (unit_part == part for part in np.unique(unit_part)):
            given, wanted = centred[rows][:, ~units], centred[rows][:, units]
            for rank in range(1, count + 1):
                latent = given @ np.linalg.pinv(axes[:rank, ~units], 1e-6)
                error = wanted - latent @ axes[:rank, units]
                gains[rank - 1, units] += (wanted**2 - error**2).sum(0)
    score = gains.sum(1) / np.square(centred).sum()
    if score.max() < LEAST_SHARE:
        return 0, score
    return int(np.argmax(score >= score.max() * (1 - LEAST_SHARE))) + 1, score
