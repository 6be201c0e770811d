"""Where a booster is fitted: in this process, on a Dask cluster or on a GPU."""
