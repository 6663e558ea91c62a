"""SpikeInterface's objects in memory. Whoever has one has imported the package already."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.si_tables import METRICS, Analysis, analysed, channel_columns, plain
from ntm_nwb.sources.sorting import Clock, Sorting, by_unit
from ntm_nwb.sources.traces import Traces

NO_START = (
    "The recording of the analyzer is not at hand, nor its start time: times count from each "
    "segment's first sample."
)


def is_live(source: Any) -> bool:
    return any(base.__module__.startswith("spikeinterface.") for base in type(source).__mro__)


def read_live(source: Any) -> Sorting | Traces:
    from spikeinterface.core import BaseRecording, BaseSorting, SortingAnalyzer

    if type(source).__name__.startswith("Nwb"):
        raise NtmError(
            "NWB is not read through SpikeInterface, which loses its trials and observed time.\n"
            "Give the path of the NWB file itself."
        )
    if isinstance(source, BaseRecording):
        segments = range(source.get_num_segments())
        readers = [partial(_traces, source, segment) for segment in segments]
        probes = source.get_probegroup() if source.has_probe() else None
        return Traces(
            _channels(source.channel_ids, _properties(source), probes), _clocks(source), readers
        )
    if isinstance(source, BaseSorting):
        return _sorting(source, None)
    if isinstance(source, SortingAnalyzer):
        return _analyzer(source)
    raise NtmError(
        f"cannot open SpikeInterface's {type(source).__name__}.\n"
        "Give a sorting, a SortingAnalyzer or a recording."
    )


def _sorting(sorting: Any, recording: Any) -> Sorting:
    """A recording that is registered with the sorting wins over ``recording``."""
    rate = float(sorting.sampling_frequency)
    segments = range(sorting.get_num_segments())
    recording = sorting._recording if sorting.has_recording() else recording
    clocks = _clocks(recording) if recording is not None else [Clock(rate) for _ in segments]
    spikes, trains, spans = sorting.to_spike_vector(), [], []
    for segment, clock in enumerate(clocks):
        own = spikes[spikes["segment_index"] == segment]
        shift = 0.0  # of the sorting against its recording, as by shift_times
        if sorting.has_recording() or recording is None:
            zero = np.zeros(1, np.int64)
            shift = float(sorting.sample_index_to_time(zero, segment)[0] - clock(zero)[0])
        times = clock(own["sample_index"]) + shift
        trains.append(by_unit(times, own["unit_index"], sorting.get_num_units()))
        spans.append(clock.span and (clock.span[0] + shift, clock.span[1] + shift))
    return Sorting("SpikeInterface", plain(sorting.unit_ids, _properties(sorting)), trains, spans)


def _analyzer(analyzer: Any) -> Sorting:
    def data(name: str) -> Any:
        extension = analyzer.get_extension(name) if analyzer.has_extension(name) else None
        return extension and extension.get_data()

    attached = analyzer.has_recording() or analyzer.has_temporary_recording()
    found = _sorting(analyzer.sorting, analyzer.recording if attached else None)
    if found.spans[0] is None:
        starts = [analyzer.sorting.sample_index_to_time(0, i) for i in range(len(found.spans))]
        rate, samples = analyzer.sampling_frequency, analyzer.rec_attributes["num_samples"]
        spans = [Clock(rate, *own).span for own in zip(starts, samples, strict=True)]
        found = replace(found, spans=spans, notes=() if any(starts) else (NO_START,))
    attributes = analyzer.rec_attributes
    analysis = Analysis(
        _channels(analyzer.channel_ids, attributes["properties"], attributes.get("probegroup")),
        [metrics for metrics in map(data, METRICS) if metrics is not None],
        data("unit_locations"),
        partial(data, "templates"),
    )
    columns = dict(found.columns)
    return replace(found, columns=columns, origins=analysed(columns, analysis))


def _clocks(recording: Any) -> list[Clock]:
    return [
        Clock(
            float(recording.sampling_frequency),
            float(recording.sample_index_to_time(0, segment)),
            recording.get_num_samples(segment),
            # Taken out now, since a recording forgets the times set on it when it is pickled.
            partial(np.asarray, recording.get_times(segment))
            if recording.has_time_vector(segment)
            else None,
        )
        for segment in range(recording.get_num_segments())
    ]


def _properties(extractor: Any) -> dict[str, Any]:
    return {key: extractor.get_property(key) for key in extractor.get_property_keys()}


def _channels(ids: Any, properties: dict[str, Any], probes: Any) -> dict[str, np.ndarray]:
    return channel_columns(ids, properties, None if probes is None else probes.to_dict())


def _traces(recording: Any, segment: int, first: int, last: int) -> np.ndarray:
    return recording.get_traces(segment_index=segment, start_frame=first, end_frame=last)
