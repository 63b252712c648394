"""Small mesh files written by hand, in the dialects that exporters use."""

import base64
import io
import json
import struct
import zipfile

import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates

# A pyramid. Its square base is one polygon, with one of these colours at each corner.
POINTS = np.array([(0, 0, 0), (0, 40, 0), (40, 40, 0), (40, 0, 0), (20, 20, 30)], float)
POLYGONS = [(0, 1, 2, 3), (1, 0, 4), (2, 1, 4), (3, 2, 4), (0, 3, 4)]
TRIANGLES = np.array([(0, 1, 2), (0, 2, 3), *POLYGONS[1:]])
COLOURS = np.array([(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255), (128, 64, 32)])
UV = np.array([(0.1, 0.1), (0.1, 0.9), (0.9, 0.9), (0.9, 0.1), (0.5, 0.5)])  # v runs up


def quarters():
    """A PNG that has each of `COLOURS` at its `UV`."""
    image = np.kron(COLOURS[[[1, 2], [0, 3]]], np.ones((8, 8, 1))).astype(np.uint8)
    image[6:10, 6:10] = COLOURS[4]
    content = io.BytesIO()
    Image.fromarray(image).save(content, "png")
    return content.getvalue()


def colours_at(model, weights):
    """(F, 3) blended colours at one barycentric place on every face."""
    image, uv = model.texture.image, np.asarray(weights) @ model.texture.corner_uv
    rows_columns = (uv[:, ::-1] * image.shape[:2] - 0.5).T
    planes = image.astype(float).transpose(2, 0, 1)
    return np.column_stack(
        [map_coordinates(p, rows_columns, order=1, mode="nearest") for p in planes]
    )


def ply(encoding, colouring):
    vertex = [("float", axis, POINTS[:, k]) for k, axis in enumerate("xyz")]
    names = {"texture_uv": ("texture_u", "texture_v"), "st": ("s", "t")}.get(colouring, ())
    vertex += [("float", name, UV[:, k]) for k, name in enumerate(names)]
    if colouring in ("uchar", "float"):
        values = COLOURS / 255 if colouring == "float" else COLOURS
        vertex += [(colouring, n, values[:, k]) for k, n in enumerate(("red", "green", "blue"))]
    header = ["ply", f"format {encoding} 1.0"]
    header += ["comment TextureFile my map.png"] * (colouring not in ("uchar", "float"))
    header += ["element vertex 5", *(f"property {kind} {name}" for kind, name, _ in vertex)]
    header += ["element face 5", "property list uchar int vertex_indices"]
    header += ["property list uchar float texcoord"] * (colouring == "texcoord")
    rows = [[(kind, column[i]) for kind, _, column in vertex] for i in range(5)]
    for polygon in POLYGONS:
        rows.append([("uchar", len(polygon)), *(("int", i) for i in polygon)])
        if colouring == "texcoord":
            uv = UV[list(polygon)].ravel()
            rows[-1] += [("uchar", len(uv)), *(("float", x) for x in uv)]
    if encoding == "ascii":
        body = "".join(" ".join(f"{x:g}" for _, x in row) + "\n" for row in rows).encode()
    else:
        order, codes = "<>"["big" in encoding], {"float": "f", "int": "i", "uchar": "B"}
        body = b"".join(struct.pack(order + codes[kind], x) for row in rows for kind, x in row)
    return "\n".join([*header, "end_header", ""]).encode() + body


def obj(textured=True):
    if textured:
        lines = ["mtllib part.mtl", *(f"v {x} {y} {z}" for x, y, z in POINTS)]
        lines += [*(f"vt {u} {v}" for u, v in UV), "usemtl skin"]
    else:
        lines = ["v " + " ".join(map(str, row)) for row in np.hstack([POINTS, COLOURS / 255])]
    corner = "{0}/{0}" if textured else "{0}"
    lines += ["f " + " ".join(corner.format(i + 1) for i in polygon) for polygon in POLYGONS]
    return "\n".join([*lines, ""]).encode()


def gltf(image_uri=None, **changes):
    """In metres by its node's scale. With no image, it has (linear) vertex colours."""
    srgb = COLOURS / 255
    linear = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    name, paint = ("TEXCOORD_0", UV * (1, -1) + (0, 1)) if image_uri else ("COLOR_0", linear)
    arrays = [POINTS.astype("<f4"), paint.astype("<f4"), TRIANGLES.astype("<u4").reshape(-1, 1)]
    base = {"baseColorTexture": {"index": 0}} if image_uri else {}
    primitive = {"attributes": {"POSITION": 0, name: 1}, "indices": 2, "material": 0}
    header = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "scale": [0.001] * 3}],
        "meshes": [{"primitives": [primitive]}],
        "materials": [{"pbrMetallicRoughness": base}],
        "textures": [{"source": 0}],
        "images": [{"uri": image_uri}],
        "buffers": [{"uri": data_uri(a.tobytes()), "byteLength": a.nbytes} for a in arrays],
        "bufferViews": [{"buffer": i, "byteLength": a.nbytes} for i, a in enumerate(arrays)],
        "accessors": [
            {
                "bufferView": i,
                "count": len(a),
                "componentType": 5126 if i < 2 else 5125,
                "type": f"VEC{a.shape[1]}" if i < 2 else "SCALAR",
            }
            for i, a in enumerate(arrays)
        ],
    }
    return json.dumps(header | changes).encode()


def data_uri(content):
    return "data:application/octet-stream;base64," + base64.b64encode(content).decode()


def threemf(unit="millimeter", group=None, objects="", build='<item objectid="1"/>'):
    """Object 1 is the pyramid, coloured by group 5 (colours) or 6 (a texture)."""
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in POINTS)
    paint = f' pid="{group}" p1="{{0}}" p2="{{1}}" p3="{{2}}"' if group else ""
    triangle = '<triangle v1="{0}" v2="{1}" v3="{2}"' + paint + "/>"
    colours = "".join('<m:color color="#{:02X}{:02X}{:02X}FF"/>'.format(*c) for c in COLOURS)
    uv = "".join(f'<m:tex2coord u="{u}" v="{v}"/>' for u, v in UV)
    schemas = "http://schemas.microsoft.com/3dmanufacturing"
    model = f"""<model unit="{unit}" xmlns="{schemas}/core/2015/02"
        xmlns:m="{schemas}/material/2015/02"><resources>
        <m:colorgroup id="5">{colours}</m:colorgroup><m:texture2d id="4" path="/3D/map.png"/>
        <m:texture2dgroup id="6" texid="4">{uv}</m:texture2dgroup>
        <object id="1"><mesh><vertices>{vertices}</vertices>
        <triangles>{"".join(triangle.format(*t) for t in TRIANGLES)}</triangles></mesh></object>
        {objects}</resources><build>{build}</build></model>"""
    link = f'<Relationship Target="/3D/part.model" Type="{schemas}/2013/01/3dmodel"/>'
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        archive.writestr("3D/part.model", model)
        archive.writestr("3D/map.png", quarters())
    return content.getvalue()
