"""Any reducer as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted, validate_data

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import Reducer
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.activity import with_axis
from ntm_nwb.recording.label_values import label_values
from ntm_nwb.recording.tasks import stage
from ntm_nwb.sources.arrays import ARRAY_TABLE, from_values
from ntm_nwb.workflows import models
from ntm_nwb.workflows.folds import Fold, Folds
from ntm_nwb.workflows.layout import Layout
from ntm_nwb.workflows.samples import Samples
from ntm_nwb.workflows.validation import fit_all


def estimator(method: str | Reducer, *, seed: int = 0, **parameters: Any) -> "Estimator":
    """A reducer with ``fit``, ``transform`` and ``predict``, for pipelines and searches.

    ``parameters`` are the plugin's own, such as ``components=2``. Rows are windows and columns
    are units. Give ``step``, the seconds of a row, only if the rows follow each other in time:
    without it, no row is context for another. ``positions`` (unit, 1 to 3) places the units.
    """
    step, positions = parameters.pop("step", None), parameters.pop("positions", None)
    reducer = registry().make("reducer", method, parameters)
    own = type(reducer).parse(dict(reducer) | parameters)
    return Estimator(method if isinstance(method, str) else own, seed, step, positions, **dict(own))


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    def __init__(
        self,
        method: str | Reducer,
        seed: int = 0,
        step: float | None = None,
        positions: ArrayLike | None = None,
        **parameters: Any,
    ) -> None:
        self.method, self.seed, self.step, self.positions = method, seed, step, positions
        self._own = list(parameters)
        for name, value in parameters.items():
            setattr(self, name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("method", "seed", "step", "positions", *self._own)
        }

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        plugin = type(registry().make("reducer", self.method, {}))
        reducer = plugin.parse({name: getattr(self, name) for name in self._own})
        labels = {} if y is None else _columns(y)
        samples = self._samples(X, labels, reset=True)
        everywhere = np.ones(len(samples.windows), bool)
        fit = fit_all(
            samples, Folds([], Fold(everywhere, ~everywhere), ""), reducer, self.seed
        ).final
        self.reducer_, self.state_ = fit.reducer, fit.state.drop_attrs(deep=False)
        self.mean_, self.decoder_ = fit.mean, fit.decoder
        self._n_features_out = fit.applied[0].sizes["component"]
        self._category = {name: samples.labels[name].kind == "category" for name in labels}
        self._target = None if y is None else np.asarray(y)[:0]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Latents (window, component)."""
        return self._apply(X)["latent"].values

    def predict(self, X: ArrayLike) -> np.ndarray:
        """``y``, decoded from activity alone."""
        applied = self._apply(X)
        if self._target is None:
            raise NtmError("this estimator was fitted without labels.\nCall fit(X, y) first.")
        decoded = models.decoded_by(self.decoder_, applied)
        values = np.column_stack([decoded[name].values for name in self._category])
        if all(self._category.values()):
            values = values.astype(self._target.dtype)
        return values.reshape(-1, *self._target.shape[1:])

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Accuracy for categories, and else R²; the mean over columns, where ``y`` has a value."""
        decoded, scores = _columns(self.predict(X)), []
        for name, true in _columns(y).items():
            true, found = true[pd.notna(true)], decoded[name][pd.notna(true)]
            scores.append(np.mean(true == found) if self._category[name] else r2_score(true, found))
        return float(np.mean(scores))

    def _apply(self, X: ArrayLike) -> xr.Dataset:
        check_is_fitted(self)
        samples = self._samples(X, {}, reset=False)
        part = samples.part(np.ones(len(samples.windows), bool), self.mean_)
        with stage("Applying the model"):
            return models.apply(self.reducer_, self.state_, part).compute()

    def _samples(self, X: ArrayLike, labels: dict[str, np.ndarray], reset: bool) -> Samples:
        values = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")
        placed = xr.DataArray(values, self._places(X), ("window", "unit"))
        recording, axis = with_axis(from_values(placed, self.step, labels), "unit")
        windows = recording.windows(ARRAY_TABLE)
        found = label_values(recording, windows, list(labels), {}, np.ones(len(windows), bool))
        layout = Layout.of(recording, axis, windows, np.arange(len(windows)), 0)
        layout = replace(layout, unordered=not self.step)
        return Samples.read(recording, axis, layout, found.drop_attrs(deep=False), windows.width)

    def _places(self, X: ArrayLike) -> dict[Any, Any]:
        """The units' coordinates. A pipeline's earlier steps drop those of a DataArray."""
        if self.positions is None:
            own = X[0].coords.items() if isinstance(X, xr.DataArray) else ()
            return {name: ("unit", one.values) for name, one in own if one.ndim}
        places = np.atleast_2d(np.asarray(self.positions, float).T)
        if places.shape[1:] != (self.n_features_in_,) or len(places) > 3:
            raise NtmError(
                f"positions of shape {np.shape(self.positions)} do not place "
                f"{self.n_features_in_:,} units.\nGive a row of 1 to 3 numbers for each."
            )
        return {name: ("unit", one) for name, one in zip("xyz", places, strict=False)}


def _columns(y: ArrayLike) -> dict[str, np.ndarray]:
    table = np.asarray(y)
    return {f"y{place}": one for place, one in enumerate(table.reshape(len(table), -1).T)}
