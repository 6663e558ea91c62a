"""The tuning of all reliable topics to one label."""

import numpy as np

from ntm_nwb.report.canvas import Sheet, name_axes
from ntm_nwb.report.palette import MUTED
from ntm_nwb.report.topics.figures import maps, overview
from ntm_nwb.report.topics.labels import Label
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import percent, shorten, when

MOST_MAPS = 36


def caption(topics: Topics, label: Label) -> str:
    scale = "Each is scaled to its own range, and faded " + (
        "because the label is untestable."
        if label.untestable
        else f"if no tuning was found (q ≥ {topics.fdr:g})."
    )
    holes = when(np.isnan(label.mean).any(), " Grey values never occurred.")
    if len(label.axes) == 1:
        order = when(len(topics.tuned(label)), "Tuned topics come first, in the order of peaks. ")
        return f"Mean activation under each value. {order}{scale}{holes}"
    x, y = (shorten(axis.name) for axis in maps.flatten(label, 0)[1])
    return (
        f"Mean activation of each topic over {x} (across) and {y} (up)"
        f"{when(len(label.axes) > 2, ', pooled over the rest')}. {scale}{holes}"
        + when(len(topics.reliable) > MOST_MAPS, f" Only the {MOST_MAPS} strongest are drawn.")
    )


def draw(topics: Topics, label: Label) -> Sheet:
    sheet = _rows(topics, label) if len(label.axes) == 1 else _maps(topics, label)
    sheet.key(8.5, 0.12, maps.SIGNED, ("lower", "higher"), "Activation")
    return sheet


def _scaled(topics: Topics, label: Label, topic: int, values: np.ndarray) -> np.ndarray:
    strength = 1 if label.q[topic] < topics.fdr or label.field_sign(topic) else maps.FADED
    # The very largest values of a map are those of places that were hardly visited.
    reach = np.percentile(np.abs(np.nan_to_num(values)), 99, method="higher")
    return strength * (values / (reach or 1)).clip(-1, 1)


def _rows(topics: Topics, label: Label) -> Sheet:
    chosen, (axis,) = topics.reliable, label.axes
    peaks = np.nan_to_num(label.mean[chosen], nan=-np.inf).argmax(1)
    order = chosen[np.argsort(np.where(label.q[chosen] < topics.fdr, peaks, np.inf), kind="stable")]
    height = overview.rows_height(len(order))
    sheet = Sheet.of(height + 0.92)
    axes = sheet.panel(0.7, 0.45, 7.6, height)
    image = np.stack([_scaled(topics, label, topic, label.mean[topic]) for topic in order])
    axes.imshow(image, maps.SIGNED, clim=(-1, 1))
    maps.mark_values(axes.xaxis, axis, 7.6)
    name_axes(axes, axis.title)
    overview.name_rows(axes, topics, order)
    for row, topic in enumerate(order if len(order) <= overview.MOST_NAMES else []):
        text = label.verdict(topic)
        if label.q[topic] < topics.fdr:
            text += f", {percent(label.r2[topic])} of variance"
        sheet.write(8.42, 0.45 + (row + 0.5) * height / len(order), text, size=8, color=MUTED)
    return sheet


def _maps(topics: Topics, label: Label) -> Sheet:
    """All maps share one set of axes, which counts inches."""
    chosen = topics.reliable[:MOST_MAPS]
    columns, rows = maps.flatten(label, 0)[0].shape
    across = int(np.clip(len(chosen), 4, 6))
    width = 9.6 / across - 0.1
    height = width * float(np.clip(rows / columns, 0.4, 1))
    total = -(-len(chosen) // across) * (height + 0.32)
    sheet = Sheet.of(total + 0.45)
    axes = sheet.panel(0.7, 0.42, 9.5, total)
    axes.set(xlim=(0, 9.5), ylim=(total, 0), autoscale_on=False)
    axes.set_axis_off()
    corners = []
    for place, topic in enumerate(chosen):
        left, top = (width + 0.1) * (place % across), (height + 0.32) * (place // across) + 0.24
        image = _scaled(topics, label, topic, maps.flatten(label, topic)[0]).T[::-1]
        box = (left, left + width, top + height, top)
        axes.imshow(image, maps.SIGNED, clim=(-1, 1), extent=box)
        text = f"{shorten(topics.names[topic], 5)}  ({label.verdict(topic)})"
        axes.text(left + 0.14, top - 0.1, text, size=8, va="center")
        corners.append((left + 0.05, top - 0.1))
    colours = [topics.colour(topic) for topic in chosen]
    x, y = np.transpose(corners)
    axes.scatter(x, y, 36, colours, marker="s", lw=0)
    return sheet
