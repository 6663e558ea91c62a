"""NetRate's accuracy on the authors' protocol, its solver against cvxpy, and its false edges.

    python benchmarks/netrate.py [accuracy] [solver] [null] [largest] [undriven] [size]

The first three by default. `accuracy` has one network of each kind at 50 cells, and `largest` all
five. Times are CPU seconds. None of these seeds served to choose a default.
"""

import sys
import warnings
from itertools import product
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

import ntm_nwb as ntm
from ntm_netrate.activity import Activity
from ntm_netrate.cascades import Cascades, Problem
from ntm_netrate.drivers import driver_cascades
from ntm_netrate.lags import HORIZON, Lags
from ntm_netrate.rates import fit_rates
from ntm_netrate.transmission import Kernel
from ntm_nwb.simulate import Simulation, izhikevich_network, synaptic_network, unconnected_units
from ntm_nwb.simulate.graphs import GRAPHS

SEEDS = range(100, 105)
DRIVEN = {"windows": "trials", "netrate_driver": "driver"}
RECIPE = {"netrate_kernel": "rayleigh", "netrate_cascades": "driver", "netrate_background": False}
QUICK = {10: 5, 20: 5, 30: 5, 50: 1}  # networks of each kind, by their cells
RAYLEIGH = Kernel("rayleigh", Lags(HORIZON, 0.0))


def edges(simulation: Simulation, **options: object) -> np.ndarray:
    return ntm.connectivity(simulation.recording, method="netrate", **options)["edge"].values > 0


def f1(found: np.ndarray, true: np.ndarray) -> float:
    return 2 * (found & true).sum() / (found.sum() + true.sum())


def plain_problems(network: Simulation) -> list[Problem]:
    """The paper's problem for each target, without the test for edges that the command adds."""
    cells, trials = len(network.trains), network.tables["trials"]
    driven = list(np.column_stack([trials["start_time"], trials["stop_time"]])[:, None])
    spans = [np.array([[0, network.duration]])] * cells
    activity = Activity.of([ntm.Trains(network.trains)], spans, driven, RAYLEIGH.lags)
    cascades = Cascades.within(activity, driver_cascades(activity))
    others = ~np.eye(cells, dtype=bool)
    return [cascades.problem(activity, one, others[one], RAYLEIGH.exposure) for one in range(cells)]


def plain_rates(problems: list[Problem]) -> np.ndarray:
    return np.hstack([fit_rates(one, RAYLEIGH, background=False).parts for one in problems])


def accuracy(networks: dict[int, int], **options: str) -> None:
    print(f"Mean of {networks} networks, {options}: F1, false share, Rayleigh told the density")
    means = []
    for cells, graph in product(networks, GRAPHS):
        rows = []
        for seed in SEEDS[: networks[cells]]:
            network = izhikevich_network(cells=cells, graph=graph, seed=seed)
            true, found = network.truth["edge"].values > 0, edges(network, **options)
            rates = plain_rates(plain_problems(network))
            plain = (rates >= np.sort(rates.ravel())[-true.sum()]) & (rates > 0)
            rows.append([f1(found, true), (found & ~true).sum() / found.sum(), f1(plain, true)])
        means.append(np.mean(rows, 0))
        print(f"{cells:3} {graph:12}", *(f"{one:.3f}" for one in means[-1]), flush=True)
    print(f"{'All':16}", *(f"{one:.3f}" for one in np.mean(means, 0)))


def solver() -> None:
    """cvxpy gets the same problems, rescaled, with one vector expression for each."""
    import cvxpy

    network = izhikevich_network(cells=50, seed=SEEDS[0])
    problems = plain_problems(network)[::4]
    edges(izhikevich_network(cells=5), **DRIVEN, **RECIPE)  # compiles
    began = process_time()
    edges(network, **DRIVEN, **RECIPE)
    print(f"50 cells, the paper's recipe with the test for edges: {process_time() - began:.1f} s")
    began = process_time()
    ours = plain_rates(problems)
    our_time, their_time, theirs, worse = process_time() - began, 0.0, np.zeros_like(ours), []
    for target, problem in enumerate(problems):
        exposure = problem.exposure[:, 0].clip(1e-12)
        hazards = np.zeros((len(problem.driven), len(exposure)))
        hazards[problem.infection, problem.source] = problem.delay
        hazards = hazards[hazards.any(1)] / exposure
        began = process_time()
        x = cvxpy.Variable(len(exposure), nonneg=True)
        objective = cvxpy.sum(x) - cvxpy.sum(cvxpy.log(hazards @ x))
        try:
            with warnings.catch_warnings(action="ignore"):
                cvxpy.Problem(cvxpy.Minimize(objective)).solve()
        except cvxpy.SolverError:
            theirs[:, target] = np.nan
            continue
        finally:
            their_time += process_time() - began
        theirs[:, target], best = x.value * hazards.any(0) / exposure, objective.value
        x.value = ours[:, target] * exposure
        worse.append(objective.value - best)
    print(
        f"{len(problems)} of its targets: {our_time:.3f} s against cvxpy's {their_time:.1f} s, "
        f"{their_time / our_time:.0f} times faster. cvxpy solved {len(worse)} targets. Rates "
        f"differ by at most {np.nanmax(np.abs(ours - theirs) / ours.max(0)):.1e} of a target's "
        f"largest, and our objective is at most {max(worse):.1e} above theirs."
    )


def null() -> None:
    for hertz, depth in ((8, 0.6), (40, 1.0)):
        made = (
            unconnected_units(duration=200, frequency=hertz, oscillation=depth, seed=seed)
            for seed in range(100, 110)
        )
        print(f"Unconnected, {hertz} Hz: {sum(edges(one).any() for one in made)} of 10 have edges")
    counts = []
    for seed in SEEDS:
        network = synaptic_network(units=20, seed=seed)
        true, found = network.truth["edge"].values > 0, edges(network)
        counts.append([found.sum(), (found & ~true).sum(), true.sum()])
    print("With synapses: {} edges found, {} false; {} are true".format(*np.sum(counts, 0)))


def size() -> None:
    network = synaptic_network(units=300, seed=SEEDS[0])
    began, true = process_time(), network.truth["edge"].values > 0
    print(f"300 units, 600 s: F1 {f1(edges(network), true):.2f} in {process_time() - began:.0f} s")


PARTS = {
    "accuracy": lambda: accuracy(QUICK, **DRIVEN),
    "solver": solver,
    "null": null,
    "largest": lambda: accuracy({50: 5}, **DRIVEN),
    "undriven": lambda: accuracy(QUICK),
    "size": size,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or list(PARTS)[:3]:
            PARTS[part]()
