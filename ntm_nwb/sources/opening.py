"""The options that say how a source is opened."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ntm_nwb.recording.options import Options, Pairs, Several


def _order(given: Any) -> int | str | None:
    if given is None or given is True:
        return None
    text = str(given).lower()
    if text in ("off", "none", "false"):
        return "off"
    if not (text.isdecimal() and int(text) <= 10):
        raise ValueError('give an order from 0 to 10, or "off"')
    return int(text)


class Opening(Options):
    units_table: str | None = None
    """The units table, where a file has several."""
    column: Annotated[dict[str, str], Pairs] = Field({})
    """Say where region, depth, probe or quality is, as in region=acronym."""
    spike_unit: Literal["s", "ms", "us"] | Annotated[float, Field(gt=0)] | None = None
    """The unit of an NWB file's spike times if it is not seconds: ms, us, or for samples the
    sampling rate in Hz."""
    sort_spikes: bool = False
    """Sort spike times that run backwards, if they are on one clock after all."""
    keep_noise: bool = False
    """Keep the clusters that are labelled as noise."""
    lfp: Annotated[tuple[Any, ...], Several] = ()
    """The LFP to use: a series of the NWB file, or the folder of a SpikeInterface recording."""
    rois: Annotated[tuple[str, ...], Several] = ()
    """The series of ROI traces to use, where a file has several."""
    images: str | None = None
    """The series of images to use, where an NWB file has several, or spikes or ROIs too."""
    mask: Any = None
    """A NIfTI image that is above zero at the voxels to use. Without it, all voxels that vary,
    less the air around the head."""
    tr: float | None = Field(None, gt=0)
    """Seconds from one NIfTI volume to the next, in place of what the files say."""
    detrend: Annotated[int | str | None, BeforeValidator(_order)] = None
    """Order of the polynomial that is taken out of each voxel in each NIfTI run: 0 for the mean,
    or off. By default 2; less for short runs, and 0 if no run drifts."""
    series: Annotated[tuple[Any, ...], Several] = ()
    """A CSV or TSV file with a time column, whose other columns become labels."""
    sync: Annotated[tuple[Any, ...], Several] = ()
    """A CSV or TSV file of pulse times, with a column for each clock: recording, behaviour,
    and later probes by their folders' names."""
    subject: Annotated[dict[str, Any], Pairs] = Field({})
    """Subject metadata for the result file, as in species="Mus musculus"."""
    session_start: str | datetime | None = None
    """When the session began, as in 2026-03-01T14:30+01:00."""
    metadata: Any = None
    """A JSON, TOML or YAML file that holds the subject and the session start."""
