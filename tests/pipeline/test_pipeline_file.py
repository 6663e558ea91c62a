"""Mistakes in a pipeline file, and what counts as a change of it."""

import pytest

import ntm_nwb as ntm
from ntm_nwb.pipeline.analyses import read_pipeline

FIRST = '[[analysis]]\nrun = "reduce"\nbin = 0.5\n\n[[analysis]]\n'


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "p.toml").write_text(text, encoding=encoding)
    return read_pipeline(tmp_path / "p.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('run = "topics"\nlables = "x"', r'line 7, analysis 2: unknown key "lables".*mean label\?'),
        ('run = "topics"\nlda-alpa = 1', r"line 7, analysis 2: .*Did you mean lda_alpha\?"),
        ('run = "topics"\nbin = "wide"', "line 7, analysis 2: bin cannot be 'wide'"),
        ('run = "topics"\n\nruns = true', "line 8, analysis 2: runs cannot be true"),
        ('run = "topics"\nwindows = 3', "line 7, analysis 2: windows cannot be 3"),
        ('run = "topics"\nlda_alpha = -1', "line 7, analysis 2: lda_alpha cannot be -1"),
        ('run = "topics"\nmethod = "nmf"\nlda_alpha = 1', 'line 8, .*lda_alpha sets up "lda"'),
        ('run = "topic"', r"line 6, analysis 2: run cannot be 'topic'.*mean topics\?"),
        ('run = "reduce"\nholdout = 0.2\nfolds = 3', "line 8, analysis 2: folds cannot be 3"),
        ("bin = 1", "analysis 2: run is missing"),
        ('run = "reduce"\nmethod = "pac"', 'line 7, .*no reducer plugin "pac".*pca'),
        ('run = "connectivity"\nnetrate_driver = "cell"', "Add method netrate"),
        ('run = "topics"\nname = "latents"', 'line 7, analysis 2: the name "latents" is taken'),
        ('run = "topics"\nname = "../x"', "cannot name a result"),
        ('run = "connectivity"\ntruth = "edge.csv"', "line 7, .*edge.csv, which does not exist"),
        ('run = "topics"\nrun = "reduce"', r"begin each analysis with a line \[\[analysis"),
        ('run = "topics"', "missing.nwb does not exist"),
        ("run = topics", r"not valid TOML.*line 6"),
        ('run = "topics"\n[[analyses]]', r'line 7: unknown key "analyses".*mean analysis\?'),
    ],
)
def test_a_mistake_is_named_with_its_place_before_any_work(tmp_path, text, message):
    (tmp_path / "p.toml").write_text(FIRST + text)
    with pytest.raises(ntm.NtmError, match=f"(?s){message}"):
        ntm.run(tmp_path / "p.toml", "missing.nwb", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_sources_before_the_pipeline_file_are_a_slip(tmp_path):
    with pytest.raises(ntm.NtmError, match="That comes first"):
        ntm.run(tmp_path, "p.toml", tmp_path / "out")


def test_spelling_changes_no_fingerprint_and_values_and_files_do(tmp_path):
    def mark(keys, **how):
        return read(tmp_path, f'[[analysis]]\nrun = "topics"\n{keys}', **how)[0].fingerprint

    plain = mark('label = ["x"]\nlda_alpha = 0.5')
    assert mark('LDA-alpha = 0.5\r\nlabel = "x"\r\nseed = 0', encoding="utf-8-sig") == plain
    assert mark('label = ["x"]\nlda_alpha = 0.4') != plain
    assert mark('label = ["x"]\nlda_alpha = 0.5\nmethod = "lda"') == plain
    assert mark("") == mark('method = "assemblies"') != mark('method = "lda"')
    (tmp_path / "events.csv").write_text("start,stop\n0,1\n")
    before = mark('windows = "events.csv"')
    (tmp_path / "events.csv").write_text("start,stop\n0,1\n1,2\n")
    assert mark('windows = "events.csv"') != before


def test_results_of_one_kind_are_numbered(tmp_path):
    assert [one.name for one in read(tmp_path, FIRST + 'run = "reduce"')] == ["latents", "latents2"]
