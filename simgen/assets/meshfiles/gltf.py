"""glTF 2, as text or binary. Nodes are placed; the axes stay the file's, with y up."""

import base64
import io
import json
import struct
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np
import trimesh

from simgen.assets.meshfiles.side_files import SideFiles, decode_image
from simgen.assets.meshfiles.soup import (
    BadFileError,
    Patch,
    Soup,
    check_count,
    damaged,
    look_up,
    placed,
)
from simgen.srgb import srgb_from_linear

Json = dict[str, Any]
_HARMLESS = ("KHR_materials_", "KHR_lights_", "KHR_texture_transform", "EXT_texture_webp")


def read_gltf(content: bytes, beside: SideFiles) -> Soup:
    header, chunk = _unpack(content)
    _check_readable(header)
    buffers = [
        _bytes(b["uri"], beside, "buffer") if "uri" in b else chunk for b in header["buffers"]
    ]

    @cache
    def image(number: int) -> np.ndarray:
        source = header["images"][number]
        uri = source.get("uri", "data:")
        name = f"image {number}" if uri.startswith("data:") else uri
        if "uri" in source:
            return decode_image(_bytes(uri, beside, "texture"), name)
        view = header["bufferViews"][source["bufferView"]]
        start = view.get("byteOffset", 0)
        return decode_image(buffers[view["buffer"]][start : start + view["byteLength"]], name)

    scene = _scene(header, buffers)
    nodes = [scene.graph[node] for node in scene.graph.nodes_geometry]
    bodies = [(T, scene.geometry[name]) for T, name in nodes]
    bodies = [(T, body) for T, body in bodies if isinstance(body, trimesh.Trimesh)]
    check_count(sum(len(body.faces) for _, body in bodies))
    return Soup([_patch(header, body, T, image) for T, body in bodies], unit=1.0)


def _unpack(content: bytes) -> tuple[Json, bytes]:
    """The JSON, and a binary file's own buffer."""
    empty: Json = {"buffers": [], "meshes": [], "materials": [], "accessors": []}
    if not content.startswith(b"glTF"):
        return empty | json.loads(content), b""
    _, length, json_length = struct.unpack_from("<III", content, 4)
    if length > len(content):
        raise damaged(f"it has {len(content):,} of its {length:,} bytes")
    return empty | json.loads(content[20 : 20 + json_length]), content[28 + json_length :]


def _check_readable(header: Json) -> None:
    required = header.get("extensionsRequired", [])
    unread = [name for name in required if not name.startswith(_HARMLESS)]
    unread += {"EXT_mesh_gpu_instancing"} & set(header.get("extensionsUsed", []))
    primitives = [primitive for mesh in header["meshes"] for primitive in mesh["primitives"]]
    if any(primitive.get("mode") == 6 for primitive in primitives):
        unread.append("triangle fans")
    if any("sparse" in header["accessors"][p["attributes"]["POSITION"]] for p in primitives):
        unread.append("sparse positions")
    if unread:
        raise BadFileError(
            f"uses {unread[0]}, which simgen does not read. "
            "Export it as plain triangles, without compression."
        )
    check_count(max((accessor["count"] for accessor in header["accessors"]), default=0) // 3)


def _bytes(uri: str, beside: SideFiles, kind: str) -> bytes:
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    return beside.read(unquote(uri), kind)


def _scene(header: Json, buffers: list[bytes]) -> trimesh.Scene:
    """The geometry by trimesh, which is given no file name and decodes no image.

    Each body's material is named by its number, and its colours and texture coordinates are
    passed through untouched, as custom attributes.
    """
    for mesh in header["meshes"]:
        for primitive in mesh["primitives"]:
            given = primitive["attributes"]
            uv_set = _texture_info(_material(header, primitive.get("material"))).get("texCoord", 0)
            names = {"POSITION": "POSITION", "COLOR_0": "_COLOUR", f"TEXCOORD_{uv_set}": "_UV"}
            primitive["attributes"] = {
                new: given[old] for old, new in names.items() if old in given
            }
    bare = header | {
        "buffers": [{"uri": str(number)} for number in range(len(buffers))],
        "materials": [{"name": str(number)} for number in range(len(header["materials"]))],
        "images": [],
    }
    text, named = json.dumps(bare).encode(), {str(i): data for i, data in enumerate(buffers)}
    return trimesh.load_scene(io.BytesIO(text), file_type="gltf", resolver=named, process=False)


def _material(header: Json, number: int | str | None) -> Json:
    """The part of a material that holds its base colour, under the core format's names."""
    material = {} if number is None else header["materials"][int(number)]
    if old := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        return {key.replace("diffuse", "baseColor"): value for key, value in old.items()}
    return material.get("pbrMetallicRoughness", {})


def _texture_info(material: Json) -> Json:
    info = material.get("baseColorTexture", {})
    return info | info.get("extensions", {}).get("KHR_texture_transform", {})


def _patch(
    header: Json, body: trimesh.Trimesh, T: np.ndarray, image: Callable[[int], np.ndarray]
) -> Patch:
    faces = np.asarray(body.faces if np.linalg.det(T) > 0 else body.faces[:, ::-1])
    corners = placed(look_up(np.asarray(body.vertices), faces), T)
    has_material = isinstance(body.visual, trimesh.visual.TextureVisuals)
    material = _material(header, body.visual.material.name if has_material else None)  # type: ignore[union-attr]
    factor = np.array(material.get("baseColorFactor", (1, 1, 1))[:3], float)
    info, given = _texture_info(material), body.vertex_attributes
    if info and "_UV" in given:
        texture = header["textures"][info["index"]]
        pixels = image((texture.get("extensions", {}).get("EXT_texture_webp") or texture)["source"])
        if (factor != 1).any():  # glTF's factors and vertex colours are linear
            pixels = np.round(pixels * srgb_from_linear(factor)).astype(np.uint8)
        cos, sin = np.cos(info.get("rotation", 0)), np.sin(info.get("rotation", 0))
        uv = (_fractions(given["_UV"]) * info.get("scale", 1)) @ [[cos, -sin], [sin, cos]]
        return Patch(corners, image=pixels, uv=(uv + info.get("offset", 0))[faces])
    if "_COLOUR" in given:
        return Patch(corners, srgb_from_linear(factor * _fractions(given["_COLOUR"])[:, :3])[faces])
    return Patch(corners, srgb_from_linear(factor) if has_material else None)


def _fractions(values: Any) -> np.ndarray:
    """An attribute as floats. Integers stand for shares of their type's range."""
    values = np.asarray(values)
    return values / np.iinfo(values.dtype).max if values.dtype.kind in "iu" else values
