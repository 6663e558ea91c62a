"""Any reducer as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import accuracy_score, r2_score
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
    without it, no row is context for another.
    """
    step = parameters.pop("step", None)
    reducer = registry().make("reducer", method, parameters)
    own = type(reducer).parse(dict(reducer) | parameters)
    return Estimator(method if isinstance(method, str) else own, seed, step, **dict(own))


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    def __init__(
        self, method: str | Reducer, seed: int = 0, step: float | None = None, **parameters: Any
    ) -> None:
        self.method, self.seed, self.step = method, seed, step
        self._own = list(parameters)
        for name, value in parameters.items():
            setattr(self, name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("method", "seed", "step", *self._own)}

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        plugin = type(registry().make("reducer", self.method, {}))
        reducer = plugin.parse({name: getattr(self, name) for name in self._own})
        columns = [] if y is None else list(np.asarray(y).reshape(len(np.asarray(y)), -1).T)
        labels = {f"y{place}": column for place, column in enumerate(columns)}
        samples = self._samples(X, labels, reset=True)
        everywhere = np.ones(len(samples.windows), bool)
        fit = fit_all(
            samples, Folds([], Fold(everywhere, ~everywhere), ""), reducer, self.seed
        ).final
        self.reducer_, self.state_ = fit.reducer, fit.state.drop_attrs(deep=False)
        self.mean_, self.decoder_ = fit.mean, fit.decoder
        self._n_features_out = fit.applied[0].sizes["component"]
        self._labels = list(labels)
        self._categories = all(one.attrs["kind"] == "category" for one in samples.labels.values())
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
        values = np.column_stack([decoded[name].values for name in self._labels])
        if self._categories and self._target.dtype.kind in "biuU":
            values = values.astype(self._target.dtype)
        return values.reshape(-1, *self._target.shape[1:])

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Accuracy for categories, and else R²."""
        decoded = self.predict(X)
        if self._categories:
            return float(accuracy_score(np.ravel(y).astype(str), decoded.ravel().astype(str)))
        return float(r2_score(y, decoded))

    def _apply(self, X: ArrayLike) -> xr.Dataset:
        check_is_fitted(self)
        samples = self._samples(X, {}, reset=False)
        part = samples.part(np.ones(len(samples.windows), bool), self.mean_)
        with stage("Applying the model"):
            return models.apply(self.reducer_, self.state_, part).compute()

    def _samples(self, X: ArrayLike, labels: dict[str, np.ndarray], reset: bool) -> Samples:
        values = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")
        # As conditions of one step each, rows lie apart in time.
        shaped = values if self.step else values[:, None]
        recording, axis = with_axis(from_values(shaped, self.step, labels), "unit")
        windows = recording.windows(ARRAY_TABLE)
        found = label_values(recording, windows, list(labels), {}, np.ones(len(windows), bool))
        layout = Layout.of(recording, axis, windows, np.arange(len(windows)), 0)
        samples = Samples.read(recording, axis, layout, found.drop_attrs(deep=False), windows.width)
        samples.activity.attrs["averaged"] = False
        return samples
