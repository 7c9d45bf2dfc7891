"""Many photographs to tables, in local processes or on Dask."""
