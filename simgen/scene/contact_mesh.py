"""The triangles on which a part touches others: its own, or fewer if it has very many."""

import numpy as np

from simgen.assets import repair
from simgen.assets.collision import decimated
from simgen.assets.model import Model

# The pairs of triangles within reach of each other grow as the square of a mesh's fineness.
MOST_FACES = 50_000
FEWEST_FACES = 12_000
MOST_SKIN = 1e-4


def contact_mesh(model: Model) -> tuple[np.ndarray, float]:
    """Triangles (F, 3, 3) in the model frame, and how far from them the rendered surface lies."""
    triangles = model.vertices[model.faces]
    if len(triangles) <= MOST_FACES:
        return triangles, 0.0
    import igl  # here, as few parts need it

    welded = repair.weld(triangles)
    samples = np.vstack([welded[0], triangles.mean(axis=1)])
    count = FEWEST_FACES
    while count < len(triangles) / 2:
        vertices, faces = decimated(*welded, count, gently=True)
        squares = igl.point_mesh_squared_distance(samples, vertices, faces.astype(np.int64))[0]
        if (skin := float(np.sqrt(squares.max()))) <= MOST_SKIN:
            return vertices[faces], skin
        count = 3 * len(faces)
    return triangles, 0.0
