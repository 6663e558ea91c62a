"""What was analysed and how, in words that could go into a paper."""

import numpy as np

from ntm_nwb.report.latents.view import Latents
from ntm_nwb.report.papers import BENJAMINI_YEKUTIELI, cite
from ntm_nwb.report.wording import counted, number, percent, seconds, when


def facts(latents: Latents) -> dict[str, str]:
    if latents.applied:
        return {"Model from": latents.provenance.origin.source.name}
    held = int(latents.tested.sum())
    last = f"{counted(held, 'window')} ({percent(held / latents.windows)})."
    every = f"Every window once, in {counted(latents.folds, 'fold')}."
    found = {"Held out": every if latents.folds else last if held else "Nothing."}
    if latents.has("simulated", "tau"):
        found["Unit time constant"] = f"{seconds(float(latents['tau']))}; it was set, not fitted."
    if latents.has("simulated", "supported_rank"):
        found["Supported rank"] = f"{number(float(latents['supported_rank']))}, by held-out data."
    return found


def methods(latents: Latents) -> list[str]:
    """Paragraphs. None without a record of the run, since they would be guesses."""
    if not latents.provenance.origin.plugins:
        return []
    paragraphs = (" ".join(filter(None, part(latents))) for part in (_fitting, _testing))
    return list(filter(None, paragraphs))


def _fitting(latents: Latents) -> list[str]:
    origin = latents.provenance.origin
    chosen = latents.has("dimension_score")
    return [
        f"We reduced the activity to {latents.size} with ntm_nwb {origin.ntm_nwb} and seed "
        f"{origin.options.seed}.",
        *(f"The method was {plugin.describe()}" for plugin in origin.plugins),
        when(chosen, f"The number of {latents.kind}s was chosen on held-out data."),
        "The latents of a window were computed from activity alone, never from a label.",
        when(
            latents.has("variance_explained"),
            "Variance explained is that of a linear regression of the activity on the latents.",
        ),
        when(
            latents.applied,
            "The stored model was applied to the windows of this result without any further "
            "fitting.",
        ),
    ]


def _testing(latents: Latents) -> list[str]:
    scores, share = latents.scores, latents.tested.mean()
    by = {"runs": "runs", "trials": "trials"}.get(latents.provenance.split.by, "windows")
    split = (
        f"The {by} were cut into {latents.folds} consecutive folds, and each was decoded by a "
        "model fitted on the others; the stored model was then fitted on all."
        if latents.folds
        else f"The last {by}, with {percent(share)} of all windows, were kept out of every fit."
    )
    if not scores:
        return [when(share and not latents.applied, split)]
    return [
        when(not latents.applied, split),
        "Labels were decoded from activity alone, and scored on held-out data by their accuracy "
        "or median error"
        + when(any(one.per_trial for one in scores), ", once a trial if they never change in one")
        + ".",
        "Scores were tested against the true values cut into long pieces and shuffled, which "
        "keeps their autocorrelation.",
        when(
            any(np.isfinite(one.control) for one in scores),
            "As a control, every step that sees labels was repeated on shuffled ones"
            f"{when(latents.folds, ', for the last fold')}.",
        ),
        when(
            latents.has("word_rank_q"),
            "Candidate words were ranked by their posterior probability, and the mean rank of the "
            "true word was tested by exchanging whole words for each other.",
        ),
        "The q values are corrected over labels for the false discovery rate "
        f"({cite(BENJAMINI_YEKUTIELI)}), and claims are made at q < {latents.fdr:g}.",
    ]
