"""The drifting context of the study and recall models, and the learning of its two rates."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from ntm_tlsa.encoding import Encoding, regress, whitening
from ntm_tlsa.events import Events

SLOWEST = 0.02
CLEAR = 3.0  # standard errors by which a model must beat a simpler one


@dataclass(frozen=True)
class Experiment:
    """The training events. ``studied`` is, for a recall, the event at which its word was last
    studied, and otherwise -1."""

    events: Events
    vectors: np.ndarray  # (event, feature)
    studied: np.ndarray
    weights: np.ndarray  # (event, component)

    def contexts(self, drift: float, reinstatement: float) -> np.ndarray:
        """(event, feature), each after its word. An average word stands in for a missed one."""
        contexts, average = np.empty_like(self.vectors), self.vectors.mean(0)
        for run in self.events.runs:
            context = np.zeros_like(average)
            for at in range(run.start, run.stop):
                drive = self.vectors[at]
                if self.studied[at] >= 0:
                    drive = drive + reinstatement * (contexts[self.studied[at]] - drive)
                if missed := self.events.missed[at]:
                    context = average + (1 - drift) ** missed * (context - average)
                contexts[at] = context = context + drift * (drive - context)
        return contexts

    def encoding(self, drift: float, reinstatement: float, white: np.ndarray) -> Encoding:
        """Of the weights times ``white``."""
        contexts = self.contexts(drift, reinstatement)
        return regress(contexts, self.weights @ white, self.events.trends)

    def whitening(self, drift: float, reinstatement: float) -> np.ndarray:
        return whitening(self.encoding(drift, reinstatement, np.eye(self.weights.shape[1])).error)

    def rates(self, recall: bool) -> tuple[float, float, np.ndarray]:
        """Drift and reinstatement of least leave-one-out error, and the noise's whitening."""

        def error(rates: np.ndarray, white: np.ndarray) -> float:
            left = self.encoding(rates[0], rates[-1] * recall, white).error
            return float(np.log((left**2).mean() + 1e-30))

        white = self.whitening(1, 0)
        starts = [np.array([drift, 0.4][: 1 + recall]) for drift in np.arange(0.1, 1, 0.2)]
        rates = min(starts, key=lambda rates: error(rates, white))
        for _ in range(2):  # what counts as noise depends on the rates
            white = self.whitening(rates[0], rates[-1] * recall)
            bounds = [(SLOWEST, 1), (0, 1)][: len(rates)]
            options = {"maxiter": 12, "eps": 1e-4, "ftol": 1e-6}
            rates = optimize.minimize(error, rates, (white,), bounds=bounds, options=options).x
        return float(rates[0]), float(rates[-1] * recall), white

    def drifts(self, drift: float, reinstatement: float, white: np.ndarray) -> bool:
        """Whether this context predicts left-out events clearly better than their words alone."""
        # A slow context also fits slow noise. Differences of neighbours are free of that.
        simple, full = (
            (np.diff(self.encoding(*rates, white).error, axis=0) ** 2).sum(1)
            for rates in [(1.0, 0.0), (drift, reinstatement)]
        )
        gain = simple - full
        return bool(gain.mean() * np.sqrt(len(gain)) > CLEAR * gain.std())


def study_events(words: np.ndarray, recalled: np.ndarray) -> np.ndarray:
    """For each recall, the latest earlier study of its word; -1 for any other event."""
    studied, latest = np.full(len(words), -1), dict[int, int]()
    for at, word in enumerate(words):
        if recalled[at]:
            studied[at] = latest.get(word, -1)
        else:
            latest[word] = at
    return studied
