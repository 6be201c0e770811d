"""Training on a Dask cluster. Every worker runs the ordinary boosting loop, and all of them grow the same trees."""
