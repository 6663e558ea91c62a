"""Reading words back out of activity: ranks, confusions, and the order of recall."""

import numpy as np
from matplotlib import colormaps

from ntm_nwb.report.canvas import Sheet, extent, name_axes, padded
from ntm_nwb.report.latents.figures import courses, parts
from ntm_nwb.report.latents.figures.decoding import confusion
from ntm_nwb.report.latents.view import Latents
from ntm_nwb.report.palette import INK, MUTED
from ntm_nwb.report.wording import counted

EXCERPT = 80
MOST_FEATURES = 100


def ranks(latents: Latents) -> Sheet:
    sheet, related = Sheet.of(2.75), latents.has("correlation", "posterior_by_correlation")
    row = parts.panels(sheet, 1 + related, 0.3, 1.95, 10.2)
    axes, rank, seen = row[0], latents["word_rank"], latents["word_seen"]
    axes.plot([0, 1], [100, 0], color=INK, lw=0.8, ls=":", label="chance")
    levels = np.linspace(0, 1, 201)
    for chosen, name, colour in ((seen, "seen", parts.BLUE), (~seen, "unseen", parts.ORANGE)):
        if len(own := np.sort(rank[chosen & np.isfinite(rank)])):
            reaching = 100 - 100 * own.searchsorted(levels - 1e-6) / len(own)
            text = f"{name} words ({counted(len(own), 'window')})"
            axes.plot(levels, reaching, color=colour, label=text)
    axes.legend(loc="lower left", fontsize=8)
    axes.set(xlim=(0, 1.01), ylim=(0, 103))
    name_axes(axes, "Rank of the true word (1 is best)", "Windows at or above it (%)")
    if related:
        axes, means = row[1], latents["posterior_by_correlation"]
        axes.plot(latents["correlation"], means, "o-", color=parts.BLUE, markersize=3.5)
        true = float(latents["posterior_true"]) if latents.has("posterior_true") else np.nan
        # Often far above the others, which a shared scale would flatten.
        if np.isfinite(true):
            axes.set_title(f"The true word gets {true:.3g}", loc="left", size=8.5, color=MUTED)
        axes.set(xlim=(-1, 1), ylim=padded(extent(means, 0)))
        name_axes(axes, "Correlation with the true word's vector", "Mean posterior", 0.58)
    return sheet


def vectors(latents: Latents) -> Sheet:
    rows, maps = courses.excerpt(latents, latents.tested, EXCERPT), {}
    if latents.has("vector"):
        label = latents.result["vector"].attrs.get("label")
        true = latents.variables.read(f"true_{label}", str, "window")[rows]
        known = dict(zip(latents.variables.names("candidate"), latents["vector"], strict=True))
        blank = np.full(latents["vector"].shape[1], np.nan)
        maps["True"] = np.array([known.get(word, blank) for word in true])
    names = {"decoded_vector": "Decoded", "decoded_context": "Context"}
    maps |= {title: latents[name][rows] for name, title in names.items() if latents.has(name)}
    sheet, colours = Sheet.of(len(maps) + 0.8), colormaps["viridis"]
    limits = extent(np.stack([*maps.values()]))
    for place, (title, values) in enumerate(maps.items()):
        axes = sheet.panel(0.4, 0.42 + place, 9.75, 0.9)
        axes.imshow(values.T[:MOST_FEATURES], colours, clim=limits)
        axes.set(xticks=[], yticks=[], ylabel=title)
    axes.set_xlabel("Held-out windows, in order")
    sheet.key(8.7, 0.1, colours, limits, "weight of a topic")
    return sheet


def confusions(latents: Latents, noun: str) -> Sheet:
    counts, shares = latents[f"{noun}_confusion"], latents[f"{noun}_confusion_by_distance"]
    names = latents.variables.names(f"{noun}_row").tolist()
    sheet, side = confusion(counts, counts.sum(1), names, noun)
    axes = sheet.panel(2.5 + side, 0.45, 3.7, side)
    axes.axhline(1 / len(names), color=INK, lw=0.8, ls=":")
    axes.plot(shares, "o-", color=parts.BLUE, markersize=3.5 if len(shares) < 40 else 2)
    axes.set_ylim(padded(extent(shares, 0, 1 / len(names))))
    parts.whole_ticks(axes)
    name_axes(axes, "Distance from the diagonal", "Mean share of a row", 0.5)
    return sheet


def contiguity(latents: Latents) -> Sheet:
    sheet, lag = Sheet.of(2.5), latents["lag"]
    titles = {
        "contiguity": "Similarity of activity",
        "recall_transition": "Probability of next recall",
    }
    names = list(filter(latents.has, titles))
    row = parts.panels(sheet, len(names), 0.15, 1.85, 10.2)
    for axes, name in zip(row, names, strict=True):
        for side in (lag < 0, lag == 0, lag > 0):
            axes.plot(lag[side], latents[name][side], "o-", color=parts.BLUE, markersize=3.5)
        parts.whole_ticks(axes)
        name_axes(axes, "Lag in the studied list", titles[name], 0.5)
    row[0].plot(lag, latents["contiguity_chance"], color=INK, lw=0.8, ls=":")
    return sheet
