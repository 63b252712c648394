"""Start BlenderProc 2.8 on the bpy wheel, without the launcher that would download Blender."""

import importlib
import os
import sys
import tempfile
from types import SimpleNamespace
from unittest import mock

import bpy

os.environ["INSIDE_OF_THE_INTERNAL_BLENDER_PYTHON_ENVIRONMENT"] = "1"

# Only its loaders, writers and post-processing call these, yet they are most of its import time.
_UNUSED = (
    *("git", "h5py", "matplotlib", "matplotlib.pyplot", "png", "scipy", "scipy.ndimage"),
    *("skimage", "sklearn", "sklearn.cluster", "trimesh"),
)


class _Path(list):
    """BlenderProc's import takes site-packages off `sys.path`, expecting Blender's own."""

    def remove(self, entry: str) -> None:
        pass


# Its set-up would pip-install into a Blender folder; our own dependencies already cover that.
sys.modules["blenderproc.python.utility.SetupUtility"] = mock.Mock()
sys.modules.update(dict.fromkeys(_UNUSED, mock.MagicMock()))
with mock.patch.object(sys, "path", _Path(sys.path)):
    bproc = importlib.import_module("blenderproc")
for _name in _UNUSED:
    del sys.modules[_name]

importlib.import_module(
    "blenderproc.python.utility.Utility"
).Utility.temp_dir = tempfile.gettempdir()

# init() selects English, a language that the wheel does not list.
_initializer = importlib.import_module("blenderproc.python.utility.Initializer")
_english = SimpleNamespace(view=SimpleNamespace(language="en_US"))
_context = SimpleNamespace(preferences=_english, scene=bpy.context.scene)
bproc.clean_up(clean_up_camera=True)
with mock.patch.object(_initializer, "bpy", SimpleNamespace(context=_context)):
    bproc.init(clean_up_scene=False)
bproc.renderer.set_render_devices(use_only_cpu=True)
