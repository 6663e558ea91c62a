"""The counts behind the clearest edges, and how the edges compare with true ones."""

import numpy as np

from ntm_nwb.report.canvas import Sheet, extent, name_axes, padded
from ntm_nwb.report.connectivity.view import COLOURS, Wiring
from ntm_nwb.report.palette import FAINT, INK, MUTED, RULE, TOPICS
from ntm_nwb.report.wording import q_text, seconds, when

MOST_PANELS = 12
ACROSS = 4


class Evidence:
    """The stored pairs that are drawn: the clearest, with a row kept for the rarer sign."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring, read = wiring, wiring.variables.read
        self.source, self.target = (
            read(f"evidence_{end}", int, "pair") for end in ("source", "target")
        )
        self.observed, self.baseline, self.fitted = (
            read(f"evidence_{name}", float, "pair", "lag")
            for name in ("observed", "baseline", "fitted")
        )
        self.lag = 1000 * read("lag", float, "lag")
        self.shown = np.empty(0, int)
        stored = wiring.has("evidence_source", "evidence_target", "evidence_observed", "lag")
        # Places mean nothing once the units have been cut down.
        if stored and len(self.lag) > 1 and wiring.count == self._among():
            self.sign = np.sign(wiring.edge[self.source, self.target])
            rank = np.arange(len(self.sign))
            for sign in COLOURS:
                rank[np.flatnonzero(self.sign == sign)[:ACROSS]] = -1
            self.shown = np.sort(np.argsort(rank, kind="stable")[:MOST_PANELS])

    def _among(self) -> object:
        return self.wiring.result["evidence_source"].attrs.get("axis_length")

    def caption(self) -> str:
        wiring, spike = self.wiring, self.wiring.spike
        return (
            f"The target's {spike}s at each lag after the source's."
            + when(wiring.has("evidence_baseline"), " Dashed: what is expected without the edge.")
            + when(wiring.has("evidence_fitted"), " Solid: what is expected with it.")
            + (
                " An edge shows as a brief peak or dip just after zero."
                + when(self.lag[0] < 0, " A peak that is centred on zero suggests shared input.")
                if len(wiring.sign)
                else " None of these pairs is an edge; they came closest."
            )
        )

    def draw(self) -> Sheet:
        wiring, lag = self.wiring, self.lag
        sheet = Sheet.of(-(-len(self.shown) // ACROSS) * 1.8 + 0.2)
        middles = (lag[1:] + lag[:-1]) / 2
        borders = np.r_[2 * lag[0] - middles[0], middles, 2 * lag[-1] - middles[-1]]
        for place, row in enumerate(self.shown):
            left, top = 0.7 + 2.5 * (place % ACROSS), 0.4 + 1.8 * (place // ACROSS)
            axes, pair = sheet.panel(left, top, 1.95, 1.1), (self.source[row], self.target[row])
            curves = np.array([self.observed[row], self.baseline[row], self.fitted[row]])
            colour = COLOURS.get(self.sign[row], MUTED)
            axes.set(xlim=extent(borders), ylim=(0, 1.06 * extent(curves, 1)[1]))
            axes.fill_between(
                borders, np.r_[curves[0], 0], step="post", color=colour, alpha=0.4, lw=0
            )
            axes.axvline(0, color=FAINT, lw=0.6)
            axes.plot(lag, curves[1], "--", color=INK, lw=0.7)
            axes.plot(lag, curves[2], color=colour, lw=1)
            axes.locator_params(nbins=4)
            axes.locator_params("y", nbins=2, integer=True)
            last = place + ACROSS >= len(self.shown)
            name_axes(axes, when(last, "Lag (ms)"), when(not place % ACROSS, "Count"), 0.48)
            delay = float(wiring.delay[pair])
            sheet.heading(left, top - 0.27, " → ".join(wiring.name(end, 10) for end in pair))
            about = when(self.sign[row] and np.isfinite(delay), f"delay {seconds(delay)}, ")
            sheet.write(left, top - 0.11, about + q_text(wiring.q[pair]), size=7.5, color=MUTED)
        return sheet


def precision_recall(wiring: Wiring, precision: np.ndarray, recall: np.ndarray) -> Sheet:
    sheet = Sheet.of(2.9)
    axes, limits = sheet.panel(0.85, 0.15, 3.4, 2.25), padded((0, 1), 0.03)
    axes.set(xlim=limits, ylim=limits)
    chance = np.count_nonzero(wiring.true) / (wiring.count * (wiring.count - 1))
    axes.axhline(chance, color=RULE)
    axes.step(np.r_[0, recall], np.r_[precision[0], precision], where="pre", color=TOPICS[0])
    axes.plot(wiring.figures["recall"], wiring.figures["precision"], "o", color=INK, ms=5)
    name_axes(axes, "Recall", "Precision")
    return sheet
