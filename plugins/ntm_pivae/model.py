"""The pi-VAE as a reducer."""

from importlib.util import find_spec
from typing import Literal

import numpy as np
import xarray as xr
from pydantic import Field

import ntm_nwb as ntm

FEWEST_WINDOWS = 8
MOST_COMPONENTS = 64


class PiVAE(ntm.Reducer):
    """Poisson identifiable variational autoencoder: nonlinear latents whose prior depends on the
    labels, which pins them down up to an affine map. Without labels it is a plain VAE."""

    citation = (
        "Zhou D, Wei XX (2020). Learning identifiable and interpretable latent models of "
        "high-dimensional neural activity using pi-VAE. Advances in Neural Information Processing "
        "Systems 33."
    )
    context = 1.0

    decoder: Literal["plain", "flow"] = "plain"
    """From latents to rates: a perceptron, or the paper's injective flow, which is slower."""
    noise: Literal["auto", "poisson", "gaussian"] = "auto"
    """By default Poisson for counts, and Gaussian for anything else."""
    temporal: Literal["auto", "on", "off"] = "auto"
    """Show the encoder the activity around each window. By default, if validation favours it."""
    steps: int | None = Field(None, ge=1)
    """Most training steps. By default 300 to 3,000, by the number of windows."""
    batch: int = Field(128, ge=2, le=8192)
    """Windows in each step."""
    learning_rate: float = Field(0.005, gt=0)
    """Adam's largest step."""
    paper: bool = False
    """Train on the paper's loss alone, from a random start, and decode from the latents."""

    def choose(
        self, activity: xr.DataArray, labels: xr.Dataset, rng: np.random.Generator
    ) -> xr.Dataset | None:
        from ntm_pivae.fitting import choose_dimension

        poisson = self._check(activity)
        return choose_dimension(activity, labels, poisson, self.temporal, rng)

    def fit(
        self, activity: xr.DataArray, labels: xr.Dataset, rng: np.random.Generator
    ) -> xr.Dataset:
        from ntm_pivae.fitting import fit_model

        return fit_model(self, activity, labels, self._check(activity), rng)

    def transform(self, state: xr.Dataset, activity: xr.DataArray) -> np.ndarray:
        from ntm_pivae.encoding import latents

        if state["poisson"]:
            _refuse_negative(activity)
        return latents(state, activity)

    def decode(self, state: xr.Dataset, activity: xr.DataArray) -> xr.Dataset | None:
        from ntm_pivae.decoding import decode

        return decode(state, activity) if "head0" in state else None

    def _check(self, activity: xr.DataArray) -> bool:
        """Refuse what cannot be fitted, and say whether the noise is Poisson."""
        from ntm_pivae.problem import proper

        if not (find_spec("jax") and find_spec("optax")):
            raise ntm.NtmError(
                "the pi-VAE needs JAX and optax, which are not installed.\n"
                'Run this in the project\'s folder: pip install ".[pivae]"'
            )
        if (self.components or 0) > MOST_COMPONENTS:
            raise ntm.NtmError(
                f"the pi-VAE finds at most {MOST_COMPONENTS} components, not {self.components}.\n"
                "Ask for fewer, or use --method pca."
            )
        if (windows := len(proper(activity))) < FEWEST_WINDOWS:
            raise ntm.NtmError(
                f"the pi-VAE needs {FEWEST_WINDOWS} training windows, and has {windows}.\n"
                "Use a smaller --bin, or --method pca."
            )
        if not np.ptp(activity.values, axis=0).any():
            raise ntm.NtmError(
                "the activity is the same in all training windows.\nSelect units that fire in them."
            )
        counts = bool(activity.attrs.get("counts", False))
        poisson = counts if self.noise == "auto" else self.noise == "poisson"
        if poisson:
            _refuse_negative(activity)
        return poisson


def _refuse_negative(activity: xr.DataArray) -> None:
    if (lowest := activity.values.min()) < 0:
        raise ntm.NtmError(
            f"a Poisson model cannot explain negative values, such as {lowest:g}.\n"
            "Give it counts, or fit with --pivae-noise gaussian."
        )
