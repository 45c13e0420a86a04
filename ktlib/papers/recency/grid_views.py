"""Reading a grid of decays: its best model, and the models that each of the paper's figures shows."""

import numpy as np
import pandas as pd


def best_point(grid: pd.DataFrame) -> pd.Series:
    """The row with the lowest AIC."""
    return grid.loc[grid["aic"].idxmin()]


def point_name(point: pd.Series) -> str:
    decays = ", ".join(f"{d:g}" for d in point[["success_decay", "failure_decay"]].dropna())
    return f"{point['model']}({decays})" if decays else point["model"]


def figure_models(grid: pd.DataFrame, figure: int) -> pd.DataFrame:
    """The rows of one log's grid that the paper's Figure 2, 3, 4 or 5 compares, with a `series` and a `decay`."""
    model, success, failure = grid["model"], grid["success_decay"], grid["failure_decay"]
    two_decays = failure.notna()
    equal = grid[~two_decays | (success == failure)].assign(series=model, decay=success)
    classic = grid[(model == "PFA") & (success == 1) & (failure == 1)].assign(series="classic PFA", decay=np.nan)
    if figure == 2:
        return pd.concat([equal[equal["model"].isin(["AFM", "S-only", "R-only"])], classic])
    if figure == 3:
        return pd.concat([equal[equal["model"].isin(["R-only", "R-AFM", "PFA"])], classic])
    crossed = grid[two_decays & (grid.groupby(["model", "success_decay"])["aic"].transform("size") > 1)]
    crossed = crossed.assign(decay=failure, series=model + success.map(", success decay {:g}".format))
    if figure == 4:
        return pd.concat([equal[equal["failure_decay"].notna()], crossed[crossed["success_decay"] == 0.6]])
    return crossed[crossed["model"] == "R-PFA"]
