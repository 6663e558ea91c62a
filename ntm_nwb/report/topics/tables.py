"""The tables on the page."""

import numpy as np

from ntm_nwb.report.blocks import Table, Tag
from ntm_nwb.report.topics import phrases
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import (
    MISSING,
    capital,
    decimal,
    joined,
    number,
    percent,
    q_cell,
    seconds,
    shorten,
    when,
)

MOST_PANELS = 20
Row = dict[str, str | Tag]


def tag(topics: Topics, topic: int) -> Tag:
    section = f"topic-{topic}" if topic in topics.reliable[:MOST_PANELS] else ""
    return Tag(shorten(topics.names[topic], 12), topics.colour(topic), section)


def overview(topics: Topics) -> Table:
    rows = []
    for topic in topics.reliable:
        row = _basics(topics, topic) | {"Where": phrases.where(topics, topic, 30)}
        if np.isfinite(depth := topics["depth"][topic]):
            row["Depth (span)"] = f"{number(depth)} ({number(topics['depth_span'][topic])})"
        row["Codes for"] = "; ".join(phrases.codes_for(topics, topic))
        for name, what in phrases.CONFOUNDS.items():
            share = topics[name][topic]
            row[capital(what)] = percent(share) + when(share >= phrases.LARGE, " (!)")
        rows.append(row)
    caption = (
        "Reliable topics, strongest first. "
        + when(
            topics.has("evidence"),
            "Evidence is in nats, and p is familywise. The time scale is the width of window that "
            "gives most evidence. Stability is 1 if every run gives the same membership. ",
        )
        + "Population rate and elapsed time give the share of the activation's variance that each "
        f"explains alone; (!) marks {percent(phrases.LARGE)} or more."
        + when(not topics.only_units, " The regions of ROIs and channels are not tested.")
    )
    return Table(_filled(rows), caption)


def set_apart(topics: Topics) -> Table:
    return Table(_filled([_basics(topics, topic) for topic in topics.unreliable]))


def planted_topics(topics: Topics) -> list[int | None]:
    """The topic that matches each planted group."""
    places = {topics.number(topic): topic for topic in range(len(topics.names))}
    return [places.get(int(found)) for found in topics["planted_topic"]]


def planted(topics: Topics) -> Table:
    names = topics.variables.names("group")
    rows: list[Row] = [
        {
            "Group": shorten(names[group]),
            "Planted": shorten(topics["planted_as"][group], 80),
            "Topic": MISSING if topic is None else tag(topics, topic),
            "Found": shorten(topics["planted_found_as"][group], 80),
            "Precision": decimal(topics["planted_precision"][group]),
            "Field error": decimal(topics["planted_error"][group]),
            "Recovered": "yes" if topics["planted_recovered"][group] else "no",
        }
        for group, topic in enumerate(planted_topics(topics))
    ]
    caption = (
        "Precision is 1 if the topic ranks all planted units above all others. Field error is "
        "the distance between the planted and the found centre, in squares."
    )
    return Table(_filled(rows), caption)


def _basics(topics: Topics, topic: int) -> Row:
    row: Row = {"Topic": tag(topics, topic)}
    for kind in topics.origins.values():
        bands = joined((shorten(band, 12) for band in kind.member_bands(topic)), 3)
        row[capital(kind.plural)] = f"{kind.size(topic):,}{when(bands, f' ({bands})')}"
    return row | scores(topics, topic)


def scores(topics: Topics, topic: int) -> dict[str, str]:
    found = {
        "Evidence": number(topics["evidence"][topic].round(1)),
        topics.statistic: q_cell(topics["reliable_q"][topic]),
        "Time scale": seconds(topics["time_scale"][topic]),
        "Stability": decimal(topics["stability"][topic]),
    }
    return {name: text for name, text in found.items() if text != MISSING}


def _filled(rows: list[Row]) -> list[Row]:
    """The same columns in every row, without those that say nothing."""
    used = [
        n for n in max(rows, key=len) if any(row.get(n) not in (None, "", MISSING) for row in rows)
    ]
    return [{name: row.get(name) or MISSING for name in used} for row in rows]
