"""The sections about latents, and the captions that say how to read them."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import xarray as xr

from ntm_nwb.report.blocks import Block, Chapter, Picture, Points, Prose, Section, Table
from ntm_nwb.report.latents import methods
from ntm_nwb.report.latents.downloads import downloads
from ntm_nwb.report.latents.figures import (
    courses,
    decoding,
    dynamics,
    slices,
    sources,
    space,
    variance,
    words,
)
from ntm_nwb.report.latents.labels import label_variables
from ntm_nwb.report.latents.summary import describe, score_rows
from ntm_nwb.report.latents.view import MOST_LABELS, Latents
from ntm_nwb.report.palette import TOPICS
from ntm_nwb.report.papers import BENJAMINI_YEKUTIELI
from ntm_nwb.report.wording import capital, shorten, when

# The figures about words sum these up.
OF_WORDS = {
    *("posterior", "posterior_true", "posterior_pairs"),
    *("vector", "category", "word_seen", "decoded_vector_sd", "decoded_context_sd"),
}


def latents_chapter(result: xr.Dataset, regions: Sequence[str]) -> Chapter:
    latents = Latents(result)
    if not latents:
        return Chapter()
    sections = [
        Section("findings", "Findings", [Points(describe(latents), "lead")]),
        Section("decoding", "Decoding", [*_decoding(latents)]),
        Section("words", "Words", [*_words(latents)]),
        Section("sources", "Sources", [*_sources(latents)]),
        Section("dynamics", "Dynamics", [*_dynamics(latents)]),
        Section("latents", "Latents", [*_space(latents), *_courses(latents)]),
        Section("variance", "Variance", [*_variance(latents)]),
        Section("downloads", "Downloads", downloads(latents)),
    ]
    paragraphs = methods.methods(latents)
    citations = [BENJAMINI_YEKUTIELI] if paragraphs and latents.scores else []
    return Chapter(sections, latents.shown, methods.facts(latents), paragraphs, citations)


def _decoding(latents: Latents) -> Iterator[Block]:
    if rows := score_rows(latents):
        caption = (
            "Each label was decoded from activity alone, and scored where no fit had seen it. "
            "Chance is the mean score against true values shuffled in long pieces, and q compares "
            f"the score with those; a label is decodable at q < {latents.fdr:g}."
        ) + when(
            "shuffled control" in rows[0],
            " The control repeats the fit on shuffled labels"
            f"{when(latents.folds, ', for the last fold only')}. It is noisy, and lies near "
            "chance or, by guessing a value that was commoner in training, worse.",
        )
        yield Table(
            [{capital(k) if k != "q" else k: v for k, v in r.items()} for r in rows], caption
        )
    for label in latents.labels:
        # Words get a matrix of their own, in which neighbours are alike.
        rows_of_words = set(latents.variables.names("word_row"))
        if rows_of_words and rows_of_words <= set(label.classes):
            continue
        name, title = f"decoding_{label.name}", f"Decoded {shorten(label.name)}"
        if decoding.cases(latents, label).any():
            draw = partial(decoding.draw, latents, label)
            yield Picture(name, title, decoding.caption(label), draw)
        elif np.isfinite(label.decoded).any():
            caption = (
                "Not scored here. A decoder gives a value even where the activity holds none. "
                "Left: how often each was given. Right: the first windows."
            )
            yield Picture(name, title, caption, partial(decoding.unscored, latents, label))
    if (count := len(label_variables(latents.result))) > MOST_LABELS:
        yield Prose(f"Only the first {MOST_LABELS} of {count} labels are drawn.", "aside")


def _words(latents: Latents) -> Iterator[Block]:
    if latents.has("word_rank") and np.isfinite(latents["word_rank"]).any():
        latents.shown |= OF_WORDS
        caption = (
            "Held-out windows. Left: the nearer a curve stays to the top, the better the true "
            "word is ranked among all candidates. An unseen word occurred in no window that its "
            "decoder was fitted on."
        ) + when(
            latents.has("correlation", "posterior_by_correlation"),
            " Right: the probability given to the other candidates. It rises to the right if "
            "errors fall on words of similar meaning.",
        )
        yield Picture("word_ranks", "Finding the word", caption, partial(words.ranks, latents))
    if latents.has("decoded_vector") and latents.tested.any():
        caption = (
            "Topic vectors in the first held-out windows, one column each, on one scale."
        ) + when(latents.has("decoded_context"), " The context is their drifting mean.")
        yield Picture("vectors", "Decoded meaning", caption, partial(words.vectors, latents))
    for noun in ("category", "word"):
        if latents.has(f"{noun}_confusion", f"{noun}_confusion_by_distance"):
            caption = (
                f"Held-out windows, by their true {noun} and by that of the most probable of "
                "these candidates. Rows are ordered by the words' vectors, never by the errors, so "
                "neighbours are alike. Right: the mean share at each distance from the diagonal; "
                "the dotted line is chance."
            )
            draw = partial(words.confusions, latents, noun)
            yield Picture(f"{noun}_confusion", f"Confusions by {noun}", caption, draw)
    if latents.has("lag", "contiguity"):
        about = shorten(latents.result["contiguity"].attrs.get("description", ""), 300)
        caption = (
            f"{about} The contiguity effect is a peak at the shortest lags."
            + when(latents.has("contiguity_chance"), " The dotted line is chance.")
            + when(latents.has("recall_transition"), " Right: the same in the order of recall.")
        ).strip()
        yield Picture("contiguity", "Contiguity", caption, partial(words.contiguity, latents))


def _sources(latents: Latents) -> Iterator[Block]:
    if not latents.has("center", "width"):
        return
    if stack := slices.read_stack(latents):
        caption = (
            "Outlines show where each source has fallen to half of its peak"
            + when(latents.has("mean_image"), ", over the mean image")
            + ". Dots are centres"
            + when(stack.shape[2] > 1, ", each on the nearest slice")
            + f". {stack.names[0]} rises to the right and {stack.names[1]} upward."
        )
        draw = partial(sources.on_slices, latents, stack)
    else:
        latents.has("mean_image")  # so that it gets no generic plot
        caption = f"Grey marks are the {latents.noun}s. " + (
            "Each curve is a source."
            if len(sources.positions(latents)) == 1
            else "Dots are centres, and outlines show where each source has fallen to half."
        )
        draw = partial(sources.scattered, latents)
    note = " Sources are a compact description of the images, not regions that were tested."
    yield Picture("sources", "Where the sources lie", caption + note, draw)
    if latents.has("center_low", "center_high", "width_low", "width_high"):
        caption = (
            "Left: half the length of each centre's 90% interval, along each axis. Right: the "
            "radius at half of the peak, with its 90% interval. Both take the model as true."
        )
        yield Picture("source_intervals", "How sure", caption, partial(sources.intervals, latents))
    if latents.has("original", "reconstruction"):
        caption = (
            "Images that the model was fitted on, and the same from the sources alone"
            f"{when(latents.has('mean_image'), ', both less the mean image')}. r is their "
            f"correlation over all {latents.noun}s. Each pair has its own scale."
        ) + when(stack and stack.shape[2] > 1, " Each is shown in its strongest slice.")
        draw = partial(sources.rebuilt, latents, stack)
        yield Picture("reconstruction", "Original and reconstruction", caption, draw)


def _dynamics(latents: Latents) -> Iterator[Block]:
    if latents.has("recorded", "simulated"):
        caption = (
            "Pale: the mean rates that the network was fitted on. Thin: its free run, from each "
            f"condition's initial state and input alone. The {latents.noun}s range from the one "
            "that varies most to the median one, however well they are fitted."
        ) + when(
            len(latents["recorded"]) > dynamics.MOST_CONDITIONS,
            f" {dynamics.MOST_CONDITIONS} of {len(latents['recorded']):,} conditions are drawn.",
        )
        draw = partial(dynamics.free_run, latents)
        yield Picture("free_run", "Recorded and simulated", caption, draw)
    if latents.has("eigenvalue_real", "eigenvalue_imag"):
        latents.has("time_constant", "frequency")  # marks them as shown, before any drawing
        caption = (
            "Eigenvalues of the weights W. A mode decays to the left of the dotted line (blue) "
            "and grows to its right (orange); the nearer to it, the slower. Pairs off the real "
            "axis rotate. W describes the dynamics; it is not anatomy."
        )
        yield Picture("modes", "Modes", caption, partial(dynamics.modes, latents))
    if latents.has("weight_left", "weight_right"):
        titles = {"weight_left": "Onto the units", "weight_right": "From the units"}
        caption = "W is the product of these two factors. An entry of it is no synapse."
        yield Picture("weights", "Weights", caption, partial(variance.loadings, latents, titles))
    if latents.has("input", "initial_state"):
        titles = {"input": "Constant input", "initial_state": "Initial state"}
        caption = "All that sets the conditions apart; they share the weights."
        draw = partial(variance.loadings, latents, titles, "condition")
        yield Picture("inputs", "Inputs", caption, draw)


def _space(latents: Latents) -> Iterator[Block]:
    known = (label for label in latents.labels if np.isfinite(label.true).any())
    labels = {f"latents_{label.name}": space.by_category(latents, label) for label in known}
    if not labels and latents.components > 1:
        labels = {"latents": space.by_time(latents)}
    if labels:
        yield Prose(space.guide(latents, [*labels.values()]), "aside")
    for name, label in labels.items():
        caption = when(len(label.classes) > len(TOPICS), "Colours repeat after twelve.")
        draw = partial(space.draw, latents, label)
        yield Picture(name, f"Coloured by {shorten(label.name)}", caption, draw)


def _courses(latents: Latents) -> Iterator[Block]:
    caption = (
        when(latents.components > courses.MOST_TRACES, f"The first {courses.MOST_TRACES}. ")
        + "Each on its own scale: the mean (dark) and the extremes (pale) in each sliver of time."
        + when(latents.apart, " Grey was held out.")
        + when(
            latents.windows > courses.COLUMNS,
            f" Right: the first {when(latents.tested.any(), 'held-out ')}windows, one by one.",
        )
    )
    yield Picture("time_course", "Over time", caption, partial(courses.over_time, latents))
    if by := courses.conditions(latents):
        caption = (
            f"Means over {f'the trials of each {shorten(by.title)}' if by.title else 'all trials'}"
            ", for as long as half of them last"
            + when(
                latents.components > 3,
                f", of the three {latents.kind}s that vary least between trials",
            )
            + "."
            + when(latents.components > 1, " Dots mark the start.")
            + when(
                len(by.names) > courses.MOST_CONDITIONS, f" The first {courses.MOST_CONDITIONS}."
            )
        )
        draw = partial(courses.trajectories, latents, by)
        yield Picture("trajectories", "Trajectories", caption, draw)


def _variance(latents: Latents) -> Iterator[Block]:
    explained, chosen = latents.has("variance_explained"), latents.has("dimension_score")
    if chosen or (explained and latents.components > 1):
        caption = when(
            explained,
            f"The share of the activity's variance that the first {latents.kind}s explain "
            f"linearly, {'in held-out windows' if latents.apart else 'over all windows'}. The rest "
            "includes noise, which in short windows can be most of it. ",
        ) + when(chosen, "The dotted line is the number that was chosen by the held-out score.")
        yield Picture("variance", "How many", caption.strip(), partial(variance.curves, latents))
    if latents.has("loading"):
        caption = (
            f"How each {latents.noun} follows each {latents.kind}. The sign of a row is arbitrary."
            + when(
                latents.has("private_variance"), " Below: the variance that it shares with none."
            )
            + when(
                latents.components > variance.MOST_ROWS, f" The first {variance.MOST_ROWS} rows."
            )
            + when(
                latents.units > variance.MOST_COLUMNS,
                " Neighbours share a column, which shows the strongest of them.",
            )
        )
        draw = partial(variance.loadings, latents, {"loading": ""})
        yield Picture("loadings", "Loadings", caption, draw)
