"""What was analysed and how, in words that could go into a paper."""

from collections.abc import Iterator

import numpy as np

from ntm_nwb.report.papers import BENJAMINI_YEKUTIELI, PAPER, cite
from ntm_nwb.report.regions import region_sizes
from ntm_nwb.report.topics.origins import Origins
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import capital, counted, joined, number, seconds, shorten, when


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
    if baseline := origin.time_scales.get("baseline"):
        found["Drift"] = (
            f"Changes of a signal that are slower than about {seconds(baseline)} make no topic, "
            "but do show in the activations."
        )
    coupled = (topics["signal_coupling"] > 0).any() and topics.variables.units("activation") == "SD"
    if topics["shared_gain"] or coupled:
        found["Shared gain"] = "Found, and left out of " + (
            "the test and the memberships, but not of the activations."
            if not coupled
            else when(topics["shared_gain"], "the test, the memberships and ") + "the activations."
        )
    elif not origin.options.gain:
        found["Shared gain"] = "Kept in, as asked."
    elif topics.has("shared_gain"):
        found["Shared gain"] = "None was found that nearly all cells follow."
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
    return [" ".join(_fitting(topics)), _reliability(topics), " ".join(_describing(topics))]


def _fitting(topics: Topics) -> Iterator[str]:
    origin = topics.provenance.origin
    options = origin.options
    roles = {"words": "Words came from the encoder", "topics": "The topic model was"}
    runs = counted(options.runs or 0, "run") + when(
        options.bootstrap, " on block-bootstrap resamples"
    )
    yield f"We used neural topic modelling ({cite(PAPER)}) as implemented in ntm_nwb"
    yield f"{origin.ntm_nwb}, with seed {options.seed}. Each time window is a document."
    yield from (f"{roles.get(one.kind, 'We used')} {one.describe()}" for one in origin.plugins)
    if sum(one.kind == "words" for one in origin.plugins) > 1:
        yield (
            "Tokens were weighted so that each kind of word had a share of the corpus in "
            "proportion to the square root of its number of words."
        )
    if options.topics:
        yield f"The number of topics was set to {options.topics}."
    elif topics.has("eigenvalue"):
        yield (
            "The number of topics was chosen by comparing eigenvalues, rank by rank, with those "
            "of signals shifted in time, and adding a few to spare."
        )
    if topics.has("eigenvalue"):
        yield f"The topics are the consensus, by K-means, of {runs}."
    elif topics.has("evidence_null"):
        chose = when(not options.topics, ", and chose its own number of topics")
        yield f"The model was fitted once, to all windows{chose}; {runs} only measured stability."
    if options.refine:
        yield "Each topic was refined as an on/off group under a Poisson model."
    if topics.applied:
        yield "The stored topics were applied to this result's windows without further fitting."


def _reliability(topics: Topics) -> str:
    if not topics.has("evidence"):
        where = when(topics.has("held_out"), " in held-out windows")
        return f"Reliability was tested{where} against shifts in time ({topics.level})."
    copies, needed = len(topics["evidence_null"]), float(topics["evidence_needed"])
    gain = when(topics.provenance.origin.options.gain, ", apart from any gain that all share")
    return (
        "Reliability was tested on all the windows of the fit, against the null hypothesis that "
        f"the signals, such as each unit's spike counts, are independent{gain}. "
        "Counts were discounted for bursts, under each signal's own negative binomial, taken "
        "relative to their local mean, and correlated pairwise in sliding windows of several "
        "widths. A topic with weights w predicts covariances proportional to wᵢwⱼ. The score "
        "test of that pattern, with variances that allow for autocorrelation (Bartlett's formula) "
        "and skewness, gives a log likelihood ratio, which is z²/2 in a long recording. A topic's "
        "evidence is this ratio for its k heaviest of the N signals, less log C(N, k) for their "
        "choice and k for their weights, maximised over k ≥ 3 and over the width, which is its "
        "time scale. The strongest pair is omitted, and topics are taken in order of strength, "
        "each after the gain, stronger topics and their correlations are subtracted. Pairs of "
        "units that share spikes do not count. For the null distribution of "
        "the maximum, the default model's search was repeated in "
        f"{copies or 'several'} copies with every signal circularly shifted by a lag of its own, "
        "and the highest evidence of each was kept. The p value is the larger of exp(−evidence) "
        "and the probability that one more copy reaches that evidence, with an exponential tail "
        "fitted to the upper half of the maxima. It is familywise, over the search and all "
        f"topics, and a topic is reliable at {topics.level}"
        f"{when(needed > 0, f', here from {number(needed)} nats')}. Common tuning is a "
        "dependence too, so a reliable topic does not imply that its members are connected."
    )


def _describing(topics: Topics) -> Iterator[str]:
    if topics.has("evidence"):
        yield (
            "Membership is the z of a signal's correlation with the topic's other signals, beyond "
            "the gain and other reliable topics. Members have a substantial weight and pass a "
            "false discovery rate of 0.05, or are among a reliable topic's three clearest; or they "
            "clearly fall when the others rise, by Bonferroni's bound. Stability is "
            "the mean correlation of the membership with that of each run's nearest topic."
        )
    if topics.has("detectable_share"):
        yield (
            "Sensitivity was estimated by moving spikes of shifted units, at evenly spaced "
            "quantiles of rate, into joint events until their evidence sufficed. That takes the "
            "members as known, so a search may need a stronger group."
        )
    if len(topics.regions) > 1 or np.isfinite(topics["unit_depth"]).any():
        yield (
            "The regions and depth spans of member units were tested against units of similar "
            "rate drawn at random."
        )
    if topics.labels:
        samples = when(topics.has("evidence"), " of trials, or of windows for a measured series")
        yield (
            f"Tuning was tested by block permutation{samples}; both the activation and the "
            "members' own counts had to pass."
        )
    if any(label.fields for label in topics.labels):
        yield (
            "A receptive field is the weighted mean, over a topic's ten top words, of the "
            "probability of the word given the position, masked at 0.8 of its peak or, for a "
            "dip, of its depth."
        )
    fitted = when(topics.fdr != topics.fitted_fdr, f" (q < {topics.fitted_fdr:g} for anatomy)")
    yield (
        "All q values are corrected over topics for the false discovery rate "
        f"({cite(BENJAMINI_YEKUTIELI)}), and claims are made at q < {topics.fdr:g}{fitted}."
    )
