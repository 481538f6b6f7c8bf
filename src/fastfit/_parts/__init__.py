"""Fits to data that comes in parts: the batches of a stream, or Dask's partitions."""
