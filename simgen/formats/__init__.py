"""Dataset layouts on disk."""

MANIFEST = "manifest.json"
FORMAT_VERSION = 1
"""Of a dataset, as its manifest states it. Every earlier one must stay readable."""
