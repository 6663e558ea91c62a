"""Where on the probe a Phy cluster lies. It follows the spikes, so merges and splits are right."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ntm_nwb.sources.phy_trains import chunks
from ntm_nwb.sources.sorting import load_npy, reading


def cluster_places(folder: Path, rows: np.ndarray) -> tuple[np.ndarray, str] | None:
    """The mean (x, y) of each cluster's spikes, and its file. ``rows`` has one for each spike."""
    by_template = ("templates.npy", "spike_templates.npy", "channel_positions.npy")
    if (path := folder / "spike_positions.npy").exists():
        with reading(path):
            return _means(path, lambda part: part[:, [0, 1]], rows), path.name
    if all((folder / name).exists() for name in by_template):
        with reading(path := folder / by_template[0]):
            places, labels = _template_places(folder), folder / "spike_templates.npy"
            return _means(labels, lambda part: places[part.ravel().astype(int)], rows), path.name
    return None


def _means(path: Path, place: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    """``place`` gives the (x, y) of some spikes from their entries in the file."""

    def entries() -> np.ndarray:
        stored = load_npy(path)
        return stored.T if stored.shape == (1, len(rows)) else stored

    if len(entries()) != len(rows):
        raise ValueError(f"it describes {len(entries()):,} spikes, and there are {len(rows):,}")
    sums = np.zeros((3, int(rows.max()) + 1))
    for own in chunks(len(rows)):
        x, y = place(entries()[own]).T
        known = np.isfinite(y)
        sums += [
            np.bincount(rows[own], np.where(known, one, 0), sums.shape[1]) for one in (x, y, 1)
        ]
    with np.errstate(invalid="ignore"):
        return (sums[:2] / sums[2]).T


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
