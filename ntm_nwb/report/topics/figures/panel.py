"""Everything about one topic, on one sheet."""

import numpy as np

from ntm_nwb.report.canvas import Sheet
from ntm_nwb.report.topics.figures import activity, tuning, units
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import shorten, when

TOP = 0.38
ROW = tuning.HEIGHT + 0.9
TRACE = 1.5
ACROSS = 3


def draw(topics: Topics, topic: int) -> Sheet:
    """Units, the first label and the raster; then further labels; then the activation."""
    rows = 1 + -(-len(topics.labels[1:]) // ACROSS)
    sheet = Sheet.of(rows * ROW + TRACE * topics.has("activation"))
    name = f"Topic {shorten(topics.names[topic], 5)}"
    sheet.heading(
        0.62, TOP - 0.25, f"{name}: {'units' if topic in topics.reliable else 'not reliable'}"
    )
    if topics.has("membership"):
        units.draw(sheet, TOP, tuning.HEIGHT, topics, topic)
    for place, label in enumerate(topics.labels):
        row, column = divmod(place + ACROSS - 1, ACROSS)
        left = 0.62 + 3.4 * column if row else 3.3
        tuning.draw(sheet, left, TOP + row * ROW, topics, label, topic)
    if (windows := activity.excerpt(topics, topic)) is not None:
        left = 6.55 if topics.labels else 3.3
        sheet.heading(left, TOP - 0.25, "Spikes, with the activation above")
        activity.raster(sheet, left, TOP, tuning.HEIGHT, topics, topic, windows)
    if topics.has("activation"):
        sheet.heading(0.62, rows * ROW + 0.1, "Activation over time")
        activity.over_time(sheet, rows * ROW + 0.3, topics, topic)
    return sheet


def guide(topics: Topics) -> list[str]:
    """How to read the sheets of this result."""
    depths = when(
        np.isfinite(topics["unit_depth"]).any(),
        " Depths compare only within a probe, so only the probe with most members is drawn.",
    )
    said = [
        when(
            topics.has("membership"),
            "Units: how much more (right) or less (left) each unit fires while the topic is on. "
            f"Members are in colour.{depths}",
        ),
        when(
            topics.labels,
            "Tuning: the mean activation under each value. Curves have their standard error, and "
            "are grey if the test fails. The errors take windows as independent; the q values do "
            "not.",
        ),
        when(
            any(len(label.axes) == 1 and label.axes[0].period for label in topics.labels),
            "Angles: one period is one turn, and the dashed circle is zero activation.",
        ),
        when(
            any(map(topics.with_field, topics.labels)),
            "Receptive field: how often the top words occur given each position. If they say "
            "“fires less”, a bright spot is a negative field.",
        ),
        when(
            topics.has("spike_place"),
            "Spikes: the most and the least involved units, in the stretch where the topic comes "
            "and goes most clearly (▼ in the trace). It is a best case, not a typical one.",
        ),
        when(
            topics.has("activation"),
            "Activation over time: the mean (dark) and the extremes (pale) of the windows in each "
            "sliver of time, and blank where there are no windows. SD is standard deviations.",
        ),
    ]
    return list(filter(None, said))
