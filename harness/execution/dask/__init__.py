"""Running trials on a Dask cluster. `dispatch` is the client's side, and `remote` each worker's."""
