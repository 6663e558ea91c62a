"""Latents in time: over the recording, and averaged over the trials of each condition."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse

from ntm_nwb.report import timeline
from ntm_nwb.report.canvas import Sheet, Style, extent, name_axes, padded, strokes
from ntm_nwb.report.latents.figures import parts
from ntm_nwb.report.latents.view import Latents
from ntm_nwb.report.palette import RULE, TOPICS
from ntm_nwb.report.thinning import envelope
from ntm_nwb.report.wording import capital

MOST_TRACES = 6
COLUMNS = 400
EXCERPT = 300  # windows
MOST_STEPS = 300
MOST_CONDITIONS = 120
FEWEST_STEPS = 3
DENSE = 0.7  # of the time, which windows must cover to be drawn on a clock
SIDE_BY_SIDE = "Windows, side by side"


class Conditions(NamedTuple):
    title: str
    names: list[str]
    place: np.ndarray  # (window,) in names; -1 in none


def over_time(latents: Latents) -> Sheet:
    count = min(latents.components, MOST_TRACES)
    height, long = max(0.42 * count, 1.0), latents.windows > COLUMNS
    sheet, width = Sheet.of(height + 0.8), 6.2 if long else 9.5
    start, stop, title = latents.times
    segments = timeline.side_by_side(start, stop, latents["segment"])
    if (stop - start).sum() < DENSE * np.ptp(segments.ends, axis=1).sum():  # mostly gaps
        start, stop, title = np.arange(len(start)), np.arange(len(start)) + 1, SIDE_BY_SIDE
        segments = timeline.side_by_side(start, stop, np.zeros(len(start)))
    start, stop = start + segments.shift, stop + segments.shift
    traces = _stacked(latents["latent"][:, :count])

    axes = sheet.panel(0.65, 0.3, width, height)
    for trace, colour in zip(traces, TOPICS, strict=False):
        edges, (low, mean, high) = envelope(start, stop, trace, COLUMNS)
        middle = (edges[1:] + edges[:-1]) / 2
        bars = {"color": colour, "lw": width * 72 / COLUMNS, "snap": False, "alpha": 0.35}
        strokes(axes, middle[:, None], np.c_[low, high], rasterized=True, **bars)
        axes.plot(middle, mean, color=colour, lw=0.8, solid_capstyle="round")
    if latents.apart:
        held = envelope(start, stop, latents.tested, COLUMNS)[1][2] > 0
        axes.stairs(np.where(held, 0.6, 0.4 - count), edges, baseline=0.4 - count, color=RULE,
                    fill=True, zorder=0)  # fmt: skip
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0.4 - count, 0.6))
    axes.set_yticks(-np.arange(count), latents.names[:count])
    several = len(segments.names) > 1
    if several:
        timeline.mark(axes, segments)
    name_axes(axes, f"{title} within each segment" if several else title, capital(latents.kind))

    if long:
        axes, rows = sheet.panel(7.25, 0.3, 2.9, height), excerpt(latents)
        x = along(axes, latents, rows)
        for trace, colour in zip(traces, TOPICS, strict=False):
            axes.plot(x, trace[rows], color=colour, lw=0.8)
        axes.set(ylim=(0.4 - count, 0.6), yticks=[])
    return sheet


def _stacked(latent: np.ndarray) -> np.ndarray:
    """(component, window): each on its own scale, one below the other."""
    some = latent[:: len(latent) // 20_000 + 1]
    low, high = np.array([parts.bulk(one) for one in some.T]).T
    scaled = ((latent - low) / (high - low) - 0.5).clip(-0.6, 0.6)
    return (scaled - np.arange(latent.shape[1])).T


def excerpt(latents: Latents, chosen: np.ndarray | None = None, most: int = EXCERPT) -> np.ndarray:
    """The first of the ``chosen`` windows, by default of the held-out ones. Never a best case."""
    if chosen is None:
        chosen = latents.tested | (not latents.tested.any())
    return np.flatnonzero(chosen)[:most]


def along(axes: Axes, latents: Latents, rows: np.ndarray) -> np.ndarray:
    """Lay out an axis for these windows: in time, or side by side with a line at each jump."""
    start, stop, title = latents.times
    start, stop = start[rows], stop[rows]
    jumps = np.flatnonzero(np.abs(start[1:] - stop[:-1]) > 0.01 * (stop - start)[1:]) + 1
    x = np.arange(len(rows), dtype=float) if len(jumps) else (start + stop) / 2
    axes.set_xlim(padded(extent(x), 0.01))
    if 0 < len(jumps) < 40:
        lines = {"color": RULE, "lw": 0.6, "transform": axes.get_xaxis_transform(), "zorder": 0}
        strokes(axes, jumps[:, None] - 0.5, np.array([[0, 1]]), **lines)
    name_axes(axes, SIDE_BY_SIDE if len(jumps) else title)
    return x


def conditions(latents: Latents) -> Conditions | None:
    """What to average trials by. None unless there are trials of several steps."""
    trial, inside = latents["trial"], latents["trial"] >= 0
    stepped = inside.any() and latents["trial_step"][inside].max() + 1 >= FEWEST_STEPS
    if not stepped or trial[inside].min() == trial.max():
        return None
    for label in latents.labels:
        values = np.unique(label.true[np.isfinite(label.true) & label.per_trial])
        if 1 < len(values) <= len(TOPICS) * 2:
            place = np.where(inside & np.isfinite(label.true), values.searchsorted(label.true), -1)
            names = [label.classes[int(one)] if label.classes else f"{one:g}" for one in values]
            return Conditions(label.name, names, place)
    names = latents.variables.names("condition").tolist()
    if len(names) == trial.max() + 1:
        return Conditions("condition", names, trial)
    if latents.provenance.source.conditions and not latents.labels:
        return Conditions("condition", [str(one) for one in range(trial.max() + 1)], trial)
    return Conditions("", ["all trials"], inside - 1)


def trajectories(latents: Latents, by: Conditions) -> Sheet:
    x, title, means = _means(latents, by)
    known = np.nan_to_num(means[np.isfinite(means).any(2) | ~np.isfinite(means).any()])
    # Those of which averaging leaves most, whatever their scale.
    spread = np.nan_to_num(latents["latent"][:: latents.windows // 20_000 + 1]).std(0)
    best = np.sort(np.argsort(-(known.std(0) / (spread + 1e-30)).round(2), kind="stable")[:3])
    titles = [f"{capital(latents.kind)} {latents.names[one]}" for one in best]
    sheet, plane = Sheet.of(2.85), len(best) > 1
    row = parts.panels(sheet, len(best) + plane, 0.15, 2.2, 8.75)
    for mean, colour in zip(means, parts.class_colours(len(means)), strict=True):
        style: Style = {"color": colour, "lw": 1.3 if len(means) <= len(TOPICS) else 0.7}
        if plane:
            row[0].plot(*mean[:, best[:2]].T, marker="o", markersize=4, markevery=[0], **style)
        for axes, component in zip(row[plane:], best, strict=True):
            axes.plot(x, mean[:, component], **style)
    if plane:
        name_axes(row[0], titles[0], titles[1])
    for axes, name in zip(row[plane:], titles, strict=True):
        name_axes(axes, title, name)
    parts.legend(sheet, 8.95, 0.2, by.title, by.names)
    return sheet


def _means(latents: Latents, by: Conditions) -> tuple[np.ndarray, str, np.ndarray]:
    """(condition, step, component), as far as half of a condition's trials last."""
    rows = np.flatnonzero((by.place >= 0) & (by.place < MOST_CONDITIONS))
    step = latents["trial_step"][rows].clip(0)
    joined = step.max() // MOST_STEPS + 1
    shape = by.place[rows].max() + 1, step.max() // joined + 1
    cell = np.ravel_multi_index((by.place[rows], step // joined), shape)
    size = (shape[0] * shape[1], latents.windows)
    members = sparse.csr_array((np.ones(len(rows), np.float32), (cell, rows)), size)
    counts = members.sum(1).reshape(shape)
    counts[(2 * counts < counts.max(1, keepdims=True)) | (counts == 0)] = np.nan
    means = (members @ latents["latent"]).reshape(*shape, -1) / counts[..., None]
    start, stop, title = latents.times
    x = (np.arange(shape[1]) + 0.5) * joined * np.median((stop - start)[rows])
    return x, "Step in trial" if title == "Window" else "Time in trial (s)", means
