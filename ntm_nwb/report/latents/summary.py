"""The findings about latents in a few sentences, and in a table that fits a terminal."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.report.latents.labels import Score, label_variables
from ntm_nwb.report.latents.view import Latents
from ntm_nwb.report.wording import (
    MISSING,
    counted,
    decimal,
    joined,
    number,
    percent,
    q_cell,
    q_text,
    seconds,
    shorten,
    when,
)

MOST_SENTENCES = 8  # about labels
UNTESTED = (
    "No label was decoded, so this is a description and not a test: noise can be fitted too. "
    "With --label, the fit is tested on held-out windows."
)
EXPOSURES = {"seen": "Words seen in training", "unseen": "Words never seen in training"}


def findings(result: xr.Dataset) -> list[str]:
    """Empty for a result without latents."""
    latents = Latents(result)
    return describe(latents) if latents else []


def terminal_table(result: xr.Dataset) -> pd.DataFrame:
    latents = Latents(result)
    return pd.DataFrame(score_rows(latents) if latents else [])


def score_rows(latents: Latents) -> list[dict[str, str]]:
    """A row for each label, decodable ones first."""
    rows = [
        {
            "label": shorten(one.label, 24),
            "decodable": "yes" if one.decodable else "no",
            "measure": shorten(one.measure),
            "score": one.text(one.score),
            "chance": one.text(one.chance),
            "shuffled control": one.text(one.control),
            "q": q_cell(one.q),
            "held out": one.cases.replace("held-out ", ""),
        }
        for one in sorted(latents.scores, key=lambda one: not one.decodable)
    ]
    if all(row["shuffled control"] == MISSING for row in rows):
        for row in rows:
            del row["shuffled control"]
    return rows


def describe(latents: Latents) -> list[str]:
    tested, size = [*_labels(latents), *_words(latents)], _size(latents)
    if tested and not latents.applied:
        return [*tested, size, *_dynamics(latents)]
    last = _unscored(latents) if latents.applied else [UNTESTED]
    return [size, *tested, *_dynamics(latents), *last]


def _unscored(latents: Latents) -> list[str]:
    scored = {one.label for one in latents.scores}
    names = [f"“{shorten(name)}”" for name in label_variables(latents.result) if name not in scored]
    return [
        f"Decoded, but not scored: {joined(names, 6)}. With --label, true values are compared."
    ] * bool(names)


def _size(latents: Latents) -> str:
    windows = counted(latents.windows, "window")
    if latents.applied:
        source = shorten(latents.provenance.origin.source.name, 70) or "another recording"
        return (
            f"A stored model with {latents.size}, from {source}, was applied to {windows}. "
            "Nothing was fitted again."
        )
    units = counted(latents.units, latents.noun) if latents.units else "the activity"
    share = latents["variance_explained"][-1]
    if np.isnan(share):
        return f"{latents.size} {'was' if latents.components == 1 else 'were'} fitted to {units}."
    where = "in held-out windows" if latents.apart else f"over all {windows}"
    return (
        f"{latents.size} explain{when(latents.components == 1, 's')} {percent(max(share, 0))} of "
        f"the variance of {units}, {where}."
    )


def _labels(latents: Latents) -> Iterator[str]:
    found = {one.label for one in latents.scores if one.decodable}
    # A joint label speaks for its parts, unless one of them does better.
    joints = {one.label for one in latents.scores}
    scores = [
        one
        for one in latents.scores
        if one.joint not in joints or (one.decodable and one.joint not in found)
    ]
    scores.sort(key=lambda one: not one.decodable)
    yield from map(_score, scores[:MOST_SENTENCES])
    if rest := scores[MOST_SENTENCES:]:
        good = sum(one.decodable for one in rest)
        yield f"Of {counted(len(rest), 'further label')}, {good or 'none'} can be decoded."


def _score(one: Score) -> str:
    name = f"“{shorten(one.label)}”"
    if np.isnan(one.score):
        return f"{name} could not be scored: too few windows have a value and touched no fit."
    others = {"chance": one.chance, "shuffled control": one.control}
    beside = [f"{what} {one.text(value)}" for what, value in others.items() if np.isfinite(value)]
    found = f"can be decoded from activity alone{when(one.slight, ', but barely')}"
    verdict = found if one.decodable else "was not decoded reliably"
    return (
        f"{name} {verdict}: {shorten(one.measure)} {one.text(one.score)} in {one.cases} "
        f"({'; '.join([*beside, q_text(one.q)])})."
    )


def _words(latents: Latents) -> Iterator[str]:
    names = ("word_rank_mean", "word_rank_chance", "word_rank_q")
    if latents.has(*names):
        rows = zip(latents.variables.names("exposure"), *(latents[n] for n in names), strict=True)
        for exposure, mean, chance, q in rows:
            if np.isfinite(mean):
                yield (
                    f"{EXPOSURES.get(exposure, 'Words')} are {when(not q < latents.fdr, 'not ')}"
                    f"ranked above chance: the true word's mean rank is {decimal(mean)}, where 1 "
                    f"is best (chance {decimal(chance)}; {q_text(q)})."
                )
    if latents.has("contiguity", "contiguity_p") and np.isfinite(p := latents["contiguity_p"]):
        shows = "shows the" if p < latents.fdr else "shows no reliable"
        yield (
            f"Recall {shows} contiguity effect, in which activity at a word's recall resembles "
            f"that at the study of its neighbours ({q_text(float(p)).replace('q', 'p')})."
        )


def _dynamics(latents: Latents) -> Iterator[str]:
    if latents.has("drift_rate") and np.isfinite(rate := float(latents["drift_rate"])):
        back = float(latents["reinstatement"]) if latents.has("reinstatement") else np.nan
        yield (
            f"The context's drift rate is estimated at {decimal(rate)}"
            f"{when(np.isfinite(back), f', and its reinstatement in recall at {decimal(back)}')}."
        )
    if latents.has("free_run_r2") and np.isfinite(share := float(latents["free_run_r2"])):
        limit = float(latents["pca_r2"]) if latents.has("pca_r2") else np.nan
        yield (
            f"Running freely, the network explains {percent(share) if share > 0 else 'none'} of "
            "the variance of the mean rates that it was fitted on"
            f"{when(np.isfinite(limit), f'; PCA of the same rank explains {percent(limit)}')}."
        )
    real, times = latents["eigenvalue_real"], np.abs(latents["time_constant"])
    decaying = np.flatnonzero((real < 1) & np.isfinite(times))
    parts = []
    if len(decaying):
        slowest = decaying[times[decaying].argmax()]
        frequency = abs(latents["frequency"][slowest])
        parts.append(
            f"the slowest that decays has a time constant of {seconds(times[slowest])}"
            + when(frequency > 0, f", turning at {number(frequency)} Hz")
        )
    if growing := int((real > 1).sum()):
        parts.append(f"{growing} grow{when(growing == 1, 's')}")
    if parts:
        yield (
            f"Of its {counted(len(real), 'mode')}, {joined(parts[::-1])}. The weights describe "
            "these dynamics; they are not anatomy."
        )
