import pandas as pd
import xarray as xr


def findings(result: xr.Dataset) -> list[str]:
    return []


def terminal_table(result: xr.Dataset) -> pd.DataFrame:
    return pd.DataFrame()
