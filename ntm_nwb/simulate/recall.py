"""Lists of words, studied and then freely recalled in the scanner."""

from dataclasses import dataclass
from itertools import product
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.simulate.images import TR, ImageSimulation, render
from ntm_nwb.sources.nifti import RESPONSE_DELAY
from ntm_nwb.store.atomic import write_text

CATEGORIES = {
    "animal": "horse tiger rabbit sheep otter camel badger zebra goat wolf",
    "building": "castle barn church tower cottage palace mill temple hut garage",
    "clothing": "coat shirt scarf glove skirt boot apron jacket sock belt",
    "food": "bread cheese carrot apple rice onion honey lemon soup bean",
    "furniture": "chair table sofa shelf desk stool bench wardrobe bed cradle",
    "instrument": "violin flute drum harp piano trumpet cello banjo oboe guitar",
    "tool": "hammer chisel pliers spade wrench drill axe rake ladder knife",
    "vehicle": "truck canoe tram bicycle ferry wagon sledge tractor glider bus",
}
WORDS = np.array(" ".join(CATEGORIES.values()).split())
CATEGORY = np.repeat(list(CATEGORIES), 10)
UNSEEN = np.arange(len(WORDS)) % 5 == 4  # two words of each category
RECALLED = 0.6  # of a list
TEXTS, TEXT_LENGTH, OWN_WORDS = 300, 200, 10


@dataclass(frozen=True)
class RecallSimulation(ImageSimulation):
    """``truth`` also has ``vector(word, feature)`` with ``category`` and ``unseen``,
    ``context(image, feature)``, ``coefficient(feature, source)``, ``drift_rate``,
    ``reinstatement``, and for each image ``image_word``, ``phase`` and the word's ``position``
    in its list."""

    texts: tuple[str, ...] = ()

    @property
    def vectors(self) -> xr.DataArray:
        """(word, feature), as ``ntm.word_vectors`` gives them."""
        return self.truth["vector"].drop_vars("unseen")

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the runs, their events, vectors.csv and the folder texts; return the runs."""
        paths, texts = super().save(folder), Path(folder) / "texts"
        table = self.vectors.to_pandas()
        table.insert(0, "category", CATEGORY)
        write_text(Path(folder) / "vectors.csv", table.to_csv())
        texts.mkdir(exist_ok=True)
        for place, text in enumerate(self.texts):
            (texts / f"{place + 1:03}.txt").write_text(text, encoding="utf-8")
        return paths


def free_recall(
    shape: tuple[int, int, int] = (20, 20, 10),
    sources: int = 20,
    topics: int = 10,
    lists: int = 10,
    length: int = 24,
    drift: float = 0.4,
    reinstatement: float = 0.5,
    weight_noise: float = 0.3,
    noise: float = 0.3,
    seed: int = 0,
) -> RecallSimulation:
    """Each run is a list of ``length`` words, studied and then partly recalled, one image a word.

    The context starts at zero in each run and follows c = (1 - drift) c + drift x, where x is the
    word's topic vector. A recall mixes ``reinstatement`` of the word's study context into x. The
    weights are c B plus ``weight_noise``. Images lag their events by 5 s, the default delay.
    The ``unseen`` words occur only in the last fifth of the lists.
    """
    in_range = 0 < drift <= 1 and 0 <= reinstatement <= 1 and 2 <= length <= (~UNSEEN).sum()
    if not in_range or lists < 1 or topics < 2:
        raise NtmError(
            "cannot simulate this experiment.\nGive a list or more, each of 2 to "
            f"{(~UNSEEN).sum()} words; two topics or more; and a drift (above 0) and a "
            "reinstatement from 0 to 1."
        )
    rng = np.random.default_rng(seed)
    main = np.eye(topics)[np.unique(CATEGORY, return_inverse=True)[1] % topics]
    vector = 0.45 * main + 0.55 * rng.dirichlet(np.full(topics, 0.3), len(WORDS))
    rows, context = [], []
    for run in range(lists):
        studied = _study_list(length, run >= lists - round(lists / 5), rng)
        order = np.r_[np.arange(length), _recall_order(length, rng)]
        own = [np.zeros(topics)]
        for step, position in enumerate(order):
            word = studied[position]
            mixed = reinstatement * (step >= length)
            drive = (1 - mixed) * vector[word] + mixed * own[min(position + 1, step)]
            own.append((1 - drift) * own[-1] + drift * drive)
            rows.append((run, step, position, word))
        context += own[1:]
    runs, steps, positions, words = np.array(rows).T
    # Scaled so that a word alone would give weights with an SD of about 2.
    coefficient = rng.standard_normal((topics, sources)) * 2 / np.sqrt(vector.var(0).sum())
    weight = np.array(context) @ coefficient + rng.normal(0, weight_noise, (len(rows), sources))
    images, phase = (
        render(shape, weight, runs, noise, rng),
        np.where(steps < length, "study", "recall"),
    )
    events = pd.DataFrame(
        {
            "onset": TR * steps - RESPONSE_DELAY,
            "duration": TR,
            "word": WORDS[words],
            "category": CATEGORY[words],
            "phase": phase,
        }
    )
    truth = images.truth.assign(
        vector=(("word", "feature"), vector),
        context=(("image", "feature"), np.array(context)),
        coefficient=(("feature", "source"), coefficient),
        image_word=("image", WORDS[words]),
        phase=("image", phase),
        position=("image", positions),
        drift_rate=drift,
        reinstatement=reinstatement,
    ).assign_coords(
        word=WORDS,
        category=("word", CATEGORY),
        unseen=("word", UNSEEN),
        feature=[f"topic {place + 1}" for place in range(topics)],
    )
    return RecallSimulation(images.volumes, truth, events, _texts(vector, rng))


def _study_list(length: int, late: bool, rng: np.random.Generator) -> np.ndarray:
    """Half of a late list is words that no earlier one had, as far as there are any."""
    new = rng.permutation(np.flatnonzero(UNSEEN))[: late * length // 2]
    return rng.permutation(
        np.r_[new, rng.permutation(np.flatnonzero(~UNSEEN))[: length - len(new)]]
    )


def _recall_order(length: int, rng: np.random.Generator) -> np.ndarray:
    """Recall starts near the end, and goes on to neighbours in the list, forwards by preference."""
    order = [length]
    for _ in range(round(RECALLED * length)):
        lag = np.arange(length) - order[-1]
        pull = np.where(lag > 0, 1.0, 0.5) * np.exp(-np.abs(lag) / 1.5) + 0.01
        pull[order[1:]] = 0
        order.append(int(rng.choice(length, p=pull / pull.sum())))
    return np.array(order[1:])


def _texts(vector: np.ndarray, rng: np.random.Generator) -> tuple[str, ...]:
    """Mixtures of topics, in which a word's tokens fall to the topics as its vector says."""
    topics = vector.shape[1]
    syllables = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
    # Each topic also has made-up words of its own, as real topics have many besides the lists'.
    made_up = rng.permutation(["".join(pair) + "x" for pair in product(syllables, repeat=2)])
    tokens = np.hstack([vector.T, np.eye(topics).repeat(OWN_WORDS, axis=1)])
    names, sizes = np.r_[WORDS, made_up[: topics * OWN_WORDS]], tokens.sum(1)
    shares = rng.dirichlet(0.1 * sizes / sizes.mean(), TEXTS) @ (tokens / sizes[:, None])
    return tuple(" ".join(rng.choice(names, TEXT_LENGTH, p=own)) + "\n" for own in shares)
