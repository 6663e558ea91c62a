"""Who connects to whom: every pair, and the same summed by region or by distance."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from ntm_nwb.report.canvas import Sheet, name_axes, strokes
from ntm_nwb.report.connectivity.figures.shares import (
    MOST_NUMBERED,
    MOST_REGIONS,
    UNTESTED,
    by_distance,
    by_region,
    has_distances,
)
from ntm_nwb.report.connectivity.view import COLOURS, KINDS, Wiring
from ntm_nwb.report.palette import FAINT, MUTED, RULE, UNKNOWN
from ntm_nwb.report.regions import runs
from ntm_nwb.report.wording import joined, shorten, when

MOST_CELLS = 130  # along a side
MOST_MARKED = 60  # nodes, up to which false and missed edges are marked
MOST_NAMES = 32
SIDE = 4.1  # inches


def caption(wiring: Wiring) -> str:
    keys = {
        "series" if wiring.axis == "roi" else "probe": len(set(wiring.group)) > 1,
        "region": wiring.regions,
        "depth": np.isfinite(wiring.depth).any(),
    }
    order, regions = joined(name for name, known in keys.items() if known), len(wiring.regions)
    share = " On the right, the share of tested pairs that are edges"
    return (
        f"A row and a column for each tested {wiring.noun}{when(order, f', sorted by {order}')}."
        + when(
            wiring.used.sum() > MOST_CELLS,
            " A cell holds several pairs: it has the colour of most of their edges, and is darker "
            "with more.",
        )
        + when(_marks_truth(wiring), " Crosses are false edges, and rings missed ones.")
        + when(
            regions,
            share
            + when(regions <= MOST_NUMBERED, ", with their number")
            + when(regions > MOST_REGIONS, ", for the largest regions")
            + ".",
        )
        + when(has_distances(wiring), f"{share}, by distance.")
    )


def draw(wiring: Wiring) -> Sheet:
    order = wiring.order[wiring.used[wiring.order]]
    side = min(SIDE, 1.2 + 0.2 * len(order))
    sheet = Sheet.of((SIDE if wiring.regions else side) + 1.2)
    axes = sheet.panel(0.85, 0.4, side, side)
    axes.imshow(_image(wiring, order), extent=(0, 1, 1, 0))
    axes.spines[:].set(visible=True, color=FAINT)
    axes.set(xticks=[], yticks=[], xlim=(0, 1), ylim=(1, 0))
    middles, room = (np.arange(len(order)) + 0.5) / len(order), 0.25
    if wiring.regions or (len(order) > MOST_NAMES and len(set(wiring.group)) > 1):
        _strips(axes, (wiring.region if wiring.regions else wiring.group)[order], wiring, side)
    else:
        every = slice(None, None, 1 if len(order) <= MOST_NAMES else len(order) // 10)
        names = [wiring.name(node, 9) for node in order[every]]
        letters = max(map(len, names))
        axes.set_xticks(middles[every], names, rotation=90 * (letters > 2), size=7)
        axes.set_yticks(middles[every], names, size=7)
        room = max(0.06 * letters + 0.1, room)
    name_axes(axes, f"Target {wiring.noun}", f"Source {wiring.noun}", room + 0.03)
    axes.xaxis.set_label_coords(0.5, -(room + 0.08) / side)
    if _marks_truth(wiring):
        found, true = (one[np.ix_(order, order)] != 0 for one in (wiring.edge, wiring.true))
        size = 30 * side / len(order)
        for wrong, mark, colour in ((found & ~true, "x", "white"), (true & ~found, "o", MUTED)):
            rows, columns = middles[np.argwhere(wrong).T]
            axes.plot(columns, rows, mark, ms=size, mec=colour, mfc="none")
    _legend(sheet, 0.85, 0.2, [*((KINDS[s], COLOURS[s]) for s in KINDS), ("untested", UNTESTED)])
    if wiring.regions:
        by_region(sheet, wiring)
    elif has_distances(wiring):
        by_distance(sheet.panel(6.3, 0.4, 3.7, side), wiring)
    return sheet


def _marks_truth(wiring: Wiring) -> bool:
    return wiring.has("true_edge") and wiring.count <= MOST_MARKED


def _legend(sheet: Sheet, left: float, top: float, entries: list[tuple[str, str]]) -> None:
    for text, colour in entries:
        sheet.write(left, top, "■", color=colour)
        sheet.write(left + 0.15, top, text, size=8)
        left += 0.35 + 0.065 * len(text)


def _image(wiring: Wiring, order: np.ndarray) -> np.ndarray:
    """A cell that holds many pairs takes the commoner sign, and is paler with fewer edges."""
    cells, cell = min(len(order), MOST_CELLS), np.zeros(wiring.count, int)
    cell[order] = np.arange(len(order)) * cells // len(order)
    firsts = np.searchsorted(cell[order], np.arange(cells))
    rows = np.logical_or.reduceat(wiring.tested[order], firsts)
    tested = np.logical_or.reduceat(rows[:, order], firsts, 1)
    image = np.where(tested[..., None], 1.0, to_rgba(UNTESTED))
    place = cell[wiring.source] * cells + cell[wiring.target]
    edges, net = (
        np.bincount(place, weights, cells**2).reshape(cells, cells)
        for weights in (None, wiring.sign)
    )
    if len(place):
        most = np.quantile(edges[edges > 0], 0.95)
        depth = (0.25 + 0.75 * edges / most).clip(max=1)[..., None]
        colour = np.where(net[..., None] >= 0, to_rgba(COLOURS[1]), to_rgba(COLOURS[-1]))
        image[edges > 0] = (1 - depth * (1 - colour))[edges > 0]
    return (255 * image).round().astype(np.uint8)


def _strips(axes: Axes, names: np.ndarray, wiring: Wiring, side: float) -> None:
    """Regions, or else probes, along the left and the bottom."""
    bands, near, far = [*runs(names)], 0.03 / side, 0.2 / side
    below = [[(a, 1 + near), (b, 1 + near), (b, 1 + far), (a, 1 + far)] for _, a, b in bands]
    left = [[(-near, a), (-near, b), (-far, b), (-far, a)] for _, a, b in bands]
    colours = [wiring.region_colours.get(name, RULE) for name, _, _ in bands]
    boxes = PolyCollection(below + left, facecolors=colours * 2, ec="white", lw=0.4, clip_on=False)
    axes.add_collection(boxes, autolim=False)
    for name, first, last in bands:
        letters = int((last - first) * side / 0.062)
        if name not in (UNKNOWN, "") and letters >= min(len(name), 5):
            text, middle, across = shorten(name, letters), (first + last) / 2, (near + far) / 2
            axes.text(middle, 1 + across, text, ha="center", va="center", size=7)
            axes.text(-across, middle, text, ha="center", va="center", size=7, rotation=90)
    borders = np.array([first for _, first, _ in bands[1:]])[:, None]
    if len(borders) <= 2 * MOST_REGIONS:
        for x, y in ((borders, np.array([[0, 1]])), (np.array([[0, 1]]), borders)):
            strokes(axes, x, y, color=RULE, lw=0.5)
