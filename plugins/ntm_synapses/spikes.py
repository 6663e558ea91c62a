"""The spikes to analyse, on the grid of the correlograms' bins."""

from dataclasses import dataclass

import numpy as np

import ntm_nwb as ntm

BIN = 0.001 / 3  # seconds
FLANK = 0.018  # seconds of lag beyond the longest delay, from which the baseline is judged
FINE = 0.00006  # seconds; a finer grid of spike times leaves no trace in the bins
PHASE = 0.37  # of a bin: keeps its edges off the times at which sampled spikes lie
STEPS = (0.001, 0.0005, 0.0004, 0.00025, 0.0002, 0.0001)  # seconds; usual in simulations
SAMPLE = 20_000  # spikes from which the grid is judged


@dataclass(frozen=True)
class Spikes:
    trains: list[np.ndarray]
    lag: np.ndarray  # centres of the bins in seconds, with zero in the middle
    spans: list[np.ndarray]  # the distinct sets of analysed intervals
    pattern: np.ndarray  # which of them each unit has

    @property
    def step(self) -> float:
        return float(self.lag[len(self.lag) // 2 + 1])

    def vector(self, units: range | np.ndarray) -> ntm.SpikeVector:
        return ntm.SpikeVector([ntm.Trains([self.trains[unit] for unit in units])])

    def correlograms(self, source: int, targets: ntm.SpikeVector) -> np.ndarray:
        """Counts (target, lag)."""
        first = self.lag[0] - self.step / 2
        return targets.around(self.trains[source], first, self.step, len(self.lag))

    def exposure(self) -> np.ndarray:
        """The share of analysed time that is still analysed a lag later. Short trials lower it."""
        common = np.argsort(-np.bincount(self.pattern), kind="stable")[:8]
        seconds = np.full(len(self.lag), 1e-12)
        for spans in (self.spans[one] for one in common if len(self.spans[one])):
            covered = np.r_[0, np.diff(spans)[:, 0].cumsum()].repeat(2)[1:-1]
            seconds += [
                np.diff(np.interp(spans + lag, spans.ravel(), covered)).sum() for lag in self.lag
            ]
        return seconds / seconds.max()

    def shared_counts(self) -> np.ndarray:
        """(source, target): the source's spikes while the target was observed."""
        from scipy import sparse

        ends, place = np.unique(np.concatenate(self.spans).ravel(), return_inverse=True)
        rows = np.repeat(np.arange(len(self.spans)), [spans.size for spans in self.spans])
        signs = np.tile([-1, 1], len(place) // 2)
        inside = sparse.csr_array((signs, (rows, place)), (len(self.spans), len(ends)))
        counts = [inside @ np.searchsorted(train, ends) for train in self.trains]
        return np.array(counts, np.float32)[:, self.pattern]


def gather(
    blocks: list[ntm.Trains], circles: list[np.ndarray], resolution: float, max_delay: float
) -> Spikes:
    """Bins are whole steps of the spikes' grid: otherwise they would hold unequal numbers."""
    trains = [block[unit] for block in blocks for unit in range(len(block))]
    grid = max(resolution or _fine_grid(trains), _common_grid(trains))
    step = max(round(BIN / grid), 1) * grid if grid else BIN
    half = round((max_delay + FLANK) / step)
    keys = [spans.tobytes() for spans in circles]
    index = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return Spikes(
        [step * np.floor(train / step + PHASE) for train in trains],
        step * np.arange(-half, half + 1),
        [np.frombuffer(key).reshape(-1, 2) for key in index],
        np.array([index[key] for key in keys]),
    )


def _fine_grid(trains: list[np.ndarray]) -> float:
    """The step of spike times below the millisecond that a recording reports; 0 if none."""
    gaps = np.diff(np.sort(np.concatenate([own[: SAMPLE // len(trains) + 20] for own in trains])))
    gaps = gaps[(gaps > FINE / 10) & (gaps < 0.01)]
    if len(gaps) < 10 or not FINE < gaps.min() < 0.00105:
        return 0.0
    multiples = gaps / gaps.min()
    whole = multiples.round()
    return float(gaps.sum() / whole.sum()) if np.abs(multiples - whole).max() < 0.1 else 0.0


def _common_grid(trains: list[np.ndarray]) -> float:
    """A step that many spikes keep to though others do not, as in merged data; 0 if none."""
    sample = [own[:: len(own) // 200 + 1] for own in trains if len(own) >= 100]
    sample = sample[:: len(sample) // 100 + 1]
    for step in STEPS if sample else ():
        # By chance, a unit's times agree in phase by less than 0.1.
        if np.mean([abs(np.exp(2j * np.pi * own / step).mean()) for own in sample]) > 0.25:
            return step
    return 0.0
