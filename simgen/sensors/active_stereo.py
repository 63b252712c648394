"""Active stereo: two monochrome eyes match the dots that a projector throws."""

from simgen.sensors.depth_sensor import DepthSensor
from simgen.sensors.infrared import MonoImager
from simgen.sensors.stereo_settings import Stereo


class ActiveStereo(DepthSensor):
    """The sensor's frame is the left eye's. docs/stereo.md explains the keys."""

    imager: MonoImager
    stereo: Stereo
