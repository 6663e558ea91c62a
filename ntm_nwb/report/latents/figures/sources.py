"""Where the sources lie, how sure that is, and how well they rebuild an image."""

from itertools import combinations

import numpy as np
from matplotlib.axes import Axes

from ntm_nwb.report.canvas import Sheet, extent, name_axes, padded, strokes
from ntm_nwb.report.latents.figures import parts
from ntm_nwb.report.latents.figures.slices import WORLD, Stack, mosaic
from ntm_nwb.report.latents.view import Latents
from ntm_nwb.report.palette import FAINT, INK, MUTED, RULE, TOPICS
from ntm_nwb.report.provenance import Grid
from ntm_nwb.report.wording import decimal, number, shorten, with_units

MOST_SLICES = 12
MOST_NAMED = 30
MOST_EXAMPLES = 4


def length_units(latents: Latents) -> str:
    grid = Grid.of(latents.result)
    return shorten(latents.variables.units("center", grid.units if grid else ""), 14)


def radius(width: np.ndarray) -> np.ndarray:
    """At which exp(-d² / width) has fallen to a half."""
    return np.sqrt(np.abs(width) * np.log(2))


def positions(latents: Latents) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Units and centres along each axis on which either differ; the widest first, at most three."""
    names = latents.variables.names("axis")
    found = {n: (latents.of_units(n), latents["center"][:, a]) for a, n in enumerate(names)}
    spread = {n: np.ptp(_finite(np.concatenate(found[n]), 0)) for n in found}
    widest = sorted(found, key=lambda name: -spread[name])[:3]
    return {name: found[name] for name in widest if spread[name] > 0 or name == widest[0]}


def _finite(values: np.ndarray, otherwise: float) -> np.ndarray:
    known = values[np.isfinite(values)]
    return known if len(known) else np.array([otherwise])


def on_slices(latents: Latents, stack: Stack) -> Sheet:
    depth = int(stack.shape[2])
    count = min(depth, MOST_SLICES)
    levels = ((np.arange(count) + 0.5) * depth / count).astype(int)
    mean = latents["mean_image"] if latents.has("mean_image") else np.zeros(latents.units)
    tiles = [stack.slice(mean, level) for level in levels]
    view = mosaic(stack, tiles, count if count <= 4 else -(-count // 2), 4.4 if count < 3 else 2.6)
    low, high = parts.bulk(mean)
    # Kept pale, so that the outlines show on any part of it.
    limits = (low - 2 * (high - low), high + 0.2 * (high - low))
    view.axes.imshow(view.image, "gray", clim=limits, origin="lower")

    centres = np.tile(stack.middle(depth // 2), (latents.components, 1))
    for name, values in zip(latents.variables.names("axis"), latents["center"].T, strict=True):
        if name in list(WORLD):
            centres[:, WORLD.index(name)] = values
    rings = []
    for tile, (level, corner) in enumerate(zip(levels, view.corners, strict=True)):
        rings.append(stack.rings(centres, radius(latents["width"]), level) + corner)
        at = number(round(stack.middle(level)[WORLD.index(stack.names[2])], 1))
        view.title(tile, f"{stack.names[2]} = {at} {length_units(latents)}", stack.shape[1])
    places = stack.place(centres)
    nearest = np.abs(places[:, 2:] - levels).argmin(1)
    marks = places[:, :2].clip(-0.5, stack.shape[:2] - 0.5) + view.corners[nearest]
    _outline(view.axes, latents, np.stack(rings, 1), marks)
    return view.sheet


def _outline(axes: Axes, latents: Latents, rings: np.ndarray, centres: np.ndarray) -> None:
    """``rings`` is (source, ring, point, 2). One path for each colour."""
    crowded = latents.components > MOST_NAMED
    for first, colour in enumerate(TOPICS[: latents.components]):
        own = rings[first :: len(TOPICS)].reshape(-1, *rings.shape[2:])
        own = own[np.isfinite(own).any((1, 2))]
        strokes(axes, own[..., 0], own[..., 1], color=colour, lw=0.7 if crowded else 1.2)
    colours = parts.class_colours(latents.components)
    axes.scatter(
        centres[:, 0], centres[:, 1], 5 if crowded else 10, colours, linewidths=0, zorder=3
    )
    for name, (x, y) in zip([] if crowded else latents.names, centres, strict=False):
        if np.isfinite(x + y):
            axes.annotate(name, (x, y), (2, 2), textcoords="offset points", size=7.5)


def scattered(latents: Latents) -> Sheet:
    found, units = positions(latents), length_units(latents)
    radii = radius(latents["width"])
    if len(found) == 1:
        return _on_line(latents, *found.popitem())
    pairs = [sorted(pair) for pair in combinations(found, 2)]
    sheet, shown = Sheet.of(4.1 if len(pairs) == 1 else 3.3), parts.sample(np.ones(latents.units))
    row = parts.panels(sheet, len(pairs), 0.15, 3.45 if len(pairs) == 1 else 2.65, 10.2)
    turn = np.linspace(0, 2 * np.pi, 61)
    for axes, (across, up) in zip(row, pairs, strict=True):
        (x, first), (y, second) = found[across], found[up]
        parts.dots(axes, x[shown], y[shown], FAINT)
        centres = np.c_[first, second]
        rings = centres[:, None] + radii[:, None, None] * np.c_[np.cos(turn), np.sin(turn)]
        _outline(axes, latents, rings[:, None], centres)
        limits = padded(extent(np.r_[x, first])), padded(extent(np.r_[y, second]))
        # To scale, unless that would leave a sliver, as it would for a probe.
        spans = np.ptp(limits, axis=1) / axes.bbox.size
        if spans.max() < 5 * spans.min():
            sides = spans.max() * np.outer(axes.bbox.size, [-0.5, 0.5])
            limits = tuple(np.mean(limits, axis=1, keepdims=True) + sides)
        axes.set(xlim=limits[0], ylim=limits[1])
        name_axes(axes, with_units(across, units), with_units(up, units), 0.5)
    return sheet


def _on_line(latents: Latents, name: str, found: tuple[np.ndarray, np.ndarray]) -> Sheet:
    (units, centres), sheet = found, Sheet.of(2.3)
    axes = sheet.panel(0.65, 0.25, 9.5, 1.55)
    reach = np.linspace(-3, 3, 41)
    x = centres[:, None] + radius(latents["width"])[:, None] * reach
    curves = np.stack(np.broadcast_arrays(x, 0.5 ** (reach**2)), 2)
    _outline(axes, latents, curves[:, None], np.c_[centres, np.ones(len(centres))])
    shown = units[parts.sample(np.isfinite(units), 1000)]
    strokes(axes, shown[:, None], np.array([[-0.1, -0.03]]), color=MUTED, lw=0.5)
    axes.set(xlim=padded(extent(np.r_[units, centres]), 0.02), ylim=(-0.12, 1.08))
    name_axes(axes, with_units(name, length_units(latents)), "Strength")
    return sheet


def intervals(latents: Latents) -> Sheet:
    sheet, units = Sheet.of(2.5), length_units(latents)
    left, right = parts.panels(sheet, 2, 0.15, 1.85, 10.2)
    lengths = (latents["center_high"] - latents["center_low"]) / 2
    order, x = np.argsort(lengths.max(1)), np.arange(latents.components)
    size = 7 if len(x) <= 60 else 3
    names = latents.variables.names("axis")
    for place, (name, colour) in enumerate(zip(names, TOPICS, strict=False)):
        if lengths[:, place].any():  # not so through a single slice
            left.plot(x, lengths[order, place], ".", color=colour, markersize=size, clip_on=False)
            sheet.write(0.85 + 0.55 * place, 0.2, f"● {shorten(name, 5)}", color=colour)
    left.set(xticks=[], ylim=(0, 1.15 * extent(lengths, 0)[1]))
    name_axes(left, "Sources, from the surest", with_units("Centre ±", units), 0.5)

    radii = radius(np.c_[latents["width_low"], latents["width"], latents["width_high"]])
    radii = radii[np.argsort(radii[:, 1])]
    right.plot(x, radii[:, 1], ".", color=INK, markersize=size / 2)
    strokes(right, x[:, None], radii[:, ::2], color=FAINT, lw=1, zorder=0)
    right.set(xticks=[], ylim=padded(extent(radii, 0)))
    name_axes(right, "Sources, from the narrowest", with_units("Radius", units))
    return sheet


def rebuilt(latents: Latents, stack: Stack | None) -> Sheet:
    images = np.stack([latents[name][:MOST_EXAMPLES] for name in ("original", "reconstruction")])
    images = images - np.nan_to_num(latents["mean_image"])
    images /= np.array([[parts.reach(image)] for image in images[0]])
    count, colours, limits = images.shape[1], parts.SIGNED, (-1, 1)
    titles = ["Original"] * count + [
        f"Rebuilt, r = {decimal(_correlation(*pair))}" for pair in images.swapaxes(0, 1)
    ]
    tiles = images.reshape(2 * count, -1)
    if stack:
        power = np.nan_to_num(images[0]) ** 2
        levels = [int(np.bincount(stack.cells[:, 2], one).argmax()) for one in power] * 2
        view = mosaic(
            stack, [stack.slice(*one) for one in zip(tiles, levels, strict=True)], count, 2
        )
        view.axes.imshow(view.image, colours, clim=limits, origin="lower")
        for tile, title in enumerate(titles):
            view.title(tile, title, stack.shape[1])
        view.sheet.key(0.7, view.sheet.get_figheight() - 0.3, colours, ("less", "more"), "activity")
        return view.sheet
    places, shown = positions(latents), parts.sample(np.ones(latents.units), 2000)
    names = sorted([*places][:2])
    x, y = places[names[0]][0][shown], places[names[-1]][0][shown]
    sheet = Sheet.of(2.3 if len(names) == 1 else 4.5)
    for tile, values in enumerate(tiles[:, shown]):
        (row, column), title = divmod(tile, count), titles[tile]
        if len(names) == 2:
            axes = sheet.panel(0.3 + 2.5 * column, 0.25 + 2 * row, 2.2, 1.7)
            parts.dots(axes, x, y, colours((values + 1) / 2))
            axes.set(xticks=[], yticks=[], facecolor=RULE)
        elif row:
            axes, order = sheet.panel(0.55 + 2.5 * column, 0.25, 2, 1.55), np.argsort(x)
            parts.dots(axes, x, tiles[column, shown], FAINT)
            axes.plot(x[order], values[order], color=parts.BLUE)
            axes.set_yticks([])
            title += "; grey: original"
            name_axes(axes, with_units(names[0], length_units(latents)))
        else:
            continue
        axes.set_title(title, loc="left", size=8)
    if len(names) == 2:
        sheet.key(0.7, 4.15, colours, ("less", "more"), "activity")
    return sheet


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    known = np.isfinite(first + second)
    first, second = (one[known] - one[known].sum() / max(known.sum(), 1) for one in (first, second))
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or np.nan))
