"""Meshes: loading, the bundled parts and collision shapes."""
