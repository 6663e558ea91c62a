"""Everything about one topic, on one sheet."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ntm_nwb.report.canvas import Sheet
from ntm_nwb.report.topics.figures import activity, channels, rois, tuning, units
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import shorten, when

TOP = 0.38
ROW = tuning.HEIGHT + 0.9
TRACE = 1.6
ACROSS = 3
LEFTS = (0.62, 4.02, 7.42)
BESIDE_UNITS = (0.62, 3.3, 6.55)  # whose panel is narrow
MOST_GROUPS = 3  # probes or series of one kind
Tile = tuple[str, Callable[[Sheet, float, float], None]]  # a heading, and how to draw at a corner


def draw(topics: Topics, topic: int) -> Sheet:
    """Members, the first label and the raster; then further labels; then the activation."""
    tuned: list[Tile] = [
        ("", partial(tuning.draw, topics=topics, label=label, topic=topic))
        for label in topics.labels
    ]
    tiles: list[Tile | None] = [*_members(topics, topic), *tuned[:1]]
    if (windows := activity.excerpt(topics, topic)) is not None:
        raster = partial(
            activity.raster, height=tuning.HEIGHT, topics=topics, topic=topic, windows=windows
        )
        tiles.append(("Spikes, with the activation above", raster))
        tiles += [None] * (-len(tiles) % ACROSS)  # it takes the rest of its row
    tiles += tuned[1:]
    rows, beside = -(-len(tiles) // ACROSS), len(tiles) == 1
    sheet = Sheet.of(max(rows * ROW + TRACE * (topics.has("activation") and not beside), 0.5))
    for place, tile in enumerate(tiles):
        row, column = divmod(place, ACROSS)
        left = (BESIDE_UNITS if topics.has("membership") and not row else LEFTS)[column]
        if tile:
            sheet.heading(left, TOP + row * ROW - 0.25, tile[0])
            tile[1](sheet, left, TOP + row * ROW)
    if topics.has("activation"):
        left, top = (LEFTS[1], 0.0) if beside else (LEFTS[0], rows * ROW - 0.03)
        sheet.heading(left, top + 0.13, "Activation over time")
        activity.over_time(sheet, left, top + 0.43, 2.1 if beside else 0.75, topics, topic)
    return sheet


def _members(topics: Topics, topic: int) -> Iterator[Tile]:
    """The first heading names the topic, for a figure that is saved on its own."""
    name = f"Topic {shorten(topics.names[topic], 5)}"
    name += when(topic not in topics.reliable, " (not reliable)") + ": "
    if topics.has("membership"):
        yield f"{name}units", partial(units.draw, height=tuning.HEIGHT, topics=topics, topic=topic)
        name = ""
    for axis, title, figure in (("roi", "ROIs", rois.draw), ("channel", "LFP", channels.draw)):
        if kind := topics.origins.get(axis):
            for group in kind.fullest(kind.members(topic), MOST_GROUPS):
                yield name + title, partial(figure, topics=topics, topic=topic, group=group)
                name = ""


def guide(topics: Topics) -> Iterator[str]:
    """How to read the sheets of this result."""
    depths = when(
        np.isfinite(topics["unit_depth"]).any(),
        " Depths compare only within a probe, so only the probe with most members is drawn.",
    )
    change = "each unit fires" if topics.unit_rates else "active each unit is"
    timing = when(
        not topics.unit_rates,
        ", by its clearest signal. That may be its timing and not its rate; silence and pauses "
        "count as less",
    )
    trials = " For a label of whole trials, errors and shares of variance are over trials."
    scales = {"SD": " SD is standard deviations.", "a.u.": " Its scale (a.u.) is the model's own."}
    segments = " Segments lie side by side, each on its own clock."
    if topics.has("membership"):
        yield (
            f"Units: how much more (right) or less (left) {change} while the topic is on{timing}. "
            f"Members are in colour.{depths}"
        )
    if "roi" in topics.origins:
        yield (
            "ROIs: members have more (red) or fewer (blue) events while the topic is on; the "
            "others are grey. Dots are centres. A series without positions is ranked instead."
        )
    if "channel" in topics.origins:
        yield (
            "LFP: whether high power in a band is more (red) or less (blue) common while the topic "
            "is on. Dots mark members. Each row reaches halfway to the next channel that has "
            "words, and channels at one depth show the strongest."
        )
    if any(len(one.groups) > MOST_GROUPS for one in topics.origins.values() if one.axis != "unit"):
        yield f"Of the probes or series, only the {MOST_GROUPS} with most members are drawn."
    if topics.labels:
        yield (
            "Tuning: the mean activation under each value. Curves have their standard error, and "
            "are grey if no tuning was shown. The errors take windows as independent; the q "
            f"values do not.{when(topics.has('evidence'), trials)}"
        )
    if any(len(label.axes) == 1 and label.axes[0].period for label in topics.labels):
        yield "Angles: one period is one turn, and the dashed circle is zero activation."
    if any(map(topics.with_field, topics.labels)):
        yield (
            "Receptive field: how often the top words occur given each position. In a negative "
            f"field (dashed) the {topics.members} {topics.change(-1)}. It is a dark spot where the "
            "activation dips, or a bright one if the top words themselves speak of less activity."
        )
    if topics.has("spike_place"):
        yield (
            "Spikes: the most and the least involved units, in the stretch where the topic comes "
            "and goes most clearly (▼ in the trace). It is a best case, not a typical one."
        )
    if topics.has("activation"):
        yield (
            "Activation over time: the mean (dark) and the extremes (pale) of the windows in each "
            "sliver of time, and blank where there are no windows."
            + scales.get(topics.variables.units("activation"), "")
            + when(len(np.unique(topics["segment"])) > 1, segments)
        )
