"""Results of reducers, made by hand, so that tests of what reads them need no fit."""

import json

import numpy as np
import xarray as xr
from scipy.special import softmax

KINDS = {"position": "continuous", "heading": "circular", "target": "category"}


def provenance(method="pca", **options):
    plugin = {"kind": "reducer", "name": method, "citation": f"Author A (2001). On {method}."}
    record = {
        "ntm_nwb": "0",
        "plugins": [plugin | {"description": "Finds a few variables."}],
        "options": {"seed": 0} | options,
        "source": {"name": "session.nwb"},
        "time_scales": {"window": 0.1},
        "notes": [],
    }
    return {"analysis": "latents", "provenance": json.dumps(record)}


def bare(windows=2000, components=3, units=40, steps=50, method="pca", holdout=0.2):
    """Latents that go round a ring once a trial, with no label."""
    rng = np.random.default_rng(0)
    trial, step = np.divmod(np.arange(windows), steps)
    start = 0.1 * (np.arange(windows) + 5 * trial)
    latent = rng.standard_normal((windows, components), np.float32) / 8
    turn = 2 * np.pi * step / steps
    ring = np.c_[np.cos(turn) * (1 + trial % 4 / 4), np.sin(turn), trial % 4 / 3 - 0.5]
    latent[:, :3] += ring[:, :components]
    return xr.Dataset(
        {
            "latent": (("window", "component"), latent),
            "held_out": ("window", trial >= round((1 - holdout) * (trial[-1] + 1))),
            "variance_explained": ("component", 0.6 - 0.5 ** np.arange(2.0, components + 2)),
            "dimension_score": ("dimension", [0.2, 0.3, 0.35, 0.34, 0.33]),
            "loading": (("component", "unit"), rng.normal(size=(components, units))),
            "model_mean": ("unit", rng.random(units)),
            "decoder_weight": ("component", rng.random(components)),
        },
        {
            "component": np.arange(components),
            "dimension": np.arange(1, 6),
            "unit": np.arange(units) + 100,
            "start": ("window", start),
            "stop": ("window", start + 0.1),
            "segment": ("window", np.zeros(windows, int)),
            "trial": ("window", trial),
            "trial_step": ("window", step),
        },
        provenance(method, holdout=holdout),
    )


def labelled(**sizes):
    """With a label of each kind, a joint one and a shuffled control. ``heading`` is not decoded."""
    result, rng = bare(**sizes), np.random.default_rng(1)
    step, trial = result["trial_step"].values, result["trial"].values
    turn, noise = 2 * np.pi * step / (step.max() + 1), rng.normal(size=(3, len(step)))
    names = np.array(["up", "down", "left", "right"])
    labels = {
        "position": (step * 3.0, step * 3 + 4 * noise[0], "cm"),
        "heading": (*rng.uniform(0, 360, (2, len(step))), "degrees"),
        "target": (names[trial % 4], names[(trial + (trial % 7 == 0)) % 4], ""),
        "x": (np.cos(turn), np.cos(turn) + noise[1] / 10, "m"),
        "y": (np.sin(turn), np.sin(turn) + noise[2] / 10, "m"),
    }
    for name, (true, decoded, units) in labels.items():
        attrs = {"kind": KINDS.get(name, "continuous"), "units": units}
        attrs |= {"period": 360 * (name == "heading"), "per_trial": int(name == "target")}
        result[f"true_{name}"] = ("window", true, attrs | {"joint": "x,y" * (name in "xy")})
        result[f"decoded_{name}"] = ("window", decoded)
        result[f"control_label_{name}"] = ("window", np.roll(true, len(true) // 3 + 7))
    result["control_latent"] = result["latent"].copy(data=rng.permutation(result["latent"].values))
    scores = {
        "measure": ["median error"] * 2 + ["accuracy"] + ["median error"] * 3,
        "units": ["cm", "degrees", "", "m", "m", "m"],
        "score": [2.7, 88, 0.875, 0.07, 0.07, 0.12],
        "control": [41, 91, 0.25, 0.7, 0.7, 1.4],
        "chance": [43, 90, 0.26, 0.75, 0.75, 1.41],
        "q": [1e-5, 0.6, 0.002, 1e-4, 1e-4, 1e-4],
        "count": [400, 400, 8, 400, 400, 400],
    }
    result = result.assign({f"decoding_{name}": ("label", one) for name, one in scores.items()})
    return result.assign(decodable=result["decoding_q"] < 0.05, label=[*labels, "x,y"])


def network(**sizes):
    result, rng = bare(method="network", **sizes).drop_vars("loading"), np.random.default_rng(2)
    units, components = result.sizes["unit"], result.sizes["component"]
    time = np.arange(50) / 10
    phase = rng.normal(size=units) + rng.normal(size=(4, 1, units)) / 2
    simulated = 10 + rng.uniform(1, 8, units) * np.sin(time[:, None] + phase)
    modes = np.resize([0.95 + 0.3j, 0.95 - 0.3j, 1.02, 0.4], components)
    rates = ("condition", "step", "unit")
    return result.assign(
        simulated=(rates, simulated, {"units": "Hz"}),
        recorded=(rates, simulated + rng.normal(size=simulated.shape), {"units": "Hz"}),
        weight_left=(("unit", "component"), rng.normal(size=(units, components))),
        weight_right=(("component", "unit"), rng.normal(size=(components, units))),
        input=(("condition", "unit"), rng.normal(size=(4, units))),
        initial_state=(("condition", "unit"), simulated[:, 0]),
        eigenvalue_real=("mode", modes.real),
        eigenvalue_imag=("mode", modes.imag),
        time_constant=("mode", 0.1 / (1 - modes.real)),
        frequency=("mode", np.abs(modes.imag) / 0.2 / np.pi),
        free_run_r2=0.81,
        pca_r2=0.9,
    ).assign_coords(condition=["up", "down", "left", "right"], step_time=("step", time))


def sources(shape=(20, 24, 16), components=12, affine=None):
    """Spherical sources in an ellipsoid of voxels, 3 mm each unless ``affine`` says otherwise."""
    rng = np.random.default_rng(3)
    affine = np.diag([3.0, 3, 3, 1]) if affine is None else np.asarray(affine, float)
    index = np.indices(shape).reshape(3, -1).T
    index = index[(((index + 0.5) / shape * 2 - 1) ** 2).sum(1) < 1]
    position = index @ affine[:3, :3].T + affine[:3, 3]
    center, width = rng.choice(position, components), rng.uniform(20, 60, components)
    maps = np.array([np.exp(-((position - one) ** 2).sum(1) / 40) for one in center[:60]])
    mean = 100 + 30 * maps.sum(0) + rng.normal(size=len(index))
    images = mean + rng.normal(size=(4, len(maps))) @ maps
    result = bare(360, components, len(index), 9, "tlsa").drop_vars("loading").rename(unit="voxel")
    places = zip("ijkxyz", [*index.T, *position.T], strict=True)
    grid = {"affine": affine.tolist(), "shape": shape, "units": "mm"}
    spread = rng.uniform(0.2, 2, center.shape)
    return (
        result.assign(
            center=(("component", "axis"), center),
            center_low=(("component", "axis"), center - spread),
            center_high=(("component", "axis"), center + spread),
            width=("component", width),
            width_low=("component", 0.9 * width),
            width_high=("component", 1.1 * width),
            original=(("example", "voxel"), images + rng.normal(size=images.shape) / 10),
            reconstruction=(("example", "voxel"), images),
            mean_image=("voxel", mean),
        )
        .assign_coords({f"voxel_{name}": ("voxel", one) for name, one in places})
        .assign_coords(axis=list("xyz"))
        .assign_attrs(grid=json.dumps(grid))
    )


def decoded_words(windows=360):
    """A posterior over 48 words in 6 categories, and whether each window's word was seen."""
    rng = np.random.default_rng(4)
    group = np.arange(48) % 6
    turn = np.arange(6)[:, None] / 2 + rng.uniform(0, 7, 12)
    vectors = np.cos(turn)[group] + rng.normal(size=(48, 12)) / 4
    words, true = np.array([f"word {n}" for n in range(48)]), rng.permutation(windows) % 48
    decoded = vectors[true] + rng.normal(size=(windows, 12)) / 2
    posterior = softmax(-2 * ((decoded[:, None] - vectors) ** 2).sum(2), axis=1)
    categories = np.array(["tools", "animals", "food", "clothes", "buildings", "vehicles"])
    result = xr.Dataset(
        {
            "posterior": (("window", "candidate"), posterior),
            "decoded_vector": (("window", "feature"), decoded),
            "true_word": ("window", words[true], {"kind": "category"}),
            "decoded_word": ("window", words[posterior.argmax(1)]),
            "held_out": ("window", np.arange(windows) >= windows // 5),
            "vector": (("candidate", "feature"), vectors, {"label": "word"}),
            "category": ("candidate", categories[group]),
        },
        {"candidate": words},
    )
    return result, true >= 12
