"""Robots and the camera paths that they follow."""
