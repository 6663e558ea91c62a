"""The tables behind the figures, with numbers as numbers."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ntm_nwb.report.blocks import Download
from ntm_nwb.report.latents.labels import SCORE_PARTS, label_variables
from ntm_nwb.report.latents.view import Latents
from ntm_nwb.report.wording import when

MOST_VALUES = 60_000  # in one file
DIGITS = 5
_BY_WINDOW = ("start", "stop", "segment", "trial", "trial_step", "held_out", "fold")
_BY_COMPONENT = ("variance_explained", "width", "width_low", "width_high")
_BY_MODE = ("eigenvalue_real", "eigenvalue_imag", "time_constant", "frequency")
_BY_UNIT = ("loading", "weight_left", "weight_right")


def downloads(latents: Latents) -> list[Download]:
    tables = [_thinned("latents", "Each window's labels and latents.", by_window(latents))]
    if latents.scores:
        frame = pd.DataFrame(latents.scores).rename(columns={"scored": "count"})
        frame = frame[["label", "decodable", *SCORE_PARTS]]
        tables.insert(0, Download("scores", "Each label's scores, with its exact q value.", frame))
    if columns := _columns(latents, _BY_COMPONENT) | _centres(latents):
        frame = pd.DataFrame({"component": latents.variables.names("component")} | columns)
        about = f"Each {latents.kind}. Its variance_explained includes those before it."
        tables.append(Download("components", about, frame))
    if columns := _columns(latents, _BY_MODE):
        about = "Each mode of the network, in seconds and Hz."
        tables.append(Download("modes", about, pd.DataFrame(columns)))
    if maps := _columns(latents, _BY_UNIT):
        names = latents.variables.names("component")
        columns = {latents.axis: latents.variables.names(latents.axis)}
        for name, rows in maps.items():
            columns |= {f"{name}_{one}": row for one, row in zip(names, rows, strict=True)}
        columns |= _columns(latents, ("private_variance",))
        tables.append(_thinned("loadings", f"Each {latents.noun}'s weights.", columns))
    if latents.has("word_confusion"):
        counts, words = latents["word_confusion"], latents.variables.names("word_row")
        rows, places = np.nonzero(counts)
        columns = {"true": words[rows], "decoded": latents.variables.names("word_column")[places]}
        frame = pd.DataFrame(columns | {"windows": counts[rows, places]})
        tables.append(Download("word_confusion", "The cells that are not empty, in order.", frame))
    return tables


def _columns(latents: Latents, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Those that the page has made sense of. A stranger may mean something else by ``width``."""
    return {name: latents[name] for name in names if name in latents.shown and latents.has(name)}


def _centres(latents: Latents) -> dict[str, np.ndarray]:
    found = _columns(latents, ("center", "center_low", "center_high"))
    axes = list(enumerate(latents.variables.names("axis")))
    return {f"{name}_{axis}": one[:, place] for name, one in found.items() for place, axis in axes}


def by_window(latents: Latents) -> dict[str, np.ndarray]:
    columns = {name: latents[name] for name in _BY_WINDOW if latents.has(name)}
    result = latents.result
    for label in label_variables(result):
        for name in (f"true_{label}", f"decoded_{label}"):
            if name in result and result[name].dims == ("window",):
                columns[name] = result[name].values
    columns |= _columns(latents, ("word_rank", "word_seen"))
    names = latents.variables.names("component")
    rows = zip(names, latents["latent"].T, strict=True)
    return columns | {f"latent_{name}": one for name, one in rows}


def _thinned(name: str, about: str, columns: Mapping[str, np.ndarray]) -> Download:
    rows = len(next(iter(columns.values())))
    step = -(-rows * len(columns) // MOST_VALUES)
    remark = when(step > 1, f" Only one row in {step:,}; the result itself holds all.")
    kept = {
        title: values[::step] if title in _BY_WINDOW else _rounded(values[::step])
        for title, values in columns.items()
    }
    return Download(name, about + remark, pd.DataFrame(kept))


def _rounded(values: np.ndarray) -> np.ndarray:
    """To a few digits of the column's largest value, which halves the file."""
    if values.dtype.kind != "f":
        return values
    largest = np.abs(values[np.isfinite(values)]).max(initial=0) or 1
    return values.astype(float).round(max(DIGITS - int(np.ceil(np.log10(largest))), 2))
