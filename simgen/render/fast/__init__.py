"""The fast engine: the table's light is traced once a scene, and paths only where parts show."""
