"""A line in a table, and a plain plot, for each variable that no analysis has shown."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib import colormaps

from ntm_nwb.report.blocks import Block, Picture, Prose, Table
from ntm_nwb.report.canvas import Sheet, extent, name_axes, padded, strokes
from ntm_nwb.report.palette import TOPICS
from ntm_nwb.report.thinning import envelope, extremes
from ntm_nwb.report.wording import number, shorten, with_units

MOST_PLOTS = 12
MOST_ROWS = 200
MOST_VALUES = 4_000_000  # read from one variable, which may be lazy and larger than memory
MOST_POINTS = 600


def other_variables(result: xr.Dataset, shown: set[str]) -> list[Block]:
    others = [result[name] for name in result.data_vars if name not in shown]
    if not others:
        return [] if shown else [Prose("This result holds no variables.", "aside")]
    drawable = [one for one in others if one.ndim and one.size and one.dtype.kind in "biuf"]
    blocks: list[Block] = [Table([_row(one) for one in others[:MOST_ROWS]])]
    for one in drawable[:MOST_PLOTS]:
        name, draw = f"variable_{one.name}", partial(_draw, one)
        blocks.append(Picture(name, shorten(one.name, 80), _caption(one), draw))
    if len(drawable) > MOST_PLOTS or len(others) > MOST_ROWS:
        text = (
            f"Of {len(others):,} variables, the first {min(len(others), MOST_ROWS)} are listed "
            f"and {min(len(drawable), MOST_PLOTS)} are drawn."
        )
        blocks.append(Prose(text, "aside"))
    return blocks


def _row(variable: xr.DataArray) -> dict:
    first = variable.variable[(slice(4),) * variable.ndim].to_numpy().ravel()[:4]
    values = [number(one) if first.dtype.kind == "f" else shorten(one, 60) for one in first]
    axes = zip(variable.dims, variable.shape, strict=True)
    return {
        "Variable": shorten(variable.name, 60),
        "Axes": " × ".join(f"{shorten(dim)} ({size:,})" for dim, size in axes),
        "Values": ", ".join(values + ["…"] * (variable.size > len(first))),
        "Units": shorten(variable.attrs.get("units", "")),
        "Description": shorten(variable.attrs.get("description", ""), 300),
    }


def _step(variable: xr.DataArray) -> int:
    drawn = variable.shape[-2:]
    return int(np.ceil((np.prod(drawn, dtype=float) / MOST_VALUES) ** (1 / len(drawn))))


def _caption(variable: xr.DataArray) -> str:
    text = shorten(variable.attrs.get("description", ""), 300)
    if variable.ndim > 2:
        text += f" Shown at the first {' and '.join(map(shorten, variable.dims[:-2]))}."
    if _step(variable) > 1:
        text += f" One value in {_step(variable)} along each axis."
    return text.strip()


def _draw(variable: xr.DataArray) -> Sheet:
    step = slice(None, None, _step(variable))
    part = variable[(0,) * (variable.ndim - 2) + (step,) * min(variable.ndim, 2)]
    values = part.to_numpy().astype(float)
    values[~(np.abs(values) < 1e150)] = np.nan  # matplotlib overflows on the largest floats
    title = with_units(str(variable.name), variable.attrs.get("units", ""))
    sheet = Sheet.of(2.2 if part.ndim == 1 else 3.3)
    if part.ndim == 1:
        axes, (x, name) = sheet.panel(0.9, 0.15, 9.2, 1.55), _positions(part, step.step)
        axes.set(xlim=padded(extent(x), 0.02), ylim=padded(extent(values), 0.08))
        if len(x) > MOST_POINTS:
            edges, (low, values, high) = envelope(x, x, values, MOST_POINTS)
            x = (edges[1:] + edges[:-1]) / 2
            strokes(axes, x[:, None], np.c_[low, high], color=TOPICS[0], alpha=0.4)
        axes.plot(x, values, ".", color=TOPICS[0], markersize=6 if len(x) < 100 else 2)
        name_axes(axes, name, shorten(title, 24), 0.65)
        return sheet
    tall = values.shape[0] > values.shape[1]
    order = slice(None, None, -1 if tall else 1)
    (rows, columns), (down, across) = variable.shape[-2:][order], variable.dims[-2:][order]
    image = extremes(extremes(values.T if tall else values, 250, 0), MOST_POINTS)
    low, high = extent(values)
    signed = low < 0 < high
    limits = (-max(-low, high), max(-low, high)) if signed else (low, high)
    colours = colormaps["RdBu_r" if signed else "viridis"]
    axes = sheet.panel(0.9, 0.5, 9.2, 2.3)
    axes.imshow(image, colours, clim=limits, extent=(-0.5, columns - 0.5, rows - 0.5, -0.5))
    axes.locator_params(integer=True, min_n_ticks=1)
    name_axes(axes, f"{shorten(across)} (index)", f"{shorten(down, 22)} (index)", 0.55)
    sheet.key(8.2, 0.15, colours, limits, title)
    return sheet


def _positions(line: xr.DataArray, step: int) -> tuple[np.ndarray, str]:
    """Along the axis' own coordinate, where that is a rising number."""
    (dim,) = line.dims
    if dim in line.coords and line[dim].shape == line.shape and line[dim].dtype.kind in "iuf":
        x = line[dim].values.astype(float)
        if (np.abs(x) < 1e150).all() and (np.diff(x) > 0).all():
            return x, with_units(str(dim), line[dim].attrs.get("units", ""))
    return np.arange(line.size, dtype=float) * step, f"{shorten(dim)} (index)"
