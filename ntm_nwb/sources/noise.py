"""Clusters that are labelled as noise stay out of an analysis unless they are asked for."""

from dataclasses import replace

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.recording import Recording

NOTE = "Clusters left out for being labelled as noise"


def without_noise(recording: Recording) -> Recording:
    table = recording.unit_table
    if "quality" not in table or any(note.startswith(NOTE) for note in recording.notes):
        return recording
    noise = np.array([str(label).strip().lower() == "noise" for label in table["quality"]], bool)
    if not noise.any():
        return recording
    if noise.all() and not recording.signals:
        raise NtmError(
            f"all {table.rows:,} clusters of {recording.name} are labelled as noise.\n"
            "Curate them again, or analyse them anyway with --keep-noise."
        )
    rows = np.arange(table.rows) if recording.order is None else recording.order
    note = f"{NOTE}: {noise.sum():,} of {table.rows:,}; --keep-noise keeps them."
    return replace(recording, order=rows[~noise[rows]], notes=(*recording.notes, note))


def with_noise(recording: Recording) -> Recording:
    """Undoes ``without_noise``."""
    notes = tuple(note for note in recording.notes if not note.startswith(NOTE))
    return recording if notes == recording.notes else replace(recording, order=None, notes=notes)
