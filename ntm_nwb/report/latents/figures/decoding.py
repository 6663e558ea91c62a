"""Decoded against true values, on held-out windows."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from ntm_nwb.report.canvas import Sheet, Style, extent, name_axes, padded
from ntm_nwb.report.latents.figures import courses, parts, space
from ntm_nwb.report.latents.labels import Label
from ntm_nwb.report.latents.view import Latents
from ntm_nwb.report.palette import FAINT, INK, MUTED
from ntm_nwb.report.wording import exact, shorten, when

MOST_CLASSES = 60
MOST_NAMED = 44
EXCERPT = 600


def cases(latents: Latents, label: Label) -> np.ndarray:
    """Which windows were scored: one of each trial, where the label is decoded once a trial."""
    scored = latents.tested & np.isfinite(label.true) & np.isfinite(label.decoded)
    if label.per_trial and latents["trial"].any():
        rows = np.flatnonzero(scored)
        scored = np.zeros_like(scored)
        scored[rows[np.unique(latents["trial"][rows], return_index=True)[1]]] = True
    return scored


def caption(label: Label) -> str:
    noun = "trials" if label.per_trial else "windows"
    if not label.classes:
        return f"Held-out {noun}; right, the first of them in order: true (line), decoded (dots)."
    return (
        f"Held-out {noun}; right, the first of them in order: true (grey), decoded (dots)."
    ) + when(len(label.classes) > MOST_CLASSES, f" Only the {MOST_CLASSES} commonest classes.")


def draw(latents: Latents, label: Label) -> Sheet:
    scored = cases(latents, label)
    return _classes(latents, label, scored) if label.classes else _numbers(latents, label, scored)


def _numbers(latents: Latents, label: Label, scored: np.ndarray) -> Sheet:
    sheet, shown = Sheet.of(2.9), parts.sample(scored)
    true, decoded = space.wrapped(label.true, label), space.wrapped(label.decoded, label)
    limits = padded(extent(np.r_[true[scored], decoded[scored]]))
    axes = sheet.panel(0.75, 0.15, 2.25, 2.25)
    axes.plot(limits, limits, color=FAINT, lw=0.8, zorder=0)
    parts.dots(axes, true[shown], decoded[shown], parts.BLUE)
    axes.set(xlim=limits, ylim=limits)
    name_axes(axes, f"True {label.title}", "Decoded", 0.5)

    axes, rows = sheet.panel(3.8, 0.15, 6.35, 2.25), courses.excerpt(latents, scored, EXCERPT)
    x = _along(axes, latents, label, rows)
    # No line across a jump, as from the end of one lap to the start of the next.
    jumps = np.flatnonzero(np.abs(np.diff(true[rows])) > (limits[1] - limits[0]) / 3) + 1
    line = np.insert(x, jumps, np.nan), np.insert(true[rows], jumps, np.nan)
    axes.plot(*line, "_" if label.per_trial else "-", color=INK, lw=1, zorder=0)
    parts.dots(axes, x, decoded[rows], parts.BLUE)
    axes.set_ylim(limits)
    return sheet


def _classes(latents: Latents, label: Label, scored: np.ndarray) -> Sheet:
    true, decoded = label.true[scored].astype(int), label.decoded[scored].astype(int)
    totals = np.bincount(true, minlength=len(label.classes))
    kept = np.sort(np.argsort(-totals, kind="stable")[:MOST_CLASSES])
    place = np.full(len(totals), len(kept))  # all others share a last place, which is not drawn
    place[kept] = np.arange(len(kept))
    counts = np.zeros((len(kept) + 1,) * 2)
    np.add.at(counts, (place[true], place[decoded]), 1)
    names = [label.classes[one] for one in kept]
    sheet, side = confusion(counts[:-1, :-1], totals[kept], names, label.name)

    axes = sheet.panel(1.65 + side, 0.45, 8.5 - side, side)
    rows = courses.excerpt(latents, scored, 120 if label.per_trial else EXCERPT)
    x = _along(axes, latents, label, rows)
    size = np.clip(50 * side / len(kept), 2, 9)
    across = np.clip(72 * (8.5 - side) / len(rows), 0.7, size)  # points, as is the size
    bars: Style = {"color": "#ccd2d9", "markersize": size, "markeredgewidth": across}
    axes.plot(x, place[label.true[rows].astype(int)], "|", **bars)
    marks: Style = {"color": parts.BLUE, "markersize": np.clip(across, 2, 6)}
    axes.plot(x, place[label.decoded[rows].astype(int)], ".", **marks)
    axes.set(ylim=(len(kept) - 0.5, -0.5), yticks=[])
    return sheet


def unscored(latents: Latents, label: Label) -> Sheet:
    sheet, known = Sheet.of(2.6), np.isfinite(label.decoded)
    left, right = sheet.panel(1.35, 0.15, 1.9, 1.95), sheet.panel(3.5, 0.15, 6.65, 1.95)
    values, count = space.wrapped(label.decoded, label), len(label.classes)
    limits = (-0.5, count - 0.5) if count else extent(values)
    heights, edges = np.histogram(values[known], min(count or 40, MOST_CLASSES), limits)
    bars: Style = {"orientation": "horizontal", "fill": True, "color": FAINT}
    left.stairs(100 * heights / known.sum(), edges, **bars)
    if count:
        named = range(0, count, count // 13 + 1)
        left.set_yticks(named, [shorten(label.classes[one], 14) for one in named])
    name_axes(left, "Windows (%)", "" if count else label.title, 0.5)
    rows = courses.excerpt(latents, known, EXCERPT)
    parts.dots(right, courses.along(right, latents, rows), values[rows], parts.BLUE)
    left.set_ylim(padded(limits))
    right.set(ylim=padded(limits), yticks=[])
    return sheet


def _along(axes: Axes, latents: Latents, label: Label, rows: np.ndarray) -> np.ndarray:
    if not label.per_trial:
        return courses.along(axes, latents, rows)
    name_axes(axes, "Held-out trials, in order")
    parts.whole_ticks(axes)
    return np.arange(len(rows), dtype=float)


def confusion(
    counts: np.ndarray, totals: np.ndarray, names: Sequence[str], title: str
) -> tuple[Sheet, float]:
    """A sheet with the matrix at its left, as shares of the rows' ``totals``; and its side."""
    count, named = len(names), len(names) <= MOST_NAMED
    side = float(np.clip(0.13 * count, 1.9, 3.9))
    texts = [shorten(name, 14) for name in names]
    upright = named and count * (max(map(len, texts)) + 0.3) * 0.07 > side
    below = 0.065 * max(map(len, texts)) if upright else 0.12
    sheet = Sheet.of(side + below + 0.85)
    axes = sheet.panel(1.35, 0.45, side, side)
    shares = counts / np.where(totals > 0, totals, np.nan)[:, None]
    colours, top = colormaps["Blues"], 1.0 if count <= 12 else extent(shares, 0, 0.01)[1]
    axes.imshow(shares, colours, clim=(0, top))
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(True)
    size = min(8, 72 * side / count)
    # Plain texts, which cost a fraction of what ticks do.
    for place, text in enumerate(texts if named else []):
        at = (place + 0.5) * side / count
        sheet.write(1.3, 0.45 + at, text, ha="right", size=size)
        turn = {"rotation": 90, "rotation_mode": "anchor", "ha": "right"} if upright else {}
        sheet.write(
            1.35 + at, side + 0.56 - 0.06 * upright, text, size=size, **{"ha": "center"} | turn
        )
    for row, column in np.argwhere(counts > 0) if count <= 8 else []:
        ink = "white" if shares[row, column] > 0.55 else INK
        text = exact(counts[row, column])
        axes.text(column, row, text, color=ink, ha="center", va="center", size=7.5)
    sheet.write(1.35 + side / 2, side + below + 0.68, "Decoded", ha="center", color=MUTED)
    sheet.write(0.15, 0.45 + side / 2, f"True {shorten(title, 20)}", rotation=90, color=MUTED)
    sheet.key(0.85 + side / 2, 0.1, colours, (0, top), "share of the row")
    return sheet, side
