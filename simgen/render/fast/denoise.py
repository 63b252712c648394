"""Open Image Denoise, on the device that traces the rays."""

from contextlib import ExitStack
from functools import cache

import drjit as dr
import numpy as np
import pyoidn

from simgen.render import device


@cache
def _denoiser() -> tuple[pyoidn.Device, dict[tuple[str, ...], pyoidn.Filter]]:
    kind = pyoidn.OIDN_DEVICE_TYPE_CUDA if device.kernels_on_gpu else pyoidn.OIDN_DEVICE_TYPE_CPU
    oidn = pyoidn.Device(kind)
    if not device.kernels_on_gpu:
        oidn.set_int("numThreads", dr.thread_count())
        # Pinned threads would put every worker of a machine on the same cores.
        oidn.set_bool("setAffinity", False)
    oidn.commit()
    return oidn, {}


def denoise(colour: np.ndarray, **guides: np.ndarray) -> np.ndarray:
    """An (H, W, 3) float32 linear image without its noise. Guides are `albedo` and `normal`."""
    oidn, filters = _denoiser()
    if tuple(guides) not in filters:
        filters[tuple(guides)] = pyoidn.Filter(oidn, pyoidn.OIDN_FILTER_TYPE_RT)
    oidn_filter, result = filters[tuple(guides)], np.empty(colour.shape, np.float32)
    with ExitStack() as stack:
        for name, image in {"color": colour, **guides, "output": None}.items():
            buffer = stack.enter_context(pyoidn.Buffer(oidn, result.nbytes))
            if image is not None:
                buffer.write(0, result.nbytes, np.ascontiguousarray(image, np.float32))
            oidn_filter.set_image(name, buffer, pyoidn.OIDN_FORMAT_FLOAT3, *colour.shape[1::-1])
        oidn_filter.set_bool("hdr", True)
        oidn_filter.set_quality(pyoidn.OIDN_QUALITY_BALANCED)
        oidn_filter.commit()
        oidn_filter.execute()
        buffer.read(0, result.nbytes, result)
    if error := oidn.get_error():
        raise RuntimeError(f"Open Image Denoise failed: {error}")
    return result
