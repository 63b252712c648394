"""Build a scene in BlenderProc and path-trace views of it."""

from typing import Any

import bpy
import numpy as np

from simgen.geometry import Intrinsics
from simgen.render.blender.bootstrap import bproc
from simgen.render.blender.cycles import add_attribute, add_mesh, render_linear, set_sampling
from simgen.render.blender.nodes import Graph
from simgen.render.engine import MAX_BOUNCES, ROOM_GRAIN_SCALE, TABLE_BODY_SHADE
from simgen.scene.parts_mesh import PartsMesh, merge_parts, patch_rows
from simgen.scene.picture import fit_textures
from simgen.scene.room import PROBE_POINT, box_mesh
from simgen.scene.scene import Scene
from simgen.scene.shading import Value
from simgen.scene.surface import PATCH_WIDTHS, Patch, machined_surface, repeated
from simgen.scene.table import (
    GRAIN_TILE,
    PICTURE_GRAIN,
    WEAR_TILE,
    Picture,
    Table,
    grain_map,
    wear_map,
)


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
    _add_parts(merge_parts(scene.parts), patch_rows(scene.parts))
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


def _add_parts(mesh: PartsMesh, patches: np.ndarray) -> None:
    if (plain := mesh.face_uv < 0).any():
        _add_machined(mesh, plain, patches[mesh.face_patch[plain]])
    first = 0
    for texture, image in zip(mesh.textures, fit_textures(mesh.textures), strict=True):
        rows = mesh.face_uv - first
        chosen = (rows >= 0) & (rows < len(texture.corner_uv))
        obj, graph, normal = _add_faces(mesh, chosen)
        corners = np.pad(texture.corner_uv[rows[chosen]].reshape(-1, 2), ((0, 0), (0, 1)))
        u, v, _ = graph.components(add_attribute(obj, graph, "corner_uv", "CORNER", corners))
        albedo = graph.albedo(image, repeated(graph, u), repeated(graph, v), "EXTEND")
        graph.finish("BsdfDiffuse", {"Color": albedo, "Normal": normal})
        first += len(texture.corner_uv)


def _add_faces(mesh: PartsMesh, chosen: np.ndarray) -> tuple[Any, Graph, Value]:
    """An object of the faces that a bool array picks, its empty graph, and its smooth normal."""
    used, faces = np.unique(mesh.faces[chosen], return_inverse=True)
    obj, graph = add_mesh("parts", mesh.vertices[used], faces.reshape(-1, 3))
    normal = add_attribute(obj, graph, "smooth_normal", "POINT", mesh.normals[used])
    # On a triangle seen from behind, Cycles turns its own normal round but not ours.
    backfacing = graph.output(graph.node("NewGeometry"), "Backfacing")
    return obj, graph, graph.normalize(normal) * (1 - 2 * backfacing)


def _add_machined(mesh: PartsMesh, chosen: np.ndarray, patches: np.ndarray) -> None:
    obj, graph, normal = _add_faces(mesh, chosen)
    columns = np.split(patches, np.cumsum(PATCH_WIDTHS)[:-1], axis=1)
    fields = zip(Patch._fields, columns, strict=True)
    patch = Patch(*(add_attribute(obj, graph, name, "FACE", values) for name, values in fields))
    surface = machined_surface(graph, patch, graph.position(), normal)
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
    on_belt = x + table.shift[0], y + table.shift[1]
    grain = _factor(graph, grain_map(), *on_belt, GRAIN_TILE)
    faint_grain = grain * PICTURE_GRAIN + (1 - PICTURE_GRAIN)
    if table.cover:
        albedo = _picture(graph, table.cover, x, y, "REPEAT") * faint_grain
    else:
        albedo = grain * _factor(graph, wear_map(), *on_belt, WEAR_TILE) * tuple(table.colour)
    if board := table.board:
        across, along = (
            graph.math("COMPARE", c, 0, side / 2)
            for c, side in ((x, board.width), (y, board.height))
        )
        paper = _picture(graph, board, x, y, "EXTEND") * faint_grain
        albedo = albedo + (paper - albedo) * (across * along)
    graph.finish("BsdfDiffuse", {"Color": albedo})


def _picture(graph: Graph, picture: Picture, x: Value, y: Value, extension: str) -> Value:
    return graph.albedo(picture.image, 0.5 + x / picture.width, 0.5 - y / picture.height, extension)


def _add_room(scene: Scene, probe: np.ndarray) -> None:
    """The room's boxes, showing the light that the probe kept of them. Only the camera sees it."""
    obj, graph = add_mesh("room", *box_mesh(scene.room.boxes))
    obj.visible_diffuse = obj.visible_glossy = obj.visible_shadow = False
    obj.active_material.cycles.emission_sampling = "NONE"
    shades = [[TABLE_BODY_SHADE if box.of_table else 1] for box in scene.room.boxes]
    shade = add_attribute(obj, graph, "shade", "FACE", np.repeat(shades, 12, axis=0))
    position = graph.position()
    x, y, z = graph.components(position)
    right, up = scene.table.shift * ROOM_GRAIN_SCALE
    grain = _factor(graph, grain_map(), x + z + right, y - z + up, GRAIN_TILE * ROOM_GRAIN_SCALE)
    light = graph.environment(probe, graph.normalize(position - PROBE_POINT))
    graph.finish("Emission", {"Color": light * (grain * shade)})


def _factor(graph: Graph, image: np.ndarray, x: Value, y: Value, tile: float) -> Value:
    return 2 * graph.texel(image, x / tile, y / tile, "Linear")[0]
