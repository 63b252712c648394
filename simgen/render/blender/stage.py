"""Build a scene in BlenderProc and path-trace views of it."""

import bpy
import numpy as np

from simgen.geometry import Intrinsics
from simgen.render.blender.bootstrap import bproc
from simgen.render.blender.cycles import add_attribute, add_mesh, render_linear, set_sampling
from simgen.render.blender.nodes import Graph
from simgen.render.engine import MAX_BOUNCES, ROOM_GRAIN_SCALE, TABLE_BODY_SHADE
from simgen.scene.parts_mesh import PartsMesh, merge_parts
from simgen.scene.room import PROBE_POINT, box_mesh
from simgen.scene.scene import Scene
from simgen.scene.shading import Value
from simgen.scene.surface import PATCH_WIDTHS, Patch, machined_surface
from simgen.scene.table import GRAIN_TILE, WEAR_TILE, Table


def build(scene: Scene, probe: np.ndarray) -> None:
    """Replace whatever Blender holds with this scene."""
    # Cycles knows what it keeps between frames by address. Unless that is dropped, a new image
    # at an old address is rendered with the old one's pixels.
    bpy.context.scene.render.use_persistent_data = False
    bproc.clean_up(clean_up_camera=True)
    bpy.context.scene.render.use_persistent_data = True
    world = bpy.context.scene.world
    world.use_nodes = True
    graph = Graph(world.node_tree)
    direction = graph.output(graph.node("TexCoord"), "Generated")
    graph.finish("Background", {"Color": graph.environment(probe, direction)})
    _add_parts(merge_parts(scene.parts))
    _add_table(scene.table)
    _add_room(scene, probe)


def set_camera(intrinsics: Intrinsics, T_world_camera: np.ndarray) -> None:
    # BlenderProc's near plane of 0.1 m would lie inside a D405's range.
    size = intrinsics.width, intrinsics.height
    bproc.camera.set_intrinsics_from_K_matrix(intrinsics.matrix, *size, 0.001, 100)
    bproc.utility.reset_keyframes()
    to_blender = bproc.math.change_source_coordinate_frame_of_transformation_matrix
    bproc.camera.add_camera_pose(to_blender(T_world_camera, ["X", "-Y", "-Z"]))


def render(
    intrinsics: Intrinsics, T_world_camera: np.ndarray, samples: int, seed: int
) -> np.ndarray:
    set_camera(intrinsics, T_world_camera)
    set_sampling(samples, MAX_BOUNCES)
    return render_linear(seed)


def _add_parts(mesh: PartsMesh) -> None:
    obj, graph = add_mesh("parts", mesh.vertices, mesh.faces)
    columns = np.split(mesh.patches()[mesh.face_patch], np.cumsum(PATCH_WIDTHS)[:-1], axis=1)
    fields = zip(Patch._fields, columns, strict=True)
    patch = Patch(*(add_attribute(obj, graph, name, "FACE", values) for name, values in fields))
    normal = graph.normalize(add_attribute(obj, graph, "smooth_normal", "POINT", mesh.normals))
    # On a triangle seen from behind, Cycles turns its own normal round but not ours.
    backfacing = graph.output(graph.node("NewGeometry"), "Backfacing")
    surface = machined_surface(graph, patch, graph.position(), normal * (1 - 2 * backfacing))
    inputs: dict[str | int, Value] = {
        "Metallic": 1 - surface.matte,
        "Specular IOR Level": 0,
        "Base Color": surface.reflectance,
        "Specular Tint": surface.grazing_tint,
        "Normal": surface.normal,
        "Tangent": surface.across,
        # The inverse of how Cycles gets its two alphas from these two sliders.
        "Roughness": graph.sqrt(graph.sqrt(surface.alpha_along * surface.alpha_across)),
        "Anisotropic": (1 - surface.alpha_along / surface.alpha_across) / 0.9,
    }
    graph.finish("BsdfPrincipled", inputs, distribution="GGX")


def _add_table(table: Table) -> None:
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) / 2
    _, graph = add_mesh(
        "table", corners * (table.length, table.width, 0), np.array([[0, 1, 2], [0, 2, 3]])
    )
    x, y, _ = graph.components(graph.position())
    grain = _factor(graph, table.grain, x, y, GRAIN_TILE)
    wear = _factor(graph, table.wear, x, y, WEAR_TILE)
    graph.finish("BsdfDiffuse", {"Color": grain * wear * tuple(table.colour)})


def _add_room(scene: Scene, probe: np.ndarray) -> None:
    """The room's boxes, showing the light that the probe kept of them. Only the camera sees it."""
    obj, graph = add_mesh("room", *box_mesh(scene.room.boxes))
    obj.visible_diffuse = obj.visible_glossy = obj.visible_shadow = False
    obj.active_material.cycles.emission_sampling = "NONE"
    shades = [[TABLE_BODY_SHADE if box.of_table else 1] for box in scene.room.boxes]
    shade = add_attribute(obj, graph, "shade", "FACE", np.repeat(shades, 12, axis=0))
    position = graph.position()
    x, y, z = graph.components(position)
    grain = _factor(graph, scene.table.grain, x + z, y - z, GRAIN_TILE * ROOM_GRAIN_SCALE)
    light = graph.environment(probe, graph.normalize(position - PROBE_POINT))
    graph.finish("Emission", {"Color": light * (grain * shade)})


def _factor(graph: Graph, image: np.ndarray, x: Value, y: Value, tile: float) -> Value:
    return 2 * graph.texel(image, x / tile, y / tile, "Linear")[0]
