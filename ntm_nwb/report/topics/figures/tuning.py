"""One topic's tuning to one label, in the form that suits the label's axes."""

import numpy as np
from matplotlib.projections.polar import PolarAxes
from matplotlib.ticker import MaxNLocator

from ntm_nwb.report.canvas import Sheet, extent, name_axes, padded, strokes
from ntm_nwb.report.palette import FAINT, MUTED, RULE
from ntm_nwb.report.topics.figures import fields, maps
from ntm_nwb.report.topics.labels import Label
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import number, shorten, when, with_units

WIDTH, HEIGHT = 2.6, 2.55
MOST_SLICES = 3


def draw(sheet: Sheet, left: float, top: float, topics: Topics, label: Label, topic: int) -> None:
    if sign := label.field_sign(topic):
        title = "Receptive field" if sign > 0 else "Negative receptive field"
        sheet.heading(left, top - 0.25, title)
        fields.draw(sheet, left, top, label, topic)
        return
    tuned = label.q[topic] < topics.fdr
    verdict, letters = (
        ("Tuning to", 20) if tuned or label.untestable else ("No clear tuning to", 14)
    )
    title = f"{verdict} {shorten(label.name, letters)} ({label.verdict(topic)})"
    sheet.heading(left, top - 0.25, title)
    colour = topics.colour(topic) if tuned else FAINT
    if len(label.axes) > 1:
        _map(sheet, left, top, label, topic)
    elif label.axes[0].period:
        _polar(sheet, left, top, label, topic, colour)
    else:
        _curve(sheet, left, top, label, topic, colour)


def _limits(label: Label, topic: int) -> tuple[float, float]:
    mean, sem = label.mean[topic], np.nan_to_num(label.sem[topic])
    return padded(extent(np.r_[mean - sem, mean + sem], 0))


def _curve(sheet: Sheet, left: float, top: float, label: Label, topic: int, colour: str) -> None:
    (axis,), mean, sem = label.axes, label.mean[topic], np.nan_to_num(label.sem[topic])
    title, places = with_units("Activation", label.units), np.arange(len(mean))
    if axis.continuous:
        axes = sheet.panel(left, top, WIDTH, HEIGHT)
        axes.set(xlim=padded(extent(axis.values), 0.02), ylim=_limits(label, topic))
        axes.fill_between(axis.values, mean - sem, mean + sem, color=colour, alpha=0.25, lw=0)
        axes.plot(axis.values, mean, ".-", color=colour, markersize=3)
    elif axis.numeric:
        axes = sheet.panel(left, top, WIDTH, HEIGHT)
        axes.set(xlim=(-0.5, len(mean) - 0.5), ylim=_limits(label, topic))
        strokes(axes, places[:, None], np.c_[mean - sem, mean + sem], color=colour, lw=1)
        axes.plot(places, mean, "o-", color=colour, lw=0.8, markersize=4 if len(mean) < 20 else 2)
        maps.mark_values(axes.xaxis, axis, WIDTH)
    else:  # names are read best down the side
        axes = sheet.panel(left + 0.6, top, WIDTH - 0.6, HEIGHT)
        axes.set(xlim=_limits(label, topic), ylim=(len(mean) - 0.5, -0.5))
        thick = min(0.7 * 72 * HEIGHT / len(mean), 16)
        strokes(axes, mean[:, None] * [0, 1], places[:, None], color=colour, lw=thick, alpha=0.7)
        strokes(axes, np.c_[mean - sem, mean + sem], places[:, None], color=MUTED, lw=0.9)
        shown = places[:: len(places) // 18 + 1]
        axes.set_yticks(shown, [axis.text(place, 15) for place in shown])
        axes.axvline(0, color=FAINT, lw=0.7)
        name_axes(axes, title)
        return
    axes.axhline(0, color=RULE, lw=0.7, zorder=0)
    name_axes(axes, axis.title, title, 0.36)


def _polar(sheet: Sheet, left: float, top: float, label: Label, topic: int, colour: str) -> None:
    """One period is one turn. Activations may be negative, so the centre is not zero."""
    (axis,), side = label.axes, HEIGHT - 0.4
    axes = sheet.panel(left + 0.1, top + 0.17, side, side, projection="polar")
    assert isinstance(axes, PolarAxes)
    turn = 2 * np.pi * axis.values / axis.period
    angle, closed = np.r_[turn, turn[0] + 2 * np.pi], np.r_[: len(turn), 0]
    mean, sem = label.mean[topic][closed], np.nan_to_num(label.sem[topic])[closed]
    low, high = _limits(label, topic)
    axes.set_ylim(low - 0.15 * (high - low), high)
    axes.fill_between(angle, mean - sem, mean + sem, color=colour, alpha=0.25, lw=0)
    axes.plot(angle, mean, ".-", color=colour, markersize=4)
    axes.plot(np.linspace(0, 2 * np.pi, 60), np.zeros(60), color=MUTED, lw=0.7, ls=(0, (3, 2)))
    quarters = np.arange(4) * axis.period / 4
    quarters -= axis.period * ((quarters >= axis.period / 2) & (axis.values.min() < 0))
    degrees = when(axis.period in (180, 360), "°")
    axes.set_xticks(np.arange(4) * np.pi / 2, [number(value) + degrees for value in quarters])
    rings = MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(low, high)
    axes.set_yticks([ring for ring in rings if low < ring < high - 0.1 * (high - low)])
    diagonals = np.arange(45, 360, 90)
    curve = np.interp(diagonals, np.degrees(angle), np.nan_to_num(mean), period=360)
    axes.set_rlabel_position(diagonals[curve.argmin()])  # out of the curve's way
    axes.tick_params(pad=1)
    axes.grid(color=RULE, lw=0.6)
    axes.spines["polar"].set_color(RULE)
    text = f"{shorten(axis.title, 20)}; radius: {with_units('activation', label.units)}"
    sheet.write(left + 0.1 + side / 2, top + HEIGHT + 0.29, text, ha="center", color=MUTED)


def _map(sheet: Sheet, left: float, top: float, label: Label, topic: int) -> None:
    """A third axis with few values gets a map for each. Any other is pooled."""
    values, kept = maps.flatten(label, topic)
    others = [place for place, axis in enumerate(label.axes) if all(axis is not k for k in kept)]
    slices, title = [("", values)], with_units("Activation", label.units)
    if len(others) == 1 and len((third := label.axes[others[0]]).values) <= MOST_SLICES:
        layers = enumerate(np.moveaxis(label.mean[topic], others[0], 0))
        slices = [(f"{shorten(third.name, 8)}:\n{third.text(at, 8)}", one) for at, one in layers]
    elif others:
        title += (
            f", pooled over {shorten(', '.join(label.axes[place].name for place in others), 14)}"
        )
    reach = maps.reach(label, topic, np.stack([layer for _, layer in slices]))
    height, bottom = 2.05 / len(slices), top
    for place, (name, layer) in enumerate(slices):
        axes = maps.frame(sheet, (left, bottom, WIDTH - 0.6 * bool(name), height - 0.06), *kept)
        maps.paint(axes, layer, maps.SIGNED, (-reach, reach))
        axes.xaxis.set_visible(place == len(slices) - 1)
        axes.text(1.03, 0.5, name, va="center", size=8, transform=axes.transAxes)
        bottom += axes.bbox.height / sheet.dpi + 0.06
    sheet.key(left + 0.8, bottom + 0.48, maps.SIGNED, (-reach, reach), title)
