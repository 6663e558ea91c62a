"""A close look at one direction of one pair, with the counts as they are."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ntm_synapses.drive import Drive
from ntm_synapses.mixture import DOUBT, MISFITS, ODDITIES, Mixture, Weighing
from ntm_synapses.peaks import Peeled, peel
from ntm_synapses.sorting import duplicated, share_a_pause
from ntm_synapses.spikes import Spikes

WIDE = 1000.0  # SD of a coefficient that the data alone decide
DRIVE = 2.0  # SD of the factor by which shared drive may differ from what other units predict
SEARCH = 2.0  # about what trying many templates costs, as evidence


@dataclass(frozen=True)
class Fit:
    evidence: float
    delay: float
    baseline: np.ndarray  # expected counts without the synapse
    fitted: np.ndarray


def scaled(evidence: np.ndarray, factor: np.ndarray | float) -> np.ndarray:
    """The evidence if the square of z were ``factor`` times as large."""
    return (evidence + SEARCH) * factor - SEARCH


class Examiner:
    def __init__(self, spikes: Spikes, mixture: Mixture, drive: Drive) -> None:
        self.spikes, self.mixture, self.drive = spikes, mixture, drive
        self.repeats = cache(self._repeats)

    def peel(self, source: int, target: int, counts: np.ndarray) -> Peeled:
        return peel(
            counts,
            self.spikes.lag,
            self.mixture.templates.delay.max() + 0.001,
            lambda: self.drive.excess(self.spikes, source, target),
            lambda way: self.repeats((source, target)[way]),
        )

    def fit(
        self, source: int, target: int, peeled: Peeled, found: Weighing, at: tuple[int, int]
    ) -> Fit:
        """The direction ``at[0]`` of a pair, which leads from ``source`` to ``target``."""
        way = slice(None, None, -1 if at[0] else 1)
        fit = self._template_fit(source, target, peeled.rest[way].copy(), found, at)
        peak, other = peeled.peaks[way, way]
        other = other + peeled.echo[way]
        if not peak.any():
            return Fit(fit.evidence, fit.delay, fit.baseline + other, fit.fitted + other)
        tail = (fit.fitted - fit.baseline).clip(0) * (fit.evidence > DOUBT)
        # Half of the usual evidence allows for bursts, which make coincidences come in clumps.
        evidence, delay = (
            peeled.z[at[0]] ** 2 / 4,
            self.spikes.lag[(peak > peak.max() / 2).argmax()],
        )
        baseline = fit.fitted - tail + other
        return Fit(evidence, delay - self.spikes.step / 2, baseline, baseline + tail + peak)

    def _template_fit(
        self, source: int, target: int, counts: np.ndarray, found: Weighing, at: tuple[int, int]
    ) -> Fit:
        """Correct what was ``found`` for shared drive, low counts, bursts and their echoes."""
        from ntm_synapses import _kernels

        mixture, kind, template = self.mixture, found.baseline[at], found.template[at]
        # Backwards, these counts run the other way than those that were weighed.
        if at[0] and kind % ODDITIES in MISFITS:
            kind += sum(MISFITS) - 2 * (kind % ODDITIES)

        def refit(columns: list[np.ndarray], misfit: int) -> tuple:
            ratio, root, effect, pull, weights = _kernels.refit(
                counts, mixture.means[kind], mixture.precision[kind], np.array(columns)
            )
            if kind % ODDITIES == misfit:
                effect += mixture.odd[misfit] @ pull
            return ratio, *(np.maximum(one, 0) ** 2 / 4 for one in (root - effect, root)), weights

        columns = [DRIVE * self._driven(source, target, counts.mean(), mixture.means[kind])]
        if found.opposite[at] >= 0:
            columns.append(WIDE * mixture.shapes[found.opposite[at], ::-1])
            _, without, fitted, _ = refit(columns, MISFITS[1])
            # The target's bursts and pauses repeat its effect on the source at other lags.
            echo = np.convolve(fitted - without, self.repeats(target), "same")
            columns.append(echo / np.sqrt(without + 0.5))
        columns.append(WIDE * mixture.shapes[template])
        ratio, baseline, fitted, weights = refit(columns, MISFITS[0])
        trains = self.spikes.trains
        _, clumping = _kernels.lags(trains[source], trains[target], self.spikes.step, weights)
        kept = min((ratio + 0.5) / (found.z[at][template] ** 2 + 0.5), 2) / max(clumping, 1)
        evidence = float(scaled(found.evidence[at], kept))
        return Fit(evidence, mixture.templates.delay[template], baseline, fitted)

    def one_cell(self, source: int, target: int, counts: np.ndarray, fit: Fit) -> bool:
        """Whether the fitted effect may well come from sorting one cell into both units."""
        trains, lag, effect = self.spikes.trains, self.spikes.lag, fit.fitted - fit.baseline
        if duplicated(counts, lag, min(len(trains[source]), len(trains[target]))):
            return True
        if not share_a_pause(counts, lag):
            return False
        # Sorters also miss overlapping spikes of two cells. A peak behind that gap is a synapse,
        # unless the units' own bursts have one of comparable size in the same place.
        bursts = (self.repeats(source) + self.repeats(target)) @ effect
        return bool(effect.sum() < 0 or bursts > 0.3 * (effect @ effect) / len(trains[source]))

    def correlogram(self, source: int, target: int) -> np.ndarray:
        from ntm_synapses import _kernels

        trains, lag = self.spikes.trains, self.spikes.lag
        return _kernels.lags(trains[source], trains[target], self.spikes.step, 0 * lag)[0]

    def _driven(self, source: int, target: int, level: float, usual: np.ndarray) -> np.ndarray:
        """What shared drive does to twice the root of the counts, beyond the ``usual`` baseline."""
        excess = self.drive.excess(self.spikes, source, target)
        root = 2 * np.sqrt((level + excess - excess.mean()).clip(0) + 0.375)
        usual = usual - usual.mean()
        return root - root.mean() - usual * np.clip(usual @ root / (usual @ usual + 1e-9), 0, 1)

    def _repeats(self, unit: int) -> np.ndarray:
        """The unit's further spikes around each of its own, beyond those at the longest lags."""
        count, own = len(self.spikes.trains[unit]), self.correlogram(unit, unit)
        own[len(own) // 2] -= count
        return (own - own[: len(own) // 10].mean()) / max(count, 1)
