"""Importing a topic adds its scenes."""

from . import driver, kernel, programs, software
from .registry import SCENES

__all__ = ["SCENES", "driver", "kernel", "programs", "software"]
