"""What topics code for: tuning to each label, and fields where a label has two axes."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.recording.labels import Label
from ntm_nwb.recording.scales import Scale
from ntm_nwb.recording.tasks import stage
from ntm_nwb.stats import confounds
from ntm_nwb.stats.significance import topic_q
from ntm_nwb.stats.tuning import is_periodic, member_series, tuning, tuning_tests
from ntm_nwb.workflows.raster import rasters
from ntm_nwb.workflows.receptive_fields import describe_fields, word_series
from ntm_nwb.workflows.request import Labelling, Request
from ntm_nwb.workflows.seeds import entropy


def describe_activity(
    result: xr.Dataset,
    signals: Expectation,
    request: Request,
    settings: Labelling,
    words: Callable[[], xr.DataArray] | None = None,
) -> xr.Dataset:
    """The result with all that follows from its activations: confounds, rasters and tuning."""
    activation, member = result["activation"].values, result["signal_member"].values != 0
    with stage("Describing topics"):
        result = result.assign(
            population_r2=("topic", confounds.population_share(activation, signals, member)),
            time_r2=("topic", confounds.time_share(activation, request.windows.start)),
        )
        if result["membership"].any():
            result.update(rasters(result, request.recording, request.windows))
    if not request.labels:
        return result
    return _describe_labels(result, request, settings, signals, words)


def _describe_labels(
    result: xr.Dataset,
    request: Request,
    settings: Labelling,
    signals: Expectation,
    words: Callable[[], xr.DataArray] | None,
) -> xr.Dataset:
    """The result with the variables of each label. Fields are mapped only given the ``words``."""
    axis = partial(_axis, {*map(str, result.variables), *map(str, result.dims)})
    activation = result["activation"].values
    plain = signals.without_gain()
    has_gain = signals.rates.gain_weight.any()
    steady = Expectation.of(signals.tallies, signals.rates).held() if has_gain else None
    for label in request.labels:
        with stage(f"Testing {label.name}"):
            series = [
                activation,
                *member_series(plain, result["signal_member"].values, label.share),
            ]
            if words is not None and len(label.scales) == 2:
                series.append(word_series(result, words()))
            seed, sample = entropy(settings.seed, label.name), label.samples(request.windows)
            test = partial(tuning_tests, share=label.share, seed=seed, sample=sample)
            tests = test(np.hstack(series)).compute()
            if np.isnan(tests.p).all():
                request.notes.append(
                    f"Tuning to {label.name} is untestable: its values recur too seldom to be "
                    "told from elapsed time, or from differences between single trials."
                )
            elif sample is not None and is_periodic(label.share, sample):
                request.notes.append(
                    f"The values of {label.name} repeat in a fixed order. Units that only follow "
                    "them line up again when shifted in time, so their group may be tuned and "
                    "yet not be reliable."
                )
            if steady is not None:
                request.notes.extend(_gain_notes(steady, plain, label, test, settings.fdr))
            topics = activation.shape[1]
            own, summed, single = tests.p[: 3 * topics].reshape(3, topics)
            members = np.count_nonzero(result["signal_member"].values, axis=1)
            single = single * (members - members // 3)  # the best of so many; of none, no guard
            theirs = (2 * np.minimum(summed, single)).clip(max=1)
            found = _curves(result, label, sample, axis)
            name = f"tuning_{label.name}"
            found[f"{name}_q"] = (
                "topic",
                topic_q(np.maximum(own, theirs), result["reliable"].values),
            )
            found[f"{name}_r2"] = ("topic", tests.explained[:topics])
            if len(series) == 4:
                extreme = np.minimum(tests.peak_p, tests.dip_p)[3 * topics : -1]
                p = np.maximum(2 * extreme, theirs)
                found.update(describe_fields(result, request, settings, label, series, p, axis))
        result = _add(result, found, label)
    return result


def _gain_notes(
    steady: Expectation, plain: Expectation, label: Label, test: Callable[..., Delayed], fdr: float
) -> list[str]:
    """A response of the whole population is in no topic, and must not go unmentioned."""
    # Tuned groups move the gain a little too, so even the least tuned units must follow.
    everyone = (steady.rates.coupling > 0)[None].astype(np.int8)
    least = member_series(plain, everyone, label.share, trim=0.75)[0]
    tests = test(np.column_stack([steady.stack(attrgetter("gain")), least])).compute()
    return [
        f"The population as a whole follows {label.name}, which explains {tests.explained[0]:.0%} "
        f"of its gain (p = {tests.p.max():.1g}). The gain is taken out of the topics; --no-gain "
        "keeps it in."
    ] * bool(tests.p.max() < fdr / 5)


def _curves(
    result: xr.Dataset,
    label: Label,
    sample: np.ndarray | None,
    axis: Callable[[Scale], xr.Variable],
) -> xr.Dataset:
    axes = {str(values.dims[0]): values for values in map(axis, label.scales)}
    mean, error = (
        part.reshape(-1, *label.shape)
        for part in tuning(result["activation"].values, label.share, sample)
    )
    name, units = f"tuning_{label.name}", {"units": result["activation"].attrs["units"]}
    return xr.Dataset(
        {
            name: (("topic", *axes), mean, units | {"label": label.name, "role": "tuning"}),
            f"{name}_sem": (("topic", *axes), error, units),
            f"{name}_windows": (tuple(axes), label.share.sum(0).reshape(label.shape)),
        },
        axes,
    )


def _axis(taken: set[str], scale: Scale) -> xr.Variable:
    name = f"{scale.name}_value" if scale.name in taken else scale.name
    return xr.Variable(name, scale.values, scale.attrs)


def _add(result: xr.Dataset, found: xr.Dataset, label: Label) -> xr.Dataset:
    for name, variable in found.variables.items():
        if name in result.variables and not (
            name in found.dims and variable.equals(result[name].variable)
        ):
            raise NtmError(
                f'label "{label.name}" and another label would both be stored as "{name}".\n'
                "Analyse them in separate runs."
            )
    return result.assign(found.data_vars)
