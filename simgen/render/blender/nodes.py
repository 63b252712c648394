"""Arithmetic that builds Cycles shader nodes, so that shading formulas need no second copy."""

from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import bpy
import numpy as np

from simgen.scene.picture import DARKEST
from simgen.scene.shading import Value


class Graph:
    """One node tree, as the `Operations` of a shading formula."""

    def __init__(self, tree: Any) -> None:
        self._tree = tree
        tree.nodes.clear()

    def node(self, kind: str, inputs: dict[str | int, Value] | None = None, **settings: Any) -> Any:
        """Add a `ShaderNode<kind>`. Its inputs are `Socket`s or constants."""
        node = self._tree.nodes.new(f"ShaderNode{kind}")
        for name, setting in settings.items():
            setattr(node, name, setting)
        for key, value in (inputs or {}).items():
            socket = node.inputs[key]
            if isinstance(value, Socket):
                self._tree.links.new(value.output, socket)
            else:
                is_vector = socket.type == "VECTOR"
                socket.default_value = np.broadcast_to(value, 3) if is_vector else value
        return node

    def output(self, node: Any, name: str | int = 0) -> "Socket":
        return Socket(self, node.outputs[name])

    def math(self, operation: str, *operands: Value) -> "Socket":
        is_vector = any(v.is_vector if isinstance(v, Socket) else np.ndim(v) for v in operands)
        kind = "VectorMath" if is_vector else "Math"
        node = self.node(kind, dict(enumerate(operands)), operation=operation)
        return self.output(node, "Value" if operation == "DOT_PRODUCT" else 0)

    def sqrt(self, x: Value) -> Value:
        return self.math("SQRT", x)

    def floor(self, x: Value) -> Value:
        return self.math("FLOOR", x)

    def dot(self, a: Value, b: Value) -> Value:
        return self.math("DOT_PRODUCT", a, b)

    def normalize(self, vector: Value) -> Value:
        return self.math("NORMALIZE", vector)

    def components(self, vector: Value) -> tuple[Value, Value, Value]:
        node = self.node("SeparateXYZ", {0: vector})
        return self.output(node, 0), self.output(node, 1), self.output(node, 2)

    def texel(
        self, image: np.ndarray, u: Value, v: Value, interpolation: str = "Closest"
    ) -> tuple[Value, Value, Value]:
        uv = self.output(self.node("CombineXYZ", {0: u, 1: v}))
        node = self.node("TexImage", {0: uv}, image=_image(image), interpolation=interpolation)
        return self.components(self.output(node))

    def albedo(self, image: np.ndarray, u: Value, v: Value, extension: str) -> Value:
        """Linear RGB from a uint8 sRGB image, at shares u across it and v down it."""
        uv = self.output(self.node("CombineXYZ", {0: u, 1: v}))
        node = self.node("TexImage", {0: uv}, image=_image(image, srgb=True), extension=extension)
        return self.output(node) * (1 - DARKEST) + DARKEST

    def environment(self, probe: np.ndarray, direction: Value) -> Value:
        """The probe's radiance towards a unit `direction`."""
        return self.output(self.node("TexEnvironment", {0: direction}, image=_image(probe[::-1])))

    def position(self) -> Value:
        return self.output(self.node("NewGeometry"), "Position")

    def attribute(self, name: str, width: int) -> Value:
        node = self.node("Attribute", attribute_name=name)
        return self.output(node, "Vector" if width == 3 else "Fac")

    def finish(self, kind: str, inputs: dict[str | int, Value], **settings: Any) -> None:
        """End the tree with a shader node."""
        output = "OutputWorld" if kind == "Background" else "OutputMaterial"
        self.node(output, {"Surface": self.output(self.node(kind, inputs, **settings))})


@dataclass(frozen=True)
class Socket:
    graph: Graph
    output: Any

    @property
    def is_vector(self) -> bool:
        return self.output.type != "VALUE"

    def _before(self, operation: str, other: Value) -> "Socket":
        return self.graph.math(operation, self, other)

    def _after(self, operation: str, other: Value) -> "Socket":
        return self.graph.math(operation, other, self)

    __add__ = __radd__ = partialmethod(_before, "ADD")
    __mul__ = __rmul__ = partialmethod(_before, "MULTIPLY")
    __sub__ = partialmethod(_before, "SUBTRACT")
    __rsub__ = partialmethod(_after, "SUBTRACT")
    __truediv__ = partialmethod(_before, "DIVIDE")


def _image(texels: np.ndarray, srgb: bool = False) -> Any:
    """A Blender image of uint8 or float texels, grey or RGB, with row 0 at v = 0."""
    height, width = texels.shape[:2]
    is_float = texels.dtype != np.uint8
    image = bpy.data.images.new("map", width, height, float_buffer=is_float, is_data=not srgb)
    rgba = np.ones((height, width, 4), np.float32)
    rgba[..., :3] = np.atleast_3d(texels) / (1 if is_float else 255)
    image.pixels.foreach_set(rgba.ravel())
    return image
