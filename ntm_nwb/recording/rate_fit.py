"""Learn each column's mean rate, its part in the population's gain, burstiness and dispersion."""

from dataclasses import replace

import dask
import numpy as np
from dask.delayed import Delayed

from ntm_nwb.recording.expectation import NOISE_FLOOR, Block, Expectation, Part, Rates
from ntm_nwb.recording.gain import gain_weights, pooled_moments
from ntm_nwb.recording.running import running_rates
from ntm_nwb.recording.tally import Tallies

PRIOR_COUPLING = 10.0  # pulls each unit's coupling towards 1, with an SD of about 0.3


def fit_rates(tallies: Tallies, baseline: float, units: int | None = None) -> Expectation:
    """The expectation, with delayed ``rates``. Only the first ``units`` columns, by default all,
    have a gain."""
    mean = tallies.mean
    running = running_rates(tallies, mean, baseline)
    model = Expectation.of(tallies, dask.delayed(Rates.plain)(mean), running)
    if units != 0:
        moments = model.summed(_pooled, units)
        rates = dask.delayed(_with_gain)(model.rates, moments, model.windows, units)
        model = Expectation.of(tallies, rates, running)
        model = _under(model, dask.delayed(_coupled)(rates, model.summed(_slopes), units))
    model = _under(model, dask.delayed(_bursty)(model.rates, model.summed(_excess_variances)))
    return _under(model, dask.delayed(_dispersed)(model.rates, model.summed(_variances)))


def _under(model: Expectation, rates: Delayed) -> Expectation:
    parts = [dask.delayed(Part.under)(part, rates) for part in model.parts]
    return replace(model, parts=parts, rates=rates)


def _pooled(block: Block, units: int | None) -> np.ndarray:
    return pooled_moments(block.counts[:, :units], block.own()[:, :units], block.rates.mean[:units])


def _with_gain(rates: Rates, moments: np.ndarray, windows: int, units: int | None) -> Rates:
    weights = np.zeros_like(rates.mean)
    weights[:units] = gain_weights(moments, windows, rates.mean[:units])
    return rates._replace(gain_weight=weights)


def _slopes(block: Block) -> np.ndarray:
    own, change = block.own(), block.gain - 1
    return np.array([change @ (block.counts - own), np.square(change) @ own], np.float64)


def _coupled(rates: Rates, slopes: np.ndarray, units: int | None) -> Rates:
    """The slope of each column's relative rate on the gain."""
    coupling, (along, variance) = np.zeros_like(rates.mean), slopes[:, :units] + PRIOR_COUPLING
    coupling[:units] = (along / variance).clip(0, 3) * rates.gain_weight.any()
    return rates._replace(coupling=coupling)


def _excess_variances(block: Block) -> np.ndarray:
    expected = block.compared()[1]
    excess = np.square(block.counts - expected) - expected
    return np.array([excess.sum(0), np.square(expected).sum(0)], np.float64)


def _bursty(rates: Rates, variances: np.ndarray) -> Rates:
    """By the method of moments: a negative binomial has the variance μ + burstiness μ²."""
    excess, square = variances
    return rates._replace(burstiness=(excess / (square + 1)).clip(0).astype(np.float32))


def _variances(block: Block) -> np.ndarray:
    """Where the expectation is tiny, residuals vary less than 1 by design."""
    residuals, expected = block.compared(in_sd=True)
    expected /= expected + NOISE_FLOOR
    return np.array([np.einsum("wc,wc->c", residuals, residuals), expected.sum(0)], np.float64)


def _dispersed(rates: Rates, variances: np.ndarray) -> Rates:
    found, poisson = variances + 1
    return rates._replace(dispersion=(found / poisson).clip(0.5).astype(np.float32))
