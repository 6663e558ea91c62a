"""From one target's fit to its column of the result, and to the curves behind its edges."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xarray as xr

from ntm_netrate.activity import Activity
from ntm_netrate.cascades import Cascades, Exposure, Problem, ongoing
from ntm_netrate.rates import Rates, fit_rates
from ntm_netrate.transmission import UNITS, Kernel

MOST_RATES = 320  # for one target; the sources with the least evidence keep a rate of 0
SHOWN_BINS = 50  # at most, within the horizon


class Column(NamedTuple):
    weight: np.ndarray
    delay: np.ndarray
    log_p: np.ndarray
    background: float
    gap: float


@dataclass(frozen=True)
class Estimator:
    """Without ``cascades``, every spike opens one. ``log_p`` (source,) is NaN where untested."""

    activity: Activity
    cascades: Cascades | None
    kernel: Kernel
    background: bool

    def column(self, target: int, log_p: np.ndarray) -> Column:
        problem, rates = self._fit(target, log_p)
        lags, weight = self.activity.lags, rates.parts.sum(1)
        bins, blame = len(lags.centres), rates.blame(problem, self.kernel)
        cell = problem.source * bins + lags.bin(problem.delay)
        caused = np.bincount(cell, blame, len(weight) * bins).reshape(-1, bins)
        median = lags.centres[(caused.cumsum(1) >= caused.sum(1, keepdims=True) / 2).argmax(1)]
        delay = np.where(weight > 0, median, np.nan)
        return Column(weight, delay, log_p * (weight > 0), rates.background[0], rates.gap)

    def delay_fits(self, sources: np.ndarray, target: int, log_p: np.ndarray) -> xr.Dataset:
        """Infections by their delay from each source's spikes, and those that the fit expects."""
        problem, rates = self._fit(target, log_p)
        lags = self.activity.lags
        edges = lags.edges[lags.edges <= lags.reach]
        edges = edges[:: -(-(len(edges) - 1) // SHOWN_BINS)]
        widths, chosen = np.diff(edges), np.isin(np.arange(len(log_p)), sources)
        at_risk = self._problem(
            target, chosen, lambda delay: (delay[:, None] - edges[:-1]).clip(0, widths)
        ).exposure.clip(0)
        mean_hazard = np.diff(self.kernel.exposure(edges), axis=0) / widths[:, None]
        curves, blames = [], rates.blame(problem, self.kernel)
        for source, seconds in zip(sources, at_risk[sources], strict=True):
            delay, blame = (one[problem.source == source] for one in (problem.delay, blames))
            otherwise = np.histogram(delay, edges, weights=1 - blame)[0].sum()
            baseline = otherwise * seconds / max(seconds.sum(), 1e-12)
            fitted = baseline + seconds * (mean_hazard @ rates.parts[source])
            curves.append([np.histogram(delay, edges)[0], baseline, fitted])
        named = zip(("observed", "baseline", "fitted"), np.swapaxes(curves, 0, 1), strict=True)
        lag = (edges[:-1] + widths / 2).round(5)
        return xr.Dataset({name: (("pair", "lag"), curve) for name, curve in named}, {"lag": lag})

    def _fit(self, target: int, log_p: np.ndarray) -> tuple[Problem, Rates]:
        order = np.argsort(log_p, kind="stable")
        parts = self.kernel.hazard(np.ones(1)).size
        sources = np.isin(np.arange(len(log_p)), order[order != target][: MOST_RATES // parts])
        problem = self._problem(target, sources, self.kernel.exposure)
        return problem, fit_rates(problem, self.kernel, self.background)

    def _problem(self, target: int, sources: np.ndarray, exposure: Exposure) -> Problem:
        make = ongoing if self.cascades is None else self.cascades.problem
        return make(self.activity, target, sources, exposure)


def as_matrices(columns: list[Column], kernel: str, notes: list[str]) -> xr.Dataset:
    weight, delay, log_p, background, gap = (np.array(one).T for one in zip(*columns, strict=True))
    pair = ("source", "target")
    return xr.Dataset(
        {
            "weight": (pair, weight, _about(f"Transmission rate, {kernel} kernel.", UNITS[kernel])),
            "delay": (pair, delay),
            "p": (pair, np.exp(log_p)),
            "score": (pair, np.abs(log_p) / np.log(10)),
            "tested": (pair, ~np.isnan(log_p)),
            "background": ("target", background, _about("Hazard that no source explains.", "Hz")),
            "duality_gap": (
                "target",
                gap,
                _about("The log likelihood of the rates is within this of its maximum.", "nats"),
            ),
        },
        attrs={"notes": list(notes)},
    )


def as_curves(fits: dict[int, xr.Dataset], target: np.ndarray) -> xr.Dataset:
    """Put each target's ``delay_fits`` back into the order in which the pairs were asked for."""
    whole = xr.concat([fits[one] for one in sorted(fits)], "pair")
    return whole.isel(pair=np.argsort(np.argsort(target, kind="stable")))


def _about(description: str, units: str) -> dict[str, str]:
    return {"description": description, "units": units}
