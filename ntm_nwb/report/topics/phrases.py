"""What can be said of one topic, in a few words."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ntm_nwb.report.palette import UNKNOWN
from ntm_nwb.report.topics.labels import Label
from ntm_nwb.report.topics.origins import Origins
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import counted, joined, number, percent, q_text, sentence, shorten, when

LARGE = 0.25  # share of an activation's variance from which a confound is flagged
SHARED = 0.25  # share of the members from which a region is named
CLEAR = 5  # z from which a lone member counts; chance gives one topic in twenty a weaker one
LOW_STABILITY = 0.7  # a correlation: resamples then share under half of a membership's variance
CONFOUNDS = {"population_r2": "population rate", "time_r2": "elapsed time"}


def listed(topics: Topics, places: Iterable[int]) -> str:
    """``topics 1, 4 and 7``"""
    names = [shorten(topics.names[place], 12) for place in places]
    return f"topic{when(len(names) != 1, 's')} {joined(names)}"


def made_of(topics: Topics, topic: int) -> list[str]:
    """The kinds with more than a stray member, as in ``["units", "ROIs"]``."""
    return [
        kind.plural
        for kind in topics.origins.values()
        if kind.size(topic) > 1 or (np.abs(kind.z[topic] * kind.member[topic]) > CLEAR).any()
    ]


def main_areas(topics: Topics, topic: int) -> list[str]:
    """The regions that each hold a good part of the members, the largest first."""
    share, areas = topics["region_share"][topic], topics.variables.names("area")
    ranked = np.argsort(-share, kind="stable")
    return [area for area in areas[ranked][share[ranked] >= SHARED] if area not in (UNKNOWN, "")]


def where(topics: Topics, topic: int, most: int = 40) -> str:
    """The place of the units, and then the regions of the ROIs and channels."""
    has_units = topics["member"][topic].any() or topics.only_units
    places = [_unit_place(topics, topic, most)] if has_units else []
    for kind in topics.origins.values():
        places += _regions(kind, topic) if kind.axis != "unit" else []
    return shorten(" + ".join(dict.fromkeys(filter(None, places))), most)


def _regions(kind: Origins, topic: int) -> list[str]:
    """Those that each hold a good part of the members. No test stands behind them."""
    counts = Counter(kind.region[kind.members(topic)].tolist())
    large = (name for name, count in counts.most_common() if count >= SHARED * counts.total())
    return [shorten(name) for name in large if name not in (UNKNOWN, "")]


def _unit_place(topics: Topics, topic: int, most: int = 40) -> str:
    """A region's name alone means that the test passed, or that there is no other region."""
    areas = main_areas(topics, topic)
    if topics["region"][topic]:
        return shorten(topics["region"][topic], most)
    if (
        len(topics.regions) < 2
        or not topics.has("region_share")
        or not topics["member"][topic].any()
    ):
        return shorten(areas[0], most) if areas else ""
    return " + ".join(shorten(a, (most - 3) // 2) for a in areas) if len(areas) == 2 else "mixed"


def codes_for(topics: Topics, topic: int, detail: bool = False) -> list[str]:
    """A phrase for each label that the topic follows, and then for each that is untestable."""
    phrases = []
    for label in topics.labels:
        if label.field_sign(topic):
            phrases.append(_field(topics, label, topic, detail))
        elif label.q[topic] < topics.fdr and detail:
            explained = when(label.r2[topic] >= 0, f", {percent(label.r2[topic])} of variance")
            phrases.append(
                f"tuned to {label.name}, {label.extreme(topic)} "
                f"({q_text(label.q[topic])}{explained})"
            )
        elif label.q[topic] < topics.fdr:
            phrases.append(f"{label.name}: {when(label.dips(topic), 'dip at ')}{label.peak(topic)}")
        elif detail and not label.untestable:
            phrases.append(f"no tuning to {label.name} found ({q_text(label.q[topic])})")
    form = "tuning to {} is untestable" if detail else "{}: untestable"
    return phrases + [form.format(label.name) for label in topics.labels if label.untestable]


def _field(topics: Topics, label: Label, topic: int, detail: bool) -> str:
    assert label.fields
    kind = "field" if label.field_sign(topic) > 0 else "negative field"
    shade = shorten(label.fields.prefers[topic], 20)
    if not detail:
        return f"{kind} {label.centre(topic)}{when(shade, f', {shade}')}"
    text = f"{kind} at {label.name} = {label.centre(topic)} ({q_text(label.fields.q[topic])})"
    verb = "prefers"
    if label.field_sign(topic) < 0:
        text, verb = f"{text}, where its {topics.members} {topics.change(-1)}", "more so for"
    return text + when(shade, f", {verb} {shade} ({q_text(label.fields.prefers_q[topic])})")


def confounds(topics: Topics, topic: int) -> dict[str, float]:
    """Those that explain much of the activation, with their shares."""
    shares = {what: float(topics[name][topic]) for name, what in CONFOUNDS.items()}
    return {what: share for what, share in shares.items() if share >= LARGE}


def one_line(topics: Topics, topic: int) -> str:
    describe = {"unit": _units, "roi": _rois, "channel": _channels}
    parts = [
        describe[axis](topics, topic) for axis, one in topics.origins.items() if one.size(topic)
    ]
    if len(parts) > 1:
        kinds = made_of(topics, topic)
        parts = [when(len(kinds) > 1, f"spans {joined(kinds)}: ") + "; ".join(parts)]
    if not parts and topics.origins:
        parts = [f"no single {' or '.join(one.noun for one in topics.origins.values())} stands out"]
    if topics["depth_q"][topic] < topics.fitted_fdr:
        units = shorten(f" {topics.variables.units('unit_depth')}".rstrip(), 14)
        depth, span = (number(topics[name][topic]) + units for name in ("depth", "depth_span"))
        parts.append(
            f"{when(not topics.only_units, 'its units are ')}compact along the probe: "
            f"depth {depth}, span {span} ({q_text(topics['depth_q'][topic])})"
        )
    return " ".join(map(sentence, parts + codes_for(topics, topic, detail=True)))


def _count(kind: Origins, topic: int, more: str, less: str) -> str:
    """How many members there are, and their direction unless all of them rise."""
    count, falling = kind.size(topic), int((kind.member[topic] < 0).sum())
    text = counted(count, kind.noun)
    if 0 < falling < count:
        return f"{text} ({count - falling:,} {more}, {falling:,} {less})"
    return text + when(falling, f" {less}")


def _within(kind: Origins, topic: int) -> str:
    regions = _regions(kind, topic)
    all_there = len(set(kind.region[kind.members(topic)])) == len(regions)
    return when(regions, f"{' in' if all_there else ', many in'} {joined(regions)}")


def _rois(topics: Topics, topic: int) -> str:
    rois = topics.origins["roi"]
    return _count(rois, topic, "with more events", "with fewer events") + _within(rois, topic)


def _channels(topics: Topics, topic: int) -> str:
    channels = topics.origins["channel"]
    changes = [
        f"{way} {joined(map(shorten, bands), 5)}"
        for way, sign in (("more", 1), ("less", -1))
        if (bands := channels.member_bands(topic, sign))
    ]
    text = counted(channels.size(topic), channels.noun) + _within(channels, topic)
    return text + when(changes, f" ({', '.join(changes)} power)")


def _units(topics: Topics, topic: int) -> str:
    ways = ("firing more", "firing less") if topics.unit_rates else ("more active", "less active")
    text, place = _count(topics.origins["unit"], topic, *ways), _unit_place(topics, topic)
    probes = np.unique(topics["unit_probe"][topics["member"][topic] != 0])
    if len(probes) == 1 < len(np.unique(topics["unit_probe"])):
        text += f" (all on {shorten(probes[0]) or 'one probe'})"
    if topics["region"][topic]:
        return f"{text}, mainly in {place} ({q_text(topics['region_q'][topic])})"
    if place == "mixed":
        return f"{text}, not concentrated in one region"
    return f"{text} in {place}" if place else text
