"""How much sooner than tomotopy's 500 sweeps does one fit reach the same held-out likelihood?

    NTM_TEST_DATA=DIR python benchmarks/lda_speed.py

Both get the same documents, 20 topics and one core. Our time includes the spectral start and
the principal axes under it, although a run of `ntm topics` pays for those once in 100 fits.
"""

import os
import statistics
from pathlib import Path
from time import perf_counter

import dask
import numpy as np
from peers import fit_tomotopy
from scipy import sparse
from threadpoolctl import threadpool_limits

import ntm_nwb as ntm
from ntm_lda import LDA
from ntm_nwb.stats.spectrum import spectrum
from ntm_nwb.workflows.corpus import gather
from ntm_nwb.workflows.vocabulary import Vocabulary
from ntm_nwb.workflows.words import make_encoders

TOPICS, SEEDS, MOST_PASSES = 20, 3, 200


def held_out_likelihood(shares: np.ndarray, documents: np.ndarray) -> float:
    """Infer each document's mixture from half of its tokens, and score the rest, per token."""
    seen = np.random.default_rng(0).binomial(documents, 0.5)
    mixtures = np.full((len(documents), len(shares)), 1 / len(shares))
    for _ in range(50):
        mixtures = mixtures * ((seen / (mixtures @ shares)) @ shares.T) + 0.1
        mixtures /= mixtures.sum(1, keepdims=True)
    rest = documents - seen
    return float((rest * np.log(mixtures @ shares)).sum() / rest.sum())


def time_to_reach(goal: float, corpus: ntm.Corpus, test: np.ndarray, model: LDA, seed: int):
    """Seconds until the likelihood reaches ``goal``; scoring is not timed."""
    rng, began = np.random.default_rng(seed), perf_counter()
    if model.start == "spectral":
        corpus = corpus.changed(_spectrum=spectrum(corpus._residuals, TOPICS, rng))
    passes = model.passes_over(model.prepare(corpus), TOPICS, rng)
    seconds = perf_counter() - began
    for done in range(1, MOST_PASSES + 1):
        began = perf_counter()
        shares = next(passes)
        seconds += perf_counter() - began
        if (gap := goal - held_out_likelihood(shares, test)) <= 0:
            return seconds, f"{seconds * 1000:.1f} ms, {done} passes"
    return np.inf, f"still {gap:.3f} short after {MOST_PASSES} passes"


def compare(name: str, recording: ntm.Recording, **cut) -> dict[str, float]:
    windows = recording.windows(**cut)
    held = np.arange(len(windows)) % 5 == 2
    vocabulary = Vocabulary.fit(make_encoders(recording, {}), recording, windows.take(~held))
    corpus = gather(vocabulary, recording, windows.take(~held), TOPICS, 0).corpus.compute()
    test = vocabulary.encode(recording, windows).values[held][:1000].astype(int)
    test[:, corpus.frequency == 0] = 0  # neither model has met these words
    next(LDA(start="random").passes_over(corpus, TOPICS, np.random.default_rng(0)))  # compile
    ratios: dict[str, list[float]] = {"spectral": [], "random": []}
    for seed in range(SEEDS):
        shares, theirs = fit_tomotopy(sparse.vstack(corpus.blocks).toarray(), TOPICS, seed)
        goal = held_out_likelihood(shares, test)
        line = f"{name}, seed {seed}: tomotopy {goal:.3f} in {theirs:.2f} s"
        for start, found in ratios.items():
            ours, story = time_to_reach(goal, corpus, test, LDA(start=start), seed)
            found.append(theirs / ours)
            line += f"; {start} start {theirs / ours:.0f}x ({story})"
        print(line, flush=True)
    return {start: statistics.median(found) for start, found in ratios.items()}


def main() -> None:
    spikes = Path(os.environ["NTM_TEST_DATA"]) / "spikes"
    allen = ntm.open(spikes / "allen_v1_gratings.nwb")
    with threadpool_limits(1), dask.config.set(scheduler="synchronous"):
        medians = [
            compare("Allen", allen, windows="drifting_gratings_presentations"),
            compare("Steinmetz", ntm.open(spikes / "steinmetz_11_regions.nwb"), windows="trials"),
            compare("demo", ntm.simulate.sparse_noise().recording, windows="sparse_noise"),
        ]
        short = compare("Allen, 0.25 s", allen, windows="drifting_gratings_presentations", bin=0.25)
    for start in ("spectral", "random"):
        each = [found[start] for found in medians]
        print(
            f"{start} start: {', '.join(f'{ratio:.0f}x' for ratio in each)}; geometric mean "
            f"{np.prod(each) ** (1 / 3):.0f}x (target 30x). Short documents: {short[start]:.0f}x"
        )


if __name__ == "__main__":
    main()
