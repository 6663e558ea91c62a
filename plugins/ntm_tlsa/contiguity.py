"""The contiguity effect, in the images and in the order of recall."""

import numpy as np
import xarray as xr

from ntm_tlsa.context import Experiment

LAGS = np.arange(-5, 6)
SHUFFLES = 999
MEANINGS = {
    "contiguity": "Mean correlation of the source weights at a word's recall with those at the "
    "study of the word this many places later in its list.",
    "contiguity_chance": "The same when the recalls are shifted round their lists at random.",
    "contiguity_p": "p value of the fall of contiguity from lags 1 and -1 to lags of 3 to 5, "
    "against such shifts.",
    "recall_transition": "Probability that the next recall lies at this lag from the last one, "
    "when that word is still to be recalled.",
}


def contiguity(experiment: Experiment, rng: np.random.Generator) -> xr.Dataset:
    """No fitted encoding enters it, so the model cannot put the effect there."""
    studied, segment = experiment.studied, experiment.events.segment
    recalls, items = np.flatnonzero(studied >= 0), np.flatnonzero(studied < 0)
    if not len(recalls):
        return xr.Dataset()
    patterns = experiment.weights - experiment.weights.mean(0)
    patterns /= np.linalg.norm(patterns, axis=1, keepdims=True) + 1e-30
    # A list is an unbroken series of study events. Each gets a range of positions of its own.
    begins = (np.diff(items, prepend=-2) > 1) | (np.diff(segment[items], prepend=-1) != 0)
    begins |= experiment.events.missed[items] > 0
    lists = np.cumsum(begins)
    place = np.searchsorted(items, studied[recalls])
    first, length = np.searchsorted(lists, lists[place]), np.bincount(lists)[lists[place]]
    alike = patterns[recalls] @ patterns[items].T

    def around(place: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        near = place[:, None] + LAGS
        inside = (near >= first[:, None]) & (near < (first + length)[:, None])
        return near.clip(0, len(items) - 1), inside

    def curve(place: np.ndarray) -> np.ndarray:
        near, inside = around(place)
        return _ratio((np.take_along_axis(alike, near, 1) * inside).sum(0), inside.sum(0))

    # One shift for each list keeps neighbouring recalls together, as their images are alike.
    turns = (rng.random((SHUFFLES, lists[-1] + 1))[:, lists[place]] * length).astype(int)
    curves = np.array([curve(one) for one in (place, *(first + (place - first + turns) % length))])
    known = np.isfinite(curves)
    contrast = (abs(LAGS) == 1) / 2 - (abs(LAGS) >= 3) / 6
    fall = np.where(known, curves, 0) @ contrast

    near, inside = around(place)
    made, possible, done = np.zeros(len(LAGS)), np.zeros(len(LAGS)), np.zeros(len(items), bool)
    for at in range(len(recalls) - 1):
        done[place[at]] = True
        offered = inside[at] & ~done[near[at]]
        if recalls[at + 1] == recalls[at] + 1 and not done[place[at + 1]]:
            possible += offered
            made += offered & (near[at] == place[at + 1])

    found = xr.Dataset(
        {
            "contiguity": ("lag", curves[0]),
            "contiguity_chance": ("lag", _ratio(np.nansum(curves[1:], 0), known[1:].sum(0))),
            "contiguity_p": (fall >= fall[0]).mean(),
            "recall_transition": ("lag", _ratio(made, possible)),
        },
        {"lag": LAGS},
    )
    for name, meaning in MEANINGS.items():
        found[name].attrs["description"] = meaning
    return found


def _ratio(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    return total / np.where(count > 0, count, np.nan)
