"""Who connects to whom: every pair, and the same summed by region."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from ntm_nwb.report.canvas import Sheet, name_axes, strokes
from ntm_nwb.report.connectivity.view import COLOURS, KINDS, Wiring
from ntm_nwb.report.palette import FAINT, INK, RULE, UNKNOWN
from ntm_nwb.report.topics.figures.units import runs
from ntm_nwb.report.wording import shorten

MOST_CELLS = 200  # along a side
MOST_NAMES = 32
MOST_REGIONS = 24
MOST_NUMBERED = 14  # regions
SIDE = 4.1  # inches
UNTESTED = "#e4e7eb"


def draw(wiring: Wiring) -> Sheet:
    side = min(SIDE, 1.2 + 0.2 * wiring.count)
    sheet = Sheet.of((SIDE if wiring.regions else side) + 1.3)
    axes = sheet.panel(0.85, 0.4, side, side)
    axes.imshow(_image(wiring), extent=(0, 1, 1, 0))
    axes.spines[:].set(visible=True, color=FAINT)
    axes.set(xticks=[], yticks=[], xlim=(0, 1), ylim=(1, 0))
    if wiring.regions or (wiring.count > MOST_NAMES and len(set(wiring.group)) > 1):
        _strips(axes, wiring, side)
    elif wiring.count <= MOST_NAMES:
        middles = (np.arange(wiring.count) + 0.5) / wiring.count
        names = [wiring.name(node, 6) for node in wiring.order]
        axes.set_xticks(middles, names, rotation=90 * (max(map(len, names)) > 2), size=7)
        axes.set_yticks(middles, names, size=7)
    name_axes(axes, f"Target {wiring.noun}", f"Source {wiring.noun}", 0.55)
    axes.xaxis.set_label_coords(0.5, -0.5 / side)
    legend(sheet, 0.85, 0.2, [*((KINDS[s], COLOURS[s]) for s in KINDS), ("untested", UNTESTED)])
    if wiring.regions:
        _by_region(sheet, wiring)
    return sheet


def legend(sheet: Sheet, left: float, top: float, entries: list[tuple[str, str]]) -> None:
    for text, colour in entries:
        sheet.write(left, top, "■", color=colour)
        sheet.write(left + 0.15, top, text, size=8)
        left += 0.35 + 0.065 * len(text)


def _image(wiring: Wiring) -> np.ndarray:
    """A cell that holds many pairs takes the commoner sign, and is paler with fewer edges."""
    cells = min(wiring.count, MOST_CELLS)
    cell = np.argsort(wiring.order) * cells // wiring.count
    firsts = np.searchsorted(np.sort(cell), np.arange(cells))
    rows = np.logical_or.reduceat(wiring.tested[wiring.order], firsts)
    tested = np.logical_or.reduceat(rows[:, wiring.order], firsts, 1)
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


def _strips(axes: Axes, wiring: Wiring, side: float) -> None:
    """Regions, or else probes, along the left and the bottom."""
    names = (wiring.region if wiring.regions else wiring.group)[wiring.order]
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


def _by_region(sheet: Sheet, wiring: Wiring) -> None:
    edges, pairs = wiring.by_region
    kept = np.sort(np.argsort(-pairs.sum(0), kind="stable")[:MOST_REGIONS])
    edges, pairs = edges[np.ix_(kept, kept)], pairs[np.ix_(kept, kept)]
    share = 100 * edges / np.where(pairs, pairs, np.nan)
    top = float(np.nan_to_num(share).max()) or 1.0
    colours = colormaps["Purples"].with_extremes(under="white", bad=UNTESTED)
    side = min(3.7, 1.0 + 0.45 * len(kept))
    axes = sheet.panel(6.5, 0.6, side, side)
    axes.imshow(share, colours, clim=(1e-9, top))
    names = [shorten(wiring.regions[place], 10) for place in kept]
    axes.set_xticks(range(len(kept)), names, rotation=90, size=7.5)
    axes.set_yticks(range(len(kept)), names, size=7.5)
    axes.spines[:].set(visible=True, color=FAINT)
    name_axes(axes, "Target region", "Source region", 0.8)
    axes.xaxis.set_label_coords(0.5, -(0.2 + 0.06 * max(map(len, names))) / side)
    for row, column in np.argwhere(edges) if len(kept) <= MOST_NUMBERED else []:
        colour = "white" if share[row, column] > 0.6 * top else INK
        count = edges[row, column]
        text = str(count) if count < 1000 else f"{count / 1000:.{int(count < 9950)}f}k"
        axes.text(column, row, text, ha="center", va="center", size=7, color=colour)
    sheet.key(6.0 + side / 2, 0.2, colours, (0, top), "Edges, % of tested pairs")
