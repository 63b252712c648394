"""Reads datasets, ours and other people's, as one frame type."""
