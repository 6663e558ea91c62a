"""What few variables explain this population?"""

import json
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import xarray as xr
from pydantic import Field, ValidationInfo, field_validator

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import Reducer
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.activity import with_axis
from ntm_nwb.recording.label_values import label_values
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import stage
from ntm_nwb.recording.windows import DEFAULT_BIN
from ntm_nwb.workflows.cluster import cluster
from ntm_nwb.workflows.folds import FEWEST_TRAINING, Folds, make_folds
from ntm_nwb.workflows.glossary import annotate
from ntm_nwb.workflows.latents import as_given, assemble
from ntm_nwb.workflows.layout import Layout, trials_of
from ntm_nwb.workflows.memory import Size
from ntm_nwb.workflows.request import Labelling, Request, check_periods, cut_request, open_source
from ntm_nwb.workflows.samples import Samples, label_names
from ntm_nwb.workflows.validation import fit_all

DEFAULT_METHOD = "pca"
MOST_COMPONENTS = 2000


class ReduceOptions(Labelling):
    baseline: ClassVar[float] = 60.0  # type: ignore[misc]
    gain: ClassVar[bool] = False  # type: ignore[misc]

    method: Any = DEFAULT_METHOD
    """Reducer. See `ntm plugins`."""
    components: int | None = Field(None, ge=1, le=MOST_COMPONENTS)
    """Number of latent variables. By default it is chosen on held-out data."""
    holdout: float | None = Field(None, gt=0, lt=1)
    """Keep this last share of the runs, trials or time out of every fit."""
    folds: int | None = Field(None, ge=2, le=100)
    """Cross-validate, so that every decoded value is held out. 5 with labels and no --holdout."""
    axis: Literal["unit", "roi", "voxel", "channel"] | None = None
    """What to reduce, where the source has several. By default the first of these that it has."""
    vectors: Any = None
    """Topic vectors for the words in a label: a CSV file, or a folder of texts."""
    vectors_method: Any = None
    """The topic model that is run on a folder of texts. See `ntm plugins`."""
    vectors_topics: int | None = Field(None, ge=2, le=1000)
    """Its number of topics."""

    @field_validator("folds")
    @classmethod
    def _one_split(cls, folds: int | None, known: ValidationInfo) -> int | None:
        if folds and known.data.get("holdout"):
            raise ValueError("--holdout says what is held out too. Give one of them")
        return folds

    def memory(self, size: Size) -> float:
        return reducer_memory(registry().make("reducer", self.method, {}), size)


def reducer_memory(reducer: Reducer, size: Size) -> float:
    """One that works block by block keeps a byte for each value."""
    return size.reading + 2000 * size.windows + size.values * (1 if reducer.lazy else 24)


def reduce(source: Any, **options: Any) -> xr.Dataset:
    """Find the few variables that explain a population, and decode labels from them.

    ``source`` is anything that ``ntm.open`` takes, or an array: (window, unit), or (condition,
    step, unit) with ``step`` in seconds, and with ``label={name: values}``. The options are those
    of ``ntm reduce --help`` as keywords, such as ``method="pivae"``, ``components=4``,
    ``label=["position"]`` and ``holdout=0.2``. ``method`` takes a name or a plugin instance.

    The result has ``latent(window, component)``, ``held_out(window)`` and, for each label,
    ``decoded_<label>(window)`` with its score on the held-out windows.
    """
    recording = open_source(source, options, counts=False)
    reducer = registry().make("reducer", options.get("method", DEFAULT_METHOD), options)
    registry().refuse_idle(options)
    recording, axis = with_axis(recording, ReduceOptions.parse(options).axis)
    settings = ReduceOptions.parse(signal_defaults(recording, options))
    if settings.components:
        reducer = reducer.model_copy(update={"components": settings.components})
    with cluster(settings.scheduler, [reducer]):
        request = cut_request(
            recording, settings, FEWEST_TRAINING, partial(reducer_memory, reducer)
        )
        samples, folds = _gather(request, settings, axis, reducer)
        fits = fit_all(samples, folds, reducer, settings.seed)
        with stage("Scoring"):
            result = assemble(samples, fits, settings, request.notes)
    split = {"by": folds.by, "holdout": settings.holdout, "folds": len(folds.tests) * folds.crossed}
    attrs = request.attrs("latents", [fits.final.reducer], axis=axis, split=split)
    return annotate(named_axis(as_given(result), samples.activity).assign_attrs(attrs))


def signal_defaults(recording: Recording, options: dict[str, Any]) -> dict[str, Any]:
    """A slow signal has a window for each sample, and lags its labels by its usual delay."""
    if recording.unit_table.rows:
        return options
    series = recording.signals[recording.chosen[0]]
    tiled = options.get("windows") is None and series.step > DEFAULT_BIN
    given = {name: value for name, value in options.items() if value is not None}
    return {"delay": series.delay, "bin": series.step if tiled else None} | given


def named_axis(result: xr.Dataset, activity: xr.DataArray) -> xr.Dataset:
    """Call the axis ``unit`` what it holds, and keep the grid that its voxels lie on."""
    axis, attrs = activity.attrs["axis"], activity.attrs
    names = {name: str(name).replace("unit", axis, 1) for name in activity.coords}
    result = result.rename(
        {name: new for name, new in names.items() if name in result and name != new}
    )
    if "grid" in attrs:
        grid = {"affine": attrs["affine"], "shape": attrs["grid"], "units": attrs["space_units"]}
        result.attrs["grid"] = json.dumps(grid)
    return result


def _gather(
    request: Request, settings: ReduceOptions, axis: str, reducer: Reducer
) -> tuple[Samples, Folds]:
    recording, windows, specs = (
        request.recording,
        request.windows,
        tuple(dict.fromkeys(settings.label)),
    )
    trial = trials_of(recording, windows, specs)
    folds = make_folds(windows, trial, settings.holdout, settings.folds, bool(specs))
    labels = label_values(recording, windows, specs, settings.period, folds.final.training)
    check_periods(settings.period, label_names(labels))
    request.notes.extend(labels.attrs.pop("notes"))
    _check_labels(labels, folds, request.notes)
    if settings.vectors is not None:
        labels = _with_vectors(labels, settings)
        request.notes.extend(labels.attrs.pop("notes", []))
    elif settings.vectors_method or settings.vectors_topics:
        raise NtmError("--vectors-method and --vectors-topics need texts.\nAdd --vectors FOLDER.")
    layout = Layout.of(recording, axis, windows, trial, reducer.context)
    with stage("Counting"):
        samples = Samples.read(recording, axis, layout, labels, windows.width)
    columns = samples.activity.sizes["unit"]
    if (reducer.components or 0) > columns:
        raise NtmError(
            f"{reducer.components:,} components cannot be found in {columns:,} {axis}s.\n"
            f"Use --components {columns} or fewer."
        )
    return samples, folds


def _with_vectors(labels: xr.Dataset, settings: ReduceOptions) -> xr.Dataset:
    from ntm_nwb.workflows.word_vectors import with_vectors, word_vectors

    given = {"method": settings.vectors_method, "topics": settings.vectors_topics}
    given = {name: value for name, value in given.items() if value is not None}
    with stage("Finding word vectors"):
        return with_vectors(labels, word_vectors(settings.vectors, seed=settings.seed, **given))


def _check_labels(labels: xr.Dataset, folds: Folds, notes: list[str]) -> None:
    for name in label_names(labels):
        label = labels[name].to_series()
        for fold in (folds.final, *folds.tests):
            if (values := label[fold.training].nunique()) < 2:
                cause = "has one value" if values else "is missing"
                raise NtmError(
                    f'label "{name}" {cause} in all {fold.training.sum():,} training windows, so '
                    "it cannot be decoded.\nCheck that it is on the same clock, and that it "
                    "varies outside the windows that are held out."
                )
        if missing := int(np.sum(label.isna())):
            notes.append(f"Windows without a value of {name}: {missing:,} of {len(label):,}.")
