"""Labelled footage: finding it, reading its labels, and matching boxes to them."""
