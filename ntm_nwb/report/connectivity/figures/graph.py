"""The edges as arrows: on the probes, on the field of view, or else around a circle."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ntm_nwb.report.canvas import Sheet, Style, extent, inches, name_axes, padded, strokes
from ntm_nwb.report.connectivity.view import COLOURS, KINDS, Wiring
from ntm_nwb.report.palette import FAINT, INK, MUTED, UNKNOWN
from ntm_nwb.report.wording import shorten, when, with_units

MOST_ARROWS = 300
MOST_NAMES = 50
MOST_REGIONS = 24
HEIGHT = 5.2  # inches
GOLDEN = 0.618034  # multiples of it spread neighbours evenly


def caption(wiring: Wiring) -> str:
    kind, edges = wiring.layout, len(wiring.sign)
    where = {
        "field": f"Each {wiring.noun} lies at its position.",
        "probe": "Each unit lies at its depth; sideways, units are only spread to be told apart.",
        "circle": f"Without positions, the {wiring.noun}s"
        f"{when(wiring.count > MOST_NAMES, ' of these edges')} lie around a circle"
        f"{when(wiring.regions, ', by region')}.",
    }
    lost = {"field": np.isnan(wiring.x + wiring.y), "probe": np.isnan(wiring.depth)}.get(kind, [])
    return (
        f"{where[kind]} Arrows lead from source to target"
        + when(edges > MOST_ARROWS, f"; these are the {MOST_ARROWS} clearest of {edges:,}")
        + "."
        + when(not wiring.used[_drawn(wiring)].all(), " Crosses were not tested.")
        + when(np.any(lost), f" Left out for lack of a position: {np.sum(lost):,}.")
    )


def draw(wiring: Wiring) -> Sheet:
    height = min(HEIGHT, 2.0 + 0.16 * wiring.count)
    sheet = Sheet.of(height + 0.75)
    place = {"field": _field, "probe": _probes, "circle": _circle}[wiring.layout]
    axes, nodes = place(sheet, wiring, height)
    drawn = _drawn(wiring)
    count = drawn.sum()
    named = count <= MOST_NAMES and max(map(len, wiring.ids[drawn])) <= 3 and not wiring.repeats
    radius = 0.1 if named else float(np.clip(0.5 / np.sqrt(count), 0.018, 0.05))
    many, size = count > 200, (144 * radius) ** 2
    plain = FAINT if many and not wiring.regions else None
    colours = np.array([plain or wiring.region_colours[name] for name in wiring.region])
    used, left, (x, y) = drawn & wiring.used, drawn & ~wiring.used, nodes.T
    dots: Style = {"alpha": 0.55, "lw": 0} if many else {"edgecolors": MUTED, "lw": 0.5}
    axes.scatter(x[used], y[used], size, colours[used], rasterized=many, **dots)
    axes.scatter(x[left], y[left], size / 2, FAINT, marker="x", lw=0.6, rasterized=many)
    _arrows(axes, wiring, nodes, radius)
    for node in np.flatnonzero(np.isfinite(nodes).all(1)) if named else []:
        axes.text(
            x[node], y[node], wiring.name(node), ha="center", va="center", size=6.5, color=INK
        )
    entries = [("→", KINDS[sign], COLOURS[sign]) for sign in KINDS if sign in wiring.sign]
    for name in [name for name in wiring.regions if name not in (UNKNOWN, "")][:MOST_REGIONS]:
        entries.append(("●", shorten(name, 16), wiring.region_colours[name]))
    right = sheet.get_figwidth() * axes.get_position().x1 + 0.25
    for row, (mark, text, colour) in enumerate(entries[: int(height / 0.19)]):
        sheet.write(right, 0.3 + 0.19 * row, mark, color=colour, size=10)
        sheet.write(right + 0.2, 0.3 + 0.19 * row, text, size=8)
    return sheet


def _drawn(wiring: Wiring) -> np.ndarray:
    """A crowded circle shows nothing by its idle nodes, so it leaves them out."""
    if wiring.layout != "circle" or wiring.count <= MOST_NAMES:
        return np.ones(wiring.count, bool)
    ends = wiring.source[:MOST_ARROWS], wiring.target[:MOST_ARROWS]
    return np.isin(np.arange(wiring.count), ends)


def _probes(sheet: Sheet, wiring: Wiring, height: float) -> tuple[Axes, np.ndarray]:
    probes, probe = np.unique(wiring.group, return_inverse=True)
    axes = sheet.panel(0.9, 0.15, min(7.9, 3 + 0.04 * wiring.count + len(probes)), height)
    rank = np.argsort(np.lexsort([wiring.depth, probe]))
    axes.set(xlim=(-0.5, len(probes) - 0.5), ylim=padded(extent(wiring.depth), 0.05))
    names = [shorten(name, 80 // max(len(probes), 3)) for name in probes]
    axes.set_xticks(range(len(probes) * (len(probes) > 1)), names if len(probes) > 1 else [])
    axes.spines["bottom"].set_visible(False)
    title = with_units("Depth", wiring.variables.units("unit_depth", "as in source"))
    name_axes(axes, when(len(probes) > 1, "Probe"), title, 0.55)
    return axes, np.column_stack([probe + 0.75 * (rank * GOLDEN % 1 - 0.5), wiring.depth])


def _field(sheet: Sheet, wiring: Wiring, height: float) -> tuple[Axes, np.ndarray]:
    ends = np.array([extent(wiring.x), extent(wiring.y)])
    spans = np.diff(ends).ravel()
    spans = spans.clip(0.5 * spans.max()) + 0.12 * spans.max()
    axes = sheet.panel(0.9, 0.15, *(spans * min(np.array([7.9, height]) / spans)))
    low, high = ends.mean(1) - spans / 2, ends.mean(1) + spans / 2
    axes.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]))
    name_axes(axes, "x", "y")
    return axes, np.column_stack([wiring.x, wiring.y])


def _circle(sheet: Sheet, wiring: Wiring, height: float) -> tuple[Axes, np.ndarray]:
    axes = sheet.panel(0.9, 0.15, height + 0.45, height + 0.45, frame_on=False)
    axes.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), xticks=[], yticks=[])
    order, rank = wiring.order[_drawn(wiring)[wiring.order]], np.full(wiring.count, np.nan)
    rank[order] = np.arange(len(order))
    angle = 2 * np.pi * rank / len(order)
    reach = 1 - 0.2 * (rank * GOLDEN % 1) * (len(order) > 150)  # a ring holds more than a line
    return axes, reach[:, None] * np.column_stack([-np.cos(angle), np.sin(angle)])


def _arrows(axes: Axes, wiring: Wiring, nodes: np.ndarray, radius: float) -> None:
    """Curves that all bend to one side, so that a pair's two directions do not cover each other."""
    size = inches(axes)
    spots = axes.transLimits.transform(nodes) * size
    start, stop = spots[wiring.source], spots[wiring.target]
    shown = np.flatnonzero(np.hypot(*(stop - start).T) > 0)[:MOST_ARROWS]
    start, stop, signs = start[shown], stop[shown], wiring.sign[shown]
    length = np.hypot(*(stop - start).T)[:, None]
    bend = (start + stop) / 2 + (stop - start)[:, ::-1] * [0.15, -0.15]
    if wiring.layout == "circle":  # inward, or an arrow would run through the dots between its ends
        bend += (size / 2 - bend) * 0.45
    clear = (1.05 * radius / length).clip(max=0.4)  # of each end's own dot
    along = (clear + np.linspace(0, 1, 12) * (1 - 2 * clear))[..., None]
    curves = (1 - along) ** 2 * start[:, None] + 2 * along * (1 - along) * bend[:, None]
    curves += along**2 * stop[:, None]
    tip, heading = curves[:, -1], curves[:, -1] - curves[:, -2]
    few = len(shown) <= 80
    heading *= (0.09 if few else 0.06) / np.hypot(*heading.T)[:, None]
    wing = heading[:, ::-1] * [0.35, -0.35]
    heads = np.stack([tip, tip - heading + wing, tip - heading - wing], 1) / size
    for sign, colour in COLOURS.items():
        style: Style = {"color": colour, "alpha": 0.85 if few else 0.6, "transform": axes.transAxes}
        x, y = (curves[signs == sign] / size).transpose(2, 0, 1)
        strokes(axes, x, y, lw=0.9 if few else 0.6, clip_on=False, **style)
        axes.add_collection(PolyCollection(heads[signs == sign], lw=0, **style), autolim=False)
