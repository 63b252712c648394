"""Cycles' GPU back ends."""

import bpy

_BACK_ENDS = ("OPTIX", "CUDA", "HIP", "ONEAPI")  # the best first


def use_gpu() -> str | None:
    """Render from now on with the GPUs of the first back end that has any, and name it."""
    preferences = bpy.context.preferences.addons["cycles"].preferences
    for back_end in _BACK_ENDS:
        if devices := preferences.get_devices_for_type(back_end):
            preferences.compute_device_type = back_end
            # BlenderProc would add the CPU, whose share of an image varies from run to run.
            for device in devices:
                device.use = device.type == back_end
            cycles = bpy.context.scene.cycles
            cycles.device, cycles.denoising_use_gpu = "GPU", True
            return back_end
    return None
