"""How many dimensions of the averages recur in data that did not suggest them."""

import numpy as np

import ntm_nwb as ntm
from ntm_network.averages import FOLDS, Averages, leading, smoothed

HIGHEST = 20
LEAST_SHARE = 0.004  # of the variance that recurs
STANDARD_ERRORS = 4.0
PARTS = 4  # of the steps and of the units, where there are no trials
SHARED_NOISES, PIECES = 10, 6  # directions of shared noise, found in this many pieces of a trial
ECHO_LIKENESS = 0.15  # squared correlation with what a curved response would give
BESIDE_ECHO = 0.008  # share of the variance that makes a dimension real despite such a likeness


def supported_rank(averages: Averages, smooth: float) -> tuple[int, np.ndarray]:
    """The rank, 0 for noise, and the share of held-out variance at each rank from 1."""
    if not np.ptp(averages.rates(0)[averages.seen].astype(np.float32), axis=0).any():
        raise ntm.NtmError(
            "the average activity is the same at every step, so it has no dynamics to fit.\n"
            "Check the windows and the selection of units."
        )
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

    starts = np.unique(np.arange(PIECES) * seen.shape[1] // PIECES)
    slow, slow_trials = (
        np.add.reduceat(one, starts, 2) for one in (averages.sums, averages.trials)
    )
    amplitudes = []
    for fold, (sums, own) in enumerate(zip(averages.sums, averages.trials, strict=True)):
        shared, excess = _shared_noise(
            np.delete(slow, fold, 0) * scale, np.delete(slow_trials, fold, 0)
        )
        training = standard(averages.total - sums, trials - own, trials - own)
        training = smoothed(training, seen, max(smooth, 1))[seen]
        courses, _, units = leading(training - training @ shared.T * excess @ shared, count)
        units = units - units @ shared.T * excess @ shared
        units /= np.linalg.norm(units, axis=1, keepdims=True)
        amplitudes.append((courses * (standard(sums, own, trials)[seen] @ units.T)).sum(0))
    amplitude = np.sum(amplitudes, axis=0, dtype=np.float64)
    # Private noise gives an error of 1. Shared noise may give more, which few folds show poorly.
    doubt = (FOLDS - 1) / (len(amplitudes) - 1)
    error = np.sqrt(np.var(amplitudes, axis=0, ddof=1) * len(amplitudes) * doubt).clip(1)
    variance = amplitude * np.abs(amplitude)
    real = amplitude > STANDARD_ERRORS * error
    real &= variance > LEAST_SHARE * variance[real].sum()
    whole = standard(averages.total, trials, trials)
    rank = _without_echoes(smoothed(whole, seen, max(smooth, 1))[seen], int(real.cumprod().sum()))
    return rank, variance.cumsum() / np.square(whole, dtype=np.float64).sum()


def _shared_noise(sums: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Directions (noise, unit) in which trials differ, and the part of each to take away."""
    mean = sums.sum(0) / trials.sum(0).clip(1)[..., None]
    residual = ((sums - trials[..., None] * mean) / np.sqrt(trials.clip(1))[..., None])[trials > 0]
    _, values, directions = leading(residual.astype(np.float32), SHARED_NOISES)
    usual = np.sqrt(len(residual)) + np.sqrt(sums.shape[-1])  # the most that private noise gives
    return directions, (1 - usual / values.clip(usual)).astype(np.float32)


def _without_echoes(centred: np.ndarray, rank: int) -> int:
    """Drop weak dimensions that come from each unit's threshold or curved response.

    Such a dimension is strong in just those units whose own squared signal follows its course.
    """
    courses, values, units = leading(centred.astype(np.float64), max(rank, 1))
    for last in range(rank - 1, 0, -1):
        squared = np.square(courses[:, :last] * values[:last] @ units[:last])
        predicted = courses[:, last] @ squared
        predicted -= predicted @ units[:last].T @ units[:last]
        one, other = (part - part.mean() for part in (predicted, units[last]))
        likeness = (one @ other) ** 2 / max((one @ one) * (other @ other), 1e-30)
        unexplained = (1 - likeness) * values[last] ** 2 / np.square(values).sum()
        if likeness < max(ECHO_LIKENESS, 9 / len(one)) or unexplained > BESIDE_ECHO:
            return last + 1
    return min(rank, 1)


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
    centred = rates - rates.mean(0)
    for rows in (row_part == part for part in np.unique(row_part)):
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
    rank = int(np.argmax(score >= score.max() * (1 - LEAST_SHARE))) + 1
    return _without_echoes(centred, rank), score
