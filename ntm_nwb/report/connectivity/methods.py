"""What was analysed and how, in words that could go into a paper."""

import numpy as np

from ntm_nwb.report.connectivity.view import Wiring
from ntm_nwb.report.papers import BENJAMINI_HOCHBERG, cite
from ntm_nwb.report.regions import region_sizes
from ntm_nwb.report.wording import number, seconds, shorten, when


def facts(wiring: Wiring) -> dict[str, str]:
    record, found = wiring.record, {}
    options = record.options
    if record.ntm_nwb:
        rows = when(options.trials, f" with {' and '.join(options.trials)}")
        found["Windows"] = (
            f"The intervals of the table “{options.windows}”{rows}"
            + when(options.align, f", starting at {options.align}")
            + when(options.length, f", taken as {seconds(options.length or 0)} long")
            + when(options.delay, f", delayed by {seconds(options.delay)}")
            + "."
            if options.windows
            else "All observed time."
        )
    if wiring.has("spike_count", "analysed_seconds"):
        found["Activity"] = (
            f"{wiring.spikes.sum():,.0f} {wiring.spike}s. The median {wiring.noun} has "
            f"{number(np.median(wiring.spikes))} in {number(np.median(wiring.seconds))} s."
        )
    if sizes := region_sizes(wiring.region):
        found[f"Regions ({wiring.noun}s)"] = sizes
    if record.truth:
        found["True edges from"] = shorten(record.truth, 200)
    return found


def methods(wiring: Wiring) -> list[str]:
    """Paragraphs. None without a record of the run, since they would be guesses."""
    record = wiring.record
    if not record.plugins:
        return []
    events = record.events
    finding = [
        f"Putative connections were inferred with ntm_nwb {record.ntm_nwb}, with seed "
        f"{record.options.seed}.",
        when(
            events,
            "An ROI's events were the peaks of its trace's rise, beyond a decay of "
            f"{seconds(events.get('decay', 0))}, that exceeded {events.get('threshold', 0):g} SD "
            f"of the noise. They were timed to frames of {seconds(record.resolution)}.",
        ),
        f"The method was {record.plugins[0].describe()}",
    ]
    testing = [
        when(
            record.jitter,
            f"The method was repeated on surrogates in which each {wiring.spike}, or each burst "
            f"as a whole, was redrawn within its interval of {seconds(record.jitter)}. Each pair "
            "was standardised by its own surrogates, and its p value came from further ones, "
            "pooled over all pairs and continued by an exponential tail.",
        ),
        "The p values of all tested ordered pairs were corrected for the false discovery rate "
        f"({cite(BENJAMINI_HOCHBERG)}). No q value was taken as less than five times the "
        "smallest, so that a recording without connections seldom shows one. Pairs with "
        f"q ≤ {wiring.fdr:g} are edges, with the sign of their weight.",
    ]
    return [" ".join(filter(None, part)) for part in (finding, testing)]
