"""What each variable of a connectivity result means."""

import xarray as xr

MEANINGS = {
    "weight": "Strength of the source's effect on the target, on the method's own scale. "
    "Negative inhibits.",
    "score": "Evidence for an edge of either sign; larger is more.",
    "q": "The lowest false discovery rate at which this pair is an edge.",
    "edge": "+1 for a putative excitatory edge, -1 for an inhibitory one, else 0.",
    "tested": "Whether the pair could be tested. If not, it may well be connected, and has NaN for "
    "weight and delay, 0 for score and edge, and 1 for q.",
    "delay": "Time from the source's spike to its effect. Meaningful only for an edge.",
    "spike_count": "Spikes, or an ROI's events, in the analysed time.",
    "analysed_seconds": "Time that lies in the windows and in which it was observed.",
    "out_degree": "Number of edges of which it is the source.",
    "in_degree": "Number of edges of which it is the target.",
    "evidence_source": "Place on the axis source of each pair whose evidence is kept.",
    "evidence_target": "Its place on the axis target.",
    "evidence_observed": "Count of the target's spikes at each lag after the source's.",
    "evidence_baseline": "The count that the method expects without the edge.",
    "evidence_fitted": "The count that the method expects with it.",
    "true_edge": "The edges that were given as true: +1, -1 or 0. The analysis never saw them.",
    "precision": "Share of the found edges that are true, whatever their sign.",
    "recall": "Share of the true edges that were found. Untested ones count as missed.",
    "f1": "Harmonic mean of precision and recall.",
    "mcc": "Matthews correlation of found with true, over ordered pairs of different units.",
    "average_precision": "Mean precision at each true edge, with the pairs ranked by score.",
    "sign_agreement": "Share of the found true edges that have the true sign.",
    "curve_precision": "Precision as the threshold on score is lowered.",
    "curve_recall": "Recall at the same thresholds.",
}


def describe(result: xr.Dataset) -> xr.Dataset:
    """Give every variable a ``description``, unless the plugin gave one."""
    for name, variable in result.data_vars.items():
        variable.attrs.setdefault("description", MEANINGS.get(str(name), "Given by the method."))
        if name in ("delay", "analysed_seconds"):
            variable.attrs["units"] = "s"
    return result
