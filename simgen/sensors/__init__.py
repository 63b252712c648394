"""Cameras: from the light at the lens to the images that a user gets."""
