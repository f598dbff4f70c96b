"""The frozen description of a reservoir: the public class, and the data beneath it."""

from .model import Reservoir, from_specification, specification_of
from .specification import Specification

__all__ = ["Reservoir", "Specification", "from_specification", "specification_of"]
