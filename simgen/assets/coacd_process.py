"""CoACD, run as a script: `python coacd_process.py MESH.npz PIECES.npz SETTINGS_JSON`.

It has a process of its own because it logs to the terminal, takes every core, and can abort.
"""

import json
import sys

import coacd
import numpy as np

if __name__ == "__main__":
    mesh = np.load(sys.argv[1])
    coacd.set_log_level("error")
    hulls = coacd.run_coacd(coacd.Mesh(mesh["vertices"], mesh["faces"]), **json.loads(sys.argv[3]))
    np.savez(sys.argv[2], *[vertices for vertices, _ in hulls])
