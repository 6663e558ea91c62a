"""What a target's own spikes say about its hazard, before any source is asked."""

import numpy as np

from ntm_netrate.activity import Activity, inside

KNOTS = 7  # of the hazard over the time since the last spike
MEMORIES = np.array([10, 100])  # horizons over which the recent rate is taken
LEAST_TRIALS = 20  # for an average response
BLURS = np.array([0.125, 0.5])  # horizons to either side, over which that is smoothed


def own_course(activity: Activity, target: int, moments: np.ndarray) -> np.ndarray:
    """Covariates (moment, column): a constant, stimulation, recovery, recent rate and response."""
    from ntm_netrate import _kernels

    train, lags = activity.trains[target], activity.lags
    last = train.searchsorted(moments - lags.first) - 1
    since = np.where(last >= 0, moments - train[last], 1e3 * lags.horizon)
    age = np.log(since)
    knots = np.linspace(age.min(), np.quantile(age, 0.9) + 1e-3, KNOTS)
    columns = [np.ones(len(moments)), inside(moments, activity.driven[target])]
    columns += [np.interp(age, knots, one) for one in np.eye(KNOTS)[:-1]]
    counts = [
        _kernels.traces(train, memory)[last] * np.exp(-since / memory)
        for memory in lags.horizon * MEMORIES
    ]
    if len(activity.onsets) >= LEAST_TRIALS:
        counts += [_response(train, moments, activity.onsets, one) for one in lags.horizon * BLURS]
    columns += [one - one.mean() for one in np.log1p(counts)]
    return np.array(columns, np.float32).T.copy()


def _response(
    train: np.ndarray, moments: np.ndarray, onsets: np.ndarray, blur: float
) -> np.ndarray:
    """The spikes that other trials have within ``blur`` of each moment's time in its trial."""

    def on_one_clock(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        trial = onsets[1:].searchsorted(times, "right")
        return times - onsets[trial], times + 2 * blur * trial  # the gaps keep trials apart

    def near(spikes: np.ndarray, times: np.ndarray) -> np.ndarray:
        return spikes.searchsorted(times + blur) - spikes.searchsorted(times - blur)

    every, own = map(near, np.sort(on_one_clock(train)), on_one_clock(moments))
    return (every - own).clip(0)
