"""Start BlenderProc 2.8 on the bpy wheel, without the launcher that would download Blender."""

import importlib
import os
import sys
import tempfile
from types import ModuleType, SimpleNamespace

import bpy

os.environ["INSIDE_OF_THE_INTERNAL_BLENDER_PYTHON_ENVIRONMENT"] = "1"

# Only its loaders, writers and post-processing call these, yet they are most of its import time.
_UNUSED = (
    *("git", "h5py", "matplotlib", "matplotlib.pyplot", "png", "scipy", "scipy.ndimage"),
    *("skimage", "sklearn", "sklearn.cluster", "trimesh"),
)


class _Absent(ModuleType):
    """Stands in for a module, and for whatever is imported from it. Calling it does nothing."""

    def __getattr__(self, name: str) -> "_Absent":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: object, **options: object) -> None:
        pass


class _Path(list):
    """BlenderProc's import takes site-packages off `sys.path`, expecting Blender's own."""

    def remove(self, entry: str) -> None:
        pass


# Its set-up would pip-install into a Blender folder; our own dependencies already cover that.
sys.modules["blenderproc.python.utility.SetupUtility"] = _Absent("SetupUtility")
sys.modules.update({name: _Absent(name) for name in _UNUSED})
_path, sys.path = sys.path, _Path(sys.path)
bproc = importlib.import_module("blenderproc")
sys.path = _path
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
vars(_initializer)["bpy"] = SimpleNamespace(context=_context)
bproc.init(clean_up_scene=False)
vars(_initializer)["bpy"] = bpy
bproc.renderer.set_render_devices(use_only_cpu=True)
