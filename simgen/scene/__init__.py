"""What stands in front of the camera: parts, their metals, the table and the room."""
