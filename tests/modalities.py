"""An NWB file with spikes, LFP and calcium on three clocks, and one group that spans them."""

import numpy as np
from pynwb.ecephys import LFP, ElectricalSeries
from pynwb.ophys import Fluorescence, ImageSegmentation, OpticalChannel
from scipy.signal import butter, lfilter, sosfiltfilt

from ntm_nwb.simulate.simulation import spike_trains
from nwb_files import add_electrodes, add_units, new_file, write
from populations import WIDTH, population

UNITS, CHANNELS, ROIS = range(10), range(3), range(8)  # the members, of 40, 8 and 30


def three_modalities(path, seed=0, windows=3000, planted=True, spikes=True, hole=None):
    """Writes the file and gives the group's state in windows of 0.1 s. ``hole`` is a stretch of
    seconds that the LFP and the imaging both lack."""
    rng = np.random.default_rng(seed)
    on = (rng.random(windows // 3) < 0.08).repeat(3) * planted
    nwb = new_file([])
    add_electrodes(nwb, ["CA1"] * 4 + ["DG"] * 4, rel_y=40.0 * np.arange(8))
    if spikes:
        trains = spike_trains(population(rng, 40, on[:, None], [UNITS]), WIDTH, rng)
        add_units(nwb, trains, obs_intervals=[[[0.0, windows * WIDTH]]] * 40)

    def clock(start, rate):
        times = np.arange(start, windows * WIDTH, 1 / rate)
        times = times if hole is None else times[(times < hole[0]) | (times > hole[1])]
        return times, on[(times / WIDTH).astype(int)][:, None]

    times, state = clock(0.37, 625.0)
    noise = lfilter([1], [1, -0.9], rng.normal(size=(len(times), 8)), axis=0)
    gamma = sosfiltfilt(
        butter(4, [45, 70], "band", fs=625, output="sos"), rng.normal(size=len(times))
    )
    data = noise + 8 * state * gamma[:, None] * np.isin(range(8), CHANNELS)
    region = nwb.create_electrode_table_region(list(range(8)), "all")
    lfp = LFP()
    nwb.create_processing_module("ecephys", "LFP").add(lfp)
    lfp.add_electrical_series(
        ElectricalSeries(name="lfp", data=data, electrodes=region, timestamps=times)
    )

    times, state = clock(1.23, 29.7)
    events = rng.poisson(0.01 + 0.25 * state * np.isin(range(30), ROIS))
    traces = lfilter([1], [1, -0.96], events, axis=0) + rng.normal(5, 0.2, events.shape)
    fluorescence, rois = add_cells(nwb, 30, rng)
    fluorescence.create_roi_response_series(
        name="dff", data=traces, rois=rois, unit="a.u.", timestamps=times
    )
    write(nwb, path)
    return on


def add_cells(nwb, count, rng):
    """An imaging plane with ROIs. Gives the holder of their traces, and the ROIs."""
    green = OpticalChannel(name="green", description="green", emission_lambda=510.0)
    plane = nwb.create_imaging_plane(
        name="plane", optical_channel=green, description="plane",
        device=nwb.create_device("scope"), excitation_lambda=920.0, indicator="GCaMP",
        location="V1",
    )  # fmt: skip
    ophys, segmentation, fluorescence = (
        nwb.create_processing_module("ophys", "imaging"), ImageSegmentation(), Fluorescence(),
    )  # fmt: skip
    ophys.add([segmentation, fluorescence])
    cells = segmentation.create_plane_segmentation(
        name="cells", description="cells", imaging_plane=plane
    )
    for x, y in rng.integers(5, 95, (count, 2)):
        cells.add_roi(pixel_mask=[(x + i, y + j, 1.0) for i in range(4) for j in range(4)])
    return fluorescence, cells.create_roi_table_region("all", list(range(count)))
