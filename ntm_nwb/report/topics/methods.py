"""What was analysed and how, in words that could go into a paper."""

import numpy as np

from ntm_nwb.report.papers import BENJAMINI_YEKUTIELI, PAPER, cite
from ntm_nwb.report.regions import region_sizes
from ntm_nwb.report.topics.origins import Origins
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import capital, counted, joined, percent, seconds, shorten, when


def facts(topics: Topics) -> dict[str, str]:
    found, origin = {}, topics.provenance.origin
    if topics.idle_units:
        found["Units"] = f"Not used: no word is about the source's {topics.idle_units:,}."
    for kind in topics.origins.values():
        if kind.axis != "unit":
            found[capital(kind.plural)] = _used(topics, kind)
        if sizes := region_sizes(kind.region):
            found[f"Regions ({kind.plural})"] = sizes
    if topics.applied:
        table = origin.options.windows
        found["Topics from"] = origin.source.name + when(table, f", in the intervals of {table}")
    if {"window", "baseline"} <= set(origin.time_scales):
        found["Time scales"] = (
            f"Topics were sought in co-activation from one window "
            f"({seconds(origin.time_scales['window'])}) up to about "
            f"{seconds(origin.time_scales['baseline'])}. Slower changes of a signal count as "
            "drift: they make no topic, but do show in the activations."
        )
    if topics.has("signal_coupling") and topics.units:
        coupling = float(np.nan_to_num(topics["signal_coupling"]).mean())
        found["Population gain"] = (
            "Taken out: a topic is what its units share beyond the rise and fall of the "
            "whole population."
            if coupling > 0
            else "Not taken out, as asked."
            if not origin.options.gain
            else "None that nearly all units follow was found, so none was taken out. A topic may "
            "still follow the rate of many other units."
        )
    return found


def _used(topics: Topics, kind: Origins) -> str:
    count, total = len(kind.names), topics.variables.result.sizes[kind.axis]
    groups, bands = (joined(map(shorten, filter(None, one))) for one in (kind.groups, kind.bands))
    return (
        f"{count:,}{when(count < total, f' of {total:,}')}{when(groups, f', from {groups}')}"
        f"{when(bands, f'; bands: {bands}')}."
    )


def methods(topics: Topics) -> list[str]:
    """Paragraphs. None without a record of the run, since they would be guesses."""
    if not topics.provenance.origin.options.runs:
        return []
    return [" ".join(filter(None, part(topics))) for part in (_fitting, _testing)]


def _fitting(topics: Topics) -> list[str]:
    origin = topics.provenance.origin
    options = origin.options
    roles = {"words": "Words came from the encoder", "topics": "The topic model was"}
    plugins = [f"{roles.get(one.kind, 'We used')} {one.describe()}" for one in origin.plugins]
    count = (
        f"The number of topics was set to {options.topics}."
        if options.topics
        else "The number of topics was chosen by comparing eigenvalues, rank by rank, with those "
        "of signals shifted in time, and adding a few to spare."
    )
    return [
        f"We used neural topic modelling ({cite(PAPER)}) as implemented in ntm_nwb "
        f"{origin.ntm_nwb}, with seed {options.seed}. Each time window is a document.",
        *plugins,
        when(
            sum(one.kind == "words" for one in origin.plugins) > 1,
            "Tokens were weighted so that each kind of word had a share of the corpus in "
            "proportion to the square root of its number of words.",
        ),
        count,
        f"The model was fitted in {counted(options.runs or 0, 'run')}"
        + when(
            options.bootstrap, ", each on its own block-bootstrap resample of the training windows"
        )
        + "; the topics of all runs were clustered by K-means, and each cluster's weighted mean "
        "is a consensus topic.",
        when(
            options.refine,
            f"Each was then refined as a group of {topics.members} that is on or off under a "
            f"Poisson model ({counted(options.refine, 'round')} of expectation-maximisation with "
            "message-passing corrections), and copies of a group were merged. Where a topic's top "
            "words did not describe its group, they were redrawn from the group, so a reliable "
            "topic can have a low stability.",
        ),
        _membership(topics),
        "Activations are not normalised across topics.",
        when(
            topics.applied,
            "The stored topics were applied to the windows of this result without any further "
            "fitting.",
        ),
    ]


def _membership(topics: Topics) -> str:
    counts = {
        "unit": "a unit's spikes" if topics.unit_rates else "a unit's clearest signal",
        "roi": "an ROI's events",
        "channel": "a channel's words in one band",
    }
    what = " or of ".join(counts[axis] for axis in topics.origins)
    return when(
        what, f"Membership is the z score of {what} against expectation while the topic is on."
    )


def _testing(topics: Topics) -> list[str]:
    held = f" ({percent(topics['held_out'].mean())})" if topics.has("held_out") else ""
    fields = any(label.fields for label in topics.labels)
    level = f"q < {topics.fdr:g}"
    if topics.fdr != topics.fitted_fdr:
        level += f" (q < {topics.fitted_fdr:g} for reliability and anatomy)"
    return [
        f"Blocks of windows{held} were held out of every fit. A topic is reliable if, in those, "
        f"its {topics.members} go together more than they do when shifted in time, beyond what "
        "stronger topics explain.",
        when(
            len(topics.regions) > 1 or np.isfinite(topics["unit_depth"]).any(),
            "The regions and depth spans of member units were tested against units of similar "
            "rate drawn at random.",
        ),
        when(
            topics.labels,
            "Tuning was tested against the same series cut into long pieces and shuffled, which "
            "keeps its autocorrelation; both the activation and the members' own counts had to "
            "pass.",
        ),
        when(
            fields,
            "A receptive field is the weighted mean, over a topic's ten top words, of the "
            "probability of the word given the position, masked at 0.8 of its peak or, for a "
            "dip, of its depth.",
        ),
        "All q values are corrected over topics for the false discovery rate "
        f"({cite(BENJAMINI_YEKUTIELI)}), and claims are made at {level}.",
    ]
