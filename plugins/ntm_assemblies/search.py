"""The greedy search for groups in the covariances of pairs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import ntm_nwb as ntm

ROUNDS, BACKFITS = 12, 20
WORK = 8_000_000  # pairs times backfits, beyond which a round makes fewer, down to two
SETTLED = 0.02  # change of a group's loadings in one backfit, over their length
SEEDS, NEIGHBOURS, AXES = 8, 6, 3  # starts at each scale, in each round
PEER = 0.05  # of a group's squared loadings, that another must make up to be taken out of it
LIGHT = 0.03  # of the largest loading: smaller ones add under a thousandth of its variance
NEAR = 0.2  # cosine, below which two groups share too few pairs to stand in for each other
OWN = 1 / 3  # of the covariance of a group's pairs, that its neighbours must leave


class Group(NamedTuple):
    loadings: np.ndarray  # (signal,)
    bound: float  # on the log evidence for it, given all other groups
    strength: np.ndarray  # (scale,)
    scale: int  # at which it shows best


def find_groups(pairs: ntm.Pairs) -> tuple[list[Group], list[Group]]:
    """The groups, best first, and the last ``candidates`` for more. The groups and the gain are
    taken out of ``pairs``."""
    groups: list[Group] = []
    pairs.explain_gain()
    for _ in range(ROUNDS):
        count, starts = len(groups), candidates(pairs)
        for start in starts:
            # One that loses half its promise was largely a group that has just been added.
            if start.bound > 0 and (group := _refit(pairs, start, 30)).bound > start.bound / 2:
                pairs.explain(group.loadings, group.strength)
                groups.append(group)
        if len(groups) > count:
            groups = _settled(pairs, groups)
        if len(groups) <= count:
            break
    return sorted(groups, key=lambda group: -group.bound), starts


def candidates(pairs: ntm.Pairs) -> list[Group]:
    """Brief fits from many starts at every scale, the most promising first."""
    found = []
    for scale, (score, precision) in enumerate(zip(pairs.score, pairs.precision, strict=True)):
        z = score / np.sqrt(precision + 1e-20)
        found += [_fit(pairs, start, scale, 12) for start in (*_cliques(z), *_axes(z))]
    fitted = (Group(*one, np.zeros(len(pairs.score)), 0) for one in found if one[0].any())
    return sorted(fitted, key=lambda group: -group.bound)


def group_of(pairs: ntm.Pairs, loadings: np.ndarray, bound: float) -> Group:
    strength, z = pairs.fit(loadings)
    return Group(loadings, bound, strength, int(z.argmax()))


def distinct(pairs: ntm.Pairs, groups: list[Group]) -> list[Group]:
    """Without the groups that only mend the fit of others, weakest first.

    Where two groups overlap their effects seldom just add, and loadings differ a little from
    scale to scale. A factor for such a remainder has little covariance that is its own.
    """
    kept = dict(enumerate(groups))
    for place in sorted(kept, key=lambda place: groups[place].bound):
        if (group := kept.pop(place, None)) is None:
            continue
        near = {key: one for key, one in kept.items() if _cosine(one, group) > NEAR}
        for one in (group, *near.values()):
            pairs.explain(one.loadings, -one.strength)
        whole = pairs.fit(group.loadings)[0][group.scale]
        rivals = {}
        for key, one in near.items():
            rivals[key] = group_of(pairs, one.loadings, one.bound)
            pairs.explain(one.loadings, rivals[key].strength)
        if near and pairs.fit(group.loadings)[0][group.scale] < OWN * whole:
            kept |= rivals
            for key in rivals:
                _backfit(pairs, kept, key)
        else:
            for key, one in near.items():
                pairs.explain(one.loadings, one.strength - rivals[key].strength)
            pairs.explain(group.loadings, group.strength)
            kept[place] = group
    return [kept[place] for place in sorted(kept)]


def unnested(groups: list[Group]) -> list[np.ndarray]:
    """The loadings of the groups, each with only its own members.

    Groups whose activity is correlated come out nested: one holds the other at a lower weight.
    An oblique rotation takes the inner out of the outer.
    """
    loadings, kept = np.array([group.loadings for group in groups]), np.ones(len(groups), bool)
    for inner in np.argsort([one.sum() / one.max() for one in loadings]):
        own = loadings[inner][inside := loadings[inner] > 0]
        if np.count_nonzero(own > own.max(initial=0) / 4) < 3:  # a pair
            kept[inner] = False
            continue
        ratios = loadings[:, inside] / own
        least, share = np.quantile(ratios, [0.25, 0.5], 1, weights=own**2, method="inverted_cdf")
        outer = kept & (np.square(least) * (own @ own) > PEER * np.square(loadings).sum(1))
        outer[inner] = False
        loadings[outer] = (loadings[outer] - np.outer(share[outer], loadings[inner])).clip(0)
    return [one for one in loadings[kept] if one.any()]


def _cosine(first: Group, second: Group) -> float:
    one, other = first.loadings, second.loadings
    return one @ other / np.sqrt((one @ one) * (other @ other))


def _fit(pairs: ntm.Pairs, start: np.ndarray, scale: int, sweeps: int) -> tuple[np.ndarray, float]:
    from ntm_assemblies._kernels import fit_group

    matrices = pairs.score[scale], pairs.precision[scale]
    loadings, bound = fit_group(*matrices, pairs.windows[scale], start, sweeps)
    return loadings * (loadings > LIGHT * loadings.max()), bound


def _refit(pairs: ntm.Pairs, group: Group, sweeps: int) -> Group:
    scale = int(pairs.fit(group.loadings)[1].argmax())
    return group_of(pairs, *_fit(pairs, group.loadings, scale, sweeps))


def _settled(pairs: ntm.Pairs, groups: list[Group]) -> list[Group]:
    """Backfit the gain and the groups, each until it and its neighbours no longer change."""
    live = dict(enumerate(groups))
    moved = groups
    for step in range(int(np.clip(WORK // len(pairs.signals) ** 2, 2, BACKFITS))):
        if step < 4:
            pairs.explain_gain()
        before, moved = np.array([one.loadings / np.linalg.norm(one.loadings) for one in moved]), []
        for place, old in list(live.items()):
            if step < 4 or (before @ old.loadings).max() > NEAR * np.linalg.norm(old.loadings):
                _backfit(pairs, live, place)
                if place not in live or _cosine(old, live[place]) < 1 - SETTLED**2 / 2:
                    moved.append(old)
        if not moved:
            break
    return list(live.values())


def _backfit(pairs: ntm.Pairs, groups: dict[int, Group], place: int) -> None:
    """Fit one of the groups again, given the others. If they make it needless, it is dropped."""
    pairs.explain(groups[place].loadings, -groups[place].strength)
    groups[place] = group = _refit(pairs, groups[place], 3)
    if group.bound > 0:
        pairs.explain(group.loadings, group.strength)
    else:
        del groups[place]


def _cliques(z: np.ndarray) -> Iterator[np.ndarray]:
    """Starts for small groups: the signals whose closest neighbours also go with each other."""
    count = min(NEIGHBOURS, len(z) - 1)
    near = np.argpartition(z, -count, axis=1)[:, -count:]
    weights = np.take_along_axis(z, near, 1).clip(0)
    triangles = np.einsum("ia,iab,ib->i", weights, z[near[:, :, None], near[:, None]], weights)
    for _ in range(SEEDS):
        seed, start = triangles.argmax(), np.zeros(len(z))
        start[near[seed]], start[seed] = weights[seed], weights[seed].max()
        triangles[[seed, *near[seed, np.argsort(weights[seed])[-2:]]]] = -np.inf
        yield start


def _axes(z: np.ndarray) -> Iterator[np.ndarray]:
    """Starts for large groups: the leading eigenvectors, by subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((len(z), 2 * AXES), np.float32)
    for step in range(12):
        basis = z @ basis + np.float32(1.5 * np.sqrt(len(z))) * basis  # above the negative noise
        if step % 3 == 2:
            basis = np.linalg.qr(basis)[0]
    for axis in (basis @ np.linalg.eigh(basis.T @ z @ basis)[1][:, -AXES:]).T:
        yield (axis * np.sign((axis**3).sum())).clip(0).astype(float)
