"""Found against planted."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike


def match_groups(member: ArrayLike, membership: ArrayLike) -> xr.Dataset:
    """Give each planted group its own topic, and score it by average precision.

    ``member`` is (group, unit) and ``membership`` is (topic, unit). A group of -1 may be found
    with either sign, since firing less now is firing more otherwise. One that gets no topic has
    the topic -1 and precision 0.
    """
    from scipy.optimize import linear_sum_assignment

    planted, found = np.asarray(member), np.asarray(membership)
    precision = np.zeros((len(planted), len(found)))
    for group, row in enumerate(planted):
        side = np.sign(found[:, row != 0].sum(1, keepdims=True)) if row.sum() < 0 else 1
        ranked = (row != 0)[np.argsort(-side * found, axis=1)]
        hits = ranked.cumsum(1) / np.arange(1, len(row) + 1)
        precision[group] = (hits * ranked).sum(1) / max(np.count_nonzero(row), 1)
    groups, topics = linear_sum_assignment(precision, maximize=True)
    topic, score = np.full(len(planted), -1), np.zeros(len(planted))
    topic[groups], score[groups] = topics, precision[groups, topics]
    return xr.Dataset({"topic": ("group", topic), "precision": ("group", score)})


def compare(truth: xr.Dataset, result: xr.Dataset) -> xr.Dataset:
    """What ``sparse_noise`` planted, beside the reliable topics found with the label ``x,y``."""
    truth = truth.isel(unit=result["unit_row"].values)
    truth = truth.isel(group=truth["member"].any("unit").values)
    reliable = result.isel(topic=result["reliable"].values)
    matched = match_groups(truth["member"], reliable["membership"])
    rows = []
    for place, topic in enumerate(matched["topic"].values):
        group = truth.isel(group=place)
        field = float(group["x"]), float(group["y"])
        sign = 0 if np.isnan(field[0]) else int(np.sign(group["member"].sum()))
        regions = " + ".join(np.unique(result["unit_region"].values[group["member"].values != 0]))
        planted = (sign, "black" if group["black_only"] else "", regions)
        if topic < 0:
            rows.append((-1, _in_words(field, *planted), "not found", np.nan, False))
            continue
        one = reliable.isel(topic=topic)
        centre = float(one["field_x_y_center_x"]), float(one["field_x_y_center_y"])
        regions = " + ".join(one["area"].values[one["region_share"].values >= 0.25])
        found = (int(one["field_x_y_sign"]), one["field_x_y_prefers"].item(), regions)
        error = float(np.hypot(*np.subtract(centre, field)))
        right = found == planted and not error > 1 and matched["precision"][place] > 0.8
        words = _in_words(field, *planted), _in_words(centre, *found)
        rows.append((int(one["topic"]), *words, error, bool(right)))
    names = [
        "planted_topic",
        "planted_as",
        "planted_found_as",
        "planted_error",
        "planted_recovered",
    ]
    columns = {name: ("group", [row[place] for row in rows]) for place, name in enumerate(names)}
    return xr.Dataset(
        columns
        | {
            "planted_precision": ("group", matched["precision"].values),
            "planted_member": (("group", "unit"), truth["member"].values),
            "planted_x": ("group", truth["x"].values),
            "planted_y": ("group", truth["y"].values),
        },
        {"group": truth["group"].values},
    )


def _in_words(field: tuple[float, float], sign: int, shade: str, regions: str) -> str:
    if not sign:
        return f"no field; {regions}"
    kind = "field" if sign > 0 else "negative field"
    return (
        f"{kind} at ({field[0]:.1f}, {field[1]:.1f}){f', prefers {shade}' * bool(shade)}; {regions}"
    )
