"""What can be said of one topic, in a few words."""

from collections.abc import Iterable

import numpy as np

from ntm_nwb.report.palette import UNKNOWN
from ntm_nwb.report.topics.labels import Label
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import counted, joined, number, percent, q_text, sentence, shorten, when

LARGE = 0.25  # share of an activation's variance from which a confound is flagged
SHARED = 0.25  # share of the members from which a region is named
CONFOUNDS = {"population_r2": "population rate", "time_r2": "elapsed time"}


def listed(topics: Topics, places: Iterable[int]) -> str:
    """``topics 1, 4 and 7``"""
    names = [shorten(topics.names[place], 12) for place in places]
    return f"topic{when(len(names) != 1, 's')} {joined(names)}"


def size(topics: Topics, topic: int) -> int:
    return int(np.count_nonzero(topics["member"][topic]))


def main_areas(topics: Topics, topic: int) -> list[str]:
    """The regions that each hold a good part of the members, the largest first."""
    share, areas = topics["region_share"][topic], topics.variables.names("area")
    ranked = np.argsort(-share, kind="stable")
    return [area for area in areas[ranked][share[ranked] >= SHARED] if area not in (UNKNOWN, "")]


def where(topics: Topics, topic: int, most: int = 40) -> str:
    """A region's name alone means that the test passed, or that there is no other region."""
    areas = main_areas(topics, topic)
    if topics["region"][topic]:
        return shorten(topics["region"][topic], most)
    if len(topics.regions) < 2 or not topics.has("region_share") or not size(topics, topic):
        return shorten(areas[0], most) if areas else ""
    return " + ".join(shorten(a, (most - 3) // 2) for a in areas) if len(areas) == 2 else "mixed"


def codes_for(topics: Topics, topic: int, detail: bool = False) -> list[str]:
    """A phrase for each label that the topic follows."""
    phrases = []
    for label in topics.labels:
        if label.field_sign(topic):
            phrases.append(_field(topics, label, topic, detail))
        elif label.q[topic] < topics.fdr and detail:
            explained = when(label.r2[topic] >= 0, f", {percent(label.r2[topic])} of variance")
            phrases.append(
                f"tuned to {label.name}, highest at {label.peak(topic)} "
                f"({q_text(label.q[topic])}{explained})"
            )
        elif label.q[topic] < topics.fdr:
            phrases.append(f"{label.name}: {label.peak(topic)}")
        elif detail:
            phrases.append(f"no tuning to {label.name} found ({q_text(label.q[topic])})")
    return phrases


def _field(topics: Topics, label: Label, topic: int, detail: bool) -> str:
    assert label.fields
    kind = "field" if label.field_sign(topic) > 0 else "negative field"
    shade = shorten(label.fields.prefers[topic], 20)
    if not detail:
        return f"{kind} {label.centre(topic)}{when(shade, f', {shade}')}"
    text = f"{kind} at {label.name} = {label.centre(topic)} ({q_text(label.fields.q[topic])})"
    return text + when(shade, f", prefers {shade} ({q_text(label.fields.prefers_q[topic])})")


def confounds(topics: Topics, topic: int) -> dict[str, float]:
    """Those that explain much of the activation, with their shares."""
    shares = {what: float(topics[name][topic]) for name, what in CONFOUNDS.items()}
    return {what: share for what, share in shares.items() if share >= LARGE}


def one_line(topics: Topics, topic: int) -> str:
    parts = [_members(topics, topic)] if topics.has("member") else []
    if topics["depth_q"][topic] < topics.fitted_fdr:
        units = shorten(f" {topics.variables.units('unit_depth')}".rstrip(), 14)
        depth, span = (number(topics[name][topic]) + units for name in ("depth", "depth_span"))
        parts.append(
            f"compact along the probe: depth {depth}, span {span} "
            f"({q_text(topics['depth_q'][topic])})"
        )
    return " ".join(map(sentence, parts + codes_for(topics, topic, detail=True)))


def _members(topics: Topics, topic: int) -> str:
    count, less = size(topics, topic), int((topics["member"][topic] < 0).sum())
    if not count:
        return "no single unit stands out"
    text, place = counted(count, "unit"), where(topics, topic)
    if less:
        text += (
            f" ({count - less:,} firing more, {less:,} less)" if less < count else " firing less"
        )
    if topics["region"][topic]:
        return f"{text}, mainly in {place} ({q_text(topics['region_q'][topic])})"
    if place == "mixed":
        return f"{text}, not concentrated in one region"
    return f"{text} in {place}" if place else text
