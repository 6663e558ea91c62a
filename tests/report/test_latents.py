"""The page about latents: its sentences, tables and downloads, and results of odd shapes."""

import json

import numpy as np
import pytest

import ntm_nwb as ntm
import reductions
from ntm_nwb.report import findings, terminal_tables
from ntm_nwb.report.papers import PAPER
from ntm_nwb.workflows.word_ranks import word_ranks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MARKUP = '<script>alert("x")</script>$\\nope{$'


@pytest.fixture(scope="module")
def decoded():
    """A number and a category that can be decoded, and an angle that cannot."""
    result = reductions.labelled(windows=600)
    return result.drop_vars([name for name in result if name.endswith(("_x", "_y"))]).isel(
        label=slice(3)
    )


@pytest.fixture(scope="module")
def page(report, decoded):
    return report(decoded)


@pytest.fixture(scope="module")
def recall():
    words, seen = reductions.decoded_words()
    result = reductions.sources((8, 9, 5)).drop_vars("held_out").merge(words)
    curve = {"contiguity": ("lag", [0.1, 0.3, 0.5, 0.1]), "lag": [-2, -1, 1, 2]}
    return result.merge(word_ranks(result, seen)).assign(curve).assign(drift_rate=0.4)


def test_only_decodable_labels_are_claimed_and_each_has_its_controls():
    position, target, joint, heading, size = findings(reductions.labelled())
    assert position == (
        "“position” can be decoded from activity alone: median error 2.7 cm in 400 held-out "
        "windows (chance 43 cm; shuffled control 41 cm; q < 0.001)."
    )
    assert "accuracy 87.5% in 8 held-out trials (chance 26%; shuffled control 25%" in target
    assert joint.startswith("“x,y” can be decoded")
    assert heading.startswith("“heading” was not decoded reliably")
    assert size == "3 latents explain 54% of the variance of 40 units, in held-out windows."


def test_a_part_speaks_for_itself_if_its_joint_label_fails():
    result = reductions.labelled()
    result["decodable"].loc[["y", "x,y"]] = False
    said = " ".join(findings(result))
    assert "“x” can be decoded" in said
    assert "“x,y” was not decoded" in said
    assert "“y”" not in said


def test_a_score_next_to_chance_is_not_oversold(decoded):
    said = findings(decoded.assign(decoding_score=("label", [42, 88, 0.28])))
    assert ["but barely" in one for one in said[:3]] == [True, True, False]


def test_real_results_and_their_stored_models_show_all_they_hold(report):
    rng = np.random.default_rng(0)
    labels = {"side": rng.choice(["left", "right"], 200), "speed": rng.random(200)}
    drive = np.c_[labels["side"] == "left", labels["speed"]]
    counts = rng.poisson(1 + 8 * drive @ rng.random((2, 20)) ** 3)
    result = ntm.reduce(counts, step=0.1, label=labels, components=2, folds=2)
    page = report({"fit": result, "applied": ntm.transform(result, counts[:50])})
    assert "“side” can be decoded" in page.text
    assert "were cut into 2 consecutive folds" in page.text
    assert "one for each row of the array" in page.text
    assert "applied to 50 windows. Nothing was fitted again." in page.text
    assert page.text.count("Not scored here") == 2
    assert "side by side" not in page.text
    assert "Other variables" not in page.text


def test_a_control_may_have_another_dimension(decoded):
    control = (("window", "control_component"), decoded["control_latent"].values[:, :1])
    figures = ntm.plot(
        decoded[["latent", "true_target", "control_label_target"]].assign(control_latent=control)
    )
    assert set(figures) == {"latents_target", "time_course", "trajectories"}
    assert figures["latents_target"].axes[1].get_title("left") == "Shuffled control"


def test_without_a_label_nothing_is_claimed():
    result = reductions.bare(components=1, holdout=0)
    size, caveat = findings(result)
    assert size == "1 latent explains 35% of the variance of 40 units, over all 2,000 windows."
    assert "not a test" in caveat
    assert terminal_tables(result) == []
    assert set(ntm.plot(result)) == {"time_course", "trajectories", "variance", "loadings"}


def test_the_terminal_table_has_decodable_labels_first(decoded):
    (table,) = terminal_tables(decoded)
    assert table["label"].tolist() == ["position", "target", "heading"]
    assert table["shuffled control"].tolist() == ["41 cm", "25%", "91 degrees"]
    assert "shuffled control" not in terminal_tables(decoded.drop_vars("decoding_control"))[0]


def test_every_variable_is_shown_once_and_the_state_never(page):
    labels = {f"{a}_{b}" for a in ("latents", "decoding") for b in reductions.KINDS}
    assert set(page.figures) == labels | {"time_course", "trajectories", "variance", "loadings"}
    assert "model_" not in page.text
    assert "Other variables" not in page.text
    assert "Shuffled control" in set(page.figures["latents_target"].itertext())


def test_a_strangers_variables_get_their_generic_plots():
    result = reductions.bare(windows=100)
    extra = {"speed": ("window", np.arange(100.0)), "width": ("component", [1.0, 2, 3])}
    figures = ntm.plot(result.assign(extra))
    assert {name for name in figures if "variable" in name} == {"variable_speed", "variable_width"}


def test_only_the_methods_that_are_shown_are_cited(page):
    assert "Author A (2001). On pca." in page.text
    assert "The method was “pca” (Author, 2001)" in page.text
    assert "Benjamini" in page.text
    assert PAPER not in page.text


def test_downloads_hold_the_results_numbers(decoded, page):
    scores, windows = page.table("scores.csv"), page.table("latents.csv")
    np.testing.assert_allclose(scores["q"], decoded["decoding_q"])
    np.testing.assert_allclose(windows["latent_2"], decoded["latent"][:, 2], atol=1e-4)
    np.testing.assert_allclose(windows["start"], decoded["start"])
    assert windows["decoded_target"].tolist() == decoded["decoded_target"].values.tolist()
    loadings = page.table("loadings.csv", index_col="unit")
    np.testing.assert_allclose(loadings.T, decoded["loading"], atol=1e-4)


def test_a_saved_result_gives_the_same_page(report, decoded, page, tmp_path):
    assert report(ntm.load(ntm.save(decoded, tmp_path / "result.nwb"))).html == page.html


def test_a_network_is_described_and_not_taken_for_anatomy(report):
    page = report(reductions.network(windows=100, components=4))
    assert "explains 81% of the variance of the mean rates" in page.text
    assert (
        "Of its 4 modes, 1 grows and the slowest that decays has a time constant of 2 s"
        in page.text
    )
    assert "not anatomy" in page.text
    assert {"free_run", "modes", "weights"} < set(page.figures)
    assert page.table("modes.csv")["eigenvalue_real"].tolist() == [0.95, 0.95, 1.02, 0.4]


def test_words_and_sources_have_their_figures(report, recall):
    page = report(recall)
    wanted = {"word_ranks", "word_confusion", "category_confusion", "contiguity", "vectors"}
    assert wanted | {"sources", "source_intervals", "reconstruction"} < set(page.figures)
    assert "Other variables" not in page.text
    assert "Words never seen in training are ranked above chance" in page.text
    assert "drift rate is estimated at 0.40" in page.text
    assert "each 3 × 3 × 3 mm, on a grid of 8 × 9 × 5" in page.text
    assert "affine" not in page.text
    assert "tools" in set(page.figures["latents_word"].itertext())
    np.testing.assert_allclose(page.table("components.csv")["center_y"], recall["center"][:, 1])
    chance = recall.assign(word_rank_q=("exposure", [0.001, 0.2]))
    assert "never seen in training are not ranked above chance" in findings(chance)[1]


def test_several_results_are_compared_at_the_top(report):
    one = reductions.labelled(windows=200, components=1).drop_dims(["unit", "dimension"])
    one = one.drop_vars([name for name in one if name.startswith(("true", "decoded", "control"))])
    page = report({"a": one, "b": one, MARKUP: one.assign(fold=one["trial"])})
    top = page.text[page.text.rindex("Results side by side") :].split("Findings")[0]
    assert top.count("2.7 cm (control 41; q < 0.001)") == 3
    assert f"Not comparable with “a”: “{MARKUP}” (other split)." in top
    assert {link[1:] for link in page.values("href") if link[0] == "#"} <= set(page.values("id"))
    assert page.table("comparison.csv")["split"].tolist()[1:] == ["25% held out", "4 folds"]


def test_users_text_stays_text(report, decoded):
    result = decoded.drop_vars([n for n in decoded if n.endswith(("position", "heading"))])
    for role in ("true", "decoded"):
        names = result[f"{role}_target"]
        result[f"{role}_target"] = names.copy(data=np.where(names == "up", "=$a^$", names))
    result = result.rename({n: n.replace("target", MARKUP) for n in result if "target" in n})
    page = report(result.assign_coords(label=["a", "b", MARKUP]))
    assert "script" not in {tag for tag, _ in page.tags}
    assert "=$a^$" in set(page.figures[f"decoding_{MARKUP}"].itertext())
    assert "'=$a^$" in set(page.table("latents.csv")[f"true_{MARKUP}"])


def test_an_array_is_described_as_one(report):
    result = reductions.bare(windows=150, components=1).drop_dims("dimension")
    record = json.loads(result.attrs["provenance"])
    record["source"] |= {"step": 0.1, "conditions": True}
    page = report(result.assign_attrs(provenance=json.dumps(record)))
    assert "one for each step of each condition of the array" in page.text
    assert "the trials of each condition" in page.text


def _half(result, seed):
    names = np.random.default_rng(seed).permutation(list(map(str, result.variables)))
    return result.drop_vars([name for name in names[::2] if name != "latent"])


CUTS = {
    "all NaN": lambda result: result.assign(
        {n: one.variable * np.nan for n, one in result.items() if one.dtype.kind == "f"}
    ),
    "no attributes": lambda result: result.drop_attrs(),
    "transposed": lambda result: result.transpose(*reversed(list(result.dims))),
    "one of each": lambda result: result.isel(dict.fromkeys(result.dims, slice(1))),
    "empty": lambda result: result.isel(
        {dim: slice(0) for dim in result.dims if dim not in ("window", "component")}
    ),
    **{f"half {seed}": lambda result, seed=seed: _half(result, seed) for seed in range(2)},
}


@pytest.mark.parametrize("cut", CUTS)
def test_a_result_that_was_cut_down_gets_a_page(report, decoded, recall, cut):
    network = reductions.network(windows=600).drop_dims(["window", "dimension"])
    for result in (decoded.merge(network, compat="override"), recall):
        page = report(CUTS[cut](result))
        assert "time_course" in page.figures
        assert " nan" not in page.text


@pytest.mark.parametrize(
    "make",
    [
        lambda: reductions.bare(windows=1_000_000, components=2, units=10_000),
        lambda: reductions.sources((50, 50, 40), components=300),
    ],
)
def test_a_large_result_gives_a_small_page(report, make):
    page = report(make())
    assert len(page.html) < 3e6
    assert "the result itself holds all" in page.text
