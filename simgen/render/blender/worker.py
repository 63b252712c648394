"""The BlenderProc process: answers its parent's calls until the parent is gone."""

import importlib
import pkgutil
import sys
from multiprocessing.connection import Connection

if __name__ == "__main__":
    importlib.import_module("simgen.render.blender.bootstrap")
    connection = Connection(int(sys.argv[1]))
    while True:
        function, arguments = connection.recv()
        connection.send(pkgutil.resolve_name(function)(*arguments))
