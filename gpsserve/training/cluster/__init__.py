"""Working on a Dask cluster. Dask is imported only once a run asks for one."""
