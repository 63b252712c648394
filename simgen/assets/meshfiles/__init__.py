"""One reader a mesh format. Each gives plain triangles and their colours, in the file's unit."""
