"""Draw the phase plane of an Izhikevich cell, and the delays that weak and strong edges cause.

python examples/stability.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ntm_nwb.simulate import stability
from ntm_nwb.simulate.izhikevich import izhikevich_network

STARTS = [(-80, -20), (-40, -30)]  # the talk's two examples


def phase_plane() -> Figure:
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="Potential v (mV)", ylabel="Recovery u (mV)")
    v, u = np.linspace(-90, -30, 181), np.linspace(-32, 2, 137)
    waited = 1000 * stability.time_to_spike(v, u[:, None])
    mesh = axes.pcolormesh(v, u, np.ma.masked_invalid(waited), norm=LogNorm(), cmap="YlOrBr_r")
    figure.colorbar(mesh, label="Time to spike (ms)", ticks=[1, 2, 5, 10], format="%g")
    axes.plot(v, stability.nullcline(v), "k", label="v stands still")
    axes.plot(v, stability.B * v, "k--", label="u stands still")
    points = stability.fixed_points()
    for x, y, stable in zip(*(points[name].values for name in ("v", "u", "stable")), strict=True):
        label, fill = ("Rest", "k") if stable else ("Saddle", "w")
        axes.plot(x, y, "o", color="k", markerfacecolor=fill, label=label)
        print(f"{label}: v = {x:.0f} mV, u = {y:.0f} mV")
    for start in STARTS:
        text = f"{1000 * stability.time_to_spike(*start):.1f} ms"
        axes.plot(*start, "kx")
        axes.annotate(text, start, (8, 8), textcoords="offset points", backgroundcolor="w")
        print(f"From {start}, a spike takes {text}")
    axes.set(ylim=(u[0], u[-1]), title="The unstable region (coloured) ends in a spike")
    axes.legend(loc="upper center")
    return figure


def delays() -> Figure:
    figure = Figure((9, 3.5), layout="constrained")
    networks = [izhikevich_network(cells=20, density=0.05, seed=seed) for seed in range(8)]
    kinds = [("Weak", 4, 10), ("Strong", 15, 30)]
    for axes, (name, low, high) in zip(figure.subplots(1, 2), kinds, strict=True):
        found = 1000 * np.concatenate([stability.edge_delays(one, low, high) for one in networks])
        axes.hist(found, np.arange(0.05, 20.1, 0.4), density=True, color="0.75", label="Measured")
        lag, median = np.linspace(0, 20, 400), np.median(found)
        rate = np.log(2) / median  # both curves get the measured median
        axes.plot(lag, rate * np.exp(-rate * lag), label="Exponential")
        rate = 2 * np.log(2) / median**2
        axes.plot(lag, rate * lag * np.exp(-rate * lag**2 / 2), label="Rayleigh")
        axes.set(title=f"{name} edges, {low} to {high} mV", xlabel="Delay (ms)", xlim=(0, 20))
        axes.set_ylabel("Density (1/ms)")
        axes.legend()
        print(f"{name} edges: median delay {median:.1f} ms, from {len(found):,} spikes")
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    folder.mkdir(parents=True, exist_ok=True)
    phase_plane().savefig(folder / "phase_plane.png", dpi=150)
    delays().savefig(folder / "delays.png", dpi=150)
    print(f"Wrote phase_plane.png and delays.png to {folder}")
