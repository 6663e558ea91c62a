import numpy as np
import pandas as pd
import pynwb
import pytest
import xarray as xr

import ntm_nwb as ntm
from ntm_nwb.simulate import Simulation
from ntm_nwb.sources.true_edges import read_true_edges
from wired import PAIR, steady, with_edges

IDS = np.array([10, 11, 12])
EDGE = np.array([[0, 1, 0], [0, 0, 0], [-1, 0, 0]])


def read(text, folder, ids=IDS, all_ids=IDS):
    (folder / "edges.csv").write_text(text, encoding="utf-8")
    return read_true_edges(folder / "edges.csv", ids, all_ids)


@pytest.mark.parametrize(
    "text",
    [
        "source,target,sign\n10,11,1\n12,10,-1\n",
        "My network\n\nPost ID;Pre ID;Weight (mV)\n11;10;0,5\n10;12;-2,25\n12;11;0\n",
        "from\tto\tsign\n10.0\t11\tExcitatory\n12\t010\tinh\n10\t11\t+\n",
        "source,target,sign,connected\n10,11,1,yes\n12,10,-1,1\n11,12,1,0\n",
    ],
)
def test_any_spelling_gives_the_same_edges(text, tmp_path):
    truth = read(text, tmp_path)
    assert truth.signed
    assert np.array_equal(truth.edge, EDGE)


def test_what_cannot_count_is_left_out_with_a_note(tmp_path):
    ids = np.array(["a", "007", "7"], object)
    truth = read("source,target\n007,a\n7,a\na,a\n", tmp_path, ids[:2], ids)
    assert (truth.edge.tolist(), truth.signed) == ([[0, 0], [1, 0]], False)
    assert [note[-12:] for note in truth.notes] == ["selected: 1.", "o itself: 1."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n10,11\n", "lacks a column for the source"),
        ("source,target\n10,11\n10,13\n", '"13" in column "target", line 3 of edges.csv, is no id'),
        ("source,target\n10,\n", "line 2 of edges.csv, is no id"),
        ("source,target,sign\n10,11,1\n10,11,-1\n", "line 2 of edges.csv is listed again"),
        ("source,target,sign\n10,11,\n", "empty on line 2"),
        ("source,target,sign\n10,11,maybe\n", '"maybe" in column "sign", line 2'),
        ("source,pre,target\n10,10,11\n", 'both "source" and "pre"'),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message, tmp_path):
    with pytest.raises(ntm.NtmError, match=message):
        read(text, tmp_path)


def test_a_repeated_id_is_not_guessed(tmp_path):
    with pytest.raises(ntm.NtmError, match="id of several units"):
        read("source,target\n10,11\n", tmp_path, np.array([10, 11, 10]))


@pytest.mark.parametrize("edge", [EDGE, 0 * EDGE])
def test_a_simulation_brings_its_edges_along(edge, tmp_path):
    truth = xr.Dataset({"edge": (PAIR, edge), "weight": (PAIR, edge / 2)})
    simulation, path = Simulation(steady(3), 60.0, truth), tmp_path / "network.nwb"
    simulation.save(path)
    assert pynwb.validate(path=path) == []
    for given in (path, truth, simulation, truth.edge):
        assert np.array_equal(read_true_edges(given, np.arange(3), np.arange(3)).edge, edge)


def test_a_file_without_true_edges_is_refused(tmp_path):
    Simulation(steady(3), 60.0, xr.Dataset()).save(tmp_path / "plain.nwb")
    with pytest.raises(ntm.NtmError, match="holds no true edges"):
        read_true_edges(tmp_path / "plain.nwb", IDS, IDS)


def test_a_result_is_scored():
    truth = pd.DataFrame({"source": [0, 2, 1, 1], "target": [1, 0, 0, 2], "sign": 1})
    result = ntm.connectivity(ntm.from_spikes(steady(3)), method=with_edges(EDGE), truth=truth)
    assert (result.precision, result.recall, result.sign_agreement) == (1, 0.5, 0.5)
    assert result.true_edge.sum() == 4
