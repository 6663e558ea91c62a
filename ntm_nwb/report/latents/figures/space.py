"""Windows in the space of the latents, coloured by a label, beside the shuffled control."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap

from ntm_nwb.report.canvas import Sheet, extent, name_axes
from ntm_nwb.report.latents.figures import parts
from ntm_nwb.report.latents.labels import Label
from ntm_nwb.report.latents.view import Latents
from ntm_nwb.report.palette import TOPICS
from ntm_nwb.report.wording import capital, shorten, when

TOP, HEIGHT, KEY = 0.35, 2.25, 8.95
LEVELS = 10  # into which a number is cut, to see which latents follow it


def by_time(latents: Latents) -> Label:
    """In place of a label: the time within a trial, or else the windows' order."""
    blank = np.full(latents.windows, np.nan)
    stepped = latents["trial_step"].any()
    values = latents["trial_step"] if stepped else np.arange(latents.windows)
    name = "step in trial" if stepped else "window"
    return Label(name, values.astype(float), blank, blank, [], "", 0, False)


def has_control(latents: Latents, label: Label) -> bool:
    return bool(latents.control.size and np.isfinite(label.control).any())


def by_category(latents: Latents, label: Label) -> Label:
    """Words are too many to colour, so their categories stand in where they are known."""
    names, known = latents.variables.names("candidate"), latents["category"]
    category = dict(zip(names, known, strict=True))
    if len(label.classes) <= len(TOPICS) or not all(map(category.get, label.classes)):
        return label
    classes, place = np.unique([category[word] for word in label.classes], return_inverse=True)
    true, control = (
        np.r_[place, np.nan][np.nan_to_num(codes, nan=-1).astype(int)]
        for codes in (label.true, label.control)
    )
    return label._replace(name="category", true=true, control=control, classes=classes.tolist())


def guide(latents: Latents, labels: list[Label]) -> str:
    """How to read the pictures of all labels."""
    return (
        "Each dot is a window, placed by its activity alone"
        + when(latents.windows > parts.MOST_POINTS, f"; at most {parts.MOST_POINTS:,} are drawn")
        + "."
        + when(
            latents.components > 2,
            f" Each picture shows the {latents.kind}s that follow its colours best.",
        )
        + when(
            any(has_control(latents, label) for label in labels),
            " The control is the same method fitted on shuffled labels, in their colours: whatever "
            "order it shows, the method can make from nothing.",
        )
        + when(latents.scores, " Pictures are no test; the scores above are.")
    )


def draw(latents: Latents, label: Label) -> Sheet:
    shown = parts.sample(np.isfinite(label.true))
    latent = latents["latent"]
    best = following(latent[shown], label.true[shown], label)
    views = [("All windows", latent, label.true, shown, best[:2])]
    if latents.apart:
        held = parts.sample(np.isfinite(label.true) & latents.tested)
        views.append(("Held-out windows", latent, label.true, held, best[:2]))
    if has_control(latents, label):
        rows = parts.sample(np.isfinite(label.control))
        own = following(latents.control[rows], label.control[rows], label)
        views.append(("Shuffled control", latents.control, label.control, rows, own[:2]))
    if len(views) < 3 and len(best) > 2:
        views.append((f"Other {latents.kind}s", latent, label.true, shown, best[-2:]))

    sheet, (colours, limits) = Sheet.of(TOP + HEIGHT + 0.5), scale(label)
    row = parts.panels(sheet, len(views), TOP, HEIGHT, KEY - 0.4)
    for axes, (title, space, values, rows, pair) in zip(row, views, strict=True):
        values = wrapped(values[rows], label)
        shades = colours((values - limits[0]) / (limits[1] - limits[0]))
        points, pair = space[rows], np.sort(pair)
        names = latents.names if space is latent else range(space.shape[1])
        titles = [f"{capital(latents.kind)} {names[one]}" for one in pair]
        # Held-out windows are seen on the axes of all windows.
        frame = latent[shown] if space is latent else points
        if len(pair) == 1:
            parts.dots(axes, _along(axes, values, label), points[:, 0], shades)
            titles.insert(0, label.title)
        else:
            parts.dots(axes, points[:, pair[0]], points[:, pair[1]], shades)
            axes.set_xlim(parts.bulk(frame[:, pair[0]]))
        axes.set_ylim(parts.bulk(frame[:, pair[-1]]))
        axes.set_title(title, loc="left", size=8.5, weight="bold")
        name_axes(axes, titles[0], titles[1])
    if label.classes:
        parts.legend(sheet, KEY, TOP, label.name, label.classes)
    else:
        sheet.key(KEY, TOP + 0.1, colours, limits, shorten(label.title, 24))
    return sheet


def following(latent: np.ndarray, values: np.ndarray, label: Label) -> np.ndarray:
    """Up to four components, by the share of their variance that lies between label values."""
    if not label.classes and len(values):
        values = np.digitize(values, np.quantile(values, np.arange(1, LEVELS) / LEVELS))
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    latent = np.nan_to_num(latent).astype(float)
    latent -= latent.sum(0) / max(len(latent), 1)
    sums = np.zeros((len(counts), latent.shape[1]))
    np.add.at(sums, level, latent)
    share = (sums**2 / counts[:, None]).sum(0) / ((latent**2).sum(0) + 1e-300)
    return np.argsort(-share, kind="stable")[:4]


def scale(label: Label) -> tuple[Colormap, tuple[float, float]]:
    if count := len(label.classes):
        return ListedColormap(parts.class_colours(count)), (-0.5, count - 0.5)
    if label.period:
        low = -label.period / 2 if (label.true < 0).any() else 0.0
        return parts.ring(), (low, low + label.period)
    return colormaps["viridis"].resampled(parts.SHADES), extent(label.true)


def wrapped(values: np.ndarray, label: Label) -> np.ndarray:
    """Angles within the limits of their scale."""
    if not label.period:
        return values
    low = scale(label)[1][0]
    return (values - low) % label.period + low


def _along(axes: Axes, values: np.ndarray, label: Label) -> np.ndarray:
    """With a single latent, the label itself is the other axis."""
    if not label.classes:
        return values
    axes.set_xticks([])
    return values + np.random.default_rng(0).uniform(-0.35, 0.35, len(values))
