"""A fitted network: its free run against the recorded rates, and its modes."""

import numpy as np

from ntm_nwb.report.canvas import Sheet, extent, name_axes, padded
from ntm_nwb.report.latents.figures import parts
from ntm_nwb.report.latents.view import Latents
from ntm_nwb.report.palette import FAINT, INK, RULE
from ntm_nwb.report.wording import capital, decimal, exact, shorten, with_units

EXAMPLES = 6
MOST_CONDITIONS = 12
MOST_STEPS = 300


def free_run(latents: Latents) -> Sheet:
    recorded, simulated = latents["recorded"], latents["simulated"]
    count, steps, _ = recorded.shape
    # By how much they vary, and never by how well they are fitted.
    lasting = np.isfinite(recorded).any(2)  # conditions may differ in length
    spread = recorded[lasting].var(0) if lasting.any() else np.zeros(latents.units)
    ranked = np.argsort(-spread, kind="stable")
    last = max(len(ranked) // 2, min(EXAMPLES, len(ranked)) - 1)
    units = ranked[np.unique(np.linspace(0, last, EXAMPLES).round().astype(int))]
    conditions = np.linspace(0, count - 1, min(count, MOST_CONDITIONS)).round().astype(int)
    timed, every = latents.has("step_time"), slice(None, None, steps // MOST_STEPS + 1)
    x = latents["step_time"] if timed else np.arange(steps)
    names = latents.variables.names(latents.axis)
    title = with_units("Activity", latents.variables.units("recorded"))

    sheet = Sheet.of(2.1 if len(units) <= 3 else 4.1)
    for place, unit in enumerate(units):
        axes = sheet.panel(0.65 + place % 3 * 2.8, 0.3 + place // 3 * 2, 2.25, 1.35)
        for condition, colour in zip(conditions, parts.class_colours(count), strict=False):
            axes.plot(x[every], recorded[condition, every, unit], color=colour, lw=2.2, alpha=0.25)
            axes.plot(x[every], simulated[condition, every, unit], color=colour, lw=1)
        errors = (recorded[..., unit] - simulated[..., unit])[lasting]
        fit = 1 - np.sum(errors**2) / (spread[unit] * len(errors) or np.nan)
        heading = f"{capital(latents.noun)} {shorten(names[unit], 14)}: R² {decimal(fit)}"
        axes.set_title(heading.replace(" -", " −"), loc="left", size=8.5)
        name_axes(axes, "Time (s)" if timed else "Step", "" if place % 3 else title)
    known = latents.variables.names("condition")
    parts.legend(sheet, 8.8, 0.3, "condition", known[conditions].tolist())
    return sheet


def modes(latents: Latents) -> Sheet:
    real, imaginary = latents["eigenvalue_real"], latents["eigenvalue_imag"]
    colours = np.where(real > 1, parts.ORANGE, parts.BLUE)
    sheet, timed = Sheet.of(2.9), latents.has("time_constant", "frequency")
    row = parts.panels(sheet, 1 + timed, 0.15, 2.25, 10.2)
    axes = row[0]
    axes.axhline(0, color=RULE, lw=0.8, zorder=0)
    axes.axvline(1, color=INK, lw=0.8, ls=":")
    axes.scatter(real, imaginary, 26, colours, linewidths=0)
    axes.set(xlim=padded(extent(real, 1), 0.1), ylim=padded(extent(imaginary, 0), 0.1))
    name_axes(axes, "Real part", "Imaginary part", 0.5)
    if timed:
        axes, times = row[1], np.abs(latents["time_constant"])
        powers, frequency = np.log10(np.where(times > 0, times, np.nan)), abs(latents["frequency"])
        low, high = extent(powers)
        ticks = np.arange(np.floor(low), np.ceil(high) + 1)
        axes.vlines(frequency, ticks[0] - 0.1, powers, color=FAINT, lw=0.5, zorder=0)
        axes.scatter(frequency, powers, 26, colours, linewidths=0)
        axes.set_yticks(ticks, [exact(10**tick) for tick in ticks])
        across = padded((0, extent(frequency, 0)[1]))
        axes.set(xlim=across, ylim=(ticks[0] - 0.1, ticks[-1] + 0.1))
        name_axes(axes, "Frequency (Hz)", "Time constant (s)", 0.5)
    return sheet
