"""The light of a camera's own projector or ToF lamp, traced once for use with either engine."""

from simgen.render.active.tracer import ActiveLight

__all__ = ["ActiveLight"]
