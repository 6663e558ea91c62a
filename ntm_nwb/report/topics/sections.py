"""The sections about topics, and the captions that say how to read them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import xarray as xr

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.report.blocks import Block, Chapter, Facts, Picture, Points, Prose, Ranking, Section
from ntm_nwb.report.palette import TOPICS
from ntm_nwb.report.papers import BENJAMINI_YEKUTIELI, PAPER
from ntm_nwb.report.topics import methods, phrases, tables
from ntm_nwb.report.topics.downloads import downloads
from ntm_nwb.report.topics.figures import fields, glance, overview, panel, planted, rois
from ntm_nwb.report.topics.summary import describe
from ntm_nwb.report.topics.tables import MOST_PANELS
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import counted, decimal, joined, number, percent, shorten, when

LOW_SIMILARITY = 0.8  # of the stability, below which word order may have mattered
LIGHTEST = 0.01  # of the heaviest word's weight, below which a word is not listed


def topic_chapter(result: xr.Dataset, regions: Sequence[str]) -> Chapter:
    topics = Topics(result, regions)
    if not topics:
        return Chapter()
    sections = [
        Section("findings", "Findings", [Points(describe(topics), "lead")]),
        Section("planted", "Found against planted", [*_planted(topics)]),
        Section("overview", "Overview", [*_overview(topics)]),
        Section("fields", "Receptive fields", [*_fields(topics)]),
        Section("topics", "Topic by topic", [*_guide(topics)]),
        *(_card(topics, topic) for topic in topics.reliable[:MOST_PANELS]),
        Section("controls", "Controls", [*map(Prose, _controls(topics))]),
        Section("unreliable", "Not reliable", [*_unreliable(topics)]),
        Section("downloads", "Downloads", downloads(topics)),
    ]
    paragraphs = methods.methods(topics)
    citations = [PAPER, BENJAMINI_YEKUTIELI] if paragraphs else [PAPER]
    return Chapter(sections, topics.shown, methods.facts(topics), paragraphs, citations)


def chosen_pictures(result: xr.Dataset, chosen: int | Iterable[int]) -> list[Picture]:
    topics = Topics(result)
    names = topics.names.tolist() if topics else []
    wanted = [
        str(name) for name in np.ravel(list(chosen) if isinstance(chosen, Iterable) else chosen)
    ]
    if unknown := [name for name in wanted if name not in names]:
        raise NtmError(f"this result has no topic {listing(unknown)}.\nIt has: {listing(names)}.")
    return [_picture(topics, names.index(name)) for name in wanted]


def _planted(topics: Topics) -> Iterator[Block]:
    if not topics.has("planted_topic"):
        return
    yield Prose("This recording was simulated, so the truth is known. The analysis never saw it.")
    yield tables.planted(topics)
    if extra := [one for one in topics.reliable if one not in tables.planted_topics(topics)]:
        yield Prose(f"Reliable, but not planted: {phrases.listed(topics, extra)}.", "caution")
    if topics.has("planted_member", "member"):
        caption = (
            "For each group, its planted units (grey, above) and the members of its topic "
            "(colour, below). Where fields were planted, crosses mark their centres, and outlines "
            "the fields that were found."
        )
        yield Picture("planted", "Planted and found", caption, partial(planted.draw, topics))


def _overview(topics: Topics) -> Iterator[Block]:
    if len(topics.reliable):
        yield tables.overview(topics)
    if len(topics.reliable) and topics.origins:
        draw = partial(overview.membership, topics)
        yield Picture("membership", "Membership", _membership_caption(topics), draw)
    if rois.drawable(topics):
        caption = (
            "Each member in the colour of the reliable topic that it belongs to most clearly. "
            "Where footprints overlap, the clearer member is on top; such ROIs may go together "
            "merely because they share light."
            + when(len(topics.reliable) > len(TOPICS), " Colours repeat after twelve topics.")
            + when(
                len(topics.origins["roi"].groups) > len(rois.drawable(topics)),
                f" Only series with positions are drawn, and at most {rois.MOST_SERIES}.",
            )
        )
        yield Picture("rois", "ROIs of all topics", caption, partial(rois.overview, topics))
    for label in topics.labels if len(topics.reliable) else []:
        title, draw = f"Tuning to {label.name}", partial(glance.draw, topics, label)
        yield Picture(f"tuning_{label.key}", title, glance.caption(topics, label), draw)
    if topics.has("evidence", "evidence_null"):
        caption = (
            "Each topic's evidence; and on the left, the highest that the search found in each "
            f"copy of the recording with {topics.members} shifted in time. Topics above the dashed "
            f"line ({number(float(topics['evidence_needed']))} nats) are reliable. "
            "The axis is logarithmic beyond ±10."
        )
        yield Picture("evidence", "Evidence", caption, partial(overview.evidence, topics))
    if topics.has("eigenvalue"):
        caption = (
            "Variance along each principal axis, against that with each signal shifted in time. "
            "Axes above the null suggest how many topics to fit, not which are reliable."
        )
        yield Picture("eigenvalues", "Eigenvalues", caption, partial(overview.eigenvalues, topics))


def _membership_caption(topics: Topics) -> str:
    orders = {
        "unit": "units sorted by probe, region and depth",
        "roi": "ROIs by series, region and topic",
        "channel": "LFP channels by band, probe and depth",
    }
    kinds = topics.origins.values()
    return (
        f"One row for each topic; across, {'; '.join(orders[axis] for axis in topics.origins)}. "
        f"Red ones {topics.change(1)} than expected while the topic is on, blue ones less; "
        "non-members are faded. Each row is scaled to its strongest"
        f"{when(len(kinds) > 1, ', for each kind that has members')}."
    ) + when(
        max(kind.z[0].size for kind in kinds) > overview.MOST_COLUMNS / len(kinds) ** 1.5,
        " Neighbours may share a column, which shows the strongest of them.",
    )


def _fields(topics: Topics) -> Iterator[Block]:
    for label in filter(topics.with_field, topics.labels):
        caption = (
            "Left: the baseline, the probability of any word given the position. Right: each "
            "reliable topic's field, outlined at 0.8 of its extreme; solid where its "
            f"{topics.members} {topics.change(1)}, dashed where they {topics.change(-1)}. Numbers "
            "name the topics."
        )
        if len(topics.with_field(label)) > fields.MOST_OUTLINES:
            caption += f" Only the {fields.MOST_OUTLINES} strongest are drawn."
        draw = partial(fields.overlay, topics, label)
        yield Picture(f"fields_{label.key}", f"Fields over {label.name}", caption, draw)


def _guide(topics: Topics) -> Iterator[Block]:
    if not len(topics.reliable):
        return
    yield Points([*panel.guide(topics)], "notes")
    if len(topics.reliable) > MOST_PANELS:
        yield Prose(
            f"Only the {MOST_PANELS} strongest of {len(topics.reliable)} reliable topics are drawn "
            "here. ntm.plot(result, topics=[…]) draws any other.",
            "caution",
        )


def _picture(topics: Topics, topic: int) -> Picture:
    name = topics.names[topic]
    title = f"Topic {shorten(name, 12)}"
    return Picture(f"topic_{name}", title, "", partial(panel.draw, topics, topic))


def _card(topics: Topics, topic: int) -> Section:
    picture = _picture(topics, topic)
    blocks: list[Block] = [Prose(phrases.one_line(topics, topic))]
    if large := phrases.confounds(topics, topic):
        shares = joined(f"{what} explains {percent(share)}" for what, share in large.items())
        text = f"Take care: {shares} of the variance of this activation, so it may be merely that."
        blocks.append(Prose(text, "caution"))
    blocks.append(picture)
    if topics.has("top_word"):
        title = f"Top words{when(topics.units, ' (a bare id is a unit)')}; non-members in brackets"
        blocks.append(Ranking(title, _words(topics, topic)))
    blocks.append(Facts(tables.scores(topics, topic)))
    return Section(f"topic-{topic}", picture.title, blocks, topics.colour(topic))


def _words(topics: Topics, topic: int) -> list[tuple[str, str, float]]:
    weights = topics["top_word_weight"][topic]
    shares = np.abs(weights) / (np.abs(weights).max() or 1)
    member = np.isin(topics["word_signal"], np.flatnonzero(topics["signal_member"][topic]))
    others = topics.variables.names("word")[~member & topics.has("word_signal", "signal_member")]
    return [
        (shorten(f"({word})" if word in others else word, 60), f"{weight:.3f}", share)
        for word, weight, share in zip(topics["top_word"][topic], weights, shares, strict=True)
        if share >= LIGHTEST
    ][:10]


def _controls(topics: Topics) -> Iterator[str]:
    reliable = topics.reliable
    frequency, order = topics["frequency_r2"][reliable], topics["order_similarity"][reliable]
    if np.isfinite(frequency).any():
        common = phrases.listed(topics, flagged := reliable[frequency >= 0.5])
        yield (
            "Word frequency: how often words occur explains at most "
            f"{percent(np.nanmax(frequency))} of the variance of a reliable topic's weights."
        ) + when(len(flagged), f" The top words of {common} are largely common words.")
    if np.isfinite(order).any():
        flagged = reliable[order < LOW_SIMILARITY * topics["stability"][reliable]]
        yield (
            "Word order: with the words in another order, the stability of a reliable topic is "
            f"{decimal(np.nanmin(order))} or more."
        ) + when(
            len(flagged),
            f" It is lower than in the usual runs for {phrases.listed(topics, flagged)}. This "
            "control has few runs, so their resampling alone can cause that.",
        )


def _unreliable(topics: Topics) -> Iterator[Block]:
    if len(topics.unreliable):
        yield Prose(
            f"{counted(len(topics.unreliable), 'topic')} did not pass the test "
            f"({topics.level}). Such topics are not findings: they may be noise, or "
            "copies of stronger ones. A high stability does not vouch for them.",
            "aside",
        )
        yield tables.set_apart(topics)
