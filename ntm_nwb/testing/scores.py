"""A plugin beside the built-in methods of its kind, on simulations with known truth."""

from collections.abc import Callable
from functools import partial
from time import process_time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import Plugin
from ntm_nwb.plugin.hooks import PROJECT
from ntm_nwb.plugin.registry import kind_of, registry
from ntm_nwb.recording.tasks import progress, stage
from ntm_nwb.testing.checks import explain
from ntm_nwb.testing.groups import GROUPS, group_course
from ntm_nwb.testing.scenarios import CONNECTIVITY, REDUCERS, Course, Scenario
from ntm_nwb.testing.signals import with_signal

NOISE = 3  # recordings of it for each repeat


class Trial(NamedTuple):
    value: float
    seconds: float
    refusal: str = ""


def score_plugin(
    plugin: Plugin, repeats: int = 1, seed: int = 0, source: Any = None
) -> pd.DataFrame:
    """A row for the plugin, and one for each built-in method of its kind.

    The columns are the accuracy on each simulation, the mean of ``repeats``; ``false findings``
    in all of three times as many recordings of noise; ``seconds`` of CPU time for one round of the
    former; and ``notes`` on what it could not run on, where its figures are NaN.
    ``attrs["legend"]`` says what the figures mean.

    Word encoders and topic models are scored on groups planted in the spike trains of ``source``,
    which is anything that ``ntm.open`` takes, and without one in simulated trains.
    """
    course, seeds = _course(kind_of(plugin), source), range(seed, seed + repeats)
    noise = [course.noise.simulate(seed=one) for one in range(NOISE * seed, NOISE * seeds.stop)]
    planted = {
        name: [scenario.simulate(seed=one) for one in seeds]
        for name, scenario in course.planted.items()
    }
    rows: dict[str, dict[str, Any]] = {}
    keyword = "words" if kind_of(plugin) == "words" else "method"
    for name, method in _contenders(plugin).items():
        run = partial(_trial, partial(course.analyse, **{keyword: method}), method)
        with stage(f"Scoring {name}"), progress(lambda *step: None):
            # Noise comes first and is not timed, so that importing and compiling count for little.
            false = [run(course.noise, one) for one in noise]
            trials = {
                key: [run(course.planted[key], one) for one in planted[key]] for key in planted
            }
        seconds = sum(one.seconds for own in trials.values() for one in own) / repeats
        rows[name] = {key: np.mean([one.value for one in own]) for key, own in trials.items()} | {
            "false findings": sum(one.value for one in false),
            "seconds": seconds or np.nan,
            "notes": _notes(trials | {"noise": false}),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
    table.attrs["legend"] = course.legend
    return table


def _course(kind: str, source: Any) -> Course:
    if kind in GROUPS:
        return group_course(kind, source)
    if source is not None:
        raise NtmError(
            f"a {kind} plugin is scored on simulations alone, since only groups can be planted in "
            "a recording.\nLeave out --source, which serves word encoders and topic models."
        )
    return CONNECTIVITY if kind == "connectivity" else REDUCERS


def _contenders(plugin: Plugin) -> dict[str, Plugin]:
    kind, name = kind_of(plugin), registry().describe(plugin)["name"]
    methods = {name: plugin}
    for entry in registry().entries:
        if (entry.kind, entry.package) == (kind, PROJECT) and entry.plugin() != plugin:
            methods[entry.name + " (defaults)" * (entry.name == name)] = entry.plugin()
    return methods


def _trial(
    analyse: Callable[..., xr.Dataset], method: Plugin, scenario: Scenario, simulation: Any
) -> Trial:
    recording = simulation.recording
    words = [registry().make("words", one, {}) for one in getattr(method, "default_words", ())]
    for one in (method, *words):
        recording = with_signal(simulation, recording, getattr(one, "reads", "unit"))
    began = process_time()
    try:
        result = analyse(recording, **scenario.options)
    except NtmError as error:
        return Trial(np.nan, 0, str(error).partition("\n")[0].rstrip("."))
    except Exception as error:  # a stranger's code can raise anything
        return Trial(np.nan, 0, explain(error, method))
    seconds = process_time() - began
    return Trial(scenario.measure(simulation.truth, result), seconds)


def _notes(trials: dict[str, list[Trial]]) -> list[str]:
    """Each refusal once, with the simulations that met it."""
    met: dict[str, dict[str, None]] = {}
    for name, own in trials.items():
        for trial in (one for one in own if one.refusal):
            met.setdefault(trial.refusal, {})[name] = None
    return [f"did not run on {', '.join(names)}: {refusal}." for refusal, names in met.items()]
