"""The findings in a few sentences, and in a table that fits a terminal."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.report.topics import phrases
from ntm_nwb.report.topics.labels import Label
from ntm_nwb.report.topics.phrases import listed
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import (
    counted,
    joined,
    percent,
    q_cell,
    seconds,
    sentence,
    shorten,
    when,
)

HEADINGS = {"unit": "units", "roi": "ROIs", "channel": "LFP"}
SHADE_VERBS = {1: ("prefers", "prefer"), -1: ("is suppressed more by", "are suppressed more by")}
GAIN = (
    "The whole population rises and falls together. This shared gain was left out, and does not "
    "count as a topic; --no-gain keeps it in."
)
ADVICE = (
    "Try {}more windows, or another time scale (--bin; --baseline "
    "for slower states). Each further try is another test, so report them all."
)


def findings(result: xr.Dataset) -> list[str]:
    """What the reliable topics show, in plain sentences. Empty for a result without topics."""
    topics = Topics(result)
    return describe(topics) if topics else []


def topic_table(result: xr.Dataset) -> pd.DataFrame:
    """A row of short texts for each topic, reliable ones first. ``reliable`` is "yes" or "no"."""
    topics = Topics(result)
    order = [*topics.reliable, *topics.unreliable] if topics else []
    sizes = [HEADINGS[axis] for axis in topics.origins or ["unit"]]
    sizes += ["scale"] * topics.has("time_scale")
    columns = ["topic", "reliable", topics.statistic, *sizes, "where", "codes for", "caution"]
    rows = [dict.fromkeys(columns, "") | _row(topics, topic) for topic in order]
    return pd.DataFrame(rows, columns=columns)


def terminal_table(result: xr.Dataset) -> pd.DataFrame:
    """The rows of the reliable topics, without empty columns."""
    table = topic_table(result).query("reliable == 'yes'").drop(columns="reliable")
    return table.loc[:, (table != "").any()]


def _row(topics: Topics, topic: int) -> dict[str, str]:
    row = {
        "topic": shorten(topics.names[topic], 5),
        "reliable": "yes" if topics["reliable"][topic] else "no",
        topics.statistic: q_cell(topics["reliable_q"][topic]),
        "scale": seconds(topics["time_scale"][topic]),
    }
    for axis, kind in topics.origins.items():
        bands = kind.member_bands(topic)
        named = "".join(f" {shorten(band, 7)}" for band in bands[:1])
        row[HEADINGS[axis]] = f"{kind.size(topic)}{named}{when(bands[1:], f' +{len(bands) - 1}')}"
    if not topics["reliable"][topic]:
        return row
    codes, confounds = phrases.codes_for(topics, topic), phrases.confounds(topics, topic)
    worst = max(confounds, key=lambda what: confounds[what], default="")
    more = when(len(codes) > 1 and len("; ".join(codes)) > 35, f" (+{len(codes) - 1})")
    return row | {
        "where": phrases.where(topics, topic, 14),
        "codes for": shorten(codes[0] if more else "; ".join(codes), 35 - len(more)) + more,
        "caution": worst and f"{worst.split()[-1]} {percent(confounds[worst])}",
    }


def describe(topics: Topics) -> list[str]:
    said, limits = [_headline(topics)], [*_sensitivity(topics)]
    limits += [GAIN] * bool(topics["shared_gain"])
    if not len(topics.reliable):
        advice = ADVICE.format(when(topics.units, "more units (widen any --where), "))
        return said if topics.applied else [*said, *limits, advice]
    said += _kinds(topics)
    for label in topics.labels:
        said.append((_fields if topics.with_field(label) else _tuning)(topics, label))
    if np.isfinite(scales := topics["time_scale"][topics.reliable]).all() and not topics.applied:
        span = " to ".join(dict.fromkeys(map(seconds, (scales.min(), scales.max()))))
        said.append(f"Time scale: the {topics.members} go together best in windows of {span}.")
    said += _anatomy(topics)
    for name, what in phrases.CONFOUNDS.items():
        shares = topics[name][topics.reliable]
        if len(flagged := topics.reliable[shares >= phrases.LARGE]):
            said.append(
                f"Take care with {listed(topics, flagged)}: {what} alone explains "
                f"{when(len(flagged) > 1, 'up to ')}{percent(np.nanmax(shares))} of the variance."
            )
    loose = topics.reliable[topics["stability"][topics.reliable] < phrases.LOW_STABILITY]
    if len(loose) and topics.has("evidence"):
        said.append(
            f"Take care with the members of {listed(topics, loose)}: they differ between "
            f"runs (stability below {phrases.LOW_STABILITY})."
        )
    said += limits
    if topics.has("planted_recovered"):
        recovered = topics["planted_recovered"]
        groups = counted(len(recovered), "planted group")
        said.append(f"The analysis recovered {recovered.sum()} of {groups}.")
    return said


def _headline(topics: Topics) -> str:
    count, total = len(topics.reliable), len(topics.names)
    level = when(topics.has("evidence"), "familywise ") + topics.level
    if topics.applied:
        source = shorten(topics.provenance.origin.source.name, 70) or "another recording"
        return (
            f"{counted(total, 'stored topic')} from {source}, applied to "
            f"{counted(topics.windows, 'window')}: {count or 'none'} had been found reliable "
            f"there ({level}). Nothing was fitted again, and that test was not repeated here."
        )
    sizes = [counted(len(kind.names), kind.noun) for kind in topics.origins.values()]
    among = when(sizes, f" among {joined(sizes)}")
    claim = f"{topics.members} go together more than when each is shifted in time ({level})."
    if not count:
        return f"No reliable topic was found{among}: no candidate's {claim}"
    verb, their = ("is", "its") if count == 1 else ("are", "their")
    return f"{count} of {counted(total, 'topic')}{among} {verb} reliable: {their} {claim}"


def _sensitivity(topics: Topics) -> Iterator[str]:
    attrs = topics.variables.result.get("detectable_share", xr.DataArray()).attrs
    members, count, width = (attrs.get(name) for name in ("members", "events", "event_seconds"))
    if not (topics.has("detectable_share") and members and count and width):
        return
    share, group = 100 * float(topics["detectable_share"]), f"a group of {members} such units"
    events = f"{counted(count, 'joint event')} of {seconds(width)}"
    yield (
        f"This recording is too short or too sparse to have shown {group}, even with all their "
        f"spikes in {events}. The absence of a topic says little."
        if np.isnan(share)
        else f"This recording could have shown {group} with about {float(f'{share:.2g}'):g}% of "
        f"each one's spikes in {events}. A weaker or smaller group may have been missed."
    )


def _kinds(topics: Topics) -> Iterator[str]:
    """Which topics are made of what, and in which bands, if there is any choice."""
    alike: dict[tuple[str, ...], list[int]] = {}
    for topic in topics.reliable if len(topics.origins) > 1 else []:
        if kinds := phrases.made_of(topics, topic):
            alike.setdefault(tuple(kinds), []).append(topic)
    parts = []
    for these_kinds, these in sorted(alike.items(), key=lambda item: -len(item[0])):
        verbs = ("spans", "span") if len(these_kinds) > 1 else ("is made of", "are made of")
        parts.append(f"{listed(topics, these)} {verbs[len(these) > 1]} {joined(these_kinds)}")
    if channels := topics.origins.get("channel"):
        bands = {
            shorten(band): [t for t in topics.reliable if band in channels.member_bands(t)]
            for band in channels.bands
        }
        found = [
            f"{band} in {listed(topics, these) if len(these) < 5 else counted(len(these), 'topic')}"
            for band, these in bands.items()
            if these
        ]
        parts += [f"LFP bands that take part: {'; '.join(found[:12])}"] * bool(found)
    if parts:
        yield " ".join(map(sentence, parts))


def _of_them(count: int, singular: str, plural: str) -> str:
    return f"{counted(count, 'reliable topic')} {singular if count == 1 else plural}"


def _tuning(topics: Topics, label: Label) -> str:
    tuned = topics.tuned(label)
    if label.untestable:
        return (
            f"Tuning to {label.name} is untestable: its values recur too seldom for even perfect "
            "tuning to pass. It takes more trials of each value, or more returns to it."
        )
    if not len(tuned):
        return f"No reliable topic was found to be tuned to {label.name} (q < {topics.fdr:g})."
    text = f"{_of_them(len(tuned), 'is', 'are')} tuned to {label.name} (q < {topics.fdr:g})"
    best = tuned[np.nan_to_num(label.r2[tuned]).argmax()]
    if np.isnan(label.r2[best]):
        return f"{text}: {listed(topics, tuned)}."
    return (
        f"{text}. {'The clearest' if len(tuned) > 1 else 'It'} is {listed(topics, [best])}, "
        f"{label.extreme(best)}, with {percent(label.r2[best])} of its variance explained."
    )


def _fields(topics: Topics, label: Label) -> str:
    assert label.fields
    found, prefers = np.array(topics.with_field(label)), label.fields.prefers
    negative = found[label.fields.sign[found] < 0]
    text = f"{_of_them(len(found), 'has', 'have')} a receptive field over {label.name}"
    parts = [f"{text} (q < {topics.fdr:g})"]
    if len(negative):
        less = f"the {topics.members} {topics.change(-1)} there"
        parts.append(f"in {listed(topics, negative)} it is negative: {less}")
    for shade in sorted(set(prefers[found]) - {""}):
        for sign, verbs in SHADE_VERBS.items():
            if len(these := found[(prefers[found] == shade) & (label.fields.sign[found] == sign)]):
                parts.append(f"{listed(topics, these)} {verbs[len(these) > 1]} {shorten(shade)}")
    if others := [topic for topic in topics.tuned(label) if topic not in found]:
        parts.append(f"tuned without a clear field: {listed(topics, others)}")
    return " ".join(map(sentence, parts))


def _anatomy(topics: Topics) -> Iterator[str]:
    regions, parts = topics["region"], []
    if counts := Counter(filter(None, regions[topics.reliable])):
        places = joined((f"{n} in {shorten(name)}" for name, n in counts.most_common()), 6)
        parts.append(f"{_of_them(counts.total(), 'lies', 'lie')} mainly in one region: {places}")
    pairs: dict[str, list[int]] = {}
    for topic in topics.reliable:
        if not regions[topic] and len(areas := phrases.main_areas(topics, topic)) == 2:
            pairs.setdefault(joined(map(shorten, sorted(areas))), []).append(topic)
    for pair, these in list(pairs.items())[:3]:
        verb = "has" if len(these) == 1 else "have"
        parts.append(f"{listed(topics, these)} {verb} members in both {pair}")
    if close := int((topics["depth_q"][topics.reliable] < topics.fitted_fdr).sum()):
        parts.append(f"{_of_them(close, 'is', 'are')} more compact along the probe than chance")
    if parts:
        yield when(not topics.only_units, "Going by units alone: ") + " ".join(map(sentence, parts))
