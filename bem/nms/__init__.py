"""Learned replacements for greedy NMS. They run on numpy; only `training` imports torch."""
