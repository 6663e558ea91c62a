import numpy as np
import pytest

import ntm_nwb as ntm
from modalities import add_cells
from nwb_files import add_units, new_file, write


def imaged(path, rate, trains=()):
    rng, nwb = np.random.default_rng(0), new_file([])
    if trains:
        add_units(nwb, trains)
    fluorescence, rois = add_cells(nwb, 5, rng)
    traces = rng.normal(size=(int(60 * rate), 5))
    fluorescence.create_roi_response_series(
        name="dff", data=traces, rois=rois, unit="a.u.", rate=rate
    )
    write(nwb, path)
    return ntm.open(path)


@pytest.mark.parametrize(("rate", "width"), [(2.0, 0.5), (7.5, 1 / 7.5), (30.0, 0.1)])
def test_a_window_is_one_frame_of_slow_imaging(tmp_path, rate, width):
    recording = imaged(tmp_path / "a.nwb", rate)
    windows = recording.windows()
    assert windows.width == pytest.approx(width, abs=1e-6)
    assert len(windows) == pytest.approx(60 / width, abs=1)
    assert recording.windows(bin=2).width == pytest.approx(2)


def test_beside_units_slow_imaging_does_not_widen_the_windows(tmp_path):
    recording = imaged(tmp_path / "a.nwb", 2.0, [np.arange(0.0, 60, 0.3)] * 2)
    assert recording.windows().width == pytest.approx(0.1)
