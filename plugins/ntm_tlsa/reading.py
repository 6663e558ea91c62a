"""Words and contexts from images alone: the posterior of a linear-Gaussian state space."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import logsumexp, softmax

from ntm_tlsa.events import Events
from ntm_tlsa.words import check_size

LONGEST = 600  # events smoothed together
MEMORY = 100  # how many events back a recalled word may have been studied


class Belief(NamedTuple):
    """Means and variances (event, direction), about the average word."""

    drive: np.ndarray  # what an event added to the context
    drive_variance: np.ndarray
    context: np.ndarray
    context_variance: np.ndarray
    ramp: np.ndarray  # (event, 1): how much of the average word has entered the context


def decode_words(state: xr.Dataset, weights: np.ndarray, windows: xr.DataArray) -> xr.Dataset:
    """Windows outside any event get the prior, and no word."""
    names, model = state["word_name"].values, state["word_model"].item()
    check_size(len(weights), len(names))
    events = Events.of(windows, bool(state["word_per_trial"]))
    seen = events.means(weights @ state["word_filter"].values - state["word_level"].values)
    pieces = [
        slice(rows[0], rows[-1] + 1)
        for run in events.runs
        for rows in np.array_split(np.r_[run], -((run.start - run.stop) // LONGEST))
    ]
    parts = [_smooth(state, seen[rows], events, rows) for rows in pieces]
    belief = Belief(*map(np.concatenate, zip(*parts, strict=True)))
    chance = np.concatenate(
        [_posterior(state, Belief(*(part[run] for part in belief))) for run in events.runs]
    )

    def by_window(values: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
        rows = np.r_[values, np.broadcast_to(prior, values[:1].shape)]
        return rows.astype(np.float32)[events.of_window]

    back, average, spread = (state[f"word_{part}"].values for part in ("back", "mean", "variance"))
    found = {
        "vector": average + belief.drive @ back,
        "vector_sd": np.sqrt((spread - (1 - belief.drive_variance) @ back**2).clip(0)),
    }
    if model != "supervised":
        drift = state["drift_rate"].item()
        unseen = (spread - (back**2).sum(0)).clip(0) * drift / (2 - drift)
        found["context"] = belief.ramp * average + belief.context @ back
        found["context_sd"] = np.sqrt(unseen + belief.context_variance @ back**2)
    decoded = xr.Dataset(
        {
            f"decoded_{name}": (
                ("window", "feature"),
                by_window(values, np.sqrt(spread) if name.endswith("sd") else average),
            )
            for name, values in found.items()
        }
    )
    likeliest = np.array([*names[chance.argmax(1)].tolist(), None], object)
    decoded[state["word_label"].item()] = "window", likeliest[events.of_window]
    decoded["posterior"] = ("window", "candidate"), by_window(chance, 1 / len(names))
    return decoded.assign_coords(candidate=names.astype(str))


def _smooth(state: xr.Dataset, seen: np.ndarray, events: Events, rows: slice) -> Belief:
    """All directions share one map from drives to contexts, so one SVD smooths them all.

    The images may begin with their run or in the middle of it; the likelier start is taken.
    """
    drift, gain = state["drift_rate"].item(), state["word_gain"].values
    place = np.cumsum(1 + events.missed[rows]) - 1 - events.missed[rows][0]
    age = place[:, None] - np.arange(place[-1] + 1)
    drives = np.where(age >= 0, drift * (1 - drift) ** age.clip(0), 0)
    trend, options = events.trend(len(seen)), []
    for midway in (0, 1):
        carried = midway * (1 - drift) ** (place[:, None] + 1)
        ramp = drives.sum(1, keepdims=True) + carried
        mixing = np.c_[drives, carried * np.sqrt(drift / (2 - drift))]
        left = seen - ramp * state["word_ramp"].values
        visible, left = (part - trend @ (trend.T @ part) for part in (mixing, left))
        images, size, sources = np.linalg.svd(visible, full_matrices=False)
        size, left = size[:, None] * gain, images.T @ left
        mean, known = sources.T @ (left * size / (1 + size**2)), size**2 / (1 + size**2)
        belief = Belief(
            mean[place],
            1 - sources.T[place] ** 2 @ known,
            mixing @ mean,
            ((mixing**2).sum(1, keepdims=True) - (mixing @ sources.T) ** 2 @ known).clip(0),
            ramp,
        )
        options.append(((left**2 / (1 + size**2) + np.log1p(size**2)).sum(), belief))
    return min(options, key=lambda option: option[0])[1]


def _posterior(state: xr.Dataset, belief: Belief) -> np.ndarray:
    """(event, candidate) for one run, with equal priors.

    Under the recall model an event may also be the recall of any earlier one. Then it has that
    event's word, and its drive holds some of that event's context.
    """
    place, share = state["word_place"].values, state["recall_share"].item()
    # Dividing the Gaussian prior out leaves what the images say about each drive.
    variance = belief.drive_variance.clip(1e-9, 1 - 1e-9)
    value, precision = belief.drive / (1 - variance), (1 - variance) / variance
    study = (value * precision) @ place.T - precision @ place.T**2 / 2
    if not share:
        return softmax(study, 1)
    study += (np.log(precision) - precision * value**2).sum(1, keepdims=True) / 2
    study += np.log((1 - share) / len(place))
    mixed, own = state["reinstatement"].item(), (1 - state["reinstatement"].item()) * place
    average = state["word_ramp"].values / state["word_gain"].values.clip(1e-9)
    context = belief.context + (belief.ramp - 1) * average
    whole, was_studied = study.copy(), study - logsumexp(study, 1, keepdims=True)
    for at in range(1, len(study)):
        past = slice(max(at - MEMORY, 0), at)
        sharp = 1 / (1 / precision[at] + mixed**2 * belief.context_variance[past])
        rest = value[at] - mixed * context[past]
        fits = (sharp * rest) @ own.T - sharp @ own.T**2 / 2 + was_studied[past]
        fits += (np.log(sharp) - sharp * rest**2).sum(1, keepdims=True) / 2
        prior = np.log(share) - logsumexp(was_studied[past])
        whole[at] = np.logaddexp(study[at], logsumexp(fits, 0) + prior)
        was_studied[at] = study[at] - logsumexp(whole[at])
    return softmax(whole, 1)
