"""What a result of any kind shows, in a few sentences and in tables that fit a terminal."""

import pandas as pd
import xarray as xr

from ntm_nwb.report.connectivity import summary as connectivity
from ntm_nwb.report.latents import summary as latents
from ntm_nwb.report.topics import summary as topics

# Each looks at the variables, and says nothing if its own are not among them.
ANALYSES = (topics, connectivity, latents)


def findings(result: xr.Dataset) -> list[str]:
    """The findings in plain sentences."""
    return [sentence for analysis in ANALYSES for sentence in analysis.findings(result)]


def terminal_tables(result: xr.Dataset) -> list[pd.DataFrame]:
    """Rows of short texts, the most important first."""
    return [table for analysis in ANALYSES if len(table := analysis.terminal_table(result))]
