"""Removes false detections from fixed cameras."""
