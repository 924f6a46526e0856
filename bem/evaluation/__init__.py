"""Compares the method with its alternatives on labelled footage."""
