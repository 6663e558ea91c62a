"""How much the latents explain, and which units carry them."""

import numpy as np
from matplotlib.axes import Axes

from ntm_nwb.report.canvas import Sheet, extent, name_axes, padded
from ntm_nwb.report.latents.figures import parts
from ntm_nwb.report.latents.view import Latents
from ntm_nwb.report.palette import INK, MUTED
from ntm_nwb.report.thinning import extremes
from ntm_nwb.report.wording import capital, shorten

MOST_ROWS = 100
MOST_COLUMNS = 900


def curves(latents: Latents) -> Sheet:
    explained, chosen = latents.has("variance_explained"), latents.has("dimension_score")
    sheet, title = Sheet.of(2.5), f"Number of {latents.kind}s"
    row = parts.panels(sheet, explained + chosen, 0.15, 1.85, 10.2)
    if explained:
        shares = 100 * np.r_[0, latents["variance_explained"]]
        _curve(row[0], np.arange(len(shares)), shares)
        name_axes(row[0], title, "Variance explained (%)")
    if chosen:
        axes, scores = row[-1], latents["dimension_score"]
        x = latents["dimension"] if latents.has("dimension") else np.arange(len(scores)) + 1
        order = np.argsort(x)
        _curve(axes, x[order], scores[order])
        axes.axvline(latents.components, color=INK, lw=0.8, ls=":")
        name_axes(axes, title, "Score on held-out data", 0.5)
    return sheet


def _curve(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    axes.plot(x, y, "o-" if len(x) <= 40 else "-", color=parts.BLUE, markersize=3.5)
    axes.set_ylim(padded(extent(y)))
    parts.whole_ticks(axes)


def loadings(latents: Latents, titles: dict[str, str], dim: str = "component") -> Sheet:
    """A map (``dim``, unit) for each variable. Units go by their strongest in the first."""
    maps = [latents[name][:MOST_ROWS] for name in titles]
    row_names = [shorten(one, 6) for one in latents.variables.names(dim)]
    kind = latents.kind if dim == "component" else dim
    first = np.nan_to_num(maps[0])
    scaled = first / (np.linalg.norm(first, axis=1, keepdims=True) + 1e-30)
    strongest = np.abs(scaled).argmax(0)
    order = np.lexsort((-scaled[strongest, np.arange(latents.units)], strongest))
    height = float(np.clip(0.16 * len(first), 0.45, 2.2))
    private = "loading" in titles and latents.has("private_variance")
    sheet = Sheet.of(len(maps) * (height + 0.55) + 0.3 + 0.7 * private)
    across = (-0.5, latents.units - 0.5)
    for place, (values, title) in enumerate(zip(maps, titles.values(), strict=True)):
        top = 0.42 + place * (height + 0.55)
        image = extremes(values[:, order], MOST_COLUMNS)
        colours, limits = parts.SIGNED, (-parts.reach(image), parts.reach(image))
        axes = sheet.panel(0.65, top, 9.5, height)
        axes.imshow(image, colours, clim=limits, extent=(*across, len(values) - 0.5, -0.5))
        rows = np.arange(0, len(values), len(values) // 13 + 1)
        axes.set_yticks(rows, [row_names[row] for row in rows])
        axes.set_xticks([])
        name_axes(axes, y=capital(kind), gap=0.48)
        sheet.heading(0.65, top - 0.14, title)
        sheet.key(8.7, top - 0.3, colours, limits, "")
    if private:
        axes = sheet.panel(0.65, top + height + 0.12, 9.5, 0.58)
        bars = np.nan_to_num(extremes(latents["private_variance"][order], MOST_COLUMNS))
        axes.stairs(bars, np.linspace(*across, len(bars) + 1), fill=True, color=MUTED)
        axes.set(xlim=across, xticks=[])
        name_axes(axes, y="Private")
    if latents.units <= 40:
        names = latents.variables.names(latents.axis)[order]
        axes.set_xticks(
            range(len(names)), [shorten(one, 130 // len(names)) for one in names], size=7
        )
    axes.set_xlabel(f"{latents.units:,} {latents.noun}s, by their strongest {kind}")
    return sheet
