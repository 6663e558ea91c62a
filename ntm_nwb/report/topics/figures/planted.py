"""What a simulation planted, beside what was found."""

import numpy as np

from ntm_nwb.report.canvas import Sheet, strokes
from ntm_nwb.report.palette import INK, MUTED
from ntm_nwb.report.topics.figures import fields, maps, units
from ntm_nwb.report.topics.tables import planted_topics
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import shorten


def draw(topics: Topics) -> Sheet:
    matched, names = planted_topics(topics), topics.variables.names("group")
    label = next((label for label in topics.labels if label.fields), None)
    height = float(np.clip(0.24 * len(names), 2, 7))
    sheet = Sheet.of(height + 1.0)
    axes = sheet.panel(1.65, 0.35, 4.4 if label else 8.5, height)
    sheet.heading(1.65, 0.13, "Units")
    axes.set(xlim=(-0.5, topics.units - 0.5), ylim=(len(names) - 0.5, -0.5), yticks=[])
    axes.set_frame_on(False)
    for group, topic in enumerate(matched):
        rows = [(topics["planted_member"][group], -0.36, MUTED)]
        if topic is not None:
            rows.append((topics["member"][topic], 0.02, topics.colour(topic)))
        for member, offset, colour in rows:
            x = np.flatnonzero(member[topics.unit_order])[:, None]
            strokes(axes, x, group + offset + np.array([[0, 0.34]]), color=colour, lw=0.8)
        name, at = shorten(names[group], 23), axes.get_yaxis_transform()
        axes.text(-0.015, group, name, ha="right", va="center", size=8, transform=at)
    units.region_strip(axes, topics)
    if label:
        screen, (across, up) = (
            maps.frame(sheet, (6.75, 0.35, 3.45, height), *label.axes),
            label.axes,
        )
        sheet.heading(6.75, 0.13, "Fields")
        fields.outlines(screen, topics, label, [one for one in matched if one is not None])
        centres = across.place(topics["planted_x"]), up.place(topics["planted_y"])
        screen.plot(*centres, "+", color=INK, markersize=5, markeredgewidth=1)
    return sheet
