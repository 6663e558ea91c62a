"""What a correlogram can look like, with a synapse and without."""

from dataclasses import dataclass

import numpy as np

# Time constants of rise and decay, the shortest delay and the step between delays, all in ms, and
# how likely each course is at first. Slow ones are the easiest to confuse with shared input.
COURSES = (
    (0.25, 0.26, 0.5, 0.5, 1.0),
    (0.45, 0.46, 0.0, 0.5, 1.5),
    (0.75, 0.76, 0.0, 0.5, 1.5),
    (1.2, 1.21, 0.0, 0.5, 1.5),
    (2.0, 2.01, 0.0, 1.0, 1.0),
    (0.3, 3.0, 0.5, 1.0, 1.0),
    (0.5, 12.0, 0.5, 1.0, 0.3),
)
USUAL_DELAY = 4.0  # ms; longer ones are thought less likely, until the recording shows them
FREE = 1e4  # a variance so large that the data alone decide


@dataclass(frozen=True)
class Templates:
    """Time courses of a synapse's effect."""

    shapes: np.ndarray  # (template, lag), with a height of about 1
    delay: np.ndarray  # seconds until half of that height
    course: np.ndarray  # which of COURSES it has
    prior: np.ndarray

    @classmethod
    def on(cls, lag: np.ndarray, max_delay: float) -> "Templates":
        step, fine = 1000 * (lag[1] - lag[0]), np.arange(0, 1000 * lag[-1], 0.02)
        # Both spikes are rounded to the grid, which shares a lag out between two bins.
        split = (1 - np.abs(fine[:, None] - 1000 * lag) / step).clip(0) * 0.02 / step
        curves, courses, prior = [], [], []
        for course, (rise, decay, shortest, spacing, share) in enumerate(COURSES):
            for onset in np.arange(shortest, 1000 * max_delay + 0.01, spacing):
                since = (fine - onset).clip(0)
                curve = np.exp(-since / decay) - np.exp(-since / rise)
                curves.append(curve / curve.max())
                courses.append(course)
                prior.append(share * spacing / (1 + (onset / USUAL_DELAY) ** 2))
        delay = fine[(np.array(curves) > 0.5).argmax(1)] / 1000
        return cls(np.array(curves) @ split, delay, np.array(courses), np.array(prior) / sum(prior))


def shared_input(lag: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Covariances (kind, lag, lag) of what shared input adds, and the usual share of each."""
    ms = 1000 * lag
    apart = np.abs(ms[:, None] - ms)
    slow = [(_smooth(apart, scale), share) for scale, share in ((40, 1), (15, 1), (6, 0.1))]
    slow += [(_bell(apart, scale), 0.3) for scale in (8, 12, 20)]
    rhythms = [
        (np.cos(2e-3 * np.pi * hertz * apart) * _bell(apart, 900 / hertz), 3 / hertz)
        for hertz in (25, 40, 60, 90, 135, 200)
    ]
    # Sharp drive that reaches the two units at different latencies, or at the same one.
    sharp = [
        (np.outer(_bell(ms, reach), _bell(ms, reach)) * _bell(apart, width), 0.003)
        for width, reach in ((6, 15), (3, 15), (3, 5), (1.5, 8), (1.5, 3))
    ]
    centred = [(np.outer(peak, peak), 0.01) for peak in _peaks(ms)]
    slopes = [ms / width * _bell(ms, width) for width in (1.5, 2.5, 4)]  # such a peak, shifted
    centred += [(np.outer(slope, slope), 0.003) for slope in slopes]
    kinds, shares = zip(*slow, *rhythms, *sharp, *centred, strict=True)
    return np.array(kinds), np.array(shares)


def oddities(lag: np.ndarray) -> np.ndarray:
    """Covariances of what single pairs may have.

    Nothing; a low or a high peak at zero; a gap; a strong synapse's misfit, forwards or backwards.
    """
    ms = 1000 * lag
    peaks = _peaks(ms).T @ _peaks(ms)
    gaps = np.abs(ms) < np.arange(0.4, 2.2, 1 / 3)[:, None]
    after = (ms > 0) * 5 * np.exp(-np.abs(ms) / 8)
    misfit = np.outer(after, after) * _smooth(np.abs(ms[:, None] - ms), 1.5)
    zero = 200.0 * np.diag(ms == 0)  # sorting can spoil this bin by any amount
    odd = [2 * peaks, 40 * peaks + zero, 12.0 * gaps.T @ gaps + zero, misfit, np.flip(misfit)]
    return np.array([0 * peaks, *odd])


def bumps(lag: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What brief shared drive leaves, (bump, lag), if it reaches two units at different times.

    Also which of them lie too far from zero to be a synapse.
    """
    ms = 1000 * lag
    reach = ms[-1] - 10
    width, centre = np.array(
        [(one, at) for one in (1.5, 2.5, 4) for at in np.linspace(-reach, reach, round(24 / one))]
    ).T
    return _bell(ms - centre[:, None], width[:, None]), np.abs(centre) > reach - 6


def unknowns(lag: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """The covariance of what says nothing: the level of the counts."""
    free = np.array([np.ones(len(lag)), np.sqrt(exposure)])
    return FREE * free.T @ free


def _peaks(ms: np.ndarray) -> np.ndarray:
    bells = [_bell(ms, width) for width in (0.1, 0.6, 1.2, 2.4, 4.8)]
    return np.array([*bells, np.exp(-np.abs(ms) / 3), np.exp(-np.abs(ms) / 12)])


def _bell(ms: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * (ms / width) ** 2)


def _smooth(apart: np.ndarray, scale: float) -> np.ndarray:
    """Matérn 5/2."""
    far = np.sqrt(5) * apart / scale
    return (1 + far + far**2 / 3) * np.exp(-far)
