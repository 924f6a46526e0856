"""Seeded fixed-camera scenes with known truth, in which a real detector sees people."""

from bem.simulation.cutouts import LOOKS
from bem.simulation.demo import demo_scene
from bem.simulation.scene import Figure, Poster, Scene, Truth

__all__ = ["LOOKS", "Figure", "Poster", "Scene", "Truth", "demo_scene"]
