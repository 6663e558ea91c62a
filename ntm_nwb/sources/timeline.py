"""Bring the times of a typed file onto a recording's clock, and catch those that miss it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.segments import Segments
from ntm_nwb.recording.signals import Signals
from ntm_nwb.recording.survey import Spikes
from ntm_nwb.sources.headings import Heading, find_column, seconds
from ntm_nwb.sources.sheets import Sheet
from ntm_nwb.sources.sync import Clocks

FEW_UNITS = 3


@dataclass(frozen=True, eq=False)
class Timeline:
    spikes: Spikes
    signals: tuple[Signals, ...]
    segments: Segments
    clocks: Clocks

    def place(self, sheet: Sheet, times: np.ndarray) -> np.ndarray:
        """Seconds of a file's rows, on the recording's single clock."""
        return self.clocks.of_file(sheet.name)(times) + self._offsets(sheet)

    def span_if(self, wrong: Callable[[float, float], object]) -> tuple[float, float] | None:
        """The first and last moment with data, if a file's times look ``wrong`` beside them."""
        for times in self._samples():
            known = np.concatenate([[np.nan], *times])
            first, last = float(np.fmin.reduce(known)), float(np.fmax.reduce(known))
            if last > first and not wrong(first, last):
                return None
        return (first, last) if last > first else None

    def _samples(self) -> Iterator[list[np.ndarray]]:
        """A few units nearly always clear a file, and spare reading those that are not selected."""
        if self.spikes.units:
            yield self.spikes.read(0, min(self.spikes.units, FEW_UNITS))[0]
            yield [np.array(self.spikes.loaded[1].extent)[:, :2].ravel()]
        else:
            yield [one.times(at, at + 1) for one in self.signals for at in (0, one.samples - 1)]

    def check_unit(self, sheet: Sheet, header: str) -> None:
        """Refuse times that reach so far past the recording that they cannot be seconds."""
        own = seconds(sheet, header)
        known = np.isfinite(own)
        if Heading.of(header).unit or not known.any():
            return
        times = self.place(sheet, own)[known]

        def too_far(first: float, last: float) -> bool:
            # A table may outlast its recording, but hardly a hundredfold or with no row to spare.
            inside, reach = times <= last, (times.max() - first) / (last - first)
            return inside.mean() <= 0.5 and reach > (100 if inside.sum() > 2 else 10)

        if (span := self.span_if(too_far)) is None:
            return
        first, last = span
        scaled = self.place(sheet, own / 1e3)[known]
        margin = 0.1 * (last - first)
        if ((scaled > first - margin) & (scaled < last + margin)).mean() > 0.5:
            cause = "they look like milliseconds"
            if np.ptp(times) <= last - first:
                cause += ", or are on another clock (see --sync)"
        elif np.ptp(times) > 10 * (last - first):
            cause = "they look like samples or microseconds"
        else:
            cause = "they miss it, as on another clock (see --sync)"
        raise NtmError(
            f"the times of {sheet.name} run from {own[known].min():,.1f} to "
            f"{own[known].max():,.1f}, and the recording from {first:,.1f} to {last:,.1f} s: "
            f'{cause}.\nName the unit in the header, as in "{header} (ms)" or '
            f'"{header} (s)", or convert them to seconds.'
        )

    def _offsets(self, sheet: Sheet) -> np.ndarray | float:
        offsets = np.array(self.segments.offsets)
        if not offsets.any():
            return 0.0
        remedy = f'Give each row its segment, 0 to {len(offsets) - 1}, in a column "segment".'
        column = find_column(sheet, ["segment"])
        if column is None:
            raise NtmError(
                f"the recording has {len(offsets)} segments whose clocks overlap, and "
                f"{sheet.name} does not say which one its times are in.\n{remedy}"
            )
        segment = sheet.numbers(column)
        if (wrong := ~np.isin(segment, np.arange(len(offsets)))).any():
            row = int(wrong.argmax())
            raise NtmError(
                f'there is no segment "{sheet.cells[column].iloc[row]}", which '
                f"{sheet.place(row)} names.\n{remedy}"
            )
        return offsets[segment.astype(int)]
