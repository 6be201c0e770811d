"""Doing the trials of a plan, on this machine or on a Dask cluster."""
