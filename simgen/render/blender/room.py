"""Build a room in BlenderProc and photograph it in every direction."""

import bpy
import numpy as np

from simgen.render.blender.bootstrap import bproc
from simgen.render.blender.cycles import add_attribute, add_mesh, render_linear, set_sampling
from simgen.scene.room import PROBE_POINT, Box, box_mesh


def render_panorama(boxes: tuple[Box, ...], width: int, samples: int) -> np.ndarray:
    """(width / 2, width, 3) relative radiance, laid out as `simgen.render.probe` describes."""
    bproc.clean_up(clean_up_camera=True)
    bproc.renderer.set_world_background([0, 0, 0])
    for of_table, emission in sorted({(box.of_table, box.emission) for box in boxes}):
        group = tuple(b for b in boxes if (b.of_table, b.emission) == (of_table, emission))
        obj, graph = add_mesh("room", *box_mesh(group))
        obj.visible_camera = not of_table
        if any(emission):
            graph.finish("Emission", {"Color": (*emission, 1)})
        else:
            albedos = np.repeat([box.albedo for box in group], 12, axis=0)
            albedo = add_attribute(obj, graph, "albedo", "FACE", albedos)
            graph.finish("BsdfDiffuse", {"Color": albedo})

    camera = bpy.context.scene.camera
    camera.data.type, camera.data.panorama_type = "PANO", "EQUIRECTANGULAR"
    camera.location, camera.rotation_euler = PROBE_POINT, (np.pi / 2, 0, -np.pi / 2)
    render = bpy.context.scene.render
    render.resolution_x, render.resolution_y = width, width // 2
    render.pixel_aspect_x = render.pixel_aspect_y = 1
    set_sampling(samples, bounces=5)
    return render_linear(seed=0)
