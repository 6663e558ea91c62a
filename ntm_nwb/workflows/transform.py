"""Stored topics in other windows, such as sleep after a maze."""

import json
import re
from dataclasses import replace
from os import PathLike
from typing import Any

import pandas as pd
import xarray as xr

from ntm_nwb import store
from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.plugin.bases import WordEncoder
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.axes import AXES, conditions_on
from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import cluster, stage
from ntm_nwb.workflows.activation import activate, stored_rates, stored_state
from ntm_nwb.workflows.coverage import check_coverage
from ntm_nwb.workflows.glossary import annotate
from ntm_nwb.workflows.label_tests import describe_activity
from ntm_nwb.workflows.request import Labelling, Request, make_request, open_source
from ntm_nwb.workflows.vocabulary import Vocabulary

# What describes the topics themselves, and so holds in any windows.
KEPT = re.compile(
    r"((signal|roi|channel)_)?member(ship)?|reliable(_q)?|stability|unit_mean|top_word(_weight)?"
    r"|word_frequency|region(_q|_share)?|probe|depth(_span|_q)?|pixel_(roi|x|y)"
)


def transform(result: xr.Dataset | str | PathLike[str], source: Any, **options: Any) -> xr.Dataset:
    """The activations of stored topics in other windows. Nothing is fitted again.

    ``result`` is what ``ntm.topics`` returned, or a file that holds one such result. Units are
    matched by id. The options choose windows and labels, as for ``ntm.topics``; without
    ``windows`` and ``bin``, time is tiled at the width that the topics were found at.
    """
    if not isinstance(result, xr.Dataset):
        result = choose_result(result, None)[1]
    if "signal_filter" not in result:
        raise NtmError("this result holds no fitted topics.\nGive one that ntm.topics returned.")
    stored = json.loads(result.attrs["provenance"])
    recording = open_source(source, options)
    if options.get("windows") is None and options.get("bin") is None:
        options["bin"] = stored["time_scales"]["window"]
    settings = Labelling.parse(options)
    if settings.where:
        raise NtmError("stored topics bring their own units.\nLeave out --where.")
    with cluster(settings.scheduler):
        same = recording.source.get("identifier") == stored["source"].get("identifier")
        request = make_request(_same_units(result, recording), settings)
        if not same:
            request.notes.append(
                f"The topics come from another file, {stored['source']['name']}; units with the "
                "same id are taken to be the same cells."
            )
        return _apply(result, stored, request, settings)


def choose_result(path: str | PathLike[str], name: str | None) -> tuple[str, xr.Dataset]:
    """The named topics in a result file, or its only ones."""
    fitted = {key: found for key, found in store.load(path).items() if "signal_filter" in found}
    if name is None and len(fitted) == 1:
        name = next(iter(fitted))
    if name is None or name not in fitted:
        cause = f'no fitted topics named "{name}"' if name else f"{len(fitted)} sets of topics"
        raise NtmError(
            f"{path} holds {cause}.\nChoose with --result among: {listing(fitted)}."
            + suggestion(name or "", fitted, "--result")
        )
    return name, fitted[name]


def _same_units(result: xr.Dataset, recording: Recording) -> Recording:
    wanted, rows = result["unit"].values.astype(str), result["unit_row"].values
    ids = pd.Index(recording.unit_table["id"].astype(str))
    if rows.max(initial=-1) >= len(ids) or (ids[rows] != wanted).any():
        if missing := [unit for unit in wanted if unit not in ids]:
            raise NtmError(
                f"{len(missing):,} of the topics' {len(wanted):,} units are not in "
                f"{recording.name}: {listing(missing, 5)}.\nGive a source with the same sorting."
            )
        if len(rows := ids.get_indexer_for(wanted)) > len(set(wanted)):
            raise NtmError(
                f"unit ids repeat in {recording.name}, so the topics' units cannot be told apart."
                "\nGive a source with the same units table."
            )
    where = json.loads(result.attrs["provenance"])["options"]["where"]
    if len(rows):  # units are matched by id, so only conditions on channels and ROIs remain
        where = [f"{axis}.{one}" for axis in AXES[1:] for one in conditions_on(axis, where, False)]
    matched = replace(recording, where=tuple(where), order=rows)
    for axis in {"channel", "roi"} & set(result.dims):
        present = [name for name, series in matched.signals.items() if series.kind == axis]
        if len(present) > 1 and not set(present) & set(matched.chosen):
            used = dict.fromkeys(result[f"{axis}_series"].values.tolist())
            matched = replace(
                matched, chosen=(*matched.chosen, *(one for one in used if one in present))
            )
        if not matched.axis(axis)[axis].variable.equals(result[axis].variable):
            raise NtmError(
                f"the {axis}s of {recording.name} are not those that the topics were found in.\n"
                "Give a source with the same series."
            )
    return matched


def _check_width(encoders: list[WordEncoder], fitted: float, width: float) -> None:
    if any(encoder.once_a_window for encoder in encoders) and abs(width / fitted - 1) > 0.1:
        raise NtmError(
            f"these topics have words that occur at most once in a window of {fitted:g} s, so "
            f"they do not carry over to windows of {width:g} s.\nUse --bin {fitted:g}."
        )


def _apply(result: xr.Dataset, stored: dict, request: Request, settings: Labelling) -> xr.Dataset:
    recording, windows = request.recording, request.windows
    with stage("Applying topics"):
        model, vocabulary = None, Vocabulary([], [])
        # Activations from spike counts need no plugin, so they outlive the one that found them.
        if stored["needs_plugins"]:
            *encoders, model = (registry().restore(record) for record in stored["plugins"])
            check_coverage(request, encoders)
            _check_width(encoders, stored["time_scales"]["window"], windows.width)
            states = [stored_state(result, place) for place in range(len(encoders))]
            vocabulary = Vocabulary(encoders, states)
        source = vocabulary.signals(recording, windows) if model else recording.tally(windows)
        signals = Expectation(source.compute(), stored_rates(result), None)
        applied = result[[name for name in result.data_vars if KEPT.fullmatch(str(name))]]
        applied = applied.assign_coords(windows.coords)
        applied["activation"] = activate(result, signals.tally, model, vocabulary, request)
    applied = describe_activity(applied, signals, request, settings)
    attrs = request.attrs("transform", [], fitted=stored)
    return annotate(applied.copy(deep=True).assign_attrs(attrs))
