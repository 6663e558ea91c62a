"""Where on the probe a Phy cluster lies. It follows the spikes, so merges and splits are right."""

from pathlib import Path

import numpy as np

from ntm_nwb.sources.sorting import load_npy, reading


def cluster_places(folder: Path, rows: np.ndarray) -> tuple[np.ndarray, str] | None:
    """The mean (x, y) of each cluster's spikes, and its file. ``rows`` has one for each spike."""
    by_template = ("templates.npy", "spike_templates.npy", "channel_positions.npy")
    if (path := folder / "spike_positions.npy").exists():
        with reading(path):
            return _means(load_npy(path)[:, [0, 1]], rows), path.name
    if all((folder / name).exists() for name in by_template):
        with reading(path := folder / by_template[0]):
            templates = load_npy(folder / "spike_templates.npy").ravel().astype(np.int64)
            return _means(_template_places(folder)[templates], rows), path.name
    return None


def _means(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if len(values) != len(rows):
        raise ValueError(f"it describes {len(values):,} spikes, and there are {len(rows):,}")
    known = np.isfinite(values[:, 1])
    with np.errstate(invalid="ignore"):
        means = [np.bincount(rows, np.where(known, axis, 0)) for axis in values.T]
        return np.column_stack(means) / np.bincount(rows, known)[:, None]


def _template_places(folder: Path) -> np.ndarray:
    """The (x, y) of the channel on which each template is largest."""
    templates = load_npy(folder / "templates.npy")  # (template, sample, channel)
    channel_places = load_npy(folder / "channel_positions.npy")[:, [0, 1]]
    # Phy reads sparse templates through template_ind; Kilosort's templates_ind lists all channels.
    sparse, inverse = folder / "template_ind.npy", folder / "whitening_mat_inv.npy"
    listed = load_npy(sparse).astype(np.int64) if sparse.exists() else None
    unwhiten = load_npy(inverse) if inverse.exists() else np.eye(len(channel_places))
    places = np.full((len(templates), 2), np.nan)
    for index, template in enumerate(templates):
        channels = np.arange(len(channel_places)) if listed is None else listed[index]
        used = channels[channels >= 0]
        size = np.ptp(template[:, channels >= 0] @ unwhiten[np.ix_(used, used)], axis=0)
        if (size > 0).any():
            places[index] = channel_places[used[size.argmax()]]
    return places
