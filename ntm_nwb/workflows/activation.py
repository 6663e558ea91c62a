"""Activations, and the stored model that gives them again for any windows."""

import dask
import numpy as np
import xarray as xr
from scipy import sparse

from ntm_nwb.plugin.bases import TopicModel
from ntm_nwb.plugin.blame import refuse
from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.recording.expectation import Expectation, Part, Rates
from ntm_nwb.recording.tally import Tallies
from ntm_nwb.recording.tasks import shared
from ntm_nwb.stats.residuals import Residuals
from ntm_nwb.workflows.documents import sparse_blocks, weighed
from ntm_nwb.workflows.request import Request
from ntm_nwb.workflows.states import prefixed
from ntm_nwb.workflows.vocabulary import Vocabulary


def stored_model(vocabulary: Vocabulary, rates: Rates, filters: np.ndarray) -> xr.Dataset:
    """All that was fitted, as variables of a result."""
    stored = xr.Dataset({"signal_filter": (("topic", "signal"), filters.astype(np.float32))})
    for name, values in rates._asdict().items():
        stored[f"signal_{name}"] = ("signal", values)
    for place, state in enumerate(vocabulary.states):
        stored.update(prefixed(state, f"encoder{place}_"))
    return stored


def stored_rates(result: xr.Dataset) -> Rates:
    return Rates(*Rates.stored(result, "signal_"))


def has_own_activation(model: TopicModel | None) -> bool:
    return model is not None and type(model).activation is not TopicModel.activation


def activate(
    result: xr.Dataset,
    signals: Tallies,
    model: TopicModel | None,
    vocabulary: Vocabulary,
    request: Request,
) -> xr.DataArray:
    """(window, topic). The model's own; or else measured against the stored mean rates, so that
    slow states show and a window's value depends on no other window."""
    expectation = Expectation.of(signals, stored_rates(result))
    own = None
    if model is not None and has_own_activation(model):
        blocks = sparse_blocks(vocabulary.encode(request.recording, request.windows), signals.rows)
        blocks = weighed(blocks, result["word_weight"].values)
        words = (shared(result[name].values) for name in ("topic_word", "word_sign", "word_signal"))
        own = dask.delayed(_own)(shared(model), blocks, expectation.parts, *words).compute()
    values = (
        expectation.project(result["signal_filter"].values.T) if own is None else np.asarray(own)
    )
    shape = len(request.windows), result.sizes["topic"]
    if model is not None and (values.shape != shape or not np.isfinite(values).all()):
        refuse(model, "activation", f"other than finite values (window, topic) = {shape}")
    units = "SD" if own is None else "a.u."
    return xr.DataArray(values.astype(np.float32), dims=("window", "topic"), attrs={"units": units})


def _own(
    model: TopicModel,
    blocks: list[sparse.csr_array],
    parts: list[Part],
    topic_word: np.ndarray,
    sign: np.ndarray,
    signal: np.ndarray,
) -> np.ndarray | None:
    return model.activation(topic_word, Corpus(blocks, sign, signal, Residuals(parts)))
