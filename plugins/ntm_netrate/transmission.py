"""Transmission kernels: a source adds its rate times ``hazard(delay)`` to a target's hazard."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ntm_netrate.lags import Lags

Name = Literal["mixed", "exponential", "power-law", "rayleigh"]
UNITS = {"mixed": "1", "exponential": "1/s", "power-law": "1", "rayleigh": "1/s^2"}
CUT_OFF = 0.01  # horizons below which the power law is zero


@dataclass(frozen=True)
class Kernel:
    """Both functions take delays in seconds, and give (delay, part). Each part has its own rate."""

    name: Name
    lags: Lags

    def hazard(self, delay: np.ndarray) -> np.ndarray:
        if self.name == "mixed":
            return self.lags.mixed[self.lags.bin(delay)]
        delay = delay[:, None]
        if self.name == "power-law":
            return (delay > self._cut_off) / delay
        return delay if self.name == "rayleigh" else np.ones_like(delay)

    def exposure(self, delay: np.ndarray) -> np.ndarray:
        """The integral of the hazard up to each delay: minus the log survival, at a rate of 1."""
        if self.name == "mixed":
            bins, mixed = self.lags.bin(delay), self.lags.mixed
            left = self.lags.edges[bins + 1] - delay
            return self.lags.width * mixed.cumsum(0)[bins] - mixed[bins] * left[:, None]
        delay = delay[:, None]
        if self.name == "power-law":
            return np.log(delay / self._cut_off).clip(0)
        return delay**2 / 2 if self.name == "rayleigh" else delay

    @property
    def _cut_off(self) -> float:
        return max(CUT_OFF * self.lags.horizon, self.lags.resolution / 2)
