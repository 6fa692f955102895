"""Ways to share out work, none of which changes a result: threads, chunks and a Dask cluster."""
