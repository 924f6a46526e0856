"""Starts Ray, sizes the service, and replaces lanes and detectors that fail."""
