"""Meshes into Cycles, and linear light out of it."""

import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from simgen.render.blender.bootstrap import bproc
from simgen.render.blender.nodes import Graph


def add_mesh(name: str, vertices: np.ndarray, faces: np.ndarray) -> tuple[Any, Graph]:
    """A new Blender object, and the empty shader graph of its material."""
    entity = bproc.object.create_with_empty_mesh(name)
    mesh = entity.get_mesh()
    mesh.from_pydata(vertices.tolist(), [], faces.tolist())
    material = entity.new_material(name).blender_obj
    # Cycles would otherwise bend normals that the fast engine leaves as they are.
    material.cycles.use_bump_map_correction = False
    return entity.blender_obj, Graph(material.node_tree)


def add_attribute(obj: Any, graph: Graph, name: str, domain: str, values: np.ndarray) -> Any:
    """Store (N, 1) or (N, 3) values on points, faces or corners; gives them in the shader."""
    width = values.shape[1]
    kind, field = ("FLOAT_VECTOR", "vector") if width == 3 else ("FLOAT", "value")
    attribute = obj.data.attributes.new(name, kind, domain)
    attribute.data.foreach_set(field, np.ascontiguousarray(values, np.float32).ravel())
    return graph.attribute(name, width)


def set_sampling(samples: int, bounces: int) -> None:
    """Unbiased path tracing with a box filter, denoised with albedo and normals as guides."""
    bproc.renderer.set_max_amount_of_samples(samples)
    bproc.renderer.set_noise_threshold(0)
    # BlenderProc's default of no glossy bounces turns metal black.
    bproc.renderer.set_light_bounces(bounces, bounces, max_bounces=bounces)
    # Its compositor denoiser is guided by diffuse colour, which metal does not have.
    bproc.renderer.set_denoiser(None)
    bpy.context.scene.use_nodes = False
    bpy.context.view_layer.cycles.use_denoising = True
    cycles = bpy.context.scene.cycles
    cycles.use_denoising, cycles.denoiser = True, "OPENIMAGEDENOISE"
    cycles.denoising_prefilter = "FAST"
    cycles.pixel_filter_type = "BOX"
    cycles.sample_clamp_indirect = cycles.blur_glossy = 0
    cycles.debug_use_spatial_splits = False


def render_linear(seed: int) -> np.ndarray:
    """(H, W, 3) float32 from the scene's camera, top row first."""
    scene = bpy.context.scene
    scene.cycles.seed = seed % 2**31
    bproc.renderer.set_output_format("OPEN_EXR", 32, view_transform="Standard")
    scene.render.image_settings.exr_codec = "NONE"
    scene.render.filepath = str(Path(tempfile.gettempdir()) / "frame.exr")
    bpy.ops.render.render(write_still=True)
    image = bpy.data.images.load(scene.render.filepath)
    width, height = image.size
    rgba = np.empty((height, width, 4), np.float32)
    image.pixels.foreach_get(rgba.ravel())
    bpy.data.images.remove(image)
    return np.maximum(rgba[::-1, :, :3], 0)
