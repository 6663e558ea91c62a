"""The sections about topics, and the captions that say how to read them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import xarray as xr

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.report.blocks import (
    Bar,
    Block,
    Chapter,
    Facts,
    Picture,
    Points,
    Prose,
    Ranking,
    Section,
)
from ntm_nwb.report.topics import methods, phrases, tables
from ntm_nwb.report.topics.downloads import downloads
from ntm_nwb.report.topics.figures import fields, glance, overview, panel, planted
from ntm_nwb.report.topics.summary import describe
from ntm_nwb.report.topics.tables import MOST_PANELS
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import (
    counted,
    decimal,
    joined,
    percent,
    q_text,
    sentence,
    shorten,
    when,
)

LOW_SIMILARITY = 0.8  # of the stability, below which word order has mattered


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
        Section("controls", "Controls", [*_controls(topics)]),
        Section("unreliable", "Not reliable", [*_unreliable(topics)]),
        Section("downloads", "Downloads", downloads(topics)),
    ]
    paragraphs = methods.methods(topics)
    citations = [methods.FDR_PAPER] if paragraphs else []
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
    if len(topics.reliable) and topics.has("membership"):
        caption = (
            "One row for each topic and one column for each unit, sorted by probe, region and "
            "depth. Red units fire more than expected while the topic is on, blue ones less. Each "
            "row is scaled to its strongest unit."
        )
        if topics.units > overview.MOST_COLUMNS:
            caption += " Neighbouring units share a column, which shows the strongest of them."
        yield Picture("membership", "Membership", caption, partial(overview.membership, topics))
    for label in topics.labels if len(topics.reliable) else []:
        title, draw = f"Tuning to {label.name}", partial(glance.draw, topics, label)
        yield Picture(f"tuning_{label.key}", title, glance.caption(topics, label), draw)
    if topics.has("eigenvalue"):
        caption = (
            "Variance along each principal axis of the training windows, against that of units "
            "shifted in time. Axes above the null suggest how many topics to fit; the held-out "
            "test decides which are reliable."
        )
        yield Picture("eigenvalues", "Eigenvalues", caption, partial(overview.eigenvalues, topics))


def _fields(topics: Topics) -> Iterator[Block]:
    for label in filter(topics.with_field, topics.labels):
        caption = (
            "Left: the baseline, the probability of any word given the position. Right: each "
            "reliable topic's field, outlined at 0.8 of its maximum; solid where its units fire "
            "more, dashed where they fire less. Numbers name the topics."
        )
        if len(topics.with_field(label)) > fields.MOST_OUTLINES:
            caption += f" Only the {fields.MOST_OUTLINES} strongest are drawn."
        draw = partial(fields.overlay, topics, label)
        yield Picture(f"fields_{label.key}", f"Fields over {label.name}", caption, draw)


def _guide(topics: Topics) -> Iterator[Block]:
    if not len(topics.reliable):
        return
    yield Points(panel.guide(topics), "notes")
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
        blocks.append(
            Ranking("Top words (unit and event), with their weights", _words(topics, topic))
        )
    figures = {
        "Held-out test": q_text(topics["reliable_q"][topic]),
        "Stability": decimal(topics["stability"][topic]),
    }
    for name, what in {**phrases.CONFOUNDS, "frequency_r2": "word frequency"}.items():
        if topics.has(name):
            figures[what.capitalize()] = f"explains {percent(topics[name][topic])}"
    if topics.has("order_similarity"):
        figures["Words reordered"] = f"stability {decimal(topics['order_similarity'][topic])}"
    return Section(f"topic-{topic}", picture.title, [*blocks, Facts(figures)], topics.colour(topic))


def _words(topics: Topics, topic: int) -> list[Bar]:
    weights = topics["top_word_weight"][topic]
    sizes = np.abs(np.nan_to_num(weights))
    return [
        Bar(shorten(word, 60), when(size, f"{weight:.3f}"), size / (sizes.max() or 1))
        for word, weight, size in zip(topics["top_word"][topic], weights, sizes, strict=True)
    ][:10]


def _controls(topics: Topics) -> Iterator[Block]:
    reliable, said = topics.reliable, []
    frequency, order = topics["frequency_r2"][reliable], topics["order_similarity"][reliable]
    if np.isfinite(frequency).any():
        text = (
            "Word frequency: how often words occur explains at most "
            f"{percent(np.nanmax(frequency))} of the variance of a reliable topic's weights."
        )
        if len(flagged := reliable[frequency >= 0.5]):
            text += f" The top words of {phrases.listed(topics, flagged)} are largely common words."
        said.append(text)
    if np.isfinite(order).any():
        text = (
            "Word order: runs with the words listed in another order find each reliable topic "
            f"again, with a similarity of {decimal(np.nanmin(order))} or more."
        )
        if len(flagged := reliable[order < LOW_SIMILARITY * topics["stability"][reliable]]):
            text = sentence(
                "word order: runs with the words listed in another order find "
                f"{phrases.listed(topics, flagged)} less well than the usual runs do"
            )
        said.append(text)
    if said:
        yield Points(said)
        caption = (
            "Each dot is a reliable topic. Left: low means that the topic is not just the "
            "commonest words. Right: a dot near its open circle means that word order is "
            "irrelevant."
        )
        yield Picture("controls", "The two controls", caption, partial(overview.controls, topics))


def _unreliable(topics: Topics) -> Iterator[Block]:
    if len(topics.unreliable):
        yield Prose(
            f"{counted(len(topics.unreliable), 'topic')} did not pass the held-out test "
            f"(q < {topics.fitted_fdr:g}). Such topics are not findings: they may be noise, or "
            "copies of stronger ones. A high stability does not vouch for them.",
            "aside",
        )
        yield tables.set_apart(topics)
