"""Reducers under test."""

from typing import Any

import dask
import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.recording.label_values import label_values
from ntm_nwb.testing.bench import Bench
from ntm_nwb.testing.faults import require
from ntm_nwb.testing.session import CUT, GROUPS, LABELS, TRIALS, session
from ntm_nwb.workflows import models
from ntm_nwb.workflows.layout import Layout, trials_of
from ntm_nwb.workflows.reduce import reduce
from ntm_nwb.workflows.samples import Part, Samples

CHUNKS = {"window": 150, "unit": 8}


class ReducerBench(Bench):
    def set_up(self) -> None:
        self.reducer = self.plugin.model_copy(
            update={"components": self.plugin.components or GROUPS}
        )
        recording = session()
        windows = recording.windows(**CUT)
        trial, every = trials_of(recording, windows, LABELS), np.ones(len(windows), bool)
        labels = label_values(recording, windows, LABELS, {}, every).drop_attrs(deep=False)
        layout = Layout.of(recording, "unit", windows, trial, self.plugin.context)
        samples = Samples.read(recording, "unit", layout, labels, windows.width)
        part = samples.part(every, samples.mean(every).values)
        self.activity, self.labels = part.activity.compute(), part.labels

    def inputs(self) -> dict[str, Any]:
        return {"activity": self.activity, "labels": self.labels}

    def learn(self) -> xr.Dataset:
        state = self._call("fit", self._given(), self.labels, np.random.default_rng(0))
        return models.checked_state(self.reducer, state).drop_attrs(deep=False)

    def use(self, state: xr.Dataset) -> xr.Dataset:
        # What is held out comes in a call of its own, which must make no difference.
        early = self.activity["trial"].values < TRIALS // 4
        parts = [early, ~early] if self.pieces else [slice(None)]
        found = xr.concat([self._applied(state, rows) for rows in parts], "window", "minimal")
        require(
            found.sizes["component"] == self.reducer.components,
            f"transform returned {found.sizes['component']} components, and "
            f"{self.reducer.components} were asked for",
        )
        described = self._call("describe", state, self._given(), self.labels)
        if described is None:
            return found
        require(
            isinstance(described, xr.Dataset) and "window" not in described.dims,
            "describe must return a Dataset without the axis window",
        )
        return found.assign({f"described_{name}": one for name, one in described.items()})

    def check_labels(self, state: xr.Dataset, found: xr.Dataset) -> None:
        latent = self._call("transform", state, self._given())
        for method, returned in (("fit", state), ("transform", latent), ("describe", found)):
            for name in {"unit", "start"} & set(getattr(returned, "coords", ())):
                rows = ~self.activity["flank"] if returned is found else slice(None)
                require(
                    np.array_equal(returned[name], self.activity[rows][name]),
                    f'"{name}" from {method} must be that of the activity, in the same order',
                )
        for name in (name for name in LABELS if name in found):
            known, decoded = (pd.Series(one[name].values).dropna() for one in (self.labels, found))
            require(
                decoded.isin(known).all()
                if self.labels[name].attrs["kind"] == "category"
                else found[name].dtype.kind in "iuf",
                f'decode must return values of "{name}", such as {known.iloc[0]}, and no codes',
            )

    def analyse(self) -> xr.Dataset:
        return reduce(session(), method=self.plugin, label=LABELS, holdout=0.25, **CUT)

    def _given(self, rows: Any = slice(None)) -> xr.DataArray:
        activity = self.activity[rows]
        return activity.chunk(CHUNKS if self.pieces else -1) if self.plugin.lazy else activity

    def _call(self, method: str, *arguments: Any) -> Any:
        return dask.compute(models.call(self.reducer, method, *arguments))[0]

    def _applied(self, state: xr.Dataset, rows: Any) -> xr.Dataset:
        part = Part(self._given(rows), self.labels.isel(window=rows), np.empty(0))
        applied = models.apply(self.reducer, state, part).compute()
        return applied.assign(applied.attrs.get("decoded", {})).drop_attrs(deep=False)
