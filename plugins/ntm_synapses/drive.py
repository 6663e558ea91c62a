"""What other units say a pair's correlogram would be, if shared drive were all there is."""

from dataclasses import dataclass

import numpy as np

from ntm_synapses.spikes import Spikes

WITNESSES = 64  # units
UNITED = 0.2  # unity from which a prediction counts in full
FASTEST = 500.0  # Hz
VOLLEY = (0.006, 12)  # seconds of lag, and how many times the far counts lie within them
FEWEST_IN_VOLLEY = 4  # witnesses; fewer may be a unit's synaptic partners


@dataclass(frozen=True)
class Drive:
    """One drive that reaches each unit through its own filter g gives cross-spectra g* g.

    So the product along a path source, witness, witness, target is that of the pair itself, times
    the power between the witnesses. A synapse within the pair has no part in any such path.
    """

    witnesses: np.ndarray
    spectra: np.ndarray  # (unit, frequency, witness), of correlograms with noise of equal size
    among: np.ndarray  # (frequency, witness, witness), over their total power
    in_volleys: np.ndarray  # units that fire little but in step with most witnesses

    @classmethod
    def of(cls, spikes: Spikes) -> "Drive":
        sizes = np.array([len(train) for train in spikes.trains])
        witnesses = np.sort(np.argsort(-sizes, kind="stable")[:WITNESSES])
        vector, lag = spikes.vector(witnesses), spikes.lag
        taper = np.sin(np.pi * np.minimum(1 - np.abs(lag) / lag[-1], 0.5)) ** 2
        hertz = np.fft.rfftfreq(len(lag), spikes.step)
        waves = taper * np.exp(-2j * np.pi * hertz[hertz < FASTEST, None] * lag)
        spectra = np.empty((len(sizes), len(waves), len(witnesses)), np.complex64)
        in_volleys, near = np.zeros(len(sizes), bool), np.abs(lag) < VOLLEY[0]
        for unit, own in enumerate(spectra):
            counts = spikes.correlograms(unit, vector) * (witnesses != unit)[:, None]
            far = counts @ (1 - taper) ** 2 / ((1 - taper) ** 2).sum()
            own[:] = waves @ (counts.T - far) / np.sqrt(sizes[unit] * sizes[witnesses] + 1)
            locked = counts[:, near].mean(1) > VOLLEY[1] * (far + 0.1)
            in_volleys[unit] = locked.sum() >= max(FEWEST_IN_VOLLEY, len(witnesses) / 2)
        among = np.ascontiguousarray(spectra[witnesses].swapaxes(0, 1))
        power = (np.abs(among) ** 2).sum((1, 2)) + 1e-12
        # This is near 1 for one drive, and small for the many separate effects of synapses.
        unity = np.abs(np.einsum("fkl,flk->f", among @ among, among)) / power**1.5
        among *= (np.minimum(unity / UNITED, 1) / power)[:, None, None]
        return cls(witnesses, spectra, among, in_volleys)

    def excess(self, spikes: Spikes, source: int, target: int) -> np.ndarray:
        """The counts that the drive adds at each lag."""
        others = (self.witnesses != source) & (self.witnesses != target)
        first, last = self.spectra[[source, target]] * others
        spectrum = (first[:, None] @ self.among @ last.conj()[..., None])[:, 0, 0]
        size = np.sqrt(len(spikes.trains[source]) * len(spikes.trains[target]))
        return size * np.fft.fftshift(np.fft.irfft(spectrum, len(spikes.lag)))
