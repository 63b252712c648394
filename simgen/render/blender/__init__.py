"""BlenderProc, which runs in a process of its own: it changes global state when imported.

`process` and `engine` are for the calling side. The other modules load only in that process.
"""
