"""Measure what simgen makes against what is known of the real thing."""
