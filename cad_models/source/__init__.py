"""Parametric source of the bundled parts: one module a family, one function a part.

Unlike the rest of the project, this uses the drawing office's millimetres and degrees.
"""
