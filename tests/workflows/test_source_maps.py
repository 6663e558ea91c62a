import json

import nibabel as nib
import numpy as np
import pytest
import xarray as xr

import ntm_nwb as ntm

AFFINE = np.array([[0, -2, 0, 10], [3, 0, 0.5, -4], [0, 0, 4, 7], [0, 0, 0, 1.0]])
PEAKS = np.array([[1, 2, 3], [4, 0, 1]])


@pytest.fixture
def result():
    return xr.Dataset(
        {
            "center": (("component", "axis"), nib.affines.apply_affine(AFFINE, PEAKS)),
            "width": ("component", [9.0, 20.0]),
        },
        {"axis": list("xyz"), "voxel": np.arange(1, 120)},
        {"grid": json.dumps({"affine": AFFINE.tolist(), "shape": [6, 5, 4], "units": "mm"})},
    )


@pytest.mark.parametrize("name", ["maps.nii", "maps.nii.gz"])
def test_maps_peak_at_their_centres(result, tmp_path, name):
    image = nib.load(ntm.save_maps(result, tmp_path / name))
    maps = image.get_fdata()
    np.testing.assert_array_equal(image.affine, AFFINE)
    assert np.argwhere(maps == 1).tolist() == [[1, 2, 3, 0], [4, 0, 1, 1]]
    assert maps[2, 2, 3, 0] == pytest.approx(np.exp(-1))
    assert not maps[0, 0, 0].any()
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_what_has_no_maps_is_refused(result, tmp_path):
    for given, name, message in (
        (result.drop_vars("center"), "a.nii", "--method tlsa"),
        (result.drop_attrs(), "a.nii", "needs a grid"),
        (result, "a.png", "ends in .nii"),
    ):
        with pytest.raises(ntm.NtmError, match=message):
            ntm.save_maps(given, tmp_path / name)
    assert not any(tmp_path.iterdir())
