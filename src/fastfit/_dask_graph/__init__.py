"""Dask's task graphs, read and rewritten so that rows stay paired. Importing it imports no Dask."""
