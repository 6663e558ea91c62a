"""Words about the power of the local field potential."""

import re

import numpy as np
import xarray as xr
from pydantic import Field, field_validator

import ntm_nwb as ntm

FRAME = 0.025  # seconds
LEVELS = [0.8, 0.95]  # quantiles of a band's power, each worth a token
USUAL_BANDS = ("delta=1-4", "theta=5-11", "beta=13-28", "gamma=30-90", "ripple=110-250")
_BAND = re.compile(r"\s*(\w+)\s*=\s*(\d+\.?\d*)\s*-\s*(\d+\.?\d*)\s*")


class BandWords(ntm.WordEncoder):
    """One word for each LFP channel and frequency band, with tokens for every 25 ms in which
    the band's power is in its top fifth, and again in its top twentieth."""

    reads = "channel"

    band: tuple[str, ...] = ()
    """A band in Hz, as in theta=6-10. By default those of delta, theta, beta, gamma and ripple
    that the sampling rate allows."""
    channels: int = Field(32, ge=1)
    """The most channels of each series, evenly spaced. Close neighbours say the same."""

    @field_validator("band", mode="before")
    @classmethod
    def _readable(cls, bands: str | list[str]) -> list[str]:
        bands = bands if isinstance(bands, list | tuple) else [bands]
        for band in bands:
            if not (parts := _BAND.fullmatch(str(band))) or not 0 < float(parts[2]) < float(
                parts[3]
            ):
                raise ValueError("write NAME=LOW-HIGH in Hz, as in theta=6-10")
        return bands

    def fit(self, recording: ntm.Recording, windows: ntm.Windows) -> xr.Dataset:
        slowest = min(series.rate for series, _ in recording.columns("channel"))
        bands = [band for band in self.band or USUAL_BANDS if _parse(band)[2] < slowest / 2]
        if len(bands) < max(len(self.band), 1):
            raise ntm.NtmError(
                f"LFP sampled at {slowest:g} Hz holds nothing above {slowest / 2:g} Hz.\n"
                "Give lower bands with --lfp-band."
            )
        levels = self._frames(recording, bands).quantiles(windows, LEVELS)
        return xr.Dataset({"threshold": (("level", "channel", "band"), levels)}, {"band": bands})

    def encode(
        self, state: xr.Dataset, recording: ntm.Recording, windows: ntm.Windows
    ) -> xr.DataArray:
        bands = state["band"].values.tolist()
        frames, thresholds = self._frames(recording, bands), state["threshold"].values
        words = [
            ntm.as_words(
                frames.count(windows, thresholds[..., place], place),
                _parse(band)[0],
                origins=frames.origins,
            )
            for place, band in enumerate(bands)
        ]
        return xr.concat(words, "word")

    def _frames(self, recording: ntm.Recording, bands: list[str]) -> ntm.Frames:
        limits = tuple(_parse(band)[1:] for band in bands)
        margin = 4 / min(min(low, high - low) for low, high in limits)
        features = ntm.Features(band_power, (limits,), len(bands), FRAME, margin, self.channels)
        return ntm.Frames(recording, "channel", features)


def band_power(
    samples: np.ndarray, rate: float, bands: tuple[tuple[float, float], ...]
) -> np.ndarray:
    """Mean squared envelope (frame, channel, band) of samples (frame, sample, channel)."""
    from scipy import fft

    frames, hop, channels = samples.shape
    trace = samples.reshape(frames * hop, channels)
    # The transform joins the two ends; without this line it would ring at the step between them.
    trace = trace - np.linspace(trace[0], trace[-1], len(trace), dtype=np.float32)
    padded = fft.next_fast_len(frames)
    spectrum, hertz = fft.rfft(trace, padded * hop, axis=0), fft.rfftfreq(padded * hop, 1 / rate)
    power = np.empty((frames, channels, len(bands)), np.float32)
    for place, (low, high) in enumerate(bands):
        slope = min(low, high - low) / 2
        gain = np.minimum(hertz - low, high - hertz) / slope + 0.5
        inside = gain > 0
        taper = np.sin(np.pi / 2 * gain[inside].clip(max=1)) ** 2
        # Moved down to 0 Hz, a band needs only a few points in each frame.
        points = -(-max(inside.sum(), 1) // padded)
        band = spectrum[inside] * taper[:, None].astype(np.float32)
        envelope = fft.ifft(band, padded * points, axis=0) * (2 * points / hop)
        power[..., place] = np.square(np.abs(envelope)).reshape(padded, points, -1).mean(1)[:frames]
        unsettled = int(np.ceil(rate / hop / slope / 2))
        power[:unsettled, :, place] = power[-unsettled:, :, place] = np.nan
    return power


def _parse(band: str) -> tuple[str, float, float]:
    name, low, high = _BAND.findall(band)[0]
    return name, float(low), float(high)
