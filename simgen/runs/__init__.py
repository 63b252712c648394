"""Runs that survive: the journal, and one task code for this process, Dask and shards."""
