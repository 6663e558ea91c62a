"""The activations of stored topics in other windows."""

import re

import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import WordEncoder
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.recording.tasks import stage
from ntm_nwb.workflows.activation import activate, stored_rates
from ntm_nwb.workflows.cluster import check_workers
from ntm_nwb.workflows.coverage import check_coverage
from ntm_nwb.workflows.glossary import annotate
from ntm_nwb.workflows.label_tests import describe_activity
from ntm_nwb.workflows.request import Labelling, Request
from ntm_nwb.workflows.states import stored_state
from ntm_nwb.workflows.vocabulary import Vocabulary

# What describes the topics themselves, and so holds in any windows.
KEPT = re.compile(
    r"((signal|roi|channel)_)?member(ship)?|reliable(_q)?|stability|unit_mean|top_word(_weight)?"
    r"|evidence|time_scale|shared_gain"
    r"|word_frequency|region(_q|_share)?|probe|depth(_span|_q)?|pixel_(roi|x|y)"
)


def _check_width(encoders: list[WordEncoder], fitted: float, width: float) -> None:
    if any(encoder.once_a_window for encoder in encoders) and abs(width / fitted - 1) > 0.1:
        raise NtmError(
            f"these topics have words that occur at most once in a window of {fitted:g} s, so "
            f"they do not carry over to windows of {width:g} s.\nUse --bin {fitted:g}."
        )


def apply_topics(
    result: xr.Dataset, stored: dict, request: Request, settings: Labelling
) -> xr.Dataset:
    recording, windows = request.recording, request.windows
    with stage("Applying topics"):
        model, vocabulary = None, Vocabulary([], [])
        # Activations from spike counts need no plugin, so they outlive the one that found them.
        if stored["needs_plugins"]:
            *encoders, model = (registry().restore(record) for record in stored["plugins"])
            check_workers([*encoders, model])
            check_coverage(request, encoders)
            _check_width(encoders, stored["time_scales"]["window"], windows.width)
            states = [stored_state(result, f"encoder{place}_") for place in range(len(encoders))]
            vocabulary = Vocabulary(encoders, states)
        source = vocabulary.signals(recording, windows) if model else recording.tally(windows)
        signals = Expectation.of(source.held(), stored_rates(result)).held()
        applied = result[[name for name in result.data_vars if KEPT.fullmatch(str(name))]]
        applied = applied.assign_coords(windows.coords)
        own = model if result["activation"].attrs["units"] != "SD" else None  # as it was stored
        applied["activation"] = activate(result, signals.tallies, own, vocabulary, request)
    applied = describe_activity(applied, signals, request, settings)
    attrs = request.attrs("transform", [], fitted=stored)
    return annotate(applied.copy(deep=True).assign_attrs(attrs))
