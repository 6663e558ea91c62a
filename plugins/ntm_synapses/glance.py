"""A first look at every pair, cheap enough for millions of them."""

import numpy as np

from ntm_synapses.mixture import LEVELS, ODDITIES, Mixture, average, excitation, pick, stabilise


class Glance:
    """Gives each pair its likeliest level and no oddity: in one basis, all those are diagonal."""

    def __init__(self, mixture: Mixture) -> None:
        from scipy.linalg import eigh

        plain = slice(None, None, ODDITIES)
        spectrum, basis = eigh(mixture.beliefs.covariance, mixture.noise)
        damping, means = 1 / (1 + LEVELS[:, None] * spectrum.clip(0)), mixture.means[plain] @ basis
        self.start = (mixture.volume + mixture.prior)[:, plain] - (means**2 * damping).sum(1) / 2
        self.basis, self.shapes, self.damping, self.means, self.norm = (
            array.astype("f4")
            for array in (basis, mixture.shapes @ basis, damping, means, mixture.norm[plain])
        )
        self.prior, self.templates = mixture.template_prior, mixture.templates

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """Evidence, extra spikes, delay and the chance of excitation, each (direction, pair)."""
        y, shift = stabilise(counts)
        rotated = y @ self.basis
        fit = rotated @ (self.means * self.damping).T - rotated**2 @ self.damping.T / 2
        level = (fit + self.start[shift]).argmax(1)
        norm = self.norm[level].reshape(len(y), 2, -1)
        z = ((rotated - self.means[level]) * self.damping[level]) @ self.shapes.T
        z = z.reshape(norm.shape) / norm
        evidence, best, ratios = average(z, self.prior)
        area = self.templates.shapes.sum(1)[best] * np.sqrt(counts.mean(1, keepdims=True))
        extra = area * pick(z, best) / pick(norm, best)
        values = [evidence, extra, self.templates.delay[best], excitation(z, ratios)]
        return np.array(values, np.float32).mT
